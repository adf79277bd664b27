"""Jupyter's requests, answered by a session.

What only an editor asks for is imported when it first asks, so that launch does not wait for it.
"""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import signal
import threading
import traceback
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ipykernel._version import kernel_protocol_version
from ipykernel.kernelbase import Kernel

from livecxx.executor import log
from livecxx.kernel import bundle
from livecxx.kernel.jupyter import comms
from livecxx.kernel.jupyter.colours import for_any_theme
from livecxx.kernel.jupyter.console import JupyterConsole, discard
from livecxx.kernel.jupyter.history import History
from livecxx.kernel.magics import Shell
from livecxx.kernel.session import Session
from livecxx.kernel.session.errors import CellError, LivecxxError, PythonError, public_name

if TYPE_CHECKING:
    from livecxx.kernel.debug.adapter import DebugAdapter

Json = dict[str, Any]

_UNNUMBERED = "In[*]"  # the name of a cell that takes no execution count
# What the first value, backtrace and #include need, in steps too short to delay a request.
_IMPORTED_WHEN_IDLE = (
    "livecxx.kernel.session.compiling.queries",
    "elftools.construct",
    "elftools.dwarf.structs",
    "elftools.dwarf.descriptions",
    "elftools.elf.elffile",
    "livecxx.kernel.session.running.backtrace",
    "livecxx.kernel.session.compiling.headers.supply",
)
_IDLE_SECONDS = 0.25
_SECONDS_BETWEEN_IMPORTS = 0.02


