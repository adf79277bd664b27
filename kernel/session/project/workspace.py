"""All that a session does with the user's own files, once it has met one."""

from __future__ import annotations

import contextlib
import functools
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.compiling.watch import Digests, Watch
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.errors import UsageError
from livecxx.kernel.session.flags import classify
from livecxx.kernel.session.linking.libraries import Libraries
from livecxx.kernel.session.linking.missing import UndefinedSymbols
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.process.processes import Processes
from livecxx.kernel.session.project import database
from livecxx.kernel.session.project.command import Command, session_command, shown
from livecxx.kernel.session.project.edits import Edits
from livecxx.kernel.session.project.finder import Finder
from livecxx.kernel.session.project.program import Module
from livecxx.kernel.session.project.rebuilt import Builds, RebuiltLibraries
from livecxx.kernel.session.project.sources import Sources, SourceState
from livecxx.kernel.session.project.transactions import Transactions
from livecxx.kernel.session.project.translator import Translator
from livecxx.kernel.session.running.runner import Runner

Mark = tuple[SourceState, Builds]


class Workspace:
    """Projects are settings, as flags are: no rollback or reset forgets them."""

    def __init__(
        self,
        config: SessionConfig,
        compiler: Compiler,
        runner: Runner,
        libraries: Libraries,
        processes: Processes,
        interrupts: Interrupts,
        transactions: Transactions,
    ) -> None:
        self._config = config
        self._compiler = compiler
        self._transactions = transactions
        self._libraries = libraries
        self._digests = Digests()
        watch = Watch(self._digests)
        self._translator = Translator(config, processes, interrupts, self._digests)
        self._sources = Sources(config, compiler, runner, libraries, watch)
        self._rebuilt = RebuiltLibraries(compiler, runner, libraries)
        self._edits = Edits(
            config, compiler, transactions, self._sources, self._translator, self._rebuilt, watch
        )
        self._commands: Mapping[str, Command] = {}  # of all projects, by source
        self._named_flags: set[str] = set()
        libraries.link_with_sources = self._sources.link_cell

    @property
    def projects(self) -> Sequence[database.Database]:
        return [each.database for each in self._sources.finders.values()]

    @property
    def files(self) -> Sequence[Module]:
        """The source and object files that are linked, or wait to be."""
        state = self._sources.state
        modules = (*state.program.modules.values(), *state.waiting.values())
        return [each for each in modules if not each.archive]

    def follow_edits(self, console: Console) -> None:
        for project in self.projects:
            path, digest = project.input
            if (present := self._digests.of(path)) and present != digest:
                try:
                    self._read_project(path, console)
                except UsageError as error:
                    console.notice(f"The project stays as it was: {error.summary}")
        self._edits.follow(self._commands, console)

    def note_libraries(self) -> None:
        self._rebuilt.note_loaded()

    def load(self, paths: Sequence[Path], console: Console) -> None:
        """Compile and link source or object files. Raises ``CellError``."""
        for path in paths:
            if not path.is_file():
                raise UsageError(f"cannot load {shown(str(path), self._config)}: no such file")
        names = list(dict.fromkeys(os.path.realpath(path) for path in paths))
        translations = self._translator.translate([self._command(name) for name in names])
        for each in translations:
            if each.error:
                raise each.error
        known = {each.path: each.translation for each in self.files}
        new = [each for each in translations if known.get(each.path) is not each]
        for each in new:
            if each.warnings:
                console.warning(each.warnings)
        modules = self._sources.modules(new, is_explicit=True)
        linked = self._sources.state.program.modules
        try:
            self._add(modules, console)
        except UndefinedSymbols as error:
            if any(each.path in linked for each in modules):
                raise
            with self._transactions.transaction(console):
                self._sources.postpone(modules)
            console.notice(
                f"{', '.join(shown(each.path, self._config) for each in modules)} will be linked "
                f"when a cell needs it; for now there is an {error.summary}"
            )
            return
        # They may be all that the others were waiting for.
        if waiting := list(self._sources.state.waiting.values()):
            with contextlib.suppress(UndefinedSymbols):
                self._add(waiting, console)

    def open_project(
        self, path: Path, console: Console, run: Callable[[Sequence[str]], None]
    ) -> None:
        project = self._read_project(os.path.realpath(database.locate(path, run)), console)
        count = len(project.commands)
        console.notice(
            f"{shown(project.root, self._config)} has {count} source{'s' * (count != 1)}, "
            "each compiled when a cell needs it"
        )
        own = (each.source for each in project.commands if not project.is_auxiliary(each))
        if absent := [shown(path, self._config) for path in own if not os.path.exists(path)]:
            more = f" and {len(absent) - 1} more" if absent[1:] else ""
            console.notice(
                f"The build has yet to generate {absent[0]}{more}: build the project once"
            )

    def mark(self) -> Mark:
        return self._sources.state, self._rebuilt.state

    def restore(self, mark: Mark | None) -> None:
        sources, self._rebuilt.state = mark or (SourceState(), Builds())
        self._sources.restore(sources)

    def _add(self, modules: Sequence[Module], console: Console) -> None:
        with self._transactions.transaction(console):
            if moved := self._sources.add(modules, console).moved:
                self._compiler.relink_users(moved)

    def _command(self, path: str) -> Command:
        own = self._commands.get(path)
        return own or session_command(path, self._config, self._compiler.language_flags)

    def _read_project(self, path: str, console: Console) -> database.Database:
        project = database.read(path, self._translator.complaints)
        flags = [flag for flag in project.cell_flags() if flag not in self._config.flags]
        self._config.add_flags(classify(list(filter(_is_fit_for_cells, flags))))
        shared = [flag for flag in project.processor_flags() if flag not in self._config.flags]
        self._config.add_flags(classify(shared))
        for folder in project.library_folders():
            self._config.add_library_path(folder)
        self._sources.finders[path] = Finder(project, self._translator)
        self._sources.forget_bindings()
        self._commands = {c.source: c for each in self.projects for c in each.commands}
        if skipped := [flag for flag in project.skipped if flag not in self._named_flags]:
            self._named_flags.update(skipped)
            console.notice(f"Skipped flags that cannot apply here: {shlex.join(skipped)}")
        return project


@functools.cache
def _is_fit_for_cells(flag: str) -> bool:
    try:
        return not classify([flag]).startup_flags
    except UsageError:
        return False
