"""Answers the hooks in a running cell, and shows its stops to an observer."""

import contextlib
from collections.abc import Callable, Container, Iterator, Mapping, Sequence

from livecxx.executor import log
from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.compiling.queries import Entity
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.debugging import wire
from livecxx.kernel.session.debugging.expressions import Expressions
from livecxx.kernel.session.debugging.sites import Sites
from livecxx.kernel.session.debugging.stops import (
    Breakpoint,
    Frame,
    Observer,
    Reason,
    Resume,
    Stop,
    Variable,
)
from livecxx.kernel.session.debugging.wire import Event
from livecxx.kernel.session.display.publisher import DisplayPublisher, Message
from livecxx.kernel.session.errors import CellError, CompileError, LinkError, UsageError
from livecxx.kernel.session.language import CXX
from livecxx.kernel.session.linking.libraries import Libraries
from livecxx.kernel.session.running.backtrace import FrameValues
from livecxx.kernel.session.running.crash_report import CrashReport
from livecxx.kernel.session.running.runner import Runner
from livecxx.valueprint import Kind, Value, ValueToString

_EVALUATION_SECONDS = 10.0
# A backtrace shows no more calls than these, from its two ends.
_INNERMOST_REPORTED, _OUTERMOST_REPORTED = 16, 4


class Observation:
    """A running cell asks for ``breakpoints`` and ``wants_pause`` about twenty times a second."""

    def __init__(self, observer: Observer, first: Resume) -> None:
        self.observer = observer
        self.first = first
        self.breakpoints: Callable[[], Sequence[Breakpoint]] = tuple
        self.wants_pause = False


