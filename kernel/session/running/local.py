"""Running cells in the kernel's own process: no rollback, and no capture of output."""

import threading

from livecxx.executor import messages as m
from livecxx.executor import native
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.errors import UsageError
from livecxx.kernel.session.journal import Loss
from livecxx.kernel.session.running.host import Answerer
from livecxx.kernel.session.running.launcher import RUNTIME_FOLDER

# The runtime knows of one running cell, however many sessions this process has.
_one_cell_at_a_time = threading.RLock()


class LocalHost:
    """A ``Host`` whose executor is an object in this process."""

    checkpoints = False
    can_undo = False
    can_roll_back = False

    def __init__(self, config: SessionConfig, answer: Answerer) -> None:
        self._config = config
        self._config_revision = 0  # that this process has
        self._answer = answer
        self._failure: BaseException | None = None
        self._start()

    def begin(self, console: Console) -> None:
        self._failure = None

    def request(self, request: object) -> object:
        if not isinstance(request, m.Run):
            return self._executor.handle(request)
        with _one_cell_at_a_time:
            answer = self._executor.handle(request)
        failure, self._failure = self._failure, None
        if failure:
            raise failure
        return answer

    def attempt(self, request: m.Run, timeout: float) -> object:
        return self.request(request)

    def inspect(self, request: object) -> object:
        return self.request(request)

    def invoke(self, request: m.Invoke, timeout: float) -> object:
        return self.request(request)

    def reconfigure(self) -> None:
        self.request(self._config.changes_since(self._config_revision))
        self._config_revision = self._config.revision

    def commit(self) -> None:
        self.request(m.Commit())

    def rollback(self) -> Loss:
        self.request(m.Rollback())
        return Loss.NOTHING

    def undo(self) -> Loss:
        raise UsageError("a session that runs in this process keeps no checkpoints")

    def reset(self) -> None:
        self.close()
        self._start()

    def close(self) -> None:
        with _one_cell_at_a_time:
            self.request(m.Shutdown())

    def _start(self) -> None:
        runtime = native.runtime(RUNTIME_FOLDER)
        # This loads llvmlite, which must come after the runtime.
        from livecxx.executor.executor import Executor

        self._executor = Executor(runtime, self._ask)

    def _ask(self, question: m.Question) -> bytes:
        # An exception cannot cross the cell's frames, so it waits until the cell has ended.
        try:
            return b"" if isinstance(question, m.Closed) else self._answer(question)
        except BaseException as error:
            self._failure = self._failure or error
            return b""
