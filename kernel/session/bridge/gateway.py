"""Python's ways into a session. What serves ``cxx`` is imported when that is first used."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from livecxx.executor import messages as m
from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.display.publisher import DisplayPublisher
from livecxx.kernel.session.display.relay import PythonRelay
from livecxx.kernel.session.journal import Journal
from livecxx.kernel.session.linking.libraries import Libraries
from livecxx.kernel.session.running.runner import Runner

if TYPE_CHECKING:
    from livecxx.kernel.session.bridge.remote_calls import RemoteCalls
    from livecxx.kernel.session.bridge.service import BridgeService


class PythonGateway:
    """``begin`` gets the session ready to run C++ for this process's ``cxx``, between cells."""

    def __init__(
        self,
        config: SessionConfig,
        compiler: Compiler,
        libraries: Libraries,
        runner: Runner,
        display: DisplayPublisher,
        relay: PythonRelay,
        journal: Journal,
        begin: Callable[[], None],
    ) -> None:
        self._config = config
        self._compiler = compiler
        self._libraries = libraries
        self._runner = runner
        self._display = display
        self._relay = relay
        self._journal = journal
        self._begin = begin
        self._calls: RemoteCalls | None = None

    @property
    def has_remote_cxx(self) -> bool:
        return self._calls is not None

    def local_cxx(self) -> Any:
        """``cxx``, where cells run in this process."""
        return self._runner.local_bridge(self._answer_between_cells).cxx

    def remote_cxx(self) -> Any:
        """``cxx``, where they run in another."""
        if self._calls is None:
            from livecxx.kernel.session.bridge.remote_calls import RemoteCalls

            self._calls = RemoteCalls(self._runner, self._journal, self._display, self._begin_call)
        return self._calls.client.cxx

    def close(self) -> None:
        if self._calls:
            self._calls.close()

    def forget_names(self) -> None:
        """Any name may now mean something else."""
        if self._calls:
            self._calls.client.forget()

    def during_cell(self) -> contextlib.AbstractContextManager[None]:
        """Keeps the arrays that ``cxx`` has lent in step with the block's cell."""
        return self._calls.client.during_cell() if self._calls else contextlib.nullcontext()

    def run(self, task: m.PythonTask, console: Console) -> object:
        """Within a transaction, give the executor's Python a task."""
        self._display.begin(console)
        self._relay.has_python = True
        if isinstance(task, m.DeliverComm) and self._relay.has_new_code:
            self._follow_redefinitions(console)
        return self._runner.run_python(task)

    def answer_bridge(self, request: bytes) -> bytes:
        """Answer a question that ``cxx`` has for Clang."""
        return self._service.answer(request)

    def answer(self, question: m.PythonQuestion) -> bytes:
        """Answer the executor's Python."""
        if not isinstance(question, m.CallingBack | m.FileWanted):
            return self._relay.answer(question)
        assert self._calls
        return self._calls.client.answer(question)

    @functools.cached_property
    def _service(self) -> BridgeService:
        from livecxx.kernel.session.bridge.service import BridgeService

        return BridgeService(self._config, self._compiler, self._libraries, self._runner)

    def _begin_call(self) -> None:
        self._begin()
        self._display.begin(self._runner.console)

    def _answer_between_cells(self, request: bytes) -> bytes:
        self._begin()
        with self._journal.transaction():
            return self.answer_bridge(request)

    def _follow_redefinitions(self, console: Console) -> None:
        """A function held through a pointer gets its new body only when a statement runs."""
        self._compiler.wait(console.notice)
        self._libraries.link(self._compiler.compile_helper("(void)0;", {}).units, console)
        self._runner.run_helpers()
        self._relay.has_new_code = False
