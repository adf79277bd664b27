"""A C++ session: one cell is compile, link, run and show, and then a commit or a rollback."""

import contextlib
import itertools
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from livecxx.executor.messages import Unit
from livecxx.kernel.session.compiling import flags as flag_rules
from livecxx.kernel.session.compiling import prelude
from livecxx.kernel.session.compiling.compiled import Compiled
from livecxx.kernel.session.compiling.compiler import Compiler, CompilerLost
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.display.publisher import DisplayPublisher
from livecxx.kernel.session.errors import CellError, LinkError, SetupError, UsageError
from livecxx.kernel.session.linking.libraries import Libraries
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.process.processes import Processes
from livecxx.kernel.session.running.runner import Loss, Runner, Thrown
from livecxx.valueprint import Value

StrPath = str | os.PathLike[str]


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
        in_process: bool = False,
        console: Console | None = None,
    ) -> None:
        effects = flag_rules.sort(flags)
        self._console = console or Console()
        self._flags = list(flags)
        self._start_flags = [f"-std={std}", *effects.at_start]
        self._std = self._next_std()
        self._named_libraries: list[str] = []  # by -l
        self._libraries_to_load: list[str] = []
        self._numbers = itertools.count(1)
        self._sources: dict[str, str] = {}
        self._history: list[tuple[str, str] | None] = []  # None for a commit that is no cell's
        self.timing = (0.0, 0.0)  # the last cell's seconds to compile and link, and to run

        with contextlib.ExitStack() as parts:
            self._interrupts = parts.enter_context(contextlib.closing(Interrupts()))
            self._processes = parts.enter_context(Processes())
            self.compiler = Compiler(
                self._processes, self._interrupts, self._start_flags, lambda: self.libraries
            )
            parts.callback(self.compiler.close)
            self._runner = Runner(self._processes, self._interrupts, in_process)
            parts.callback(self._runner.close)
            self.libraries: Libraries = Libraries(self._runner, self.compiler.query)
            parts.callback(self.libraries.close)
            self._display = DisplayPublisher(self.compiler, self._runner, self._link_helper)
            self._apply(effects)
            self._parts: contextlib.ExitStack | None = parts.pop_all()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Cells.

    def execute(
        self, code: str, *, name: str | None = None, console: Console | None = None
    ) -> Value | None:
        """Run a cell, and give its result if it has one. Raises a ``CellError`` if it fails.

        ``name`` is what errors and backtraces call the cell.
        """
        name = name or f"In[{next(self._numbers)}]"
        console = console or self._console
        if not code.strip():
            return None
        self._begin(console)
        self.remember(name, code)
        with self._rolling_back():
            started = time.perf_counter()
            cell = self._compile(code, name, console)
            self._link(cell.units, console)
            linked = time.perf_counter()
            thrown, notice = self._run(cell, console)
            self.timing = (linked - started, time.perf_counter() - linked)
        self._commit((name, code))
        if notice:
            console.notice(notice)
        result = self._display.take_result()
        if thrown:
            raise thrown
        return result

    def interrupt(self) -> None:
        """Stop the cell that is running, if any. Any thread or signal handler may call this."""
        self._interrupts.request()

    def undo(self, console: Console | None = None) -> None:
        """Take back the last cell that ran: its names, and all that it did to memory."""
        self._check_open()
        self._follow(self._runner.undo(console or self._console))

    def reset(self) -> None:
        """Start afresh. The folder, the environment, the flags and the search paths stay."""
        self._check_open()
        self._runner.reset()
        self._follow(Loss.EVERYTHING)

    def close(self) -> None:
        """Run the cells' destructors, and end every process. Closing again does nothing."""
        if parts := self._parts:
            self._parts = None
            parts.close()

    # Settings.

    @property
    def std(self) -> str:
        """The language standard in force."""
        return self._std

    @property
    def flags(self) -> Sequence[str]:
        """The flags that were given or added."""
        return tuple(self._flags)

    @property
    def include_paths(self) -> Sequence[Path]:
        """The folders that were added to the search for headers."""
        return tuple(self.compiler.folders)

    @property
    def optimisation(self) -> int:
        """The optimisation level of the cells to come, from 0 to 3."""
        return self.compiler.level

    @optimisation.setter
    def optimisation(self, level: int) -> None:
        if level not in range(4):
            raise UsageError(f"there is no optimisation level {level}")
        self.compiler.level = level

    @property
    def checkpoints(self) -> bool:
        """Whether a crash is rolled back. If not, it restarts the session."""
        return self._runner.checkpoints

    @checkpoints.setter
    def checkpoints(self, keep: bool) -> None:
        self._runner.checkpoints = keep

    def add_flags(self, flags: Sequence[str]) -> Sequence[str]:
        """Add flags as clang++ takes them, and give those that must wait for ``reset``."""
        effects = flag_rules.sort(flags)
        if effects.at_start:
            prelude.check(self._processes, [*self._start_flags, *effects.at_start])
        for folder in effects.library_folders:
            self.libraries.add_path(folder)
        for library in effects.libraries:
            self.libraries.check(library)
        self._apply(effects)
        self._start_flags += effects.at_start
        self._flags += flags
        return effects.at_start

    def add_include_path(self, folder: StrPath) -> None:
        """Search ``folder`` for headers, before the system's folders."""
        self._add_header_folder(folder, is_system=False)

    def add_library_path(self, folder: StrPath) -> None:
        """Search ``folder`` for libraries, before the system's folders."""
        self.libraries.add_path(folder)

    def load_library(self, name: StrPath, console: Console | None = None) -> None:
        """Load a library by its path, its file's name, or the name that ``-l`` would take."""
        name, console = os.fspath(name), console or self._console
        self._begin(console)
        with self._rolling_back():
            self._compile("", name, console)  # Both processes must count each commit.
            self.libraries.load(name, console)
            self._runner.run(console, self._display.on_send, self._sources)
        self._commit(None)

    def chdir(self, folder: StrPath) -> None:
        """Change the cells' current folder, and not this process's."""
        path = self._folder(folder)
        self._runner.chdir(path)
        self.libraries.chdir(path)

    def setenv(self, name: str, value: str) -> None:
        """Set an environment variable of the cells', and not of this process's."""
        if not name or "=" in name or "\0" in name + value:
            raise UsageError(f"{name!r} cannot be set to {value!r}")
        self._runner.setenv(name, value)
        self.libraries.setenv(name, value)

    # For the magics.

    @property
    def history(self) -> Sequence[tuple[str, str]]:
        """The name and the code of each cell that stands."""
        return [cell for cell in self._history if cell]

    def remember(self, name: str, code: str) -> None:
        """Keep a cell's text for backtraces."""
        # Magics cut a cell into pieces of one name, each blank above its first line.
        lines = itertools.zip_longest(code.split("\n"), self._sources.get(name, "").split("\n"))
        self._sources[name] = "\n".join(new or old or "" for new, old in lines)

    def listing(self, unit: Unit, *, assembly: bool) -> str:
        return self._runner.listing(unit, assembly)

    def peek(self, symbol: str, type_id: int) -> Value | None:
        """Read a variable between cells, and run none of the user's code."""
        address = self._runner.address_of(symbol)
        return self._display.peek(type_id, address) if address else None

    def _begin(self, console: Console) -> None:
        self._check_open()
        if (loss := self._runner.prepare(console, self._sources)) is not Loss.NOTHING:
            self._follow(loss)

    def _compile(self, code: str, name: str, console: Console) -> Compiled:
        while True:
            self.compiler.wait(console.notice)
            try:
                return self.compiler.compile(code, name)
            except CompilerLost as error:
                if self._runner.can_undo:
                    console.notice(f"{error}, so the last cell was taken back")
                    self.undo(console)
                else:
                    console.notice(f"{error}, so the session has started afresh")
                    self.reset()
                self._begin(console)

    def _link(self, units: Sequence[Unit], console: Console) -> None:
        while self._libraries_to_load:
            name = self._libraries_to_load.pop(0)
            try:
                self.libraries.load(name, console)
            except (LinkError, UsageError):
                self._named_libraries.remove(name)  # or it would fail every cell
                raise
        self.libraries.link(units, console)

    def _link_helper(self, code: str, types: Mapping[str, int]) -> None:
        helper = self.compiler.compile_helper(code, types)
        try:
            self.libraries.link(helper.units, self._display.console)
        except CellError:
            self.compiler.drop_helper()
            raise
        self._runner.run_helpers()

    def _run(self, cell: Compiled, console: Console) -> tuple[Thrown | None, str]:
        """Give the exception that left the cell, if one did, and the notice of stale code."""
        if cell.warnings:
            console.warning(cell.warnings)
        self._display.begin(console, cell.printing_revision)
        try:
            self._runner.run(console, self._display.on_send, self._sources)
        except Thrown as error:
            return error, self.compiler.retract(cell.positions[error.step])
        return None, cell.stale_notice

    def _commit(self, cell: tuple[str, str] | None) -> None:
        self._runner.commit()
        self.compiler.commit()
        self.libraries.commit()
        self._history.append(cell)

    @contextlib.contextmanager
    def _rolling_back(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._follow(self._runner.rollback())
            raise

    def _follow(self, loss: Loss) -> None:
        """Take all the rest back as far as the executor went."""
        self._display.forget()
        self._libraries_to_load = list(self._named_libraries)
        match loss:
            case Loss.NOTHING:
                self.compiler.rollback()
                self.libraries.rollback()
            case Loss.LAST_CELL:
                self.compiler.undo()
                self.libraries.undo()
                del self._history[-1:]
            case Loss.EVERYTHING:
                self._std = self._next_std()
                self.compiler.reset(self._start_flags)
                self.libraries.reset()
                self._history.clear()

    def _apply(self, effects: flag_rules.Effects) -> None:
        for folder, is_system in effects.folders:
            self._add_header_folder(folder, is_system)
        for folder in effects.library_folders:
            self.libraries.add_path(folder)
        self._named_libraries += effects.libraries
        self._libraries_to_load += effects.libraries
        self.compiler.directives += effects.directives
        if effects.level is not None:
            self.optimisation = effects.level

    def _add_header_folder(self, folder: StrPath, is_system: bool) -> None:
        path = self._folder(folder)
        self.compiler.folders.setdefault(path, is_system or flag_rules.holds_libraries(path))

    def _folder(self, folder: StrPath) -> Path:
        path = self.libraries.folder / os.path.expanduser(folder)
        if not os.path.isdir(path):
            raise UsageError(f"{os.fspath(folder)} is not a folder")
        return path.resolve()

    def _next_std(self) -> str:
        choices = [flag for flag in self._start_flags if flag.startswith("-std=")]
        return choices[-1].removeprefix("-std=")

    def _check_open(self) -> None:
        if self._parts is None:
            raise SetupError("The session is closed.")
