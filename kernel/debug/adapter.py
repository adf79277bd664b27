"""The Debug Adapter Protocol as Jupyter carries it, with Jupyter's additions."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import queue
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from livecxx.executor import log
from livecxx.kernel.debug import sources
from livecxx.kernel.debug.inspector import Handler, Inspector
from livecxx.kernel.debug.variables import Json
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.debugging.stops import Breakpoint, Reason, Resume, Stop
from livecxx.kernel.session.errors import Interrupted, LivecxxError, UsageError

if TYPE_CHECKING:
    from livecxx.kernel.session import Session
    from livecxx.kernel.session.debugging.debugger import Observation

# Only one thread is ever stopped, and it is the only one that the editor is shown.
_THREAD = 1
_CAPABILITIES = {
    "supportsConfigurationDoneRequest": True,
    "supportsConditionalBreakpoints": True,
    "supportsEvaluateForHovers": True,
    "supportsCompletionsRequest": True,
    "supportsModulesRequest": True,
    "exceptionBreakpointFilters": [],  # A failure always stops.
}
_REASONS = {Reason.BREAKPOINT: "breakpoint", Reason.PAUSE: "pause", Reason.FAILURE: "exception"}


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
        self._sources = sources.CellSources(cells, session.sources, session.config.language.suffix)
        self._inspector = Inspector(session, turn, self._sources)
        self._sequence = itertools.count(1)
        self._is_started = self._wants_pause = False
        self._breakpoints: dict[str, list[Json]] = {}  # by path, as the editor gave them
        self._observation: Observation | None = None  # while a cell runs
        self._resumes: queue.SimpleQueue[Resume | None] = queue.SimpleQueue()  # None interrupts.
        self._handlers: Mapping[str, Handler] = {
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
            **self._inspector.handlers,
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
    def watching(self, console: Console, is_cell: bool) -> Iterator[None]:
        """The block runs a cell or a widget's message, which can stop if the debugger is on."""
        self._inspector.has_hooks = self._is_started
        if is_cell:  # After a widget's message, the editor goes on with the tree that it has.
            self._inspector.forget()
        try:
            with self._observing(console) if self._is_started else contextlib.nullcontext():
                self._inspector.is_running = True
                yield
        finally:
            self._inspector.is_running, self._observation = False, None

    def interrupt(self) -> None:
        """End a stop, and its cell. A signal handler may call this."""
        self._resumes.put(None)

    @contextlib.contextmanager
    def _observing(self, console: Console) -> Iterator[None]:
        self._resumes = queue.SimpleQueue()
        observer = functools.partial(self._wait_at, console)
        with self._session.debugger.observing(observer, Resume.CONTINUE) as observation:
            observation.breakpoints = self._placed_breakpoints
            self._observation = observation
            observation.wants_pause, self._wants_pause = self._wants_pause, False
            yield

    def _wait_at(self, console: Console, stop: Stop) -> Resume:
        self._inspector.stop = stop
        if not self._is_started:
            self._inspector.stop = None
            return Resume.CONTINUE
        if stop.message:  # JupyterLab shows nothing of the event.
            console.notice(f"The debugger stopped: {stop.message}")
        self._inspector.forget()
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
            "stoppedThreads": [_THREAD] if self._inspector.stop else [],
            "richRendering": True,
            "copyToGlobals": True,
            "exceptionPaths": [],
        }

    def _initialize(self, arguments: Json) -> Json:
        self._is_started = True
        self._inspector.serve(arguments.get("clientID", ""))
        return dict(_CAPABILITIES)

    def _disconnect(self, _: Json) -> None:
        self._is_started = self._wants_pause = False
        self._breakpoints = {}
        # JupyterLab's Terminate connects again at once, with the same breakpoints.
        if observation := self._observation:
            observation.breakpoints = tuple
        if self._inspector.stop:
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
            observation.breakpoints = self._placed_breakpoints
            observation.wants_pause = not self._inspector.stop
        elif self._inspector.is_running:
            raise UsageError("This cell began before the debugger was switched on.")
        else:
            self._wants_pause = True

    def _resume(self, how: Resume, _: Json) -> Json:
        self._inspector.stopped()
        self._leave_stop()
        self._resumes.put(how)
        return {"allThreadsContinued": True}

    def _leave_stop(self) -> None:
        self._inspector.stop = None
        self._inspector.forget()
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

    def _event(self, name: str, **body: object) -> None:
        self._publish({"type": "event", "seq": next(self._sequence), "event": name, "body": body})
