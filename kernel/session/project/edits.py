"""Takes up the headers, sources and libraries that have changed on disk, before a cell runs.

Files that share an edit are taken up together or not at all, so that old and new never mix.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field

from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.compiling.diagnostics import listed
from livecxx.kernel.session.compiling.queries import Inclusion
from livecxx.kernel.session.compiling.watch import Input, Watch, stamp_of
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.errors import (
    CellError,
    CompileError,
    Interrupted,
    LinkError,
    UsageError,
)
from livecxx.kernel.session.mangling import demangle
from livecxx.kernel.session.project.command import Command, shown
from livecxx.kernel.session.project.program import Change, Module
from livecxx.kernel.session.project.rebuilt import RebuiltLibraries
from livecxx.kernel.session.project.sources import Sources
from livecxx.kernel.session.project.transactions import Transactions
from livecxx.kernel.session.project.translation import Translation
from livecxx.kernel.session.project.translator import Translator

_MAX_NAMED = 5


@dataclass
class _Edit:
    """Changed files that stand or fall together."""

    paths: set[str]
    translations: list[Translation] = field(default_factory=list)  # of the sources that read them
    in_cells: bool = False  # Whether cells have included one.
    libraries: list[str] = field(default_factory=list)

    def absorb(self, other: _Edit) -> None:
        self.paths |= other.paths
        self.translations += other.translations
        self.in_cells |= other.in_cells
        self.libraries += other.libraries


@dataclass(frozen=True)
class _Failure:
    paths: frozenset[str]
    error: CellError


class Edits:
    def __init__(
        self,
        config: SessionConfig,
        compiler: Compiler,
        transactions: Transactions,
        sources: Sources,
        translator: Translator,
        rebuilt: RebuiltLibraries,
        watch: Watch,
    ) -> None:
        self._config = config
        self._compiler = compiler
        self._transactions = transactions
        self._sources = sources
        self._translator = translator
        self._rebuilt = rebuilt
        self._watch = watch
        self._failures: list[_Failure] = []
        self._examined: object = None  # all that the last search for edits depended on

    def follow(self, commands: Mapping[str, Command], console: Console) -> None:
        """``commands`` are the project's. Raises only ``Interrupted``."""
        self._watch.add(self._compiler.headers.items())
        outdated, libraries = self._watch.outdated(), self._rebuilt.changed()
        said = {each.error.report for each in self._failures}
        # A later cell may define what an edit lacks. But an initialiser that failed is not rerun.
        may_mend = any(isinstance(f.error, CompileError | LinkError) for f in self._failures)
        if may_mend or self._circumstances(commands, libraries) != self._examined:
            self._failures = []
            self._take_up_all(self._find(outdated, commands, libraries), console)
            self._examined = self._circumstances(commands, self._rebuilt.changed())
        for failure in self._failures:
            error = failure.error
            if error.report not in said and error.report != error.summary:
                # What a report says of its cell's rollback is not about the cell to come.
                console.warning(error.report.partition("\nThis cell ")[0] + "\n")
            console.notice(
                f"The old {self._named(failure.paths)} stays in force, "
                f"since the edit cannot be taken up: {error.summary}"
            )

    def _circumstances(self, commands: Mapping[str, Command], libraries: Iterable[str]) -> object:
        stamps = [stamp_of(path) or object() for path in libraries]
        state = (self._sources.state, self._compiler.headers, self._rebuilt.state)
        return self._watch.revision, state, commands, stamps

    def _take_up_all(self, edits: Sequence[_Edit], console: Console) -> None:
        sound = []
        for edit in edits:
            if error := next((each.error for each in edit.translations if each.error), None):
                self._failures.append(_Failure(frozenset(edit.paths), error))
            else:
                sound.append(edit)
        self._note_held_back()
        # A function may have moved from one file to another, so all are tried together first.
        if len(sound) < 2 or self._take_up(_merged(sound), console):
            for edit in sound:
                if failure := self._take_up(edit, console):
                    self._failures.append(_Failure(frozenset(edit.paths), failure))
        self._note_held_back()

    def _note_held_back(self) -> None:
        self._sources.held_back = {path for each in self._failures for path in each.paths}
        self._rebuilt.hold_back(self._sources.held_back)

    def _find(
        self, outdated: Set[Input], commands: Mapping[str, Command], libraries: Sequence[str]
    ) -> list[_Edit]:
        state = self._sources.state
        # What a deleted file has defined stays, as after a cell is deleted.
        headers = {p for p, _ in outdated & self._compiler.headers.items() if os.path.exists(p)}
        # A library cannot tell which headers it was built from.
        rest = _Edit({*headers, *libraries}, in_cells=bool(headers), libraries=list(libraries))
        changed: dict[Command, set[str]] = {}
        for module in (*state.program.modules.values(), *state.waiting.values()):
            paths = {os.path.realpath(p) for p, _ in outdated & module.translation.own_inputs}
            if (command := _command(module, commands)) != module.translation.command:
                paths.add(module.path)
            if paths and os.path.exists(module.path):
                changed[command] = paths
        translations = self._translator.translate(list(changed))
        found = [_Edit(changed[each.command], [each]) for each in translations]
        found += [rest] if rest.paths else []
        groups: list[_Edit] = []
        for edit in found:
            for other in [each for each in groups if each.paths & edit.paths]:
                groups.remove(other)
                edit.absorb(other)
            groups.append(edit)
        return groups

    def _take_up(self, edit: _Edit, console: Console) -> CellError | None:
        remarks: list[str] = []

        def link(retired: Sequence[str]) -> None:
            moved = self._rebuilt.reload(edit.libraries, edit.paths & self._compiler.headers.keys())
            archives = self._rebuilt.archives
            rebuilt = [each for each in archives if each.location in edit.libraries]
            if len(rebuilt) < len(edit.libraries):
                remarks.append("a library's variables start afresh")
            self._sources.retire(retired)
            members = self._sources.take_over(archives, rebuilt) if rebuilt else []
            spared = {
                symbol
                for each in rebuilt
                for symbol in self._rebuilt.spare(each.location, self._sources.symbols_from(each))
            }
            change = self._sources.replace(edit.translations, members, moved, spared, console)
            remarks.extend(_remarks(change))
            if moved := moved + change.moved:
                self._compiler.relink_users(moved)

        try:
            with self._transactions.transaction(console):
                if edit.in_cells:
                    code = _includes(self._compiler.queries.outdated_inclusions(), self._config)
                    remarks.extend(self._transactions.read_again(code, console, link))
                else:
                    link(())
        except Interrupted:
            raise
        except CellError as error:
            return error
        console.notice("; ".join([f"Took up the new {self._named(edit.paths)}", *remarks]))
        return None

    def _named(self, paths: Iterable[str]) -> str:
        return _some(sorted(shown(path, self._config) for path in paths))


