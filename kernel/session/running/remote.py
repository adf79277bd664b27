"""Running cells in a process of their own, which a checkpoint replaces if it fails.

The process that ran a good cell goes on, so that its threads do. At each commit it forks a
checkpoint, and the kernel does not wait for that.
"""

import collections
import contextlib
import math
import os
import select
import socket
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from livecxx.executor import log
from livecxx.executor import messages as m
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.console import Console, SilentConsole
from livecxx.kernel.session.errors import LinkError, SetupError
from livecxx.kernel.session.journal import Loss
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.process.processes import Processes
from livecxx.kernel.session.running.checkpoint import Checkpoint
from livecxx.kernel.session.running.checkpoint_store import CheckpointStore
from livecxx.kernel.session.running.conversation import Conversation
from livecxx.kernel.session.running.crash_report import CrashReport
from livecxx.kernel.session.running.file_notices import file_notices
from livecxx.kernel.session.running.host import Answerer, ExecutorDied, TimedOut
from livecxx.kernel.session.running.launcher import Launcher, Worker
from livecxx.kernel.session.running.memory_guard import MemoryGuard
from livecxx.kernel.session.running.streams import Streams

if TYPE_CHECKING:
    from livecxx.executor.python.mailbox import Caller

SHUTDOWN_SECONDS = 2.0


