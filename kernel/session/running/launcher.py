"""Starting optimisers and executors, and the kernel's handle on each."""

import socket
import sys
from collections.abc import Sequence

from livecxx.executor.channel import Channel, Ended
from livecxx.kernel import bundle
from livecxx.kernel.session.process import supervisor
from livecxx.kernel.session.process.processes import Processes
from livecxx.kernel.session.running.host import Died

RUNTIME_FOLDER = str(bundle.ROOT / "lib")


class Peer:
    """An optimiser or an executor. It ends by itself when it finds that we have hung up."""

    def __init__(self, end: socket.socket) -> None:
        self.channel = Channel(end)
        self.pid: int | None = None  # until it has said
        self.ended: Ended | None = None
        self.death: Died | None = None

    def receive(self) -> object:
        """Raises ``Ended``, each time with the same last words."""
        if self.ended is None:
            try:
                return self.channel.receive()
            except Ended as ended:
                self.ended = ended
        raise self.ended

    def kill(self) -> None:
        """End it, whatever it is doing."""
        # The pid of a process that has ended may be another's by now.
        if self.pid and not self.channel.is_hung_up():
            supervisor.kill(self.pid)
        self.channel.hang_up()


class Launcher:
    """The process that forks the others. It is started again if it has died."""

    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._channel = self._spawn()

    def start(self, request: object, descriptors: Sequence[int]) -> Peer:
        """Ask for a process, without waiting. If none can be made, its channel reads as closed."""
        if self._channel.is_hung_up():
            channel = self._spawn()
            self._channel.close()
            self._channel = channel
        ours, theirs = socket.socketpair()
        with theirs:
            self._channel.send(request, [theirs.fileno(), *descriptors])
        return Peer(ours)

    def close(self) -> None:
        self._channel.hang_up()

    def _spawn(self) -> Channel:
        # -P keeps a user's json.py, in the notebook's folder, out of the way.
        command = [sys.executable, "-P", "-m", "livecxx.executor", RUNTIME_FOLDER]
        return Channel(self._processes.spawn(command))
