"""Starting optimisers and executors, and the kernel's handle on each."""

import os
import socket
import sys
import threading
from collections.abc import Sequence

from livecxx.executor import log
from livecxx.executor.channel import Channel, ChannelClosed
from livecxx.kernel.session.process import supervisor
from livecxx.kernel.session.process.processes import Processes
from livecxx.kernel.session.running import preload
from livecxx.kernel.session.running.host import ExecutorDied


class Worker:
    """An optimiser or an executor. It ends by itself when its channel closes."""

    def __init__(self, end: socket.socket) -> None:
        self.channel = Channel(end)
        self.pid: int | None = None  # None until its first message
        self.closed: ChannelClosed | None = None
        self.death: ExecutorDied | None = None

    def receive(self) -> object:
        """Raises ``ChannelClosed``, each time with the same crash report."""
        if self.closed is None:
            try:
                return self.channel.receive()
            except ChannelClosed as closed:
                self.closed = closed
        raise self.closed

    def kill(self) -> None:
        """End it, whatever it is doing."""
        # The pid of a process that has ended may be another's by now.
        if self.pid and not self.channel.is_hung_up():
            supervisor.kill(self.pid)
        self.channel.hang_up()


class Launcher:
    """The process that forks the others. It is started again if it has died.

    Executors that run under AddressSanitizer have another, which starts when it is first needed.
    """

    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._lock = threading.Lock()  # Optimisers in the background are started on threads.
        self._channels = {False: self._spawn(False)}  # by whether it is under the sanitizer

    def start(
        self, request: object, descriptors: Sequence[int], is_sanitized: bool = False
    ) -> Worker:
        """Ask for a process, without waiting. If none can be made, its channel reads as closed."""
        with self._lock:
            old = self._channels.get(is_sanitized)
            if old is None or old.is_hung_up():
                self._channels[is_sanitized] = self._spawn(is_sanitized)
                if old:
                    log.debug("the launcher has died, and is started again")
                    old.close()
            ours, theirs = socket.socketpair()
            with theirs:
                self._channels[is_sanitized].send(request, [theirs.fileno(), *descriptors])
        return Worker(ours)

    def close(self) -> None:
        for channel in self._channels.values():
            channel.hang_up()

    def _spawn(self, is_sanitized: bool) -> Channel:
        variables = preload.variables(is_sanitized)
        before = [
            f"{name}={os.environ[name]}" if name in os.environ else name for name in variables
        ]
        # -P keeps a user's json.py, in the notebook's folder, out of the way. Cells have the C
        # locale, in which Python cells would otherwise read and write files as ASCII.
        command = [
            sys.executable,
            "-P",
            "-Xutf8",
            "-m",
            "livecxx.executor",
            preload.RUNTIME_FOLDER,
            preload.symbol_versions(),
            *before,
        ]
        return Channel(self._processes.spawn(command, variables))