class Debugger:
    """``cells`` has the names of all cells. It is there for the life of its session."""

    def __init__(
        self,
        config: SessionConfig,
        compiler: Compiler,
        libraries: Libraries,
        runner: Runner,
        display: DisplayPublisher,
        cells: Container[str],
    ) -> None:
        self._config = config
        self._compiler = compiler
        self._runner = runner
        self._display = display
        self._cells = cells
        self._expressions = Expressions(compiler, libraries, runner)
        self._observation: Observation | None = None
        self._sites = Sites((), cells, config.folder)
        self._snapshot: object = None  # of the compiler, which gave those sites
        self._placed: Sequence[Breakpoint] | None = None  # those that the executor has
        self._conditions: dict[tuple[int, str], int | CellError] = {}  # by site and text
        self._complaints: dict[int, str] = {}  # by site, about a condition that did not compile

    @contextlib.contextmanager
    def observing(self, observer: Observer, first: Resume) -> Iterator[Observation]:
        """Meanwhile cells have hooks, and each begins with ``first``: CONTINUE or STEP_IN.

        Earlier cells' functions are built again as they are reached, in the block and after it.
        """
        outer, self._observation = self._observation, Observation(observer, first)
        self._config.is_observed = True
        try:
            yield self._observation
        finally:
            self._observation, self._config.is_observed = outer, outer is not None

    # For an observer, while it is called.

    def read(self, variable: Variable) -> Value:
        """From memory alone."""
        try:
            return self._display.peek(variable.type_id, variable.address)
        except CompileError as error:
            log.debug("cannot describe the type of %s: %s", variable.name, error.report)
            return Value("?", Kind.UNREAD, "<Clang could not describe this type>")

    def globals(self, stop: Stop | None) -> list[Entity]:
        """The top-level variables, less those whose definitions are yet to run at ``stop``."""
        is_mid_cell = stop and stop.frames[-1].is_top_level
        missing = self.undefined_at(stop.frames[-1]) if stop and is_mid_cell else ()
        entities = self._compiler.queries.entities()
        return [each for each in entities if each.type_id and each.name not in missing]

    def local_names(self, cell: str) -> set[str]:
        """Those of all the arguments and locals in a cell."""
        return self._sites.local_names(cell)

    def undefined_at(self, frame: Frame) -> set[str]:
        """The variables that the cell has yet to define, when top-level code is at ``frame``."""
        return self._sites.undefined_at(frame)

    def evaluate(self, frame: Frame, expression: str) -> Value | None:
        """Evaluate in a fork of the program, which is then dropped. Raises ``CellError``."""
        symbol = self._expressions.value(frame, expression)
        with self._taking_results() as values:
            self._runner.call(symbol, frame.slots_address, timeout=_EVALUATION_SECONDS)
        return values[0] if values else None

    def perform(self, frame: Frame, expression: str) -> None:
        """Evaluate in the program itself, where a crash ends the cell. So ``evaluate`` it first."""
        self._expressions.perform(frame, expression)

    def show(self, variable: Entity) -> Value:
        """As a cell's result, with the user's printers. The last cell must be being amended."""
        with self._taking_results() as values:
            self._expressions.send(variable.name)
        return values[0]

    def check_alive(self) -> None:
        """Raise ``Crash`` if a thread has ended the program since the last cell."""
        self._runner.read([])

    @contextlib.contextmanager
    def _taking_results(self) -> Iterator[list[Value]]:
        values: list[Value] = []
        serve = self._runner.on_send

        def on_send(message: int, number: int, address: int) -> bytes | None:
            if message != Message.RESULT:
                return serve(message, number, address)
            values.append(self._display.read(number, address))
            return None

        self._runner.on_send = on_send
        try:
            yield values
        finally:
            self._runner.on_send = serve
            self._runner.drop_sandbox()

    def copy(self, frame: Frame, local: str, name: str) -> Value:
        """Make a top-level variable of a local's value. It belongs to the running cell."""
        variable = next((each for each in frame.variables if each.name == local), None)
        if variable is None:
            raise UsageError(f"{frame.function} has no variable {local} here")
        if not name.isidentifier() or self._compiler.queries.is_declared(name):
            raise UsageError(f"{name} cannot be the name of a new top-level variable")
        if self._compiler.profile.language is CXX:
            self.evaluate(frame, f"[](auto) {{}}({local})")  # in case that crashes
        self._expressions.define_copy(variable, name)
        return self.read(variable)

    # For the session.

    def answer(self, data: bytes) -> bytes | None:
        """Serve one message of the hooks, while the cell waits."""
        news = wire.Message.decode(data)
        if news.event is Event.START:
            self._placed = None
            self._conditions.clear()
        if news.frames or self._observation:
            self._follow_new_code()
        frames = list(self._sites.frames(news.frames, self._display.array_type))
        if news.event is Event.FAILURE:
            self._runner.reporter.values = list(self._for_report(frames))
        if not (observation := self._observation):
            return None
        resume = observation.first if news.event is Event.START else None
        if frames:
            reason, complaint = self._explain(news, frames[0], observation)
            observation.wants_pause = False
            resume = observation.observer(Stop(reason, frames, complaint))
        elif observation.wants_pause:
            resume = Resume.STEP_IN
        is_over = news.event is Event.FAILURE
        return wire.answer(resume, None if is_over else self._place(observation.breakpoints()))

    def _follow_new_code(self) -> None:
        """A cell may be compiled in parts, and Python's calls instantiate templates."""
        if (snapshot := self._compiler.wait()) is not self._snapshot:
            tables = self._compiler.queries.frame_tables()
            self._sites = Sites(tables, self._cells, self._config.folder)
            self._snapshot, self._placed = snapshot, None

    def _explain(
        self, news: wire.Message, frame: Frame, observation: Observation
    ) -> tuple[Reason, str]:
        match news.event:
            case Event.FAILURE:
                report = CrashReport.parse(news.crash_report)
                return Reason.FAILURE, self._runner.reporter.summary(report)
            case Event.BAD_CONDITION:
                return Reason.BREAKPOINT, "the breakpoint's condition crashed or threw"
            case Event.BREAKPOINT:
                return Reason.BREAKPOINT, self._complaints.get(frame.site.number, "")
            case _ if observation.wants_pause:
                return Reason.PAUSE, ""
        return Reason.RETURN if news.event is Event.RETURN else Reason.STEP, ""

    def _place(self, breakpoints: Sequence[Breakpoint]) -> Mapping[int, int] | None:
        """The condition of each site that has a breakpoint, unless the executor has those."""
        if breakpoints == self._placed:
            return None
        self._placed = breakpoints
        self._complaints.clear()
        placed: dict[int, int] = {}
        for each in breakpoints:
            found = self._conditions_of(each)
            # On the line of a `for`, its variable is in scope at one site and not at the other.
            usable = {site: tested for site, tested in found.items() if isinstance(tested, int)}
            for site, error in found.items():
                if not usable and isinstance(error, CellError):
                    self._complaints[site] = f"the breakpoint's condition is wrong: {error.summary}"
            placed |= usable or dict.fromkeys(found, wire.ALWAYS)
        return placed

    def _conditions_of(self, breakpoint: Breakpoint) -> dict[int, int | CellError]:
        found: dict[int, int | CellError] = {}
        text = breakpoint.condition.strip()
        for table, site in self._sites.at_line(breakpoint.cell, breakpoint.line):
            if text and (key := (site.number, text)) not in self._conditions:
                try:
                    symbol = self._expressions.condition(table, site, text)
                    self._conditions[key] = self._runner.address_of(symbol) or wire.ALWAYS
                except (CompileError, LinkError) as error:
                    self._conditions[key] = error
            found[site.number] = self._conditions.get((site.number, text), wire.ALWAYS)
        return found

    def _for_report(self, frames: Sequence[Frame]) -> Iterator[FrameValues]:
        for depth, frame in enumerate(frames):
            is_shown = not _INNERMOST_REPORTED <= depth < len(frames) - _OUTERMOST_REPORTED
            values = {
                each.name: ValueToString().body(self.read(each))
                for each in (frame.variables if is_shown else ())
            }
            span = frame.table.compiled
            yield FrameValues(span.file, range(span.first, span.last + 1), values)