class LivecxxKernel(Kernel):
    implementation = "livecxx"

    def attach(self, session: Session) -> None:
        """Give the kernel its session, before it starts. The caller closes the session."""
        # Not `shell` and `session`: ipykernel has its own meanings for those.
        self._cells = Shell(session)
        self._history = History()
        self._debugger: DebugAdapter | None = None
        self._turn = threading.Lock()  # to use the session, which the debugger does too
        self._texts: dict[str, str] = {}  # of cells, by their names
        self._awaiting_input = self._is_interrupted = False
        self._unimported = list(_IMPORTED_WHEN_IDLE)
        self._idle_timer: asyncio.TimerHandle | None = None
        self._execute_sleep = 0.0  # It waits for output that other threads write; we have none.
        self.shell_handlers |= dict.fromkeys(comms.REQUESTS, self._on_comm)
        # ipykernel would answer these on the control thread too, beside a running cell.
        for request in ("execute_request", "complete_request", "inspect_request"):
            del self.control_handlers[request]
        signal.signal(signal.SIGINT, self._on_interrupt)

    @property
    def kernel_info(self) -> Json:
        version, standard = bundle.VERSION, self._cells.session.std
        language = self._cells.session.config.language
        return {
            "protocol_version": kernel_protocol_version,
            "implementation": self.implementation,
            "implementation_version": version,
            "language_info": {
                "name": language.id,
                "version": standard[-2:],
                "mimetype": language.mimetype,
                "file_extension": language.suffix,
                "codemirror_mode": language.mimetype,
                "pygments_lexer": language.lexer,
            },
            "banner": f"livecxx {version}, {standard.upper()}. %help lists the magics.\n",
            "help_links": [{"text": f"{language.name} reference", "url": language.reference}],
            "debugger": True,
            "supported_features": ["debugger"],
        }

    async def execute_request(self, stream: Any, ident: Any, parent: Json) -> None:
        # ipykernel counts every request that is not silent; the protocol counts those in history.
        content = parent["content"]
        if not content.get("silent", False) and not content.get("store_history", True):
            self.execution_count -= 1
        await super().execute_request(stream, ident, parent)
        self._import_when_idle(_IDLE_SECONDS)

    async def do_execute(  # type: ignore[override]  # ipykernel passes only what we accept.
        self,
        code: str,
        silent: bool,
        store_history: bool = True,
        user_expressions: Mapping[str, str] | None = None,
        allow_stdin: bool = False,
        *,
        cell_id: str | None = None,
    ) -> Json:
        publish = discard if silent else self._publish
        count = {"execution_count": self.execution_count}
        is_numbered = store_history and not silent
        self._allow_stdin, self._is_interrupted = allow_stdin, False
        ask = self._ask if allow_stdin else None
        console = JupyterConsole(
            publish, ask, lambda: self._is_interrupted, self._request_id, owns_cell=True
        )
        if is_numbered:
            self._history.add(self.execution_count, _encodable(code))
        name = f"In[{self.execution_count}]" if is_numbered else _UNNUMBERED
        self._texts[name] = _encodable(code)
        try:
            with self._watching(console, is_cell=True):
                value = self._cells.execute(code, name=name, console=console, cell_id=cell_id)
            console.finish()
            if value is not None:
                data = value.mime_bundle()
                publish("execute_result", {"data": data, "metadata": {}})
                if is_numbered:
                    self._history.add_output(str(data["text/plain"]))
        except Exception as error:  # Whatever went wrong, the client waits for a reply.
            console.finish()
            failure = _describe(error)
            publish("error", failure)
            return {"status": "error", **failure, **count}
        answers = {key: self._evaluate(each) for key, each in (user_expressions or {}).items()}
        return {"status": "ok", "payload": [], "user_expressions": answers, **count}

    async def comm_info_request(self, stream: Any, ident: Any, parent: Json) -> None:
        content = comms.info(self._cells.session, parent["content"].get("target_name"))
        assert self.session
        self.session.send(stream, "comm_info_reply", content, parent, ident)

    async def do_complete(self, code: str, cursor_pos: int) -> Json:
        from livecxx.kernel.jupyter.completion import complete

        try:
            found = complete(self._cells, code, cursor_pos)
        except Exception as error:
            return {"status": "error", **_describe(error)}
        span = {"start": found.start, "end": found.end}
        menu = [
            {"text": match.text, "type": match.kind, "signature": match.signature, **span}
            for match in found.matches
        ]
        return {
            "status": "ok",
            "matches": [match.text for match in found.matches],
            "cursor_start": found.start,
            "cursor_end": found.end,
            "metadata": {"_jupyter_types_experimental": menu},
        }

    async def do_inspect(
        self, code: str, cursor_pos: int, detail_level: int = 0, omit_sections: object = ()
    ) -> Json:
        from livecxx.kernel.jupyter.cursor import inspect

        try:
            page = inspect(self._cells, code, cursor_pos, detailed=detail_level > 0)
        except Exception as error:
            return {"status": "error", **_describe(error)}
        data = {"text/plain": page} if page else {}
        return {"status": "ok", "found": bool(page), "data": data, "metadata": {}}

    async def do_is_complete(self, code: str) -> Json:
        from livecxx.kernel.jupyter.completeness import Status, judge

        status, indent = judge(code)
        reply = {"status": status.value}
        return {**reply, "indent": indent} if status is Status.INCOMPLETE else reply

    async def do_history(  # type: ignore[override]  # Clients leave out what ipykernel requires.
        self, hist_access_type: str, output: bool = False, raw: bool = True, **query: Any
    ) -> Json:
        match hist_access_type:
            case "range":
                entries = self._history.range(
                    query.get("session") or 0, query.get("start") or 0, query.get("stop")
                )
            case "search":
                entries = self._history.search(
                    query.get("pattern") or "*", query.get("n"), bool(query.get("unique"))
                )
            case _:
                entries = self._history.search("*", query.get("n"), unique=False)
        rows = [(e.session, e.line, (e.code, e.output) if output else e.code) for e in entries]
        return {"status": "ok", "history": rows}

    async def do_debug_request(self, msg: Json) -> Json:
        if self._debugger is None:
            from livecxx.kernel.debug.adapter import DebugAdapter

            self._debugger = DebugAdapter(
                self._cells.session, self._turn, self._texts, self._publish_debug_event
            )
        return self._debugger.answer(msg)

    def _publish_debug_event(self, event: Json) -> None:
        # With a cell as its parent, each event would make JupyterLab ask for the idle variables.
        assert self.session
        parent, topic = self.get_parent("control"), self._topic("debug_event")
        self.session.send(self.iopub_socket, "debug_event", event, parent, topic)

    async def do_shutdown(self, restart: bool) -> Json:
        # This is the control thread. The main one leaves its loop once no cell is running.
        self._send_interrupt_children()
        return {"status": "ok", "restart": restart}

    def pre_handler_hook(self) -> None:
        """Keep our handler: ipykernel's would raise KeyboardInterrupt in mid-transaction."""
        self._turn.acquire()

    def post_handler_hook(self) -> None:
        self._turn.release()

    def _import_when_idle(self, seconds: float) -> None:
        def import_one() -> None:
            importlib.import_module(self._unimported.pop(0))
            self._import_when_idle(_SECONDS_BETWEEN_IMPORTS)

        if self._idle_timer:
            self._idle_timer.cancel()
        if self._unimported:
            self._idle_timer = asyncio.get_running_loop().call_later(seconds, import_one)

    def _on_interrupt(self, *_: object) -> None:
        self._is_interrupted = True
        self._cells.interrupt()
        if self._debugger:
            self._debugger.interrupt()
        if self._awaiting_input:
            self._awaiting_input = False
            raise KeyboardInterrupt

    def _ask(self, prompt: str, is_secret: bool) -> str | None:
        try:
            self._awaiting_input = True
            line: str = self.getpass(prompt) if is_secret else self.raw_input(prompt)
            self._awaiting_input = False
        except (EOFError, KeyboardInterrupt):
            self._awaiting_input = False
            return None
        return line

    def _evaluate(self, expression: str) -> Json:
        try:
            value = self._cells.session.evaluate(
                expression, name=_UNNUMBERED, console=JupyterConsole(discard)
            )
            data = {} if value is None else value.mime_bundle()
        except Exception as error:
            return {"status": "error", **_describe(error)}
        return {"status": "ok", "data": data, "metadata": {}}

    @property
    def _request_id(self) -> str:
        return str(self.get_parent("shell")["header"]["msg_id"])

    def _publish(
        self,
        kind: str,
        content: Mapping[str, object],
        metadata: Mapping[str, object] | None = None,
        buffers: Sequence[bytes] = (),
    ) -> None:
        if kind == "execute_result":
            content = {**content, "execution_count": self.execution_count}
        self.send_response(
            self.iopub_socket, kind, dict(content), self._topic(kind), buffers, metadata=metadata
        )

    def _publish_execute_input(self, code: str, parent: Json, execution_count: int) -> None:
        super()._publish_execute_input(_encodable(code), parent, execution_count)

    def _on_comm(self, stream: Any, ident: Any, parent: Json) -> None:
        self._is_interrupted = False
        notebook = JupyterConsole(
            self._publish, None, lambda: self._is_interrupted, self._request_id
        )
        with self._watching(notebook, is_cell=False):
            comms.handle(self._cells.session, parent, notebook)

    def _watching(
        self, console: JupyterConsole, is_cell: bool
    ) -> contextlib.AbstractContextManager[None]:
        return (
            self._debugger.watching(console, is_cell)
            if self._debugger
            else contextlib.nullcontext()
        )


def _describe(error: Exception) -> Json:
    if isinstance(error, CellError):
        report = error.report if isinstance(error, PythonError) else for_any_theme(error.report)
    elif isinstance(error, LivecxxError):
        report = str(error)
    else:
        log.debug("a bug in livecxx", exc_info=True)
        report = "This is a bug in livecxx.\n" + "".join(traceback.format_exception(error))
    name = public_name(error) if isinstance(error, LivecxxError) else type(error).__name__
    return {
        "ename": error.name if isinstance(error, PythonError) else name,
        "evalue": _encodable(str(error)),
        "traceback": _encodable(report).rstrip("\n").split("\n"),
    }


def _encodable(text: str) -> str:
    """JSON can bring a lone surrogate in, and UTF-8 cannot take it out again."""
    return text.encode(errors="backslashreplace").decode()
