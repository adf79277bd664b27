"""A C++ session: one cell is compile, link, run and show, and then a commit or a rollback."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from livecxx.executor import log
from livecxx.executor.messages import BRIDGE_MESSAGE, DEBUG_MESSAGE, PythonTask, Unit
from livecxx.kernel.session.bridge.gateway import PythonGateway
from livecxx.kernel.session.build_profile import CheckLevel
from livecxx.kernel.session.compiling.compiled import CompiledCell, Source
from livecxx.kernel.session.compiling.compiler import Compiler, CompilerLost
from livecxx.kernel.session.compiling.diagnostics import NeedsBounds
from livecxx.kernel.session.config import SessionConfig, StrPath
from livecxx.kernel.session.console import Console, SilentConsole
from livecxx.kernel.session.display.publisher import DisplayPublisher
from livecxx.kernel.session.display.relay import PythonRelay
from livecxx.kernel.session.errors import CompileError, SetupError, UsageError
from livecxx.kernel.session.flags import classify
from livecxx.kernel.session.journal import Journal, JournaledList, Loss
from livecxx.kernel.session.lifetime.old_objects import OldObjects, Outcome
from livecxx.kernel.session.linking.libraries import Libraries
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.process.processes import Processes
from livecxx.kernel.session.project.own_files import OwnFiles
from livecxx.kernel.session.running.runner import Runner
from livecxx.kernel.session.source_texts import SourceTexts
from livecxx.valueprint import Value

if TYPE_CHECKING:
    from livecxx.kernel.session.compiling.queries import Entity, Queries
    from livecxx.kernel.session.debugging.debugger import Debugger
    from livecxx.kernel.session.project.workspace import Workspace
    from livecxx.kernel.session.running.profile import Profile
    from livecxx.kernel.session.standalone import StandaloneProgram


class Session:
    """Runs cells of C++, each of which sees what those before it built.

    Its processes start at once and live until ``close``; nothing waits for them before the first
    cell. Only ``interrupt`` may be called while another call is in progress. With ``in_process``,
    cells run in this process: their output is not captured, and a crash is the program's own.
    """

    def __init__(
        self,
        *,
        std: str = "c++23",
        flags: Sequence[str] = (),
        check: str = "on",
        in_process: bool = False,
        console: Console | None = None,
    ) -> None:
        _start_log()
        self.config = SessionConfig(std)
        self.config.check = CheckLevel.parse(check)
        self.config.add_flags(classify(flags))
        self._in_process = in_process
        self._allow(self.config.check)
        self._console = console or Console()
        self._numbers = itertools.count(1)
        self.sources = SourceTexts()
        self._history: JournaledList[tuple[str, str]] = JournaledList()
        self.timing = (0.0, 0.0)  # the last cell's seconds to compile and link, and to run

        with contextlib.ExitStack() as parts:
            self._interrupts = parts.enter_context(contextlib.closing(Interrupts()))
            processes = parts.enter_context(Processes())
            self.compiler = Compiler(self.config, processes, self._interrupts)
            parts.callback(self.compiler.close)
            self._runner = Runner(
                self.config, processes, self._interrupts, self.sources, in_process
            )
            parts.callback(self._runner.close)
            self.libraries = Libraries(self.config, self.compiler, self._runner)
            parts.callback(self.libraries.close)
            self._display = DisplayPublisher(self.compiler, self.libraries, self._runner)
            parts.callback(self._display.close)
            self._runner.on_send = self._on_send
            self._old_objects = OldObjects(self.compiler, self._runner)
            self.relay = PythonRelay(self._runner, self._interrupts, self._display.finish_figure)
            self._processes = processes
            self.own_files = OwnFiles(self.compiler, self.libraries, self._make_workspace)
            self._journal = Journal(
                self._runner,
                [
                    self.compiler,
                    self.libraries,
                    self._runner.code_map,
                    self._runner.baselines,
                    self._display,
                    self._old_objects,
                    self.own_files,
                    self._history,
                    self.relay,
                ],
            )
            parts.callback(self._journal.close)
            self._python = PythonGateway(
                self.config,
                self.compiler,
                self.libraries,
                self._runner,
                self._display,
                self.relay,
                self._journal,
                lambda: self._begin(self._console),
            )
            parts.callback(self._python.close)
            self._runner.on_python = self._python.answer
            self._parts: contextlib.ExitStack | None = parts.pop_all()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Cells.

    def execute(
        self,
        code: str,
        *,
        name: str | None = None,
        console: Console | None = None,
        cell_id: str | None = None,
    ) -> Value | None:
        """Run a cell, and give its result if it has one. Raises a ``CellError`` if it fails.

        ``name`` is what errors and backtraces call the cell. A cell with the ``cell_id`` of an
        earlier one is an edit of that.
        """
        name = name or f"In[{next(self._numbers)}]"
        if not code.strip():
            return None
        origin = f"cell {cell_id!a}" if cell_id else ""
        return self.run_source(Source(code, name, origin), console or self._console)

    def interrupt(self) -> None:
        """Stop the cell that is running, if any. Any thread or signal handler may call this."""
        self._interrupts.request()

    def undo(self, console: Console | None = None) -> None:
        """Take back the last cell that ran: its names, and all that it did to memory."""
        self._check_open()
        self._python.forget_names()
        self._journal.undo(console or self._console)

    def reset(self, console: Console | None = None) -> None:
        """Start afresh. The folder, the environment, the flags and the search paths stay.

        What destructors print goes to ``console``, if one is given.
        """
        self._check_open()
        self._python.forget_names()
        self._runner.begin(console or SilentConsole())
        self._journal.reset()
        self.sources.clear()

    def close(self) -> None:
        """Run the cells' destructors, and end every process. Closing again does nothing."""
        if parts := self._parts:
            self._parts = None
            parts.close()

    @property
    def cxx(self) -> Any:
        """The top-level names, to read, assign and call."""
        if self._in_process:
            return self._python.local_cxx()
        if not self._python.has_remote_cxx:
            self._check_open()
        return self._python.remote_cxx()

    def commit(self) -> None:
        """Keep what was done through ``cxx`` from a later crash, as running a cell would."""
        if self._journal.has_uncommitted:
            self._begin(self._console)
            self._journal.amend()

    # Settings.

    @property
    def std(self) -> str:
        """The language standard in force."""
        return self.compiler.std

    @property
    def flags(self) -> Sequence[str]:
        """The flags that were given or added."""
        return tuple(self.config.flags)

    @property
    def include_paths(self) -> Sequence[Path]:
        """The folders that were added to the search for headers."""
        return tuple(self.config.include_paths)

    @property
    def optimisation(self) -> int:
        """The optimisation level of the cells to come, from 0 to 3."""
        return self.config.optimisation

    @optimisation.setter
    def optimisation(self, level: int) -> None:
        if level not in range(4):
            raise UsageError(f"there is no optimisation level {level}")
        self.config.optimisation = level

    @property
    def checkpoints(self) -> bool:
        """Whether a crash is rolled back. If not, it restarts the session."""
        return self._runner.checkpoints

    @checkpoints.setter
    def checkpoints(self, keep: bool) -> None:
        self._runner.checkpoints = keep

    @property
    def check(self) -> str:
        """The checks in force: "off", "on" or "full".

        "full" needs new processes. If anything is defined, it waits for ``reset``.
        """
        return self.compiler.profile.in_force(self.config.check).value

    @check.setter
    def check(self, name: str) -> None:
        self._check_open()
        self._allow(level := CheckLevel.parse(name))
        self.config.check = level
        needs_restart = self.config.profile.is_sanitized != self.compiler.profile.is_sanitized
        if needs_restart and self._is_blank():
            self.reset()

    def add_flags(self, flags: Sequence[str]) -> Sequence[str]:
        """Add flags as clang++ takes them, and give those that must wait for ``reset``."""
        effects = classify(flags)
        if effects.full_check_flags:
            self._allow(CheckLevel.FULL)
        if effects.startup_flags:
            self.compiler.check_flags(effects.startup_flags)
        for folder in effects.library_paths:  # The libraries may be in these.
            self.config.add_library_path(folder)
        for library in effects.libraries:
            self.libraries.check(library)
        self.config.add_flags(effects)
        waiting = () if self.compiler.profile.is_sanitized else effects.full_check_flags
        return [*effects.startup_flags, *waiting]

    def add_include_path(self, folder: StrPath) -> None:
        """Search ``folder`` for headers, before the system's folders."""
        self.config.add_include_path(folder)

    def add_library_path(self, folder: StrPath) -> None:
        """Search ``folder`` for libraries, before the system's folders."""
        self.config.add_library_path(folder)

    def load_library(self, name: StrPath, console: Console | None = None) -> None:
        """Load a library by its path, its file's name, or the name that ``-l`` would take."""
        console = console or self._console
        self._begin(console)
        self.own_files.follow_edits(console)
        with self._journal.transaction():
            self.libraries.load(os.fspath(name), console)
            self._runner.run(self._runner.take_steps())

    def load_sources(self, files: Sequence[StrPath], console: Console | None = None) -> None:
        """Compile C and C++ files, each by itself, and link them. Object files are linked too."""
        console = console or self._console
        self._begin(console)
        self.own_files.follow_edits(console)
        self.own_files.workspace.load([self.config.path(each) for each in files], console)

    def chdir(self, folder: StrPath) -> None:
        """Change the cells' current folder, and not this process's."""
        self.config.chdir(folder)
        self._runner.reconfigure()

    def setenv(self, name: str, value: str) -> None:
        """Set an environment variable of the cells', and not of this process's."""
        self.config.setenv(name, value)
        self._runner.reconfigure()

    # For the magics.

    def run_source(self, source: Source, console: Console) -> Value | None:
        """As ``execute``, with all that the frontend can be told of a cell."""
        log.debug("cell %s", source.name)
        self._begin(console)
        if source.follows_edits:
            self.own_files.follow_edits(console)
        self.sources.remember(source.name, source.code)
        with self._cell_transaction():
            self.timing = (0.0, 0.0)
            try:
                outcome = self._run_part(source, console)
            except NeedsBounds as refusal:
                from livecxx.kernel.session.run_time_arrays import DividedCell

                parts = (self.compiler, self.libraries, self._runner, self._display)
                outcome = DividedCell(*parts, console, self._run_part).run(source, refusal)
            self._history.append((source.name, source.code))
            self.relay.has_new_code = True
        if not self._journal.is_discarding:
            outcome.tell_what_stays(console, self.checkpoints)
        result = self._display.take_result()
        if outcome.thrown:
            raise outcome.thrown
        return result

    def try_source(self, source: Source, console: Console, listen: Callable[[bytes], None]) -> None:
        """Run a cell of tests, whose records go to ``listen``, and take it back."""
        from livecxx.kernel.session.trial import trial

        self._begin(console)
        self.own_files.follow_edits(console)
        with trial(self._runner, self._journal, self._display, listen):
            self.run_source(source, console)

    def run_program(self, program: StandaloneProgram, console: Console) -> int:
        """Build and run a whole program apart from the session, and give its exit status."""
        self._check_open()
        return program.run(self.config, self._interrupts, console)

    @contextlib.contextmanager
    def sampling(self) -> Iterator[None]:
        """Meanwhile the stacks of cells are sampled as they run."""
        self._runner.is_sampling = True
        try:
            yield
        finally:
            self._runner.is_sampling = False

    @contextlib.contextmanager
    def at_full_speed(self) -> Iterator[None]:
        """Meanwhile cells wait until all library code is optimised, since they are being timed."""
        self._runner.is_timing = True
        try:
            yield
        finally:
            self._runner.is_timing = False

    def take_profile(self) -> Profile:
        """Where the last cell spent its time, if that was sampled."""
        return self._runner.take_profile()

    @property
    def copying_seconds(self) -> float:
        """About how long cells have so far spent on copying large data for checkpoints."""
        return self._runner.copying_seconds

    @property
    def queries(self) -> Queries:
        """The questions that Clang answers about what cells have declared."""
        return self.compiler.queries

    @property
    def history(self) -> Sequence[tuple[str, str]]:
        """The name and the code of each cell that was committed and not taken back."""
        return list(self._history.items)

    def evaluate(self, code: str, *, name: str, console: Console) -> Value | None:
        """As ``execute``, but as part of the last cell, so that ``undo`` still takes that back."""
        with self._journal.amending():
            return self.execute(code, name=name, console=console)

    @property
    def display(self) -> DisplayPublisher:
        return self._display

    @contextlib.contextmanager
    def amending(self, console: Console) -> Iterator[None]:
        """Meanwhile helpers may be compiled and linked, as more of the last cell."""
        self._begin(console)
        with self._journal.amending(), self._journal.transaction():
            self.compiler.wait(console.notice)
            yield

    def run_python(self, task: PythonTask, console: Console, *, amend: bool = False) -> object:
        """Give the executor's Python a task, as a cell, or with ``amend`` as more of the last."""
        self._begin(console)
        if not amend:
            self.own_files.follow_edits(console)
        amending = self._journal.amending() if amend else contextlib.nullcontext()
        with amending, self._cell_transaction():
            answer = self._python.run(task, console)
        self._display.finish_figure()
        return answer

    def listing(self, unit: Unit, *, assembly: bool) -> str:
        """The assembly of a unit, or its IR after optimisation."""
        return self._runner.listing(unit, assembly)

    def peek(self, variable: Entity) -> Value | None:
        """Read a variable between cells or at a stop, and run none of the user's code."""
        if variable.image is not None:
            return self._display.peek_image(variable.type_id, bytes.fromhex(variable.image))
        address = self._runner.address_of(variable.symbol) if variable.symbol else None
        return self._display.peek(variable.type_id, address) if address else None

    @functools.cached_property
    def debugger(self) -> Debugger:
        """Stops cells at their statements."""
        from livecxx.kernel.session.debugging.debugger import Debugger

        parts = (self.compiler, self.libraries, self._runner, self._display)
        return Debugger(self.config, *parts, self.sources)

    def _on_send(self, message: int, number: int, address: int) -> bytes | None:
        if message == BRIDGE_MESSAGE:
            return self._python.answer_bridge(self._runner.read([(address, number)])[0])
        if message == DEBUG_MESSAGE:
            return self.debugger.answer(self._runner.read([(address, number)])[0])
        return self._display.on_send(message, number, address)

    def _make_workspace(self) -> Workspace:
        from livecxx.kernel.session.project.transactions import Transactions
        from livecxx.kernel.session.project.workspace import Workspace

        parts = (self.compiler, self._runner, self.libraries)
        transactions = Transactions(*parts, self._journal, self._old_objects, self._begin)
        return Workspace(self.config, *parts, self._processes, self._interrupts, transactions)

    def _begin(self, console: Console) -> None:
        self._check_open()
        self.relay.begin(console)
        if crash := self._runner.begin(console):
            console.stderr(f"Since the last cell: {crash.report}\n")
            if self._journal.rollback() is Loss.NOTHING:  # Other losses have their own notices.
                console.stderr("Memory was rolled back to the end of the last cell.\n")

    @contextlib.contextmanager
    def _cell_transaction(self) -> Iterator[None]:
        with (
            self._journal.transaction(),
            self._python.during_cell(),
            self.compiler.precompiled.paused(),
        ):
            yield

    def _run_part(self, source: Source, console: Console, more: bool = False) -> Outcome:
        """Compile, link and run a cell, or with ``more`` a part of one that is not its last."""
        started = time.perf_counter()
        with self._interrupts.progress.of("Compiling"):
            self._report_remarks(source, console)
            cell = self.libraries.link_cell(lambda: self._compile(source, console), console)
        linked = time.perf_counter()
        if cell.warnings:
            console.warning(cell.warnings)
        self._display.begin(console, cell.printing_revision)
        with log.timed("run"):
            outcome = self._old_objects.run(cell, console, more)
        compiling, running = self.timing
        self.timing = (compiling + linked - started, running + time.perf_counter() - linked)
        return outcome

    def _compile(self, source: Source, console: Console) -> CompiledCell:
        while True:
            self.compiler.wait(console.notice)
            try:
                return self.compiler.compile(source, self._old_objects.any_linger, console.notice)
            except CompilerLost as error:
                if self._runner.can_undo:
                    console.notice(f"{error}, so the last cell was taken back")
                    self.undo(console)
                else:
                    console.notice(f"{error}, so the session has started afresh")
                    self.reset()
                    self.sources.remember(source.name, source.code)
                self._begin(console)

    def _is_blank(self) -> bool:
        """Whether a reset would lose nothing that the user has defined, included or loaded."""
        if self.libraries.loaded or self.own_files.files or self.relay.has_python:
            return False
        # Directives and `using namespace` make no entity.
        if any(re.search(r"#|\busing\b", code) for _, code in self.history):
            return False
        return not (self.history or self._python.has_remote_cxx) or not self.queries.entities()

    def _allow(self, level: CheckLevel) -> None:
        if level is CheckLevel.FULL and self._in_process:
            raise UsageError("all checks need a process of their own, and in_process is set")

    def _report_remarks(self, source: Source, console: Console) -> None:
        """For -Rpass, optimise all that the cell defines, which would wait until it is used."""
        if self.config.code_flags and (patterns := self.config.code_flags.remarks):
            from livecxx.kernel.session.compiling.remarks import users_remarks

            with log.suppress(CompileError):  # The cell itself is about to say why.
                units = self.compiler.preview(source.code, source.name, True, notify=console.notice)
                if remarks := users_remarks(self._runner.remarks(units, patterns), source.name):
                    console.warning(remarks)

    def _check_open(self) -> None:
        if self._parts is None:
            raise SetupError("The session is closed.")


def _start_log() -> None:
    try:
        log.start()
    except OSError as error:
        raise SetupError(f"{log.VARIABLE} names a file that cannot be written: {error}") from error