def _command(module: Module, commands: Mapping[str, Command]) -> Command:
    own = module.translation.command
    return own if module.is_explicit else commands.get(module.path, own)


def _merged(edits: Iterable[_Edit]) -> _Edit:
    whole = _Edit(set())
    for edit in edits:
        whole.absorb(edit)
    return whole


def _includes(inclusions: Iterable[Inclusion], config: SessionConfig) -> str:
    lines = []
    for each in (each for each in inclusions if os.path.exists(each.path)):
        if each.scopes is None or '"' in each.path:
            raise UsageError(
                f"{shown(each.path, config)} was included inside a definition: run that cell again"
            )
        lines += [f"{scope} {{" for scope in each.scopes]
        lines += [f'#include "{each.path}"', "}" * len(each.scopes)]
    return "\n".join(lines)


def _remarks(change: Change) -> Iterator[str]:
    if change.reshaped:
        yield f"the layout of {_some(change.reshaped)} is new, so make such objects again"
    if names := list(dict.fromkeys(map(demangle, change.restarted))):
        yield f"{_some(names)} {'start' if names[1:] else 'starts'} afresh"
    if names := list(dict.fromkeys(map(demangle, change.dropped))):
        yield f"{_some(names)} {'are' if names[1:] else 'is'} gone, but for code that has run"


def _some(names: Sequence[str]) -> str:
    if len(names) > _MAX_NAMED + 1:
        names = [*names[:_MAX_NAMED], f"{len(names) - _MAX_NAMED} more"]
    return listed(names)
