"""The descriptors and the memory of an executor's process."""

import fcntl
import os
import stat
from dataclasses import dataclass

from livecxx.executor import log

_PAGE = os.sysconf("SC_PAGE_SIZE")
# The limit and the use of a control group, in versions 2 and 1.
_CONTROL_GROUPS = (
    ("/sys/fs/cgroup{}/", "memory.max", "anon"),
    ("/sys/fs/cgroup/memory{}/", "memory.limit_in_bytes", "total_rss"),
)


def open_descriptors() -> set[int]:
    """This process's descriptors, without the one that lists them."""
    return {number for number in map(int, os.listdir("/proc/self/fd")) if _is_open(number)}


def private_bytes() -> int:
    """The memory that a cell could make a checkpoint copy."""
    _, resident, of_files, *_ = map(int, _read("/proc/self/statm").split() or (0, 0, 0))
    return (resident - of_files) * _PAGE


def available_bytes() -> int:
    """What the machine, and each control group that this process is in, could still give."""
    room = [_field("/proc/meminfo", "MemAvailable:") * 1024]
    for line in _read("/proc/self/cgroup").decode(errors="replace").splitlines():
        parts = line.split(":", 2)[-1].rstrip("/").split("/")
        for depth in range(len(parts)):
            for pattern, limit_file, used_field in _CONTROL_GROUPS:
                folder = pattern.format("/".join(parts[: depth + 1]))
                if (limit := _read(folder + limit_file).strip()).isdigit():
                    room.append(int(limit) - _field(folder + "memory.stat", used_field))
    return min(room)


@dataclass(frozen=True)
class ReleasedFile:
    """A file that a checkpoint let go of, and opens again if it takes over."""

    descriptor: int
    path: str
    flags: int
    offset: int

    def reopen(self) -> None:
        with log.suppress(OSError):
            opened = os.open(self.path, self.flags)
            os.lseek(opened, self.offset, os.SEEK_SET)
            _move(opened, self.descriptor)


def release(descriptor: int) -> ReleasedFile | None:
    """Let go of what is behind a descriptor, but keep its number, which cells still have."""
    released = None
    with log.suppress(OSError):
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            released = ReleasedFile(
                descriptor,
                os.readlink(f"/proc/self/fd/{descriptor}"),
                fcntl.fcntl(descriptor, fcntl.F_GETFL),
                os.lseek(descriptor, 0, os.SEEK_CUR),
            )
        # Reading or writing a descriptor of this kind fails as if it were closed.
        _move(os.open(os.devnull, os.O_PATH), descriptor)
    return released


def _move(source: int, target: int) -> None:
    os.dup2(source, target, os.get_inheritable(target))
    os.close(source)


def _is_open(descriptor: int) -> bool:
    try:
        os.get_inheritable(descriptor)
    except OSError:
        return False
    return True


def _read(path: str) -> bytes:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return b""
    try:
        return os.read(descriptor, 1 << 14)
    except OSError:
        return b""
    finally:
        os.close(descriptor)


def _field(path: str, name: str) -> int:
    words = _read(path).split()
    return int(words[words.index(key) + 1]) if (key := name.encode()) in words else 0
