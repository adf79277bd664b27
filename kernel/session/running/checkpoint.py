"""A sleeping fork of the executor, which can take its place."""

import contextlib
import os
import socket
import time
from collections.abc import Iterable

from livecxx.executor import log
from livecxx.executor import messages as m
from livecxx.executor.channel import ChannelClosed
from livecxx.kernel.session.running.launcher import Worker

_TIMEOUT = 5.0  # seconds


class Checkpoint(Worker):
    """It inherits the executor's descriptors, which could keep a pipe or a port open.

    So it is told to release each one that the executor closes. It has detached most files already.
    """

    def __init__(self, end: socket.socket, forked: m.Forked, config_revision: int) -> None:
        super().__init__(end)
        self.pid = forked.pid
        self.threads = forked.threads
        self.has_files = forked.has_files
        self.resident_bytes = forked.resident_bytes
        self.config_revision = config_revision  # of its folder and environment
        self.descriptors = set(forked.descriptors)

    def release(self, descriptors: Iterable[int]) -> None:
        if held := self.descriptors.intersection(descriptors):
            self.descriptors -= held
            self._request(m.Release(tuple(held)))

    def release_closed(self, executor: int) -> None:
        """Release what the process ``executor`` no longer has open, as /proc shows."""
        closed = [
            each
            for each in self.descriptors
            if _file_identity(executor, each) != _file_identity(self.pid, each)
        ]
        # A process that has died seems to have closed everything.
        with contextlib.suppress(OSError):
            if closed and os.listdir(f"/proc/{executor}/fd"):
                self.release(closed)

    def take_over(self, after_damage: bool = False) -> m.TookOver | None:
        """Make it the live executor. None if it has died."""
        answer = self._request(m.TakeOver(after_damage))
        return answer if isinstance(answer, m.TookOver) else None

    def unshared_bytes(self, executor: int) -> int:
        """About how much of this copy's memory the executor no longer shares."""
        with (
            log.suppress(OSError, ValueError),
            open(f"/proc/{executor}/smaps_rollup") as file,
        ):
            words = file.read().split()
            return self.resident_bytes - int(words[words.index("Shared_Dirty:") + 1]) * 1024
        return 0

    def _request(self, request: object) -> object:
        self.channel.send(request)
        with log.suppress(ChannelClosed):
            if self.channel.wait(time.monotonic() + _TIMEOUT):
                return self.receive()
        log.debug("the checkpoint %s did not answer %s", self.pid, request)
        self.kill()
        return None


def _file_identity(pid: int | None, descriptor: int) -> tuple[int, int] | None:
    try:
        status = os.stat(f"/proc/{pid}/fd/{descriptor}")
    except OSError:
        return None
    return status.st_dev, status.st_ino
