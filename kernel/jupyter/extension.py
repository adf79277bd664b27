"""``%load_ext livecxx``: ``%%cpp`` and ``cxx`` in IPython, on a session in another process."""

from __future__ import annotations

import atexit
import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import comm
from IPython.core.completer import CompletionContext, SimpleCompletion, context_matcher
from IPython.core.error import StdinNotImplementedError, UsageError
from IPython.core.interactiveshell import ExecutionInfo, InteractiveShell
from IPython.core.magic import no_var_expand
from IPython.display import clear_output, publish_display_data

from livecxx.executor.python.tracebacks import without_our_frames
from livecxx.kernel.jupyter import comms
from livecxx.kernel.jupyter.colours import for_any_theme
from livecxx.kernel.jupyter.completion import complete
from livecxx.kernel.jupyter.console import JupyterConsole
from livecxx.kernel.magics import Shell
from livecxx.kernel.session import Session
from livecxx.kernel.session.display.relay import Json
from livecxx.kernel.session.errors import CellError
from livecxx.valueprint import Value

_MAGIC = "%%cpp"
_loaded: dict[InteractiveShell, _Extension] = {}


def load(ipython: InteractiveShell) -> None:
    _loaded[ipython] = _Extension(ipython)


def unload(ipython: InteractiveShell) -> None:
    _loaded.pop(ipython).close()


class _Extension:
    def __init__(self, ipython: Any) -> None:
        self._ipython = ipython
        self._console = _IPythonConsole(ipython, self._deliver)
        self._session = Session(console=self._console)
        self._shell = Shell(self._session)
        self._folder = os.getcwd()
        self._cell_id: str | None = None
        self._events = {"pre_run_cell": self._before_cell, "post_execute": self._session.commit}

        @no_var_expand
        def cpp(line: str, cell: str) -> Value | None:
            """Run the cell as C++, with livecxx's magics. In Python, cxx has what it defines."""
            if line.strip():
                raise UsageError(f"{_MAGIC} takes no argument: flags go in a line of %flags")
            return self._run(cell)

        @context_matcher(priority=1, identifier="livecxx")  # type: ignore[untyped-decorator]
        def match(context: CompletionContext) -> Any:
            return self._complete(context)

        self._matcher = match
        self._show_traceback = ipython.showtraceback
        ipython.showtraceback = without_our_frames(self._show_traceback)
        ipython.register_magic_function(cpp, "cell")
        ipython.Completer.custom_matchers.append(match)
        ipython.display_formatter.mimebundle_formatter.for_type(Value, Value.mime_bundle)
        for event, handler in self._events.items():
            ipython.events.register(event, handler)
        ipython.push({"cxx": self._session.cxx}, interactive=False)
        atexit.register(self._session.close)

    def close(self) -> None:
        for event, handler in self._events.items():
            self._ipython.events.unregister(event, handler)
        self._ipython.showtraceback = self._show_traceback
        self._ipython.Completer.custom_matchers.remove(self._matcher)
        del self._ipython.magics_manager.magics["cell"]["cpp"]
        self._ipython.drop_by_id({"cxx": self._session.cxx})
        atexit.unregister(self._session.close)
        self._session.close()

    def _before_cell(self, info: ExecutionInfo) -> None:
        self._cell_id = info.cell_id
        self._follow_folder()

    def _follow_folder(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            if (folder := os.getcwd()) != self._folder:
                self._folder = folder
                self._session.chdir(folder)

    def _run(self, cell: str) -> Value | None:
        self._follow_folder()
        name = f"In[{len(self._ipython.history_manager.input_hist_raw) - 1}]"
        try:
            with self._stoppable():  # The blank line is the magic's, for the editor's numbering.
                return self._shell.execute(
                    f"\n{cell}", name=name, console=self._console, cell_id=self._cell_id
                )
        except CellError as error:
            # IPython shows this in place of a traceback, which would be all of our own frames.
            vars(error)["_render_traceback_"] = for_any_theme(error.report).rstrip("\n").splitlines
            raise

    @contextlib.contextmanager
    def _stoppable(self) -> Iterator[None]:
        def stop(*_: object) -> None:
            self._shell.interrupt()
            if self._console.is_reading:
                raise KeyboardInterrupt

        if threading.current_thread() is not threading.main_thread():
            yield
            return
        before = signal.signal(signal.SIGINT, stop)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, before)

    def _complete(self, context: CompletionContext) -> Mapping[str, object]:
        first, _, body = context.full_text.partition("\n")
        if first.strip() != _MAGIC or not context.cursor_line:
            return {"completions": []}
        above = body.split("\n")[: context.cursor_line - 1]
        position = sum(len(line) + 1 for line in above) + context.cursor_position
        found = complete(self._shell, body, position)
        return {
            "completions": [SimpleCompletion(each.text, type=each.kind) for each in found.matches],
            "matched_fragment": body[found.start : found.end],
            "suppress": True,
            "ordered": True,
        }

    def _deliver(self, message: Json) -> None:
        with self._stoppable():
            comms.handle(self._session, message, self._console)


class _IPythonConsole(JupyterConsole):
    """Shows all through IPython, so that ``%%capture``, output widgets and terminals work."""

    def __init__(self, ipython: Any, deliver: Any) -> None:
        super().__init__(self._show, self._read)
        self._ipython = ipython
        self._deliver = deliver
        self._comms: dict[str, comm.base_comm.BaseComm] = {}
        self.is_reading = False

    @property
    def request_id(self) -> str:
        parent = getattr(self._ipython, "parent_header", {})
        return str(parent.get("header", {}).get("msg_id", ""))

    def _read(self, prompt: str, is_secret: bool) -> str | None:
        import getpass

        try:
            self.is_reading = True
            return getpass.getpass(prompt) if is_secret else input(prompt)
        except (EOFError, KeyboardInterrupt, StdinNotImplementedError):
            return None
        finally:
            self.is_reading = False

    def _show(
        self, kind: str, content: Json, metadata: Json | None = None, buffers: Sequence[bytes] = ()
    ) -> None:
        parts: dict[str, Any] = {"metadata": metadata, "buffers": list(buffers)}
        match kind:
            case "stream":
                print(content["text"], end="", file=getattr(sys, content["name"]), flush=True)
            case "display_data" | "update_display_data" | "execute_result":
                publish_display_data(
                    content["data"],
                    content["metadata"],
                    transient=content.get("transient"),
                    update=kind == "update_display_data",
                )
            case "clear_output":
                clear_output(content["wait"])
            case "error":
                print("\n".join(content["traceback"]), file=sys.stderr, flush=True)
            case "comm_open":
                opened = self._comms[content["comm_id"]] = comm.create_comm(**content, **parts)
                opened.on_msg(self._deliver)
                opened.on_close(self._deliver)
            case "comm_msg":
                self._comms[content["comm_id"]].send(content["data"], **parts)
            case "comm_close":
                self._comms.pop(content["comm_id"]).close(content["data"], **parts)
