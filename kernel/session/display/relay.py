"""Takes what the executor's Python says to the notebook: outputs, prompts and comms."""

import abc
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from livecxx.executor import messages as m
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.errors import CellError, public_name
from livecxx.kernel.session.journal import Participant
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.running.runner import Runner
from livecxx.valueprint import Kind, Value

Json = Mapping[str, Any]

_CONSOLE_KINDS = ("display_data", "update_display_data", "clear_output")


class Notebook(Console, abc.ABC):
    """A console that has a Jupyter front end behind it, and so can show widgets."""

    @property
    @abc.abstractmethod
    def request_id(self) -> str:
        """The ``msg_id`` of the request that is being served."""

    @abc.abstractmethod
    def relay(
        self, kind: str, content: Json, metadata: Json | None = None, buffers: Sequence[bytes] = ()
    ) -> None:
        """Publish one of Jupyter's messages."""

    @abc.abstractmethod
    def ask_secretly(self, prompt: str) -> str | None:
        """As ``ask``, but what is typed is not shown."""


@dataclass(frozen=True)
class _State:
    has_python: bool
    has_new_code: bool
    comms: Mapping[str, str]  # the target of each that is open


class PythonRelay(Participant[_State]):
    """Knows which comms are open, and closes those that a rollback takes away.

    ``finish_figure`` shows the figure that C++ is drawing, if any.
    """

    def __init__(
        self, runner: Runner, interrupts: Interrupts, finish_figure: Callable[[], object]
    ) -> None:
        self._runner = runner
        self._interrupts = interrupts
        self._finish_figure = finish_figure
        self._console = self._front = Console()
        self._notebook: Notebook | None = None  # the last that was seen
        self.has_python = False
        self.has_new_code = False  # C++ has been defined since a widget last called any.
        self.comms: dict[str, str] = {}
        self.changed: set[str] = set()  # the comms that have spoken since ``begin``
        self.result: Value | None = None  # for a console that is no notebook

    def begin(self, console: Console) -> None:
        self._console, self.changed, self.result = console, set(), None
        self._front = console._outermost

    def answer(self, question: m.Published | m.Prompt | m.RequestWanted | m.Returning) -> bytes:
        self.has_python = True
        match question:
            case m.Published(kind, content, metadata, buffers):
                self._publish(kind, json.loads(content), json.loads(metadata), buffers)
            case m.Prompt(text, is_secret):
                return self._read_line(text, is_secret)
            case m.RequestWanted() if isinstance(self._front, Notebook):
                return self._front.request_id.encode()
            case m.Returning(report):
                self._finish_figure()
                if report:
                    self.show_error(self._runner.thrown(m.Threw(0, report)))
        return b""

    def show_error(self, error: CellError) -> None:
        """Show an error that ends no cell."""
        name, lines = public_name(error), error.report.rstrip("\n").split("\n")
        self._publish("error", {"ename": name, "evalue": error.summary, "traceback": lines}, {}, ())

    def mark(self) -> _State:
        return _State(self.has_python, self.has_new_code, dict(self.comms))

    def restore(self, mark: _State) -> None:
        if self._notebook:
            for comm_id in self.comms.keys() - mark.comms.keys():
                self._notebook.relay("comm_close", {"comm_id": comm_id, "data": {}})
        self.has_python, self.has_new_code = mark.has_python, mark.has_new_code
        self.comms = dict(mark.comms)

    def reset(self) -> None:
        self.restore(_State(False, False, {}))

    def _publish(self, kind: str, content: Json, metadata: Json, buffers: Sequence[bytes]) -> None:
        match kind:
            case "comm_open":
                self.comms[content["comm_id"]] = content["target_name"]
            case "comm_msg":
                self.changed.add(content["comm_id"])
            case "comm_close":
                self.comms.pop(content["comm_id"], None)
        console = self._console
        # What a console has a method for goes that way, and so counts towards the cell's limit.
        is_ordinary = kind in _CONSOLE_KINDS and not content.get("metadata")
        if isinstance(self._front, Notebook) and not is_ordinary:
            self._notebook = self._front
            self._front.relay(kind, content, metadata, buffers)
            return
        match kind:
            case "execute_result":
                data = content["data"]
                self.result = Value("", Kind.SCALAR, data.get("text/plain", ""), media=data)
            case "display_data" | "update_display_data":
                display_id = content["transient"].get("display_id")
                console.display(content["data"], display_id, kind != "display_data")
            case "clear_output":
                console.clear(content["wait"])
            case "error":
                console.stderr("\n".join(content["traceback"]) + "\n")

    def _read_line(self, text: str, is_secret: bool) -> bytes:
        if is_secret and isinstance(self._front, Notebook):
            line = self._front.ask_secretly(text)
        else:
            line = self._console.ask(text)
        if self._interrupts.is_pending:
            self._interrupts.is_pending = False
            return m.STOPPED
        return b"" if line is None else f"{line}\n".encode(errors="replace")
