"""What a ``Runner`` needs of an executor, whether that is in this process or another."""

from collections.abc import Callable
from typing import Protocol

from livecxx.executor import messages as m
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.journal import Loss

Answerer = Callable[[m.Sent | m.InputWanted | m.Warned | m.PythonQuestion], bytes]


class ExecutorDied(Exception):
    """An executor's process has ended, or was ended."""

    def __init__(
        self, crash_report: bytes = b"", status: int | None = None, interrupted: bool = False
    ) -> None:
        self.crash_report = crash_report  # as the runtime's report.cpp writes it
        self.status = status  # as ``Processes.exit_status`` gives it
        self.interrupted = interrupted
        self.cause: str | None = None  # if the kernel ended it for a reason of its own


class TimedOut(Exception):
    """A helper took too long, and was ended."""


class Host(Protocol):
    checkpoints: bool

    @property
    def can_undo(self) -> bool: ...

    @property
    def can_roll_back(self) -> bool: ...

    def begin(self, console: Console) -> None:
        """Start a cell. Raises ``ExecutorDied`` if the executor has ended since the last."""

    def request(self, request: object) -> object:
        """Give the executor's answer, and meanwhile serve it. Raises ``ExecutorDied``."""

    def attempt(self, request: m.Run, timeout: float) -> object:
        """As ``request``, but if the executor dies or times out, go on from just before it.

        The answer is then that ``ExecutorDied`` or ``TimedOut``.
        """

    def inspect(self, request: object) -> object:
        """As ``request``, but of the sandbox while there is one."""

    def invoke(self, request: m.Invoke, timeout: float) -> object:
        """Call a helper in a sandbox, which is a fork. Raises ``ExecutorDied`` or ``TimedOut``."""

    def drop_sandbox(self) -> None:
        """Forget what helpers have done, and go back to reading the executor itself."""

    def reconfigure(self) -> None:
        """Apply the latest changes to the session's folder and environment."""

    def commit(self, amend: bool) -> None:
        """With ``amend``, the commit takes the place of the last one."""

    def rollback(self) -> Loss: ...

    def undo(self) -> Loss: ...

    def reset(self) -> None: ...

    def close(self) -> None: ...