class RemoteHost:
    """A ``Host`` that owns the live executor, from its start or its restoring to its end."""

    def __init__(
        self,
        config: SessionConfig,
        processes: Processes,
        launcher: Launcher,
        interrupts: Interrupts,
        answer: Answerer,
    ) -> None:
        self._config = config
        self._processes = processes
        self._launcher = launcher
        self._answer = answer
        self._streams = Streams()
        self._output = select.poll()
        self._output.register(self._streams, select.POLLIN)
        self._store = CheckpointStore()
        self._live: Worker
        self._conversation = Conversation(
            processes,
            interrupts,
            self._streams,
            self._on_question,
            on_tick=lambda: self._store.release_closed(self._live),
        )
        self._sandbox: Worker | None = None  # a fork in which helpers run, and can harm nothing
        self._open_questions = 0  # the executor's, which are being answered
        # What to do with the answer to each request that nobody waited for.
        self._unanswered: collections.deque[Callable[[object], None]] = collections.deque()
        self._has_run = self._has_linked = False  # since the last commit
        self._config_revision = 0  # that the live executor has
        self._start()
        self._guard = MemoryGuard(interrupts, lambda: self._sandbox or self._live)
        self._conversation.explain_death = self._explain_death

    @property
    def checkpoints(self) -> bool:
        return self._store.is_enabled

    @checkpoints.setter
    def checkpoints(self, keep: bool) -> None:
        if keep == self._store.is_enabled:
            return
        self._await_answers_or_death()
        self._store.is_enabled = keep
        if keep:
            self._request_checkpoint()
        else:
            self._store.clear()

    @property
    def can_undo(self) -> bool:
        return self._store.has_previous

    @property
    def can_roll_back(self) -> bool:
        self._await_answers_or_death()
        return self._store.has_current

    @property
    def copying_seconds(self) -> float:
        return self._store.copying_seconds

    def begin(self, console: Console) -> None:
        self._streams.begin(console)
        self._guard.is_in_cell = True
        if self._live.channel.is_hung_up():
            try:
                self._await_answers()
                self._conversation.answer(self._live)
            finally:
                self._streams.finish()

    def request(self, request: object) -> object:
        self._await_answers()
        for notice in self._store.take_notices():
            self._streams.console.notice(notice)
        if self._open_questions:
            return self._request_for_helper(request)
        if isinstance(request, m.Run | m.PythonTask | m.CxxRequest):
            return self._run(request)
        self._has_linked = self._has_linked or isinstance(request, m.Link | m.Load | m.Export)
        # A library bound to a cell's code may outlast dlclose, so only a checkpoint will do.
        self._has_run = self._has_run or (isinstance(request, m.Export) and self.can_roll_back)
        if isinstance(request, m.Load):
            return self._load(request)
        return self._conversation.ask(self._live, request)

    def attempt(self, request: m.Run, timeout: float) -> object:
        self._await_answers()
        self._has_run = True
        fallback = self._fork()
        return self._ask_with_fallback(request, fallback, timeout if fallback else math.inf)

    def call(self, data: bytes, mailbox: "Caller") -> object:
        """As ``request``, at the least cost, for a plain call that follows another."""
        if (answer := mailbox.exchange(data)) is None:
            return self._run(mailbox.message(data))
        if self._output.poll(0):
            self._streams.finish()
        return answer

    def ask_to_stop(self) -> None:
        """Have the cell end at its next safe point. Any thread or signal handler may call this."""
        self._has_run = True  # Only a commit, or a new executor, takes the request back.
        if pid := self._live.pid:
            with contextlib.suppress(OSError):
                os.kill(pid, m.STOP_SIGNAL)

    def inspect(self, request: object) -> object:
        self._await_answers()
        return self._conversation.ask(self._sandbox or self._live, request)

    def invoke(self, request: m.Invoke, timeout: float) -> object:
        self._await_answers()
        self._sandbox = self._sandbox or self._fork()
        if self._sandbox is None:
            return m.Refused("no process could be made for it")
        try:
            return self._conversation.ask(self._sandbox, request, time.monotonic() + timeout)
        except BaseException:
            self._sandbox = None
            raise
        finally:
            self._streams.drain()

    def drop_sandbox(self) -> None:
        if sandbox := self._sandbox:
            self._sandbox = None
            sandbox.kill()

    def reconfigure(self) -> None:
        with log.suppress(ExecutorDied):  # The next cell reports that.
            self.inspect(self._config.changes_since(self._config_revision))
            self._config_revision = self._config.revision

    def commit(self, amend: bool) -> None:
        self._guard.is_in_cell = False
        self._await_answers_or_death()
        self._store.release_closed(self._live)
        if amend:
            self._store.drop_current()
        else:
            self._store.advance()
        self._has_run = self._has_linked = False
        self._request_checkpoint()

    def rollback(self) -> Loss:
        self._guard.is_in_cell = False
        with log.suppress(ExecutorDied):
            if not self._has_run and not self._live.closed:
                if self._has_linked:
                    self.inspect(m.Rollback())
                    self._has_linked = False
                return Loss.NOTHING
        if is_damaged := self._crashed_outside_a_cell():
            # The current checkpoint has the same memory, and would crash in the same way.
            self._store.drop_current()
        if self._restore(self._store.take_current()):
            return Loss.NOTHING
        if self._restore(self._store.take_previous(), is_damaged):
            why = "it seems to have damaged memory" if is_damaged else "its checkpoint was lost"
            self._streams.console.notice(f"The last cell that ran was undone too, since {why}")
            return Loss.LAST_CELL
        return self._restart()

    def undo(self) -> Loss:
        self._guard.is_in_cell = False
        self._await_answers_or_death()
        self._store.drop_current()
        return Loss.LAST_CELL if self._restore(self._store.take_previous()) else self._restart()

    def reset(self) -> None:
        self._guard.is_in_cell = False
        self._shut_down()
        self._start()

    def close(self) -> None:
        self._guard.close()
        self._streams.begin(SilentConsole())
        self._shut_down()
        self._streams.close()

    # Requests.

    def _await_answers(self) -> None:
        """Take the answers to all the requests that nobody waited for."""
        while self._unanswered:
            self._unanswered[0](self._conversation.answer(self._live))
            self._unanswered.popleft()

    def _await_answers_or_death(self) -> None:
        with log.suppress(ExecutorDied):  # The next request raises it again.
            self._await_answers()

    def _request_checkpoint(self) -> None:
        self._store.request(self._live, self._config_revision)
        self._unanswered.append(self._store.receive)

    def _request_for_helper(self, request: object) -> object:
        """What a helper needs is linked in the live executor too: later cells may rely on it."""
        answer = self._conversation.ask(self._live, request)
        if self._sandbox:
            try:
                self._conversation.ask(self._sandbox, request)
            except ExecutorDied:
                self._sandbox = None
        return answer

    def _fork(self) -> Checkpoint | None:
        """A copy of the live executor, which the caller owns."""
        ours, theirs = socket.socketpair()
        with contextlib.ExitStack() as on_failure:
            on_failure.enter_context(ours)
            with theirs:
                self._live.channel.send(m.Fork(), [theirs.fileno()])
            if not isinstance(answer := self._conversation.answer(self._live), m.Forked):
                log.debug("the executor did not fork: %s", answer)
                return None
            on_failure.pop_all()
        return Checkpoint(ours, answer, self._config_revision)

    def _run(self, request: m.Run | m.PythonTask | m.CxxRequest) -> object:
        self._has_run = self._guard.is_running_code = True
        start, goes_on = time.monotonic(), False
        try:
            answer = self._conversation.ask(self._live, request)
            goes_on = isinstance(answer, m.Finished) and isinstance(request, m.Run) and request.more
        finally:
            self._guard.is_running_code = False
            if goes_on:
                self._streams.drain()
            else:
                self._streams.finish()
        if isinstance(answer, m.Finished) and (
            notice := self._store.cost_notice(self._live, answer, time.monotonic() - start)
        ):
            self._streams.console.notice(notice)
        return answer

    def _load(self, request: m.Load) -> object:
        """If a library's constructors crash, only that library fails."""
        answer = self._ask_with_fallback(request, self._fork() if self._store.is_working else None)
        if isinstance(answer, ExecutorDied):
            raise LinkError("it crashed while loading") from answer
        return answer

    def _ask_with_fallback(
        self, request: object, fallback: Checkpoint | None, timeout: float = math.inf
    ) -> object:
        """If the executor fails, ``fallback`` takes over, and the answer is that failure."""
        try:
            with self._store.including(fallback):
                answer = self._conversation.ask(self._live, request, time.monotonic() + timeout)
                self._store.release_closed(self._live)
                return answer
        except (ExecutorDied, TimedOut) as failure:
            was_stopped = isinstance(failure, ExecutorDied) and (
                failure.interrupted or failure.cause
            )
            self._streams.drain()
            if was_stopped or not (fallback and self._take_over(fallback)):
                self._has_run = True
                raise failure if was_stopped else self._live.death or failure from None
            self._live, fallback = fallback, None
            return failure
        finally:
            if fallback:
                fallback.channel.hang_up()
            self._streams.drain()

    def _on_question(self, question: m.Question) -> bytes:
        if isinstance(question, m.Closed):
            if not self._open_questions:  # What a helper closes, it closes only in the sandbox.
                self._store.release([question.descriptor])
            return b""
        if isinstance(question, m.Stopping) or (
            self._open_questions and isinstance(question, m.InputWanted)
        ):
            return b""
        if isinstance(question, m.InputWanted):
            question = m.InputWanted(self._streams.take_prompt())
        else:
            self._streams.drain()
        self._open_questions += 1
        try:
            return self._answer(question)
        finally:
            self._open_questions -= 1
            if not self._open_questions:
                self.drop_sandbox()

    # The executor's lifetime.

    def _start(self) -> None:
        is_sanitized = self._config.profile.is_sanitized
        self._adopt(self._launcher.start(m.StartExecutor(), self._streams.writers, is_sanitized))
        self._unanswered.append(self._on_ready)
        self._catch_up(0)

    def _on_ready(self, answer: object) -> None:
        if isinstance(answer, m.Ready):
            self._live.pid = answer.pid

    def _adopt(self, executor: Worker) -> None:
        """Make it the live executor, and expect nothing more of the last one."""
        self._live = executor
        self._has_run = self._has_linked = False
        self._unanswered.clear()
        self._store.cancel_request()

    def _catch_up(self, config_revision: int) -> None:
        """Give a new live executor the settings that it has missed, and checkpoint it."""
        self._config_revision = self._config.revision
        if config_revision < self._config.revision:
            self._live.channel.send(self._config.changes_since(config_revision))
            self._unanswered.append(lambda _: None)
        self._request_checkpoint()

    def _crashed_outside_a_cell(self) -> bool:
        """Whether the executor's own code faulted, which suggests that the last cell damaged it."""
        if self._has_run or not self._live.death or not self._store.has_previous:
            return False
        return CrashReport.parse(self._live.death.crash_report).is_fault_of_main_thread

    def _restore(self, checkpoint: Checkpoint | None, after_damage: bool = False) -> bool:
        self._live.kill()
        if checkpoint is None or not self._take_over(checkpoint, after_damage):
            return False
        self._adopt(checkpoint)
        self._catch_up(checkpoint.config_revision)
        return True

    def _take_over(self, checkpoint: Checkpoint, after_damage: bool = False) -> bool:
        """Wake a checkpoint in place of the live executor, which has been killed."""
        if checkpoint.channel.is_hung_up():
            return False
        # What is still running could write to the checkpoint's files, or hold their locks.
        self._processes.end_cell_processes(checkpoint.pid, {checkpoint.pid, *self._store.pids})
        if checkpoint.has_files and self._live.pid:
            self._processes.await_end(self._live.pid)
        if (answer := checkpoint.take_over(after_damage)) is None:
            return False
        self._report_lost_threads(checkpoint)
        for notice in file_notices(answer):
            self._streams.console.notice(notice)
        return True

    def _explain_death(self, worker: Worker) -> str | None:
        if (cause := self._guard.cause(worker)) and worker is self._live:
            # The cell's own processes may be what is growing, so they cannot wait for the rollback.
            spared = self._store.pids
            self._processes.end_cell_processes(spared[0] if spared else None, spared)
        return cause

    def _restart(self) -> Loss:
        if self._live.pid is None:
            self._streams.drain()
            self._start()
            raise SetupError("The executor could not start. The kernel's log may say why.")
        why = "no checkpoint was there" if self._store.is_enabled else "checkpoints are off"
        self._store.clear()
        self._processes.end_cell_processes(None, ())
        self._start()
        self._streams.console.notice(f"The session has restarted with nothing defined, since {why}")
        return Loss.EVERYTHING

    def _shut_down(self) -> None:
        """Give destructors a little time, so that files are flushed."""
        self._store.take_notices()
        if self._live.pid:
            until = time.monotonic() + SHUTDOWN_SECONDS
            # An executor answers a shutdown by ending.
            with log.suppress(TimedOut), contextlib.suppress(ExecutorDied):
                while self._unanswered:
                    self._unanswered.popleft()(self._conversation.answer(self._live, until))
                # A destructor may wait for the end of a pipe that a checkpoint holds open.
                self._store.clear()
                self._conversation.ask(self._live, m.Shutdown(), until)
        self._live.kill()
        self._store.clear()
        self._adopt(self._live)
        self._processes.end_cell_processes(None, ())
        self._streams.finish()

    def _report_lost_threads(self, checkpoint: Checkpoint) -> None:
        if count := checkpoint.threads:
            threads = "A thread was" if count == 1 else f"{count} threads were"
            advice = "its cell to start it" if count == 1 else "their cells to start them"
            self._streams.console.notice(f"{threads} lost in the rollback: run {advice} again")
