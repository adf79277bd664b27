"""Records each step of a cell: its line, the output so far, and a diagram of memory."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

from livecxx.kernel.debug.scenes import Scenes
from livecxx.kernel.debug.stepper import Listing, Position, Step, Trace
from livecxx.kernel.session import Session
from livecxx.kernel.session.compiling.frame_tables import FrameTable
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.debugging.stops import Frame, Reason, Resume, Stop
from livecxx.kernel.session.errors import CellError, CompileError, UsageError
from livecxx.valueprint.diagram import Diagram

# docs/debugging.md states these.
_MOST_STEPS = 500
_MOST_BYTES = 4_000_000
_KEPT_CHARACTERS = 2_000  # of the output, which is more than a step shows


class _Tee(Console):
    """Passes everything on, and keeps the end of the text as a terminal would show it."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self.text = ""

    @property
    def _outermost(self) -> Console:
        return self._console._outermost

    def stdout(self, text: str) -> None:
        self._keep(text)
        self._console.stdout(text)

    def stderr(self, text: str) -> None:
        self._keep(text)
        self._console.stderr(text)

    def warning(self, text: str) -> None:
        self._console.warning(text)

    def notice(self, line: str) -> None:
        self._console.notice(line)

    def display(
        self, bundle: Mapping[str, object], display_id: str | None = None, update: bool = False
    ) -> None:
        self._console.display(bundle, display_id, update)

    def clear(self, wait: bool) -> None:
        self.text = ""
        self._console.clear(wait)

    def ask(self, prompt: str) -> str | None:
        line = self._console.ask(prompt)
        self._keep(prompt if line is None else f"{prompt}{line}\n")
        return line

    def _keep(self, text: str) -> None:
        self.text = (self.text + text)[-_KEPT_CHARACTERS:]


class Tracer:
    """Traces the cell called ``cell``, which must be run on ``console`` within ``recording``."""

    def __init__(self, session: Session, console: Console, cell: str) -> None:
        self._session = session
        self._cell = cell
        self.console = self._tee = _Tee(console)
        self._scenes = Scenes(session)
        self._listings: dict[str, Listing] = {}
        self._entered: set[FrameTable] = set()
        self._trace = Trace()
        self._size = 0
        self._frames: Sequence[Frame] = ()  # of the last step
        self._diagram = Diagram()

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Show the stepper when the block ends, whether or not the cell has failed."""
        self._session.display.diagrams.require()
        try:
            with self._session.debugger.observing(self._observe, Resume.STEP_IN):
                yield
        except CellError as error:
            if self._trace.steps:
                if not self._trace.steps[-1].is_failure:  # The executor had no last stop.
                    place = Position(self._listing(self._cell))
                    self._trace.steps.append(Step(error.summary, place, self._tee.text, True))
                self.console.display(self._trace.bundle())
            raise
        if self._trace.steps:
            with self._session.amending(self.console):
                self._add("The cell has ended", ())
            self.console.display(self._trace.bundle())
        else:
            self.console.notice("There is nothing to trace, since the cell ran no statement")

    def _observe(self, stop: Stop) -> Resume:
        if stop.reason is Reason.FAILURE:
            self._add(stop.message, stop.frames, is_failure=True)
            return Resume.CONTINUE
        if len(self._trace.steps) + 1 >= _MOST_STEPS:  # One is for the end.
            self._trace.limit = f"{_MOST_STEPS} steps"
        elif self._size >= _MOST_BYTES:
            self._trace.limit = f"{_MOST_BYTES // 10**6} MB"
        if self._trace.limit:
            return Resume.CONTINUE
        self._add(self._caption(stop), stop.frames)
        return Resume.STEP_IN

    def _caption(self, stop: Stop) -> str:
        if stop.reason is not Reason.RETURN:
            return f"Line {stop.frames[0].line} runs next"
        # A function with no statement of its own returns before it was ever seen.
        callees = self._frames[: max(len(self._frames) - len(stop.frames), 0)]
        callee = callees[-1].function if callees else "A call"
        return f"{callee} has returned to line {stop.frames[0].line}"

    def _add(self, caption: str, frames: Sequence[Frame], is_failure: bool = False) -> None:
        cell, line = (frames[0].cell, frames[0].line) if frames else (self._cell, None)
        step = Step(caption, Position(self._listing(cell), line), self._tee.text, is_failure)
        if not self._trace.steps:
            own = self._session.debugger.local_names(self._cell)
            self._scenes.mention(self._listing(self._cell).lines, own)
        for frame in frames:
            if (table := frame.table) not in self._entered:
                self._entered.add(table)
                lines = self._listing(frame.cell).lines[table.shown.first - 1 : table.shown.last]
                self._scenes.mention(lines, [slot.name for slot in table.slots])
        try:
            diagram = self._scenes.read(frames, is_failure)
            changed = () if self._trace.limit else diagram.changes_since(self._diagram)
            if diagram.boxes:
                step.picture = self._session.display.diagrams.picture(diagram, changed)
            step.memory, self._diagram = str(diagram), diagram
        except (UsageError, CompileError) as error:  # The cell must not pay for its picture.
            step.memory = f"There is no diagram of this step: {error.summary}"
        self._frames = frames
        self._size += step.size()
        self._trace.steps.append(step)

    def _listing(self, cell: str) -> Listing:
        if cell not in self._listings:
            self._listings[cell] = Listing(cell, self._session.sources.read(cell).split("\n"))
        return self._listings[cell]
