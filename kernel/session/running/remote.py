"""Running cells in a process of their own, with checkpoints to fall back on.

The process that ran a good cell goes on, so that its threads do. At each commit it forks a copy,
without the kernel waiting for that. Two are kept: one for the next cell's failure, one for undo.
"""

import collections
import contextlib
import mmap
import os
import socket
import time
from collections.abc import Callable

from livecxx.executor import messages as m
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.errors import LinkError, SetupError
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.process.processes import Processes
from livecxx.kernel.session.running.checkpoint import Checkpoint
from livecxx.kernel.session.running.conversation import Conversation
from livecxx.kernel.session.running.crash_report import CrashReport
from livecxx.kernel.session.running.host import Answerer, Died, Loss, Overdue
from livecxx.kernel.session.running.launcher import Launcher, Peer
from livecxx.kernel.session.running.streams import Streams

SHUTDOWN_SECONDS = 2.0
_COSTLY_MILLISECONDS = 250
_COSTLY_BYTES = 100 << 20


class RemoteHost:
    def __init__(
        self, processes: Processes, launcher: Launcher, interrupts: Interrupts, answer: Answerer
    ) -> None:
        self._processes = processes
        self._launcher = launcher
        self._answer = answer
        self._streams = Streams(interrupts)
        self._talk = Conversation(
            processes, interrupts, self._streams, self._on_question, self._release_closed
        )
        self._keeps_checkpoints = True
        self._settings: list[m.Configure] = []
        self._current: Checkpoint | None = None  # as after the last cell
        self._previous: Checkpoint | None = None  # as before it
        self._scratch: Peer | None = None  # where helpers run
        self._depth = 0  # of questions that are being answered
        # What to do with the answer to each request that nobody waited for.
        self._unanswered: collections.deque[Callable[[object], None]] = collections.deque()
        self._next_checkpoint: socket.socket | None = None
        self._is_skipping = self._has_said_cost = False
        self._has_run = self._has_linked = False  # since the last commit
        self._notices: list[str] = []
        self._start()

    @property
    def checkpoints(self) -> bool:
        return self._keeps_checkpoints

    @checkpoints.setter
    def checkpoints(self, keep: bool) -> None:
        if keep == self._keeps_checkpoints:
            return
        self._keeps_checkpoints = keep
        if keep:
            self._checkpoint()
        else:
            with contextlib.suppress(Died):
                self._settle()
            self._drop_checkpoints()

    @property
    def can_undo(self) -> bool:
        return self._previous is not None

    def begin(self, console: Console) -> None:
        self._streams.begin(console)
        if self._live.channel.is_hung_up():
            try:
                self._settle()
                self._talk.answer(self._live)
            finally:
                self._streams.finish()

    def request(self, request: object) -> object:
        self._settle()
        self._say_notices()
        if self._depth:
            # What a helper needs is linked in both, since later cells may rely on it too.
            answer = self._talk.ask(self._live, request)
            if self._scratch:
                try:
                    self._talk.ask(self._scratch, request)
                except Died:
                    self._scratch = None
            return answer
        if isinstance(request, m.Run):
            return self._run(request)
        self._has_linked = self._has_linked or isinstance(request, m.Link | m.Load)
        if isinstance(request, m.Load):
            return self._load(request)
        return self._talk.ask(self._live, request)

    def inspect(self, request: object) -> object:
        self._settle()
        return self._talk.ask(self._scratch or self._live, request)

    def invoke(self, request: m.Invoke, patience: float) -> object:
        self._settle()
        self._scratch = self._scratch or self._copy()
        if self._scratch is None:
            return m.Refused("no process could be made for it")
        try:
            return self._talk.ask(self._scratch, request, time.monotonic() + patience)
        except BaseException:
            self._scratch = None
            raise
        finally:
            self._streams.drain()

    def configure(self, change: m.Configure) -> None:
        self._settings.append(change)
        with contextlib.suppress(Died):  # The next cell reports that.
            self.inspect(change)

    def commit(self) -> None:
        with contextlib.suppress(Died):
            self._settle()
        self._release_closed()
        if self._previous:
            self._previous.channel.hang_up()
        self._previous, self._current = self._current, None
        self._has_run = self._has_linked = False
        self._checkpoint()

    def rollback(self) -> Loss:
        with contextlib.suppress(Died):
            if not self._has_run and not self._live.ended:
                if self._has_linked:
                    self.inspect(m.Forget())
                    self._has_linked = False
                return Loss.NOTHING
        if damaged := self._failed_in_its_own_code():
            # The checkpoint has the same memory, and would fail in the same way.
            _kill(self._take_current())
        if self._restore(self._take_current()):
            return Loss.NOTHING
        if self._restore(self._take_previous(), damaged):
            why = "it seems to have damaged memory" if damaged else "its checkpoint was lost"
            self._streams.console.notice(f"The last cell that ran was undone too, since {why}")
            return Loss.LAST_CELL
        return self._start_again()

    def undo(self) -> Loss:
        with contextlib.suppress(Died):
            self._settle()
        _kill(self._take_current())
        return Loss.LAST_CELL if self._restore(self._take_previous()) else self._start_again()

    def reset(self) -> None:
        self._shut_down()
        self._start()

    def close(self) -> None:
        self._shut_down()
        self._streams.close()

    def _start(self) -> None:
        self._become(self._launcher.start(m.StartExecutor(), self._streams.writers))
        self._unanswered.append(self._on_ready)
        self._catch_up(0)

    def _on_ready(self, answer: object) -> None:
        if isinstance(answer, m.Ready):
            self._live.pid = answer.pid

    def _become(self, executor: Peer) -> None:
        self._live = executor
        self._has_run = self._has_linked = False
        self._unanswered.clear()
        if self._next_checkpoint:
            self._next_checkpoint.close()
        self._next_checkpoint = None

    def _catch_up(self, settings: int) -> None:
        if missed := self._settings[settings:]:
            folders = [change.folder for change in missed if change.folder]
            variables = dict(pair for change in missed for pair in change.variables)
            folder = os.path.join(*folders) if folders else None
            self._live.channel.send(m.Configure(folder, tuple(variables.items())))
            self._unanswered.append(lambda _: None)
        self._checkpoint()

    def _settle(self) -> None:
        while self._unanswered:
            self._unanswered[0](self._talk.answer(self._live))
            self._unanswered.popleft()

    def _checkpoint(self) -> None:
        if not self._keeps_checkpoints:
            self._live.channel.send(m.Commit())
            self._unanswered.append(lambda _: None)
            return
        ours, theirs = socket.socketpair()
        with theirs:
            self._live.channel.send(m.Commit(), [theirs.fileno()])
        self._next_checkpoint, settings = ours, len(self._settings)

        def keep(answer: object) -> None:
            self._next_checkpoint = None
            if isinstance(answer, m.Copied):
                self._current, self._is_skipping = Checkpoint(ours, answer, settings), False
                return
            ours.close()
            self._drop_checkpoints()
            if not self._is_skipping:
                reason = (
                    answer.reason if isinstance(answer, m.Refused) else "too many files are open"
                )
                self._notices.append(f"No checkpoint: {reason}. A crash would restart the session")
            self._is_skipping = True

        self._unanswered.append(keep)

    def _copy(self) -> Checkpoint | None:
        ours, theirs = socket.socketpair()
        with contextlib.ExitStack() as on_failure:
            on_failure.enter_context(ours)
            with theirs:
                self._live.channel.send(m.Copy(), [theirs.fileno()])
            if not isinstance(answer := self._talk.answer(self._live), m.Copied):
                return None
            on_failure.pop_all()
        return Checkpoint(ours, answer, len(self._settings))

    def _run(self, request: m.Run) -> object:
        self._has_run = True
        start = time.monotonic()
        try:
            answer = self._talk.ask(self._live, request)
        finally:
            self._streams.finish()
        if isinstance(answer, m.Finished):
            self._weigh_copying(answer, time.monotonic() - start)
        return answer

    def _load(self, request: m.Load) -> object:
        """A library's constructors may crash; that only rules out the library."""
        before = self._copy() if self._keeps_checkpoints and not self._is_skipping else None
        try:
            return self._talk.ask(self._live, request)
        except Died as death:
            if death.interrupted or not (before and before.take_over()):
                self._has_run = True
                raise
            self._say_lost_threads(before)
            self._live, before = before, None
            raise LinkError("it crashed while loading") from death
        finally:
            if before:
                before.channel.hang_up()
            self._streams.drain()

    def _on_question(self, question: m.Question) -> bytes:
        if isinstance(question, m.Closed):
            for checkpoint in filter(None, (self._current, self._previous)):
                checkpoint.release(() if self._depth else [question.descriptor])
            return b""
        if self._depth and isinstance(question, m.InputWanted):
            return b""
        self._streams.drain()
        self._depth += 1
        try:
            return self._answer(question)
        finally:
            self._depth -= 1
            if self._scratch and not self._depth:
                self._scratch.kill()
                self._scratch = None

    def _release_closed(self) -> None:
        for checkpoint in (self._current, self._previous):
            if checkpoint and self._live.pid:
                checkpoint.release_closed(self._live.pid)

    def _weigh_copying(self, cost: m.Finished, seconds: float) -> None:
        if self._has_said_cost or not self._current or not self._live.pid:
            return
        if cost.system_milliseconds < max(_COSTLY_MILLISECONDS, seconds * 1000 / 3):
            return
        faulted = cost.page_faults * mmap.PAGESIZE
        copied = min(faulted, self._current.unshared_bytes(self._live.pid))
        if copied > max(_COSTLY_BYTES, faulted / 2):
            self._has_said_cost = True
            spent = cost.system_milliseconds / 1000 * copied / faulted
            self._streams.console.notice(
                f"About {spent:.1f} s of this cell went into copying {copied / 1e9:.1f} GB "
                "for its checkpoint; %checkpoint off saves that"
            )

    def _take_current(self) -> Checkpoint | None:
        taken, self._current = self._current, None
        return taken

    def _take_previous(self) -> Checkpoint | None:
        taken, self._previous = self._previous, None
        return taken

    def _drop_checkpoints(self) -> None:
        _kill(self._take_current())
        _kill(self._take_previous())

    def _failed_in_its_own_code(self) -> bool:
        if self._has_run or not self._live.death or not self._previous:
            return False
        return CrashReport.parse(self._live.death.last_words).is_fault_of_main_thread

    def _restore(self, checkpoint: Checkpoint | None, after_damage: bool = False) -> bool:
        self._live.kill()
        if checkpoint is None or not checkpoint.take_over(after_damage):
            return False
        spare = [each.pid for each in (checkpoint, self._previous) if each and each.pid]
        self._processes.end_strays(checkpoint.pid, spare)
        self._become(checkpoint)
        self._catch_up(checkpoint.settings)
        self._say_lost_threads(checkpoint)
        return True

    def _start_again(self) -> Loss:
        if self._live.pid is None:
            self._streams.drain()
            self._start()
            raise SetupError("The executor could not start. The kernel's log may say why.")
        why = "no checkpoint was there" if self._keeps_checkpoints else "checkpoints are off"
        self._drop_checkpoints()
        self._processes.end_strays(None, ())
        self._start()
        self._streams.console.notice(f"The session has restarted with nothing defined, since {why}")
        return Loss.EVERYTHING

    def _shut_down(self) -> None:
        """Give destructors a little time, so that files are flushed. Their output goes nowhere."""
        self._streams.begin(_Nowhere())
        self._notices.clear()
        if self._live.pid:
            until = time.monotonic() + SHUTDOWN_SECONDS
            with contextlib.suppress(Died, Overdue):
                while self._unanswered:
                    self._unanswered.popleft()(self._talk.answer(self._live, until))
                # A destructor may wait for the end of a pipe that they hold open.
                self._drop_checkpoints()
                self._talk.ask(self._live, m.Shutdown(), until)
        self._live.kill()
        self._drop_checkpoints()
        self._become(self._live)
        self._processes.end_strays(None, ())
        self._streams.finish()

    def _say_notices(self) -> None:
        while self._notices:
            self._streams.console.notice(self._notices.pop(0))

    def _say_lost_threads(self, checkpoint: Checkpoint) -> None:
        if count := checkpoint.threads:
            threads = "A thread was" if count == 1 else f"{count} threads were"
            self._streams.console.notice(
                f"{threads} lost in the rollback: do not wait for {'it' if count == 1 else 'them'}"
            )


def _kill(peer: Peer | None) -> None:
    if peer:
        peer.kill()


class _Nowhere(Console):
    def stdout(self, text: str) -> None:
        pass

    def stderr(self, text: str) -> None:
        pass
