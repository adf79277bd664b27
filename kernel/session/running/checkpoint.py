"""A sleeping copy of the executor."""

import contextlib
import os
import socket
import time
from collections.abc import Iterable

from livecxx.executor import messages as m
from livecxx.executor.channel import Ended
from livecxx.kernel.session.running.launcher import Peer

_PATIENCE = 5.0


class Checkpoint(Peer):
    """It holds the descriptors that the executor had, which could keep a pipe open or a lock taken.

    So it is told to let go of each that the executor closes.
    """

    def __init__(self, end: socket.socket, copied: m.Copied, settings: int) -> None:
        super().__init__(end)
        self.pid = copied.pid
        self.threads = copied.threads
        self.resident_bytes = copied.resident_bytes
        self.settings = settings  # how many of the session's it has had
        self.descriptors = set(copied.descriptors)

    def release(self, descriptors: Iterable[int]) -> None:
        if held := self.descriptors.intersection(descriptors):
            self.descriptors -= held
            self._tell(m.Release(tuple(held)))

    def release_closed(self, executor: int) -> None:
        """Catch up with what libraries have closed, which the runtime does not hear of."""
        closed = [
            each for each in self.descriptors if _file(executor, each) != _file(self.pid, each)
        ]
        # A process that has died seems to have closed everything.
        with contextlib.suppress(OSError):
            if closed and os.listdir(f"/proc/{executor}/fd"):
                self.release(closed)

    def take_over(self, after_damage: bool = False) -> bool:
        """Wake it for good. False if it has died."""
        return self._tell(m.TakeOver(after_damage))

    def unshared_bytes(self, executor: int) -> int:
        """About how much of this copy's memory the executor no longer shares."""
        with (
            contextlib.suppress(OSError, ValueError),
            open(f"/proc/{executor}/smaps_rollup") as file,
        ):
            words = file.read().split()
            return self.resident_bytes - int(words[words.index("Shared_Dirty:") + 1]) * 1024
        return 0

    def _tell(self, request: object) -> bool:
        self.channel.send(request)
        with contextlib.suppress(Ended):
            if self.channel.wait(time.monotonic() + _PATIENCE):
                return isinstance(self.receive(), m.Done)
        self.kill()
        return False


def _file(pid: int | None, descriptor: int) -> tuple[int, int] | None:
    try:
        status = os.stat(f"/proc/{pid}/fd/{descriptor}")
    except OSError:
        return None
    return status.st_dev, status.st_ino
