"""The requests that look at frames and variables, in a cell that is stopped or between cells."""

from __future__ import annotations

import contextlib
import itertools
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

from livecxx.executor import log
from livecxx.kernel.debug.variables import Json, VariableTrees, remark
from livecxx.kernel.session.console import SilentConsole
from livecxx.kernel.session.debugging.expressions import is_assignment
from livecxx.kernel.session.debugging.stops import Frame, Reason, Resume, Stop
from livecxx.kernel.session.display.diagrams import Located
from livecxx.kernel.session.errors import CellError, CompileError, LivecxxError, UsageError
from livecxx.valueprint import Value, ValueToString
from livecxx.valueprint.outline import outline

if TYPE_CHECKING:
    from livecxx.kernel.debug.sources import CellSources
    from livecxx.kernel.session import Session
    from livecxx.kernel.session.compiling.queries import Entity

Handler = Callable[[Json], Json | None]

_FRAME_IDS = 10_000  # more than a stack has frames; ids that differ by this mean the same one
_SECONDS_TO_WAIT = 2.0  # for a request of the shell's that runs no cell, such as a completion
_SECONDS_FRESH = 0.5  # for the idle variables, which only a thread can change without a cell
_ONLY_IN_A_COPY = (
    "It ran in a copy of the program. Only an assignment changes the cell's variables."
)
_LAST_NAME = re.compile(r"(?<![\w.>:])\w*\Z")


class _Busy(UsageError):
    def __init__(self) -> None:
        super().__init__("A cell is running.")


class _NotThere(UsageError):
    """The editor asks about what was there at another stop."""


