"""The files that are linked into the session, and how a new version of one takes its place.

Each definition is linked under a name of its own, so that its versions can live side by side.

- A function of the same type keeps its first address, which is patched to jump to the new body.
- A variable keeps its storage and its value, unless its type or its initialiser has changed.
- Anything else *moves*: it gets a new address, and the code that names it is linked again.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field

from livecxx.executor.messages import Call, Patch, Redirect, Step
from livecxx.executor.objects import ObjectFile, Rebinding
from livecxx.kernel.session.project.translation import (
    RESERVED,
    Initialiser,
    SourceSymbol,
    Translation,
    disagreements,
    layouts,
)

_Key = str | tuple[str, str]  # a symbol, with its file if it is local to that


@dataclass(frozen=True, eq=False)
class Module:
    """A translation, as machine code."""

    translation: Translation
    code: bytes
    is_explicit: bool  # Whether the user named it. It then replaces other files' definitions.
    archive: str = ""  # that it is a member of. One that the archive has lost has no code.

    @property
    def path(self) -> str:
        return self.translation.path

    @functools.cached_property
    def needs(self) -> frozenset[str]:
        return frozenset(ObjectFile(self.code).undefined() if self.code else ())

    @functools.cached_property
    def symbols(self) -> Mapping[str, SourceSymbol]:
        return {each.name: each for each in self.translation.symbols}

    def key(self, name: str) -> _Key:
        symbol = self.symbols.get(name)
        return (name, self.path) if symbol and symbol.is_local else name


@dataclass(frozen=True)
class Definition:
    link_name: str
    symbol: SourceSymbol
    translation: Translation
    earlier: Definition | None = None  # the version that it moved from
    is_dropped: bool = False  # Whether its file no longer has it.

    @property
    def layouts(self) -> Mapping[str, str]:
        return layouts(self.translation.classes, self.symbol.classes)

    def versions(self) -> Iterator[Definition]:
        """The newest first."""
        version: Definition | None = self
        while version:
            yield version
            version = version.earlier


@dataclass(frozen=True)
class Program:
    """It is never changed, so that the journal can keep it."""

    modules: Mapping[str, Module] = field(default_factory=dict)  # by path
    definitions: Mapping[_Key, Definition] = field(default_factory=dict)
    links: int = 0  # how many objects were ever linked, for their names

    def defines(self, symbol: str) -> bool:
        return symbol in self.definitions and not self.definitions[symbol].is_dropped


@dataclass
class Change:
    """What to link and run for some modules, and what the program then is."""

    program: Program
    objects: list[bytes] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    moved: list[str] = field(default_factory=list)  # Cells that name these must be linked again.
    restarted: list[str] = field(default_factory=list)  # variables that lost their values
    dropped: list[str] = field(default_factory=list)
    reshaped: list[str] = field(default_factory=list)  # classes whose layout is new


@dataclass(frozen=True)
class Cells:
    """What cells know of the symbols, and an object file cannot tell."""

    define: Callable[[str], bool]
    linked: Set[str]  # shared variables that they have linked since edits began
    retired: Set[str]  # variables that edited headers have replaced
    spared: Set[str]  # functions that earlier code calls with objects of classes that were edited


def plan(program: Program, modules: Sequence[Module], cells: Cells) -> Change:
    """Add ``modules`` to the program, each in the place of any earlier version of its file."""
    planner = _Planner(program, modules, cells)
    planner.find_moves()
    return planner.change()


class _Planner:
    def __init__(self, program: Program, modules: Sequence[Module], cells: Cells) -> None:
        self._old = program
        self._modules = {module.path: module for module in modules}
        self._cells = cells
        self._definitions = dict(program.definitions)
        self._moved: set[_Key] = set()
        self._settled: set[_Key] = set()  # They have their definition in this change.
        self._change = Change(program)
        self._reshaped = {
            name
            for module in modules
            if (before := program.modules.get(module.path))
            for name in disagreements(_classes(module), _classes(before))
        }

    def find_moves(self) -> None:
        count = -1
        while count < len(self._moved):
            count = len(self._moved)
            for module in self._old.modules.values() if self._moved else ():
                if module.path not in self._modules and self._names_a_move(module):
                    self._modules[module.path] = module
            for module in self._modules.values():
                for symbol in module.translation.symbols:
                    key = module.key(symbol.name)
                    if key not in self._moved and self._must_move(module, symbol):
                        self._moved.add(key)

    def change(self) -> Change:
        change = self._change
        suffixes = {path: f".lcx{self._old.links + n}" for n, path in enumerate(self._modules)}
        own = {
            path: {s.name: self._place(module, s, suffixes[path]) for s in module.symbols.values()}
            for path, module in self._modules.items()
        }
        for module in self._modules.values():
            self._drop_missing(module)
        for path in _needed_first(self._modules):
            module, rebindings = self._modules[path], own[path]
            for name in module.needs:
                if found := self._definitions.get(name):
                    rebindings[name] = Rebinding(found.link_name + ".dropped" * found.is_dropped)
            for each in module.translation.initialisers:
                rebindings[each.symbol] = Rebinding(each.symbol + suffixes[path])
                if self._must_run(module, each, rebindings):
                    change.steps.append(Call(each.symbol + suffixes[path]))
            if module.translation.is_prebuilt:
                rebindings.setdefault("main", Rebinding(f"main{suffixes[path]}"))
            if module.code:
                change.objects.append(ObjectFile(module.code).rebound(rebindings))
        change.moved = sorted(
            {k for k in self._moved if isinstance(k, str)} - set(self._cells.spared)
        )
        change.reshaped = sorted(self._reshaped)
        change.program = Program(
            {**self._old.modules, **self._modules},
            self._definitions,
            self._old.links + len(self._modules),
        )
        return change

    def _must_move(self, module: Module, symbol: SourceSymbol) -> bool:
        old = self._definitions.get(module.key(symbol.name))
        if old is None or not self._replaces(module, symbol, old):
            return False
        if old.is_dropped or old.symbol.is_function != symbol.is_function:
            return True
        is_alike = old.translation.is_prebuilt == module.translation.is_prebuilt
        if is_alike and old.symbol.type != symbol.type and old.symbol.type and symbol.type:
            return True
        if (self._reshaped or old.translation.path != module.path) and disagreements(
            old.layouts, layouts(module.translation.classes, symbol.classes)
        ):
            return True
        if symbol.is_function:
            return old.symbol.size is not None  # A jump may not fit in it.
        if module.translation.is_prebuilt and symbol.is_weak:
            if symbol.mentions:  # A guard goes with its variable.
                return self._mentions_a_move(module, symbol.mentions)
            if RESERVED.match(symbol.name.replace("_ZZ", "_Z", 1)) or symbol.name.startswith("_ZT"):
                return False
            # Only cells can vouch that its type is the same.
            is_first = old.link_name == symbol.name
            is_vouched_for = (
                self._cells.define(symbol.name) if is_first else symbol.name in self._cells.linked
            )
            return symbol.name in self._cells.retired or not is_vouched_for
        # An object file's constructors all run again, and must not find the old objects.
        if module.translation.is_prebuilt or self._mentions_a_move(module, symbol.mentions):
            return True
        if symbol.start == old.symbol.start:
            return False
        # When cells read the header again, they give its inline variable the new value in place.
        return symbol.is_constant or not (symbol.is_weak and self._cells.define(symbol.name))

    def _replaces(self, module: Module, symbol: SourceSymbol, old: Definition) -> bool:
        """Whether ``symbol`` is the next version of ``old``, and no rival in another file."""
        owner = self._modules.get(old.translation.path)
        if old.is_dropped or owner is module or (owner and symbol.name not in owner.symbols):
            return True
        if symbol.is_weak:
            return False
        is_new = module.path not in self._old.modules
        return old.symbol.is_weak or (module.is_explicit and is_new)

    def _names_a_move(self, module: Module) -> bool:
        exports = module.translation.exports
        return not (self._moved.isdisjoint(module.needs) and self._moved.isdisjoint(exports))

    def _mentions_a_move(self, module: Module, mentions: Sequence[str]) -> bool:
        return any(module.key(name) in self._moved for name in mentions)

    def _place(self, module: Module, symbol: SourceSymbol, suffix: str) -> Rebinding:
        key, name = module.key(symbol.name), symbol.name
        old = self._definitions.get(key)
        is_shared = symbol.is_weak and not symbol.is_function and not symbol.is_local
        if old is None:
            # A header's inline variable has its plain name, under which cells and libraries share
            # it. All else has that too, unless a cell has taken it.
            link_name = name if is_shared else name + suffix
            self._define(key, Definition(link_name, symbol, module.translation))
            is_public = symbol.is_weak or not symbol.is_local
            return Rebinding(link_name, weak_alias=name if is_public and not is_shared else None)
        if key in self._settled or not self._replaces(module, symbol, old):
            if is_shared:
                return Rebinding(old.link_name)
            if symbol.is_weak:
                return Rebinding(old.link_name, is_import=True)
            return Rebinding(name + suffix)  # Two programs of a project may use one name.
        if key in self._moved or (
            old.symbol.is_weak and not (symbol.is_weak or symbol.is_function)
        ):
            self._define(key, Definition(name + suffix, symbol, module.translation, old))
            if old.symbol.size is not None and symbol.is_function:
                if name not in self._cells.spared:
                    self._change.steps.append(
                        Redirect(old.link_name, name + suffix, old.symbol.size)
                    )
            elif not (symbol.is_function or symbol.is_constant or name.startswith(("_ZG", "_ZT"))):
                self._change.restarted.append(name)
            return Rebinding(name + suffix)
        self._define(key, Definition(old.link_name, symbol, module.translation, old.earlier))
        if not symbol.is_function:
            return Rebinding(old.link_name, is_import=True)
        self._change.steps.append(Patch(old.link_name, name + suffix))
        return Rebinding(old.link_name, is_import=True, alias=name + suffix)

    def _define(self, key: _Key, definition: Definition) -> None:
        self._definitions[key] = definition
        self._settled.add(key)

    def _drop_missing(self, module: Module) -> None:
        before = self._old.modules.get(module.path)
        for name, symbol in before.translation.exports.items() if before else ():
            old = self._definitions[name]
            is_own = old.translation.path == module.path and not symbol.is_weak
            if is_own and name not in self._settled:
                self._definitions[name] = dataclasses.replace(old, is_dropped=True)
                self._change.dropped.append(name)

    def _must_run(
        self, module: Module, initialiser: Initialiser, rebindings: Mapping[str, Rebinding]
    ) -> bool:
        if initialiser.variable:
            return not rebindings[initialiser.variable].is_import
        before = self._old.modules.get(module.path)
        starts = [each.start for each in before.translation.initialisers] if before else []
        return initialiser.start not in starts or self._mentions_a_move(
            module, initialiser.mentions
        )


def _classes(module: Module) -> Mapping[str, str]:
    return {each.name: each.hash for each in module.translation.classes}


def _needed_first(modules: Mapping[str, Module]) -> Collection[str]:
    """The paths in an order to initialise in: as far as can be, each after those that it uses."""
    owners = {name: path for path, each in modules.items() for name in each.translation.exports}
    order: dict[str, None] = {}
    seen: set[str] = set()
    stack = [(path, False) for path in reversed(list(modules))]
    while stack:
        path, is_finished = stack.pop()
        if is_finished:
            order[path] = None
        elif path not in seen:
            seen.add(path)
            stack.append((path, True))
            used = {owners[name] for name in modules[path].needs if name in owners}
            stack += ((each, False) for each in sorted(used - seen))
    return order
