"""The Debug Adapter Protocol as Jupyter carries it, with Jupyter's additions."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import queue
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from livecxx.executor import log
from livecxx.kernel.debug import sources
from livecxx.kernel.debug.variables import Json, VariableTrees, remark
from livecxx.kernel.session.console import SilentConsole
from livecxx.kernel.session.debugging.stops import Breakpoint, Frame, Reason, Resume, Stop
from livecxx.kernel.session.errors import Interrupted, LivecxxError, UsageError
from livecxx.valueprint import Value, ValueToString

if TYPE_CHECKING:
    from livecxx.kernel.session import Session
    from livecxx.kernel.session.debugging.debugger import Observation

# Only one thread is ever stopped, and it is the only one that the editor is shown.
_THREAD = 1
_SECONDS_TO_WAIT = 2.0  # for a request of the shell's that runs no cell, such as a completion
_CAPABILITIES = {
    "supportsConfigurationDoneRequest": True,
    "supportsConditionalBreakpoints": True,
    "supportsEvaluateForHovers": True,
    "supportsCompletionsRequest": True,
    "supportsModulesRequest": True,
    "exceptionBreakpointFilters": [],  # A failure always stops.
}
_REASONS = {Reason.BREAKPOINT: "breakpoint", Reason.PAUSE: "pause", Reason.FAILURE: "exception"}
_LAST_NAME = re.compile(r"(?<![\w.>:])\w*\Z")


class _Busy(UsageError):
    def __init__(self) -> None:
        super().__init__("A cell is running.")


class DebugAdapter:
    """Answers requests on the control thread, while cells run on the main one.

    A session does one thing at a time, so whoever uses it holds ``turn``. The main thread does so
    for each of the shell's requests, and lets go while its cell is stopped. ``cells`` has the text
    of each cell by its name, and ``publish`` sends an event.
    """

    def __init__(
        self,
        session: Session,
        turn: threading.Lock,
        cells: Mapping[str, str],
        publish: Callable[[Json], None],
    ) -> None:
        self._session = session
        self._turn = turn
        self._publish = publish
        self._sources = sources.CellSources(cells, session.config.language.suffix)
        self._trees = VariableTrees()
        self._sequence = itertools.count(1)
        self._is_started = self._wants_pause = False
        self._breakpoints: dict[str, list[Json]] = {}  # by path, as the editor gave them
        self._last_globals: list[Json] = []
        self._observation: Observation | None = None  # while a cell runs
        self._stop: Stop | None = None
        self._resumes: queue.SimpleQueue[Resume | None] = queue.SimpleQueue()  # None interrupts.
        self._handlers: Mapping[str, Callable[[Json], Json | None]] = {
            "debugInfo": self._debug_info,
            "initialize": self._initialize,
            "attach": lambda _: self._event("initialized"),
            "configurationDone": lambda _: None,
            "disconnect": self._disconnect,
            "dumpCell": lambda arguments: {"sourcePath": self._sources.add(arguments["code"])},
            "source": self._source,
            "modules": self._modules,
            "setBreakpoints": self._set_breakpoints,
            "setExceptionBreakpoints": lambda _: None,
            "pause": self._pause,
            "continue": functools.partial(self._resume, Resume.CONTINUE),
            "next": functools.partial(self._resume, Resume.STEP_OVER),
            "stepIn": functools.partial(self._resume, Resume.STEP_IN),
            "stepOut": functools.partial(self._resume, Resume.STEP_OUT),
            "threads": lambda _: {"threads": [{"id": _THREAD, "name": "cell"}]},
            "stackTrace": self._stack_trace,
            "scopes": self._scopes,
            "variables": self._variables,
            "inspectVariables": self._inspect_variables,
            "richInspectVariables": self._rich_inspect,
            "evaluate": self._evaluate,
            "completions": self._completions,
            "copyToGlobals": self._copy_to_globals,
        }

    def answer(self, request: Json) -> Json:
        command = request.get("command", "")
        reply = {"type": "response", "command": command, "request_seq": request.get("seq", 0)}
        try:
            if command not in self._handlers:
                raise UsageError(f"The debugger has no request {command!r}.")
            body = self._handlers[command](request.get("arguments") or {})
            reply |= {"success": True, "body": body or {}}
        except Exception as error:  # Whatever went wrong, the editor waits for a reply.
            log.debug("the debugger's %s failed", command, exc_info=True)
            message = str(error) if isinstance(error, LivecxxError) else f"{command}: {error!r}"
            reply |= {"success": False, "message": message, "body": {}}
        return {**reply, "seq": next(self._sequence)}

    # For the main thread.

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """The block runs a cell, which can stop if the debugger is on."""
        if not self._is_started:
            yield
            return
        self._resumes = queue.SimpleQueue()
        with self._session.debugger.observing(self._wait_at, Resume.CONTINUE) as observation:
            observation.breakpoints = self._placed_breakpoints
            self._observation = observation
            observation.wants_pause, self._wants_pause = self._wants_pause, False
            try:
                yield
            finally:
                self._observation = None

    def interrupt(self) -> None:
        """End a stop, and its cell. A signal handler may call this."""
        self._resumes.put(None)

    def _wait_at(self, stop: Stop) -> Resume:
        self._stop = stop
        if not self._is_started:
            self._stop = None
            return Resume.CONTINUE
        self._trees.clear()
        self._turn.release()
        try:
            details = {"text": stop.message, "description": stop.message} if stop.message else {}
            reason = _REASONS.get(stop.reason, "step")
            self._event(
                "stopped", reason=reason, threadId=_THREAD, allThreadsStopped=True, **details
            )
            resume = self._resumes.get()
        finally:
            self._turn.acquire()
        if resume is not None:
            return resume
        self._leave_stop()
        if stop.reason is Reason.FAILURE:
            return Resume.CONTINUE  # The cell is ending anyway, and its report should say why.
        raise Interrupted("interrupted")

    def _placed_breakpoints(self) -> list[Breakpoint]:
        committed = {name for name, _ in self._session.history}
        return [
            Breakpoint(cell, each["line"], each.get("condition") or "")
            for path, given in self._breakpoints.items()
            for cell in self._sources.cells_at(path, committed)
            for each in given
        ]

    # Starting and stopping.

    def _debug_info(self, _: Json) -> Json:
        return {
            "isStarted": self._is_started,
            "hashMethod": sources.HASH_METHOD,
            "hashSeed": sources.HASH_SEED,
            "tmpFilePrefix": sources.PREFIX,
            "tmpFileSuffix": self._sources.suffix,
            "breakpoints": [
                {"source": path, "breakpoints": given} for path, given in self._breakpoints.items()
            ],
            "stoppedThreads": [_THREAD] if self._stop else [],
            "richRendering": True,
            "copyToGlobals": True,
            "exceptionPaths": [],
        }

    def _initialize(self, arguments: Json) -> Json:
        self._is_started = True
        self._trees.puts_value_in_type = arguments.get("clientID") == "jupyterlab"
        return dict(_CAPABILITIES)

    def _disconnect(self, _: Json) -> None:
        self._is_started = self._wants_pause = False
        self._breakpoints = {}
        if self._stop:
            self._resume(Resume.CONTINUE, {})
        self._event("terminated")

    def _set_breakpoints(self, arguments: Json) -> Json:
        path = arguments["source"]["path"]
        given = [{**each, "line": int(each["line"])} for each in arguments.get("breakpoints", ())]
        # A new dict, since the main thread may be reading the old one.
        self._breakpoints = {p: b for p, b in {**self._breakpoints, path: given}.items() if b}
        placed = {"verified": True, "source": {"path": path}}
        return {"breakpoints": [{**placed, "line": each["line"]} for each in given]}

    def _pause(self, _: Json) -> None:
        """Between cells, it is for the first statement of the next."""
        if observation := self._observation:
            observation.wants_pause = not self._stop
        else:
            self._wants_pause = True

    def _resume(self, how: Resume, _: Json) -> Json:
        self._stopped()
        self._leave_stop()
        self._resumes.put(how)
        return {"allThreadsContinued": True}

    def _leave_stop(self) -> None:
        self._stop = None
        self._trees.clear()
        self._event("continued", threadId=_THREAD, allThreadsContinued=True)

    # Sources.

    def _source(self, arguments: Json) -> Json:
        path = arguments["source"]["path"]
        text = self._sources.text(path)
        if text is None and os.path.realpath(path) in self._headers():
            text = Path(path).read_text(errors="replace")
        if text is None:
            raise UsageError(f"{path} is neither a cell nor a header that a cell has included.")
        return {"content": text, "mimeType": self._session.config.language.mimetype}

    def _modules(self, _: Json) -> Json:
        """The user's headers, which the editor lists so that they can be given breakpoints."""
        paths = self._headers()
        modules = [{"id": path, "name": os.path.basename(path), "path": path} for path in paths]
        return {"modules": modules, "totalModules": len(modules)}

    def _headers(self) -> list[str]:
        return sorted(map(os.path.realpath, self._session.compiler.headers))

    # Frames and variables.

    def _stack_trace(self, arguments: Json) -> Json:
        frames = stop.frames if (stop := self._stop) else ()
        first, count = arguments.get("startFrame", 0), arguments.get("levels") or len(frames)
        described = [
            {
                "id": number,
                "name": frame.function,
                "line": frame.line,
                "column": 1,
                "source": {"path": self._sources.path_of(frame.cell), "name": frame.cell},
            }
            for number, frame in enumerate(frames, 1)
        ]
        return {"stackFrames": described[first : first + count], "totalFrames": len(frames)}

    def _scopes(self, arguments: Json) -> Json:
        if not (stop := self._stop):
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
            if not self._stop:
                self._trees.clear()
            self._last_globals = list(itertools.starmap(self._trees.describe, self._globals()))
        return {"variables": self._last_globals}

    def _locals(self, stop: Stop, frame: Frame) -> Iterator[tuple[str, Value]]:
        if stop.message:  # JupyterLab shows nothing of the event.
            yield "(stopped)", remark(stop.message)
        for variable in frame.variables:
            yield variable.name, self._session.debugger.read(variable)

    def _globals(self) -> Iterator[tuple[str, Value]]:
        if self._stop or self._session.history:  # Otherwise Clang may still be starting.
            for entity in self._session.debugger.globals(self._stop):
                yield entity.name, self._session.peek(entity) or remark(entity.constant)

    # Expressions.

    def _evaluate(self, arguments: Json) -> Json:
        value = self._value_of(arguments["expression"], arguments.get("frameId"))
        if value is None:
            return {"result": "", "variablesReference": 0}
        reference = self._trees.reference(value)
        text = ValueToString().body(value)
        return {"result": text, "type": value.type, "variablesReference": reference}

    def _rich_inspect(self, arguments: Json) -> Json:
        value = self._value_of(arguments["variableName"], arguments.get("frameId"))
        return {"data": value.mime_bundle() if value else {}, "metadata": {}}

    def _value_of(self, expression: str, frame_id: int | None) -> Value | None:
        with self._using_session():
            if self._stop:
                return self._session.debugger.evaluate(self._frame(frame_id), expression)
            if expression not in {each.name for each in self._session.debugger.globals(None)}:
                raise UsageError("No cell is stopped, so only a variable's name can be shown.")
            return self._session.evaluate(expression, name="In[*]", console=SilentConsole())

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
        is_running = self._observation and not self._stop
        if is_running or not self._turn.acquire(timeout=_SECONDS_TO_WAIT):
            raise _Busy
        try:
            yield
        finally:
            self._turn.release()

    def _stopped(self) -> Sequence[Frame]:
        if not (stop := self._stop):
            raise UsageError("No cell is stopped.")
        return stop.frames

    def _frame(self, number: int | None) -> Frame:
        frames = self._stopped()
        if not 1 <= (number := 1 if number is None else number) <= len(frames):
            raise UsageError(f"There is no frame {number}.")
        return frames[number - 1]

    def _event(self, name: str, **body: object) -> None:
        self._publish({"type": "event", "seq": next(self._sequence), "event": name, "body": body})
