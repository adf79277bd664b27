"""Waiting for descriptors in a way that an interrupt can end."""

import contextlib
import math
import os
import select
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from livecxx.kernel.session.errors import CellError, Interrupted
from livecxx.kernel.session.process.progress import Progress

# Running code gets this share of its time so far to reach a safe point, and at least these seconds.
_SHARE_OF_RUN = 0.1
LEAST_PATIENCE = 0.2


class Interrupts:
    """A request to stop, which any thread or signal handler may make."""

    def __init__(self) -> None:
        self.progress = Progress()
        self._is_pending = False
        # Within ``asking_first``: how to ask, since when the cell runs, and how long it may go on.
        self._ask: Callable[[], None] | None = None
        self._started = 0.0
        self._deadline = math.inf
        self._lock = threading.RLock()  # A signal handler may enter while its thread holds this.
        self._error: CellError | None = None
        self._eventfd = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)

    @property
    def is_pending(self) -> bool:
        return self._is_pending or self.is_overdue

    @is_pending.setter
    def is_pending(self, value: bool) -> None:
        self._is_pending = value

    @property
    def is_overdue(self) -> bool:
        """Whether the cell was asked to stop, and has not in the time that it was given."""
        return time.monotonic() >= self._deadline

    @contextlib.contextmanager
    def asking_first(self, ask: Callable[[], None]) -> Iterator[None]:
        """In this block a request only calls ``ask``. It is pending once overdue, or repeated."""
        self._started, self._ask = time.monotonic(), ask
        try:
            yield
        finally:
            with self._lock:
                self._ask, self._deadline = None, math.inf

    def request(self, error: CellError | None = None) -> None:
        """``error`` is for ``check`` to raise in place of ``Interrupted``."""
        self._error = error
        with self._lock:
            ask, self._ask = self._ask, None
            if ask and not error and not self._is_pending:
                now = time.monotonic()
                self._deadline = now + max((now - self._started) * _SHARE_OF_RUN, LEAST_PATIENCE)
                ask()
            else:
                self._is_pending = True
        with contextlib.suppress(OSError, ValueError):  # It may be closed.
            os.eventfd_write(self._eventfd, 1)

    def check(self) -> None:
        """Raise ``Interrupted`` if one is pending, and clear it."""
        if self.is_pending:
            self.is_pending = False
            raise self._error or Interrupted("interrupted")

    def wait(self, descriptors: Iterable[int], until: float = math.inf) -> list[int]:
        """Wait for a descriptor to be readable, an interrupt, or ``until``. Give the readable."""
        poll = select.poll()
        for descriptor in (*descriptors, self._eventfd):
            poll.register(descriptor, select.POLLIN)
        until = min(until, self._deadline)
        while True:
            wake = min(until, self.progress.update())
            timeout = None if wake == math.inf else max(wake - time.monotonic(), 0) * 1000
            ready = [descriptor for descriptor, _ in poll.poll(timeout)]
            if ready or wake == until:
                break
        if self._eventfd in ready:
            ready.remove(self._eventfd)
            os.eventfd_read(self._eventfd)
        return ready

    def close(self) -> None:
        eventfd, self._eventfd = self._eventfd, -1
        os.close(eventfd)
