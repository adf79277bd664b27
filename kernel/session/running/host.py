"""What a Runner needs of the place where cells run."""

import enum
from collections.abc import Callable
from typing import Protocol

from livecxx.executor import messages as m
from livecxx.kernel.session.console import Console

Answerer = Callable[[m.Sent | m.InputWanted], bytes]


class Loss(enum.Enum):
    """How much of the committed past went with a failure."""

    NOTHING = enum.auto()
    LAST_CELL = enum.auto()
    EVERYTHING = enum.auto()


class Died(Exception):
    """An executor's process has ended, or was ended."""

    def __init__(
        self, last_words: bytes = b"", status: int | None = None, interrupted: bool = False
    ) -> None:
        self.last_words = last_words
        self.status = status  # as ``Processes.exit_status`` gives it
        self.interrupted = interrupted


class Overdue(Exception):
    """A helper took too long, and was ended."""


class Host(Protocol):
    checkpoints: bool

    @property
    def can_undo(self) -> bool: ...

    def begin(self, console: Console) -> None:
        """Start a cell. Raises ``Died`` if the executor has ended since the last."""

    def request(self, request: object) -> object:
        """Give the executor's answer, and meanwhile answer its questions. Raises ``Died``."""

    def inspect(self, request: object) -> object:
        """As ``request``, but of the helpers' copy of the executor while there is one."""

    def invoke(self, request: m.Invoke, patience: float) -> object:
        """Call a helper where it can do no harm. Raises ``Died`` or ``Overdue``."""

    def configure(self, change: m.Configure) -> None:
        """Change something that no rollback takes back."""

    def commit(self) -> None: ...

    def rollback(self) -> Loss: ...

    def undo(self) -> Loss: ...

    def reset(self) -> None: ...

    def close(self) -> None: ...