class Inspector:
    """Uses the session on the control thread, whenever the main one has let go of ``turn``."""

    def __init__(self, session: Session, turn: threading.Lock, sources: CellSources) -> None:
        self._session = session
        self._turn = turn
        self._sources = sources
        self.is_running = False
        self.has_hooks = False  # as the last cell had
        self.stop: Stop | None = None
        self._is_jupyterlab = False
        self._trees = VariableTrees()
        self._last_globals: list[Json] = []
        self._fresh_until = 0.0  # for those
        self._first_frame_id = 1
        self.handlers: Mapping[str, Handler] = {
            "stackTrace": self._stack_trace,
            "scopes": self._scopes,
            "variables": self._variables,
            "inspectVariables": self._inspect_variables,
            "richInspectVariables": self._rich_inspect,
            "evaluate": self._evaluate,
            "completions": self._completions,
            "copyToGlobals": self._copy_to_globals,
        }

    def serve(self, client: str) -> None:
        self._is_jupyterlab = self._trees.puts_value_in_type = client == "jupyterlab"
        self.forget()

    def forget(self) -> None:
        """Memory has changed, or is about to."""
        self._trees.clear()
        self._fresh_until = 0.0

    def stopped(self) -> Stop:
        if not (stop := self.stop):
            raise UsageError("No cell is stopped.")
        return stop

    # Frames and variables.

    def _stack_trace(self, arguments: Json) -> Json:
        frames = stop.frames if (stop := self.stop) else ()
        first, count = arguments.get("startFrame", 0), arguments.get("levels") or len(frames)
        described = [
            {
                "id": number,
                "name": frame.function,
                "line": frame.line,
                "column": 1,
                "source": {"path": self._sources.path_of(frame.cell), "name": frame.cell},
            }
            for number, frame in enumerate(frames, self._first_frame_id)
        ]
        return {"stackFrames": described[first : first + count], "totalFrames": len(frames)}

    def _scopes(self, arguments: Json) -> Json:
        if not (stop := self.stop):
            return {"scopes": []}
        frame = self._frame(arguments.get("frameId"))
        scopes = {"Locals": lambda: self._locals(stop, frame), "Globals": self._globals}
        # The editor shows the first, and the variables of top-level code are mostly globals.
        is_bare = frame.is_top_level and not frame.variables and not stop.message
        return {
            "scopes": [
                {"name": name, "variablesReference": self._trees.add(read), "expensive": False}
                for name, read in sorted(scopes.items(), reverse=not is_bare)
            ]
        }

    def _variables(self, arguments: Json) -> Json:
        with self._using_session():
            variables = self._trees.open(arguments["variablesReference"])
        first, count = arguments.get("start", 0), arguments.get("count") or len(variables)
        return {"variables": variables[first : first + count]}

    def _inspect_variables(self, _: Json) -> Json:
        """JupyterLab asks after each of a cell's outputs. Until the end it gets what it had."""
        with contextlib.suppress(_Busy), self._using_session():
            if self.stop or time.monotonic() > self._fresh_until:
                try:
                    found = list(self._globals())
                except CellError as error:  # A thread has crashed. The next cell rolls back.
                    found = [("(stopped)", remark(error.summary))]
                self._last_globals = list(itertools.starmap(self._trees.describe, found))
                self._fresh_until = time.monotonic() + _SECONDS_FRESH
        return {"variables": self._last_globals}

    def _locals(self, stop: Stop, frame: Frame) -> Iterator[tuple[str, Value]]:
        if stop.message:
            yield "(stopped)", remark(stop.message)
        for each in frame.variables:
            yield each.name, self._outline(Located(each.name, each.type_id, each.address))

    def _globals(self) -> Iterator[tuple[str, Value]]:
        if not self.stop and not self._session.history:  # Clang may still be starting.
            return
        variables, diagrams = (
            self._session.debugger.globals(self.stop),
            self._session.display.diagrams,
        )
        places = diagrams.linked(variables)
        # Only code can find these: bindings, thread-locals, and pointers that nothing has used.
        if others := [each for each in variables if not each.symbol and each.image is None]:
            with contextlib.nullcontext() if self.stop else self._amending():
                places += diagrams.link(others)
        by_name = {each.name: each for each in places}
        for each in variables:
            if each.name in by_name:
                yield each.name, self._outline(by_name[each.name])
            else:
                yield each.name, self._session.peek(each) or remark(each.constant)

    def _outline(self, variable: Located) -> Value:
        memory = self._session.display.diagrams.memory()
        try:
            return outline(memory.variable(variable).object, memory.heap)
        except CompileError as error:
            log.debug("cannot describe the type of %s: %s", variable.name, error.report)
            return remark("<Clang could not describe this type>")

    # Expressions.

    def _evaluate(self, arguments: Json) -> Json:
        if self._is_jupyterlab and arguments.get("frameId") == self._first_frame_id:
            # It empties its tree now, and fills that again only if the frame seems a new one.
            self._first_frame_id += _FRAME_IDS
        may_assign = arguments.get("context", "repl") == "repl"
        try:
            value = self._value_of(arguments["expression"], arguments.get("frameId"), may_assign)
        except LivecxxError as error:
            if not self._is_jupyterlab:
                raise
            # Of a request that fails, JupyterLab says only that it did.
            return {"result": f"error: {error}", "variablesReference": 0}
        if value is None:
            return {"result": _ONLY_IN_A_COPY, "variablesReference": 0}
        reference = self._trees.reference(value)
        text = ValueToString().body(value)
        return {"result": text, "type": value.type, "variablesReference": reference}

    def _rich_inspect(self, arguments: Json) -> Json:
        """With no data, JupyterLab says that there is no such variable here."""
        try:
            value = self._value_of(arguments["variableName"], arguments.get("frameId"))
        except (CompileError, _NotThere):
            value = None
        return {"data": value.mime_bundle() if value else {}, "metadata": {}}

    def _value_of(self, text: str, frame_id: int | None, may_assign: bool = False) -> Value | None:
        debugger = self._session.debugger
        with self._using_session():
            if not (stop := self.stop):
                return self._show(next((v for v in debugger.globals(None) if v.name == text), None))
            frame, assigns = self._frame(frame_id), may_assign and is_assignment(text)
            if assigns and stop.reason is Reason.FAILURE:
                raise UsageError("The cell has failed, so it is too late to assign.")
            value = debugger.evaluate(frame, text)
            if assigns and value:
                debugger.perform(frame, text)
            return value

    def _show(self, variable: Entity | None) -> Value:
        if variable is None:
            raise _NotThere("No cell is stopped, so only a variable's name can be shown.")
        with self._amending():
            return self._session.debugger.show(variable)

    def _completions(self, arguments: Json) -> Json:
        line = arguments["text"].split("\n")[arguments.get("line", 1) - 1]
        word = _LAST_NAME.search(line[: arguments["column"] - 1])
        with self._using_session():
            frame = self._frame(arguments.get("frameId"))
            kinds = {each.name: each.kind for each in self._session.queries.entities()}
        kinds |= {each.name.lstrip("*"): "variable" for each in frame.variables}
        return {
            "targets": [
                {"label": name, "type": kind, "start": word.start(), "length": len(word[0])}
                for name, kind in sorted(kinds.items())
                if word and name.startswith(word[0])
            ]
        }

    def _copy_to_globals(self, arguments: Json) -> Json:
        name = arguments["dstVariableName"]
        with self._using_session():
            frame = self._frame(arguments.get("srcFrameId"))
            copy = self._session.debugger.copy(frame, arguments["srcVariableName"], name)
        return self._trees.describe(name, copy)

    # Helpers.

    @contextlib.contextmanager
    def _using_session(self) -> Iterator[None]:
        """Raises ``_Busy`` while a cell runs: other requests must not wait behind this one."""
        deadline = time.monotonic() + _SECONDS_TO_WAIT
        while True:
            if (self.is_running and not self.stop) or time.monotonic() > deadline:
                raise _Busy
            if self._turn.acquire(timeout=_SECONDS_TO_WAIT / 100):
                break
        try:
            yield
        finally:
            self._turn.release()

    @contextlib.contextmanager
    def _amending(self) -> Iterator[None]:
        self._session.debugger.check_alive()  # Amending would roll back, and tell nobody.
        # Without hooks, all code would be linked again now, and once more for the next cell.
        hooks = self._session.debugger.observing(lambda _: Resume.CONTINUE, Resume.CONTINUE)
        amending = self._session.amending(SilentConsole())
        with hooks if self.has_hooks else contextlib.nullcontext(), amending:
            yield

    def _frame(self, number: int | None) -> Frame:
        frames = self.stopped().frames
        if not 1 <= (number := 1 if number is None else number % _FRAME_IDS) <= len(frames):
            raise _NotThere(f"There is no frame {number}.")
        return frames[number - 1]
