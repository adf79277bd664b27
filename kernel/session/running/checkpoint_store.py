"""The checkpoints of a session, which outlive the executor that forked them."""

import contextlib
import mmap
import socket
from collections.abc import Collection, Iterator

from livecxx.executor import log
from livecxx.executor import messages as m
from livecxx.kernel.session.running.checkpoint import Checkpoint
from livecxx.kernel.session.running.launcher import Worker

# From this much system time and this many copied pages, a cell's user is told of the cost.
_COSTLY_MILLISECONDS = 250
_COSTLY_SHARE = 1 / 3  # of the cell's time
_COSTLY_BYTES = 100 << 20


class CheckpointStore:
    """Keeps two: the *current* one, of the last commit, and the *previous* one, for undo.

    It owns each until it is taken. Either may be missing, as when memory could not hold it.
    """

    def __init__(self) -> None:
        self.is_enabled = True
        self.copying_seconds = 0.0  # in all, of the cells that spent much of their time on that
        self._current: Checkpoint | None = None
        self._previous: Checkpoint | None = None
        self._temporary: Checkpoint | None = None
        # Our end of the next one's channel, and the revision of the settings that it will have.
        self._requested: tuple[socket.socket, int] | None = None
        self._was_refused = False
        self._has_reported_cost = False
        self._notices: list[str] = []

    @property
    def has_current(self) -> bool:
        return self._current is not None

    @property
    def has_previous(self) -> bool:
        return self._previous is not None

    @property
    def is_working(self) -> bool:
        """Whether checkpoints are on, and the last one could be made."""
        return self.is_enabled and not self._was_refused

    @property
    def pids(self) -> list[int]:
        return [each.pid for each in self._kept() if each.pid]

    def advance(self) -> None:
        """At a commit: the current one becomes the previous one, which ends."""
        if self._previous:
            self._previous.channel.hang_up()
        self._previous = self.take_current()

    def request(self, executor: Worker, config_revision: int) -> None:
        """Have the executor commit, and fork the next current one if checkpoints are on.

        This does not wait. The caller gives the executor's answer to ``receive``.
        """
        if not self.is_enabled:
            executor.channel.send(m.Commit())
            return
        ours, theirs = socket.socketpair()
        with theirs:
            executor.channel.send(m.Commit(), [theirs.fileno()])
        self._requested = (ours, config_revision)

    def receive(self, answer: object) -> None:
        if self._requested is None:
            return
        (end, config_revision), self._requested = self._requested, None
        if isinstance(answer, m.Forked):
            self._current, self._was_refused = Checkpoint(end, answer, config_revision), False
            return
        end.close()
        self.clear()
        reason = answer.reason if isinstance(answer, m.Refused) else "too many files are open"
        log.debug("no checkpoint: %s", reason)
        if not self._was_refused:
            self._notices.append(f"No checkpoint: {reason}. A crash would restart the session")
        self._was_refused = True

    def cancel_request(self) -> None:
        """The executor was replaced before it answered."""
        if self._requested:
            self._requested[0].close()
            self._requested = None

    def take_current(self) -> Checkpoint | None:
        taken, self._current = self._current, None
        return taken

    def take_previous(self) -> Checkpoint | None:
        taken, self._previous = self._previous, None
        return taken

    def drop_current(self) -> None:
        if current := self.take_current():
            current.kill()

    def clear(self) -> None:
        for checkpoint in self._kept():
            checkpoint.kill()
        self._current = self._previous = None

    @contextlib.contextmanager
    def including(self, temporary: Checkpoint | None) -> Iterator[None]:
        """Within the block, a checkpoint of the caller's releases descriptors as the others do."""
        self._temporary = temporary
        try:
            yield
        finally:
            self._temporary = None

    def release(self, descriptors: Collection[int]) -> None:
        """Have each checkpoint let go of descriptors that the executor has closed."""
        for checkpoint in self._kept():
            checkpoint.release(descriptors)

    def release_closed(self, executor: Worker) -> None:
        """As ``release``, for those that libraries closed without the runtime's knowledge."""
        if executor.pid:
            for checkpoint in self._kept():
                checkpoint.release_closed(executor.pid)

    def take_notices(self) -> list[str]:
        """What the user has not yet been told about checkpoints that could not be made."""
        taken, self._notices = self._notices, []
        return taken

    def cost_notice(self, executor: Worker, cost: m.Finished, seconds: float) -> str | None:
        """Count a cell that spent much of its time on copy-on-write faults. Tell of the first."""
        if not self._current or not executor.pid:
            return None
        if cost.system_milliseconds < max(_COSTLY_MILLISECONDS, seconds * 1000 * _COSTLY_SHARE):
            return None
        faulted = cost.page_faults * mmap.PAGESIZE
        copied = min(faulted, self._current.unshared_bytes(executor.pid))
        if copied <= max(_COSTLY_BYTES, faulted / 2):
            return None
        spent = cost.system_milliseconds / 1000 * copied / faulted
        self.copying_seconds += spent
        if self._has_reported_cost:
            return None
        self._has_reported_cost = True
        return (
            f"About {spent:.1f} s of this cell went into copying {copied / 1e9:.1f} GB "
            "for its checkpoint; %checkpoint off saves that"
        )

    def _kept(self) -> list[Checkpoint]:
        return [each for each in (self._current, self._previous, self._temporary) if each]
