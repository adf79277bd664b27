"""What the executor's Python is asked to do, and what it asks meanwhile."""

from dataclasses import dataclass

from livecxx.executor.messages.bridge import CallingBack, FileWanted

# Asks for a KeyboardInterrupt in the user's Python. It is SIGURG, which does nothing if too late.
STOP_PYTHON_SIGNAL = 23


# What Python asks. A cell reaches it with these two messages of <livecxx/messages.hpp>.

PYTHON_MESSAGE, INTERACT_MESSAGE = 100, 101
STOPPED = b"\x03"


@dataclass(frozen=True)
class Published:
    """One of Jupyter's messages. ``content`` and ``metadata`` are JSON."""

    kind: str
    content: str
    metadata: str
    buffers: tuple[bytes, ...]


@dataclass(frozen=True)
class Prompt:
    """Resume as for ``InputWanted``, or with ``STOPPED``."""

    text: str = ""
    is_secret: bool = False


@dataclass(frozen=True)
class RequestWanted:
    """Resume with the ``msg_id`` of the request that the kernel is serving."""


@dataclass(frozen=True)
class Returning:
    """C++ has drawn all that it will in this output. If it threw, ``report`` is as in ``Threw``."""

    report: bytes = b""


@dataclass(frozen=True)
class Stopping:
    """``STOP_PYTHON_SIGNAL`` has come, and a KeyboardInterrupt will be raised."""


PythonQuestion = Published | Prompt | RequestWanted | Returning | CallingBack | FileWanted


# To an executor that has its own process: Python. Each is answered by ``PythonFailed``, or else by
# ``Done`` unless it says otherwise. Until then, the executor may ask as it does in a ``Run``.


@dataclass(frozen=True)
class RunPython:
    code: str
    number: int  # the cell's execution count, or 0


@dataclass(frozen=True)
class PythonFailed:
    name: str
    summary: str
    traceback: tuple[str, ...]


@dataclass(frozen=True)
class CompletePython:
    """Answered by ``Completions``."""

    code: str
    position: int


@dataclass(frozen=True)
class Completions:
    matches: tuple[tuple[str, str], ...]  # the text and the kind of each
    start: int
    end: int


@dataclass(frozen=True)
class InspectPython:
    """Answered by ``Page``."""

    code: str
    position: int
    detailed: bool


@dataclass(frozen=True)
class Page:
    text: str


@dataclass(frozen=True)
class DeliverComm:
    kind: str  # comm_open, comm_msg or comm_close
    message: str  # JSON
    buffers: tuple[bytes, ...]


@dataclass(frozen=True)
class RestoreWidgets:
    """After a rollback, send the state of these widgets, and take the value that ``cause`` set."""

    comm_ids: tuple[str, ...]
    cause: DeliverComm | None


PythonTask = RunPython | CompletePython | InspectPython | DeliverComm | RestoreWidgets
