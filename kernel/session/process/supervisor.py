"""The ancestor of every process of a session: it starts them, reaps them and outlives them.

Each commit orphans a fork, and only a subreaper can collect an orphan's exit status. The
supervisor has a POSIX session of its own, so Jupyter's signals to the kernel's group reach none of
its children; when the kernel's socket closes, for whatever reason, it kills them all.

This file is run as a script with no site packages, and so imports only the standard library.
Requests are marshalled tuples on descriptor 0:

    (SPAWN,)        no answer
    (STATUS, pid)   answered by its exit code, or None while it is not known

SPAWN brings two descriptors. The child gets the first as 3. The second is a file with the
marshalled (argv, environment, folder), which may be larger than any message of a socket.
"""

import contextlib
import ctypes
import marshal
import os
import select
import signal
import socket
import sys
from collections.abc import Iterator

SPAWN, STATUS = range(2)
CHILD_DESCRIPTOR = 3

_LONGEST_REQUEST = 64
_STATUSES_KEPT = 256
_PR_SET_CHILD_SUBREAPER = 36


class ProcessEntry:
    """A line of the process table. A dataclass would double this script's launch time."""

    def __init__(self, pid: int) -> None:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
        self.pid = pid
        self.is_zombie = fields[0] == b"Z"
        self.parent = int(fields[1])
        self.session = int(fields[3])
        self.threads = int(fields[17])
        # Start times count in hundredths of a second; pids break the ties.
        self.birth = (int(fields[19]), pid)


def descendants(root: int) -> Iterator[ProcessEntry]:
    """Give every process below ``root``, parents first."""
    children: dict[int, list[ProcessEntry]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            entry = ProcessEntry(int(name))
            children.setdefault(entry.parent, []).append(entry)
    parents = [root]
    while parents:
        for entry in children.pop(parents.pop(), []):
            parents.append(entry.pid)
            yield entry


def kill(pid: int, number: int = signal.SIGKILL) -> None:
    """End a process that may have ended already."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)


def _spawn(argv: list[str], environment: dict[str, str], folder: str, descriptor: int) -> None:
    try:
        os.chdir(folder)
        os.posix_spawn(
            argv[0],
            argv,
            environment,
            file_actions=[
                (os.POSIX_SPAWN_DUP2, descriptor, CHILD_DESCRIPTOR),
                (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            ],
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT),
            setsigmask=(),
        )
    except OSError as error:
        print(f"livecxx: cannot start {argv[0]}: {error.strerror}", file=sys.stderr)
    finally:
        os.close(descriptor)


def _reap(statuses: dict[int, int]) -> None:
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            pid, status = ended
            statuses.pop(pid, None)
            statuses[pid] = os.waitstatus_to_exitcode(status)
            if len(statuses) > _STATUSES_KEPT:
                del statuses[next(iter(statuses))]
            _remove_openmp_file(pid)


def _remove_openmp_file(pid: int) -> None:
    # libomp removes this file only when its process ends by `exit`.
    with contextlib.suppress(OSError):
        os.unlink(f"/dev/shm/__KMP_REGISTERED_LIB_{pid}_{os.getuid()}")


def _serve(kernel: socket.socket) -> None:
    signals, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    statuses: dict[int, int] = {}
    while True:
        ready = select.select([kernel.fileno(), signals], [], [])[0]
        if signals in ready and signal.SIGTERM in os.read(signals, 4096):
            return
        _reap(statuses)
        if kernel.fileno() not in ready:
            continue
        data, descriptors, _, _ = socket.recv_fds(kernel, _LONGEST_REQUEST, 2)
        if not data:
            return
        kind, *arguments = marshal.loads(data)
        if kind == SPAWN:
            with open(descriptors[1], "rb") as command:
                argv, environment, folder = marshal.loads(command.read())
            os.set_inheritable(descriptors[0], False)
            _spawn(argv, environment, folder, descriptors[0])
        else:
            kernel.send(marshal.dumps(statuses.get(arguments[0])))


def _end_descendants() -> None:
    # A process may fork while the table is being read; its child is found on the next round.
    with contextlib.suppress(ChildProcessError):
        while True:
            for entry in descendants(os.getpid()):
                kill(entry.pid)
            _remove_openmp_file(os.wait()[0])
            _reap({})


def main() -> None:
    """Serve the kernel until it goes, and then leave no process behind."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        with contextlib.suppress(ConnectionError):
            _serve(socket.socket(fileno=0))
    finally:
        _end_descendants()


if __name__ == "__main__":
    main()
