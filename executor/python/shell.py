"""IPython's shell, with its output and its comms sent to the kernel."""

import os
import sys
from collections.abc import Mapping
from typing import Any

import comm
from IPython.core.completer import provisionalcompleter, rectify_completions
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.tokenutil import token_at_cursor
from traitlets.config import Config

from livecxx.executor import messages as m
from livecxx.executor.python.link import Link
from livecxx.executor.python.tracebacks import without_our_frames

Json = dict[str, Any]


class _Results(DisplayHook):
    shell: "Shell"

    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Json, md_dict: Json | None = None) -> None:
        self.shell.link.publish("execute_result", {"data": format_dict, "metadata": md_dict or {}})

    def finish_displayhook(self) -> None:
        self._is_active = False


class _Displays(DisplayPublisher):
    shell: "Shell"

    def publish(  # type: ignore[override]  # `source` is deprecated, and nothing passes it.
        self,
        data: Json,
        metadata: Json | None = None,
        *,
        transient: Json | None = None,
        update: bool = False,
    ) -> None:
        self._validate_data(data, metadata)
        content = {"data": data, "metadata": metadata or {}, "transient": transient or {}}
        self.shell.link.publish("update_display_data" if update else "display_data", content)

    def clear_output(self, wait: bool = False) -> None:
        self.shell.link.publish("clear_output", {"wait": wait})


class _Comm(comm.base_comm.BaseComm):
    def publish_msg(
        self,
        msg_type: str,
        data: Json | None = None,
        metadata: Json | None = None,
        buffers: list[bytes] | None = None,
        **keys: Any,
    ) -> None:
        content = {"data": data or {}, "comm_id": self.comm_id, **keys}
        Shell.instance().link.publish(msg_type, content, metadata, buffers or ())


class Shell(InteractiveShell):
    """A process has one, which ``start`` makes."""

    link: Link
    _held: list[tuple[BaseException, m.PythonFailed]]  # errors that may be the cell's own

    @classmethod
    def start(cls, link: Link, names: Mapping[str, object]) -> "Shell":
        config = Config()
        # The kernel keeps the history, and a checkpoint would lose the thread that saves it.
        config.HistoryManager.enabled = False
        config.IPCompleter.use_jedi = False  # It would take a second, and look for a subprocess.
        shell = cls.instance(
            config=config,
            displayhook_class=_Results,
            display_pub_class=_Displays,
            display_page=True,
        )
        shell.link = link
        shell._held = []
        vars(shell)["showtraceback"] = without_our_frames(shell.showtraceback)
        # Tab has to look inside `cxx`, whose attributes are all computed.
        trusted = {"livecxx", ("pandas", "DataFrame"), ("pandas", "Series")}
        shell.Completer.policy_overrides = {"allowed_getattr_external": trusted}
        shell.push(dict(names), interactive=False)
        comm.create_comm = _Comm
        os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")
        # As in IPython, the notebook's folder comes after the standard library.
        packages = (at for at, path in enumerate(sys.path) if path.endswith("-packages"))
        sys.path.insert(next(packages, len(sys.path)), "")
        return shell

    @property
    def kernel(self) -> "Shell":
        """Libraries tell a notebook from a terminal by this, and ask it for ``get_parent``."""
        return self

    def get_parent(self) -> Json:
        """The request that is being served. An output widget captures what answers it."""
        return {"header": {"msg_id": (self.link.ask(m.RequestWanted()) or b"").decode()}}

    def run(self, request: m.RunPython) -> m.PythonFailed | None:
        self.execution_count = request.number or self.execution_count
        result = self.run_cell(request.code, store_history=True)
        error = result.error_before_exec or result.error_in_exec
        held, self._held = self._held, []
        own = next((failure for cause, failure in held if cause is error), None)
        for _, failure in held:
            if failure is not own:
                self.show_failure(failure)
        if error is None:
            return None
        name = type(error).__name__
        return own or m.PythonFailed(name, str(error), (f"{name}: {error}",))

    def completions(self, code: str, position: int) -> m.Completions:
        with provisionalcompleter():
            found = list(rectify_completions(code, self.Completer.completions(code, position)))
        start, end = (found[0].start, found[0].end) if found else (position, position)
        return m.Completions(tuple((each.text, each.type or "") for each in found), start, end)

    def page(self, code: str, position: int, detailed: bool) -> m.Page:
        try:
            bundle = self.object_inspect_mime(token_at_cursor(code, position), int(detailed))
        except KeyError:
            return m.Page("")
        return m.Page(bundle["text/plain"])

    def show_failure(self, failure: m.PythonFailed) -> None:
        content = {"ename": failure.name, "evalue": failure.summary, "traceback": failure.traceback}
        self.link.publish("error", content)

    # What IPython leaves to its front ends.

    def _showtraceback(self, etype: type, evalue: BaseException, stb: list[str]) -> None:
        failure = m.PythonFailed(etype.__name__, str(evalue), tuple(stb))
        caught_in = getattr(evalue, "__traceback__", None)
        # The kernel reports the error that ends a cell. Any other, as in a widget, shows at once.
        if (
            caught_in
            and caught_in.tb_frame.f_globals.get("__name__") == InteractiveShell.__module__
        ):
            self._held.append((evalue, failure))
        else:
            self.show_failure(failure)

    def show_usage_error(self, exc: Exception) -> None:
        pass  # It is the cell's error.

    def enable_gui(self, gui: str | None = None) -> None:
        if gui not in (None, "inline", "widget", "ipympl"):
            raise UsageError(f"a {gui} window needs an event loop, which the C++ kernel lacks")

    def ask_exit(self) -> None:
        raise UsageError("Python cannot exit by itself here; %reset in a C++ cell starts afresh")

    def init_virtualenv(self) -> None:
        pass  # The kernel's environment is the one to use.
