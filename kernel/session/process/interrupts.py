"""Waiting for descriptors in a way that an interrupt can end."""

import contextlib
import math
import os
import select
import time
from collections.abc import Iterable

from livecxx.kernel.session.errors import Interrupted


class Interrupts:
    """A request to stop, which any thread or signal handler may make."""

    def __init__(self) -> None:
        self.is_pending = False
        self._bell = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)

    def request(self) -> None:
        self.is_pending = True
        with contextlib.suppress(OSError, ValueError):  # It may be closed.
            os.eventfd_write(self._bell, 1)

    def check(self) -> None:
        """Raise ``Interrupted`` if there is a request, which that answers."""
        if self.is_pending:
            self.is_pending = False
            raise Interrupted("interrupted")

    def wait(self, descriptors: Iterable[int], until: float = math.inf) -> list[int]:
        """Give those that can be read, as soon as there is one, or an interrupt, or it is time."""
        poll = select.poll()
        for descriptor in (*descriptors, self._bell):
            poll.register(descriptor, select.POLLIN)
        timeout = None if until == math.inf else max(until - time.monotonic(), 0) * 1000
        ready = [descriptor for descriptor, _ in poll.poll(timeout)]
        if self._bell in ready:
            ready.remove(self._bell)
            os.eventfd_read(self._bell)
        return ready

    def close(self) -> None:
        bell, self._bell = self._bell, -1
        os.close(bell)
