"""Waiting for descriptors in a way that an interrupt can end."""

import contextlib
import math
import os
import select
import time
from collections.abc import Iterable

from livecxx.kernel.session.errors import CellError, Interrupted


class Interrupts:
    """A request to stop, which any thread or signal handler may make."""

    def __init__(self) -> None:
        self.is_pending = False
        self._error: CellError | None = None
        self._eventfd = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)

    def request(self, error: CellError | None = None) -> None:
        """``error`` is for ``check`` to raise in place of ``Interrupted``."""
        self._error = error
        self.is_pending = True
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
        timeout = None if until == math.inf else max(until - time.monotonic(), 0) * 1000
        ready = [descriptor for descriptor, _ in poll.poll(timeout)]
        if self._eventfd in ready:
            ready.remove(self._eventfd)
            os.eventfd_read(self._eventfd)
        return ready

    def close(self) -> None:
        eventfd, self._eventfd = self._eventfd, -1
        os.close(eventfd)
