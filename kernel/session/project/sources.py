"""Links the user's source files as cells come to need them, and binds cells to their versions."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field

from livecxx.executor.generations import without_generations
from livecxx.executor.messages import Unit
from livecxx.executor.objects import ObjectFile, Rebinding
from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.compiling.queries import ClassLayout, Import
from livecxx.kernel.session.compiling.watch import Watch, modified
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.errors import LinkError
from livecxx.kernel.session.linking.libraries import Libraries
from livecxx.kernel.session.mangling import demangle
from livecxx.kernel.session.project import archives
from livecxx.kernel.session.project.command import shown
from livecxx.kernel.session.project.finder import Finder
from livecxx.kernel.session.project.program import Cells, Change, Module, Program, plan
from livecxx.kernel.session.project.translation import (
    RESERVED,
    Translation,
    disagreements,
    layouts,
    reached,
)
from livecxx.kernel.session.running.runner import Runner
from livecxx.resolver import LibraryInfo


@dataclass(frozen=True, eq=False)
class SourceState:
    program: Program = field(default_factory=Program)
    waiting: Mapping[str, Module] = field(default_factory=dict)  # named, but they lack symbols
    archives: Sequence[LibraryInfo] = ()  # whose members are linked as files, and not by the loader
    adopted: int = 0  # how many of the members that the loader has linked are in the program
    # Shared variables, by their plain names: those that cells have linked, and those that edited
    # headers have replaced, while a file may still have the old storage.
    in_cells: frozenset[str] = frozenset()
    retired: frozenset[str] = frozenset()


class Sources:
    def __init__(
        self,
        config: SessionConfig,
        compiler: Compiler,
        runner: Runner,
        libraries: Libraries,
        watch: Watch,
    ) -> None:
        self.state = SourceState()
        self.finders: dict[str, Finder] = {}  # by the path of each project's database
        self.held_back: Set[str] = frozenset()  # files whose edits could not be taken up
        self._is_edited = False  # Whether an edit was ever taken up.
        self._config = config
        self._compiler = compiler
        self._runner = runner
        self._libraries = libraries
        self._watch = watch
        # What each symbol that cells need is bound to. Asking Clang about one takes a fork.
        self._bound: dict[str, str] = {}

    def restore(self, state: SourceState) -> None:
        self.state = state
        self.forget_bindings()

    def forget_bindings(self) -> None:
        self._bound.clear()

    def modules(self, translations: Sequence[Translation], is_explicit: bool) -> list[Module]:
        """Make machine code of them, side by side."""
        units = [Unit(t.code, t.command.level) for t in translations if not t.is_prebuilt]
        objects = iter(self._runner.machine_code(units))
        for each in translations:
            self._watch.add(each.own_inputs)
        return [
            Module(each, each.code if each.is_prebuilt else next(objects), is_explicit)
            for each in translations
        ]

    def add(
        self, modules: Sequence[Module], console: Console, spared: Set[str] = frozenset()
    ) -> Change:
        """Link them, and the sources that they need. Raises ``CellError``."""
        change = self._plan([*modules, *self._needed_by(modules, {})], spared)
        self._link(change, [], console)
        return change

    def postpone(self, modules: Iterable[Module]) -> None:
        """Keep them for when a cell needs them."""
        waiting = {**self.state.waiting, **{each.path: each for each in modules}}
        self.restore(dataclasses.replace(self.state, waiting=waiting))

    def retire(self, variables: Iterable[str]) -> None:
        state, names = self.state, set(map(_plain, variables))
        self.restore(
            dataclasses.replace(
                state, in_cells=state.in_cells - names, retired=state.retired | names
            )
        )

    def symbols_from(self, archive: LibraryInfo) -> list[str]:
        modules = self.state.program.modules.values()
        return [name for m in modules if m.archive == archive.location for name in m.symbols]

    def take_over(self, builds: Sequence[LibraryInfo], new: Sequence[LibraryInfo]) -> list[Module]:
        """Link from these archives from now on. Gives the members that the ``new`` ones replace."""
        state, members = self.state, self._libraries.members
        program = archives.adopted(state.program, members[state.adopted :], self._compiler.queries)
        self.restore(
            dataclasses.replace(state, program=program, archives=builds, adopted=len(members))
        )
        return [module for each in new for module in archives.successors(program, each)]

    def replace(
        self,
        translations: Sequence[Translation],
        members: Sequence[Module],
        moved: Sequence[str],
        spared: Set[str],
        console: Console,
    ) -> Change:
        """Take up new versions of files, and link again those that use a library's ``moved``."""
        self._is_edited = True
        linked, waiting = self.state.program.modules, self.state.waiting
        modules = {
            new.path: dataclasses.replace(new, is_explicit=old.is_explicit)
            for new in self.modules(translations, is_explicit=False)
            if (old := linked.get(new.path) or waiting.get(new.path))
        }
        self.postpone([modules.pop(path) for path in list(modules) if path not in linked])
        modules.update((each.path, each) for each in members)
        for path, module in linked.items() if moved else ():
            if not module.needs.isdisjoint(moved):
                modules.setdefault(path, module)
        return self.add(list(modules.values()), console, spared)

    def link_cell(self, units: Sequence[Unit], console: Console) -> None:
        """As ``Libraries.link``, with the sources that the cell needs."""
        if not (
            self.finders or self.state.program.modules or self.state.waiting or self._is_edited
        ):
            self._libraries.link_as_is(units, console)
            return
        built = [unit for unit in units if unit.bitcode]
        files = [ObjectFile(each) for each in self._runner.machine_code(built)]
        self._bound.update((each.name, each.name) for file in files for each in file.exports())
        needs = [{n for n in file.undefined() if not RESERVED.match(n)} for file in files]
        unbound = sorted({name for each in needs for name in each} - self._bound.keys())
        imports, classes = self._compiler.queries.imports(unbound) if unbound else ({}, [])
        # Clang does not count what a system header declares.
        if others := archives.defining(self.state.archives, set(unbound) - imports.keys()):
            for name in sorted(others.keys() - self._compiler.queries.definitions(others).keys()):
                imports[name] = Import("", is_replaced=False, classes=())
        wanted = {_plain(name): each.header for name, each in imports.items()}
        needed = self._needed_by([], wanted)
        change = self._plan(needed)
        bound = {name: name for name in unbound} | {
            name: self._bind(name, each, classes, change.program) for name, each in imports.items()
        }
        known = self._bound | bound if bound else self._bound
        code = {
            unit: file.rebound({n: Rebinding(known[n]) for n in names if known[n] != n})
            for unit, file, names in zip(built, files, needs, strict=True)
        }
        rebound = [dataclasses.replace(u, bitcode=b"", object=code.get(u, b"")) for u in units]
        self._link(change, rebound, console)
        self._bound.update(bound)
        weak = (each for file in files for each in file.exports() if each.is_weak)
        if (
            new := {_plain(each.name) for each in weak if not each.is_function}
            - self.state.in_cells
        ):
            self.state = dataclasses.replace(self.state, in_cells=self.state.in_cells | new)
        if needed and not needed[0].archive:
            symbol = next(name for name in wanted if name in needed[0].translation.exports)
            more = f", and {len(needed) - 1} more" if needed[1:] else ""
            console.notice(
                f"Linked {shown(needed[0].path, self._config)} for {demangle(symbol)}{more}"
            )

    def _plan(self, modules: Sequence[Module], spared: Set[str] = frozenset()) -> Change:
        state = self.state
        cells = Cells(self._compiler.queries.defines, state.in_cells, state.retired, spared)
        return plan(state.program, modules, cells) if modules else Change(state.program)

    def _link(self, change: Change, units: Sequence[Unit], console: Console) -> None:
        before = self.state.program
        objects = [Unit(b"", 0, object=each) for each in change.objects]
        self._libraries.link_as_is([*objects, *units], console)
        if change.program is not before:
            self._runner.run_first(change.steps)
            modules = change.program.modules
            waiting = {p: each for p, each in self.state.waiting.items() if p not in modules}
            self.state = dataclasses.replace(
                self.state,
                program=change.program,
                waiting=waiting,
                retired=self.state.retired.difference(change.moved),
            )
            self.forget_bindings()

    def _needed_by(self, modules: Sequence[Module], wanted: Mapping[str, str]) -> list[Module]:
        """The files that define ``wanted`` or what ``modules`` need, and so on from those."""
        program, added = self.state.program, {each.path: each for each in modules}
        provided = {name for each in modules for name in each.translation.exports}
        asked: set[str] = set()
        wanted = {**wanted, **_needs_of(modules)}
        is_fresh = False

        def is_taken(path: str) -> bool:
            return path in added or path in program.modules

        def is_linked(symbol: str) -> bool:
            return (
                program.defines(symbol)
                and program.definitions[symbol].translation.path not in added
            )

        while wanted := {
            symbol: header
            for symbol, header in wanted.items()
            if not (symbol in asked or symbol in provided or is_linked(symbol))
        }:
            found = [
                each
                for each in self.state.waiting.values()
                if not is_taken(each.path)
                and not wanted.keys().isdisjoint(each.translation.exports)
            ]
            if not found:
                asked.update(wanted)
                sources = self._search(wanted, is_taken, refresh=not is_fresh)
                found, is_fresh = self.modules(sources, is_explicit=False), True
                rest = [s for s in wanted if all(s not in each.exports for each in sources)]
                found += self._members_for(rest, added.values())
            added.update((each.path, each) for each in found)
            provided.update(name for each in found for name in each.translation.exports)
            wanted = {**wanted, **_needs_of(found)}
        return list(added.values())[len(modules) :]

    def _members_for(self, symbols: Sequence[str], added: Iterable[Module]) -> list[Module]:
        if not self.state.archives:
            return []
        taken = {each.code for each in (*self.state.program.modules.values(), *added)}
        found = archives.defining(self.state.archives, symbols)
        of_cells = self._compiler.queries.definitions(found) if found else {}
        members = archives.extract({s: each for s, each in found.items() if s not in of_cells})
        return [each for each in members if each.code not in taken]

    def _search(
        self, wanted: Mapping[str, str], is_taken: Callable[[str], bool], refresh: bool
    ) -> list[Translation]:
        found: list[Translation] = []
        for finder in self.finders.values():
            if refresh:
                finder.refresh()
            rest = {s: file for s, file in wanted.items() if all(s not in t.exports for t in found)}
            found += finder.find(rest, is_taken, self._is_in_library)
        self._check_not_held_back(found)
        return found

    def _check_not_held_back(self, translations: Iterable[Translation]) -> None:
        for each in translations if self.held_back else ():
            if paths := sorted(self.held_back & {os.path.realpath(p) for p, _ in each.own_inputs}):
                raise LinkError(
                    f"{shown(each.path, self._config)} would get the new "
                    f"{shown(paths[0], self._config)}, while other code still has the old one: "
                    "mend what keeps that edit from being taken up"
                )

    def _is_in_library(self, symbol: str) -> bool:
        library = self._libraries.resolver().resolve([symbol]).library(symbol)
        return library is not None and library.kind.installed

    def _bind(
        self, name: str, declared: Import, classes: Sequence[ClassLayout], program: Program
    ) -> str:
        """The version of a symbol that agrees with the cell on the classes that it uses."""
        plain = _plain(name)
        used = [classes[each] for each in reached(classes, declared.classes)]
        is_outdated = any(each.is_replaced for each in used)
        newest = program.definitions.get(plain)
        if newest is None:
            return self._bind_to_library(name, used)
        if archive := program.modules[newest.translation.path].archive:
            # A member tells no layouts, so it is judged as a library is.
            self._check_build(name, archive, self._edited(used))
        expected = layouts(classes, declared.classes)
        if newest.is_dropped and not declared.is_replaced:
            return f"{plain}.dropped"
        if declared.is_replaced and not is_outdated and newest.earlier:
            raise _outdated(name, "type")  # which its symbol does not show
        for version in newest.versions():
            if not disagreements(expected, version.layouts):
                return version.link_name
        if is_outdated:
            raise _outdated(name, disagreements(expected, newest.layouts)[0])
        self._check_sizes(name, used, newest.translation)
        return newest.link_name

    def _check_sizes(self, name: str, used: Sequence[ClassLayout], source: Translation) -> None:
        """Raises ``LinkError`` if macros have made one definition of a class into two.

        C often has two views of a struct on purpose: in two files, or with other names of fields.
        """
        sizes = {(each.name, each.file): each.size for each in source.classes if each.name}
        for each in used:
            if (size := sizes.get((each.name, each.file))) and size != each.size:
                raise LinkError(
                    f"{demangle(name)} cannot be used, since {each.name} has {size} bytes in "
                    f"{shown(source.path, self._config)} and {each.size} in the cells: %reset, and "
                    f"give cells that source's macros before {shown(each.file, self._config)}"
                )

    def _bind_to_library(self, name: str, classes: Sequence[ClassLayout]) -> str:
        """A library has a header's new classes if it was built after the header was edited."""
        plain, tagged = _plain(name), name.partition(".")[0]
        if not (self._is_edited and classes):
            return tagged
        edited = self._edited(classes)
        library = self._libraries.resolver().resolve([plain]).library(plain) if edited else None
        if library is None or library.kind.installed:
            return tagged
        self._check_build(name, library.location, edited)
        return tagged if any(each.is_replaced for each in edited) else plain

    def _edited(self, classes: Sequence[ClassLayout]) -> list[ClassLayout]:
        replaced = self._compiler.queries.replaced_classes() if classes else []
        return [each for each in classes if each.plain_name in replaced]

    def _check_build(self, name: str, library: str, edited: Sequence[ClassLayout]) -> None:
        """Raises ``LinkError`` if the library and the cell have other versions of those classes."""
        is_rebuilt = all(modified(each.file) <= modified(library) for each in edited)
        if old := next((each for each in edited if each.is_replaced), None):
            if is_rebuilt:
                raise _outdated(name, old.name)
        elif not is_rebuilt:
            raise LinkError(
                f"{demangle(name)} is in {os.path.basename(library)}, which was built before "
                f"{edited[0].name} was edited: build it again"
            )


def _plain(symbol: str) -> str:
    """The symbol in a source or a library, without all that tells a cell's declarations apart."""
    return without_generations(symbol.partition(".")[0])


def _needs_of(modules: Iterable[Module]) -> dict[str, str]:
    """What they may need of the user's other files, each with the file that declares it."""
    return {
        name: each.translation.declared_in.get(name, "")
        for each in modules
        for name in sorted(each.needs)
        if name in each.translation.declared_in
        or (not RESERVED.match(name) and (each.translation.is_prebuilt or name.startswith("_ZT")))
    }


def _outdated(symbol: str, what: str) -> LinkError:
    return LinkError(
        f"{demangle(symbol)} is used with the old {what}, and only the edited code is at hand: "
        "run again the cells that made what this one uses"
    )
