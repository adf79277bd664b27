"""The kernel's side of the supervisor."""

import contextlib
import marshal
import os
import socket
import subprocess
import sys
import time
from collections.abc import Collection, Mapping, Sequence

from livecxx.executor import log
from livecxx.executor.memory_file import memory_file
from livecxx.kernel.session.errors import SetupError
from livecxx.kernel.session.process import supervisor

_END_TIMEOUT = 30.0
_STATUS_TIMEOUT = 1.0
_CLOSE_TIMEOUT = 5.0


class Processes:
    """Owns a supervisor. All that it starts, and all their forks, live until ``close`` at most."""

    def __init__(self) -> None:
        self._closed = False
        self._start()

    def __enter__(self) -> "Processes":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def spawn(
        self, argv: Sequence[str | os.PathLike[str]], variables: Mapping[str, str] | None = None
    ) -> socket.socket:
        """Start a program, without waiting for it, and give the peer of its descriptor 3.

        If the program cannot start, the socket reads as closed.
        """
        if self._closed:
            raise SetupError("The session is closed.")
        if self._supervisor.poll() is not None:
            log.debug("the supervisor has died, and is started again")
            self._socket.close()
            self._start()
        command = (
            [os.fspath(a) for a in argv],
            {**os.environ, **(variables or {})},
            os.getcwd(),
        )
        ours, theirs = socket.socketpair()
        with theirs, open(memory_file("livecxx-command"), "wb") as file:
            marshal.dump(command, file)
            file.seek(0)
            request = marshal.dumps((supervisor.SPAWN,))
            socket.send_fds(self._socket, [request], [theirs.fileno(), file.fileno()])
        return ours

    def exit_status(self, pid: int) -> int | None:
        """Give the exit code of a process that is ending, or minus the signal that ends it.

        None means that it runs on, or that its own parent lives and must reap it.
        """
        deadline = time.monotonic() + _STATUS_TIMEOUT
        with log.suppress(OSError, EOFError):
            while time.monotonic() < deadline:
                self._socket.send(marshal.dumps((supervisor.STATUS, pid)))
                status: int | None = marshal.loads(self._socket.recv(64))
                if status is not None:
                    return status
                time.sleep(0.001)
        return None

    def await_end(self, pid: int) -> None:
        """Wait until a process that was killed has closed its files, which it does last."""
        deadline = time.monotonic() + _END_TIMEOUT
        with contextlib.suppress(OSError, IndexError):  # It has been reaped.
            while time.monotonic() < deadline:
                entry = supervisor.ProcessEntry(pid)
                if entry.parent != self._supervisor.pid or (entry.is_zombie and entry.threads == 1):
                    return
                time.sleep(0.001)

    def end_cell_processes(self, younger_than: int | None, spare: Collection[int | None]) -> None:
        """Kill what cells have started since the process ``younger_than`` began, or ever.

        Frontends stay in the supervisor's POSIX session, which each executor leaves. So all that is
        outside it, except the executors in ``spare``, was started by a cell.
        """
        since = (0, 0)
        if younger_than is not None:
            with log.suppress(OSError):
                since = supervisor.ProcessEntry(younger_than).birth
        root = self._supervisor.pid
        seen = set(spare)
        # One may fork before it is killed, so look again; but a fork bomb must not hold us here.
        for _ in range(10):
            pids = {
                entry.pid
                for entry in supervisor.descendants(root)
                if entry.session != root and entry.birth > since and not entry.is_zombie
            } - seen
            if not pids:
                return
            for pid in pids:
                supervisor.kill(pid)
            seen |= pids

    def close(self) -> None:
        """End every process, and wait until they are gone. Closing again does nothing."""
        self._closed = True
        # A fork of this process may hold the socket too; a shutdown closes it for that one as well.
        with self._socket, contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        with log.suppress(subprocess.TimeoutExpired):
            self._supervisor.wait(_CLOSE_TIMEOUT)

    def _start(self) -> None:
        self._socket, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs:
            self._supervisor = subprocess.Popen(
                [sys.executable, "-I", "-S", supervisor.__file__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
