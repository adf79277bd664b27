"""Running cells in the kernel's own process: no rollback, and no capture of output."""

import dataclasses
import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from livecxx.executor import messages as m
from livecxx.executor import native
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.errors import UsageError
from livecxx.kernel.session.journal import Loss
from livecxx.kernel.session.running.host import Answerer
from livecxx.kernel.session.running.preload import RUNTIME_FOLDER

if TYPE_CHECKING:
    from livecxx.executor.bridge import Bridge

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
        self._bridge: Bridge | None = None  # It outlives a reset, as the executor's does not.
        self._is_running = self._serves_bridge = False
        self._earlier_threads = _threads()
        self._start()

    def bridge(self, answer: Callable[[bytes], bytes]) -> "Bridge":
        from livecxx.executor.bridge import Bridge, ask_in_cell

        runtime = native.runtime(RUNTIME_FOLDER)

        def ask(request: bytes) -> bytes:
            if self._is_running:
                return ask_in_cell(runtime, request)
            with _one_cell_at_a_time:
                self._serves_bridge = True
                try:
                    return answer(request)
                finally:
                    self._serves_bridge = False

        self._bridge = self._bridge or Bridge(runtime, ask)
        return self._bridge

    def begin(self, console: Console) -> None:
        self._failure = None

    def request(self, request: object) -> object:
        if isinstance(request, m.FindHolders):
            request = dataclasses.replace(request, host_threads=self._host_threads())
        if not isinstance(request, m.Run):
            return self._executor.handle(request)
        with _one_cell_at_a_time:
            was_running, self._is_running = self._is_running, not self._serves_bridge
            if self._bridge and self._is_running and not was_running:
                self._bridge.forget()
            try:
                answer = self._executor.handle(request)
            finally:
                self._is_running = was_running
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

    def drop_sandbox(self) -> None:
        pass

    def reconfigure(self) -> None:
        self.request(self._config.changes_since(self._config_revision))
        self._config_revision = self._config.revision

    def commit(self, amend: bool) -> None:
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
            if self._bridge:
                self._bridge.reset()

    def _host_threads(self) -> frozenset[int]:
        """This program's other threads. Their stacks lead all over Python's and LLVM's memory."""
        pythons = {each.native_id for each in threading.enumerate()}
        return (_threads() & (self._earlier_threads | pythons)) - {threading.get_native_id()}

    def _start(self) -> None:
        runtime = native.runtime(RUNTIME_FOLDER)
        # This loads llvmlite, which must come after the runtime.
        from livecxx.executor.executor import Executor

        self._executor = Executor(runtime, self._ask)

    def _ask(self, question: m.Question) -> bytes:
        # An exception cannot cross the cell's frames, so it waits until the cell has ended.
        try:
            return b"" if isinstance(question, m.Closed | m.Stopping) else self._answer(question)
        except BaseException as error:
            self._failure = self._failure or error
            return b""


def _threads() -> frozenset[int]:
    return frozenset(map(int, os.listdir("/proc/self/task")))
