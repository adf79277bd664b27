"""How much memory the machine, and each control group that this process is in, could still give."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from livecxx.executor import log

_PAGE = os.sysconf("SC_PAGE_SIZE")
_MEMINFO = "/proc/meminfo"
_MEMBERSHIP = "/proc/self/cgroup"
_HIERARCHY = "/sys/fs/cgroup"
# What cannot be dropped as a cache can, in versions 2 and 1. Files in tmpfs are `shmem`.
_IN_USE = (b"anon", b"shmem", b"kernel_stack", b"pagetables", b"sock", b"slab_unreclaimable")
_IN_USE_V1 = (b"total_rss", b"total_shmem")


@dataclass(frozen=True, order=True)
class Room:
    """Bytes, under one limit."""

    free: int
    limit: int
    is_of_machine: bool = False

    @property
    def margin(self) -> int:
        """What cells must leave free."""
        return min(max(self.limit // 16, 64 << 20), 512 << 20)


@dataclass(frozen=True)
class Use:
    """Bytes, of one process."""

    pid: int
    private: int
    faulted: int  # This grows too as it copies pages that it shared with a fork.

    @classmethod
    def of(cls, pid: int) -> "Use":
        fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
        return cls(pid, private_bytes(pid), int(fields[7]) * _PAGE if fields else 0)

    def growth_since(self, earlier: "Use") -> int:
        if self.pid != earlier.pid:
            return 0
        return max(self.private - earlier.private, self.faulted - earlier.faulted)


@dataclass(frozen=True)
class _Group:
    folder: str
    is_v1: bool

    def limit(self) -> int | None:
        # Past memory.high a group is throttled, almost to a halt if nothing can be reclaimed.
        names = ("limit_in_bytes",) if self.is_v1 else ("max", "high")
        return min(filter(None, map(self._number, names)), default=None)

    def used(self) -> int:
        fields = _fields(f"{self.folder}/memory.stat")
        return sum(fields.get(name, 0) for name in (_IN_USE_V1 if self.is_v1 else _IN_USE))

    def swap_room(self, limit: int) -> int | None:
        if not self.is_v1:
            most = self._number("swap.max")
            return None if most is None else most - (self._number("swap.current") or 0)
        if (both := self._number("memsw.limit_in_bytes")) is None:
            return None
        return both - limit - _fields(f"{self.folder}/memory.stat").get(b"total_swap", 0)

    def _number(self, name: str) -> int | None:
        text = _read(f"{self.folder}/memory.{name}").strip()
        return int(text) if text.isdigit() else None


class Limits:
    """The limits that hold for this process."""

    def __init__(self) -> None:
        total = _fields(_MEMINFO).get(b"MemTotal:", 0) * 1024
        self._groups = [group for group in _groups() if (group.limit() or total) < total]

    def room(self, with_swap: bool = False) -> Room | None:
        """The room under the nearest limit, or None if the system does not say."""
        machine = {name: size * 1024 for name, size in _fields(_MEMINFO).items()}
        swap = machine.get(b"SwapFree:", 0) if with_swap else 0
        rooms = []
        if b"MemAvailable:" in machine:
            rooms.append(Room(machine[b"MemAvailable:"] + swap, machine[b"MemTotal:"], True))
        for group in self._groups:
            if limit := group.limit():
                allowed = group.swap_room(limit) if swap else None
                extra = swap if allowed is None else max(min(swap, allowed), 0)
                rooms.append(Room(limit - group.used() + extra, limit))
        return min(rooms, default=None)


def private_bytes(pid: int | str = "self") -> int:
    """The resident memory of a process that is not that of files."""
    _, resident, of_files, *_ = map(int, _read(f"/proc/{pid}/statm").split() or (0, 0, 0))
    return (resident - of_files) * _PAGE


def can_hold(size: int) -> bool:
    """Whether so many more bytes could be used without a shortage."""
    room = Limits().room()
    return room is None or size <= room.free - room.margin


def volunteer_for_oom_kill() -> None:
    """When a cell takes all the memory, it is this process that the system should kill for it."""
    path = "/proc/self/oom_score_adj"
    if int(_read(path) or 0) < 500:
        with log.suppress(OSError), open(path, "w") as file:
            file.write("500")


def _groups() -> Iterator[_Group]:
    """This process's groups and their ancestors. In a container, its own is often the root."""
    for line in _read(_MEMBERSHIP).decode(errors="replace").splitlines():
        _, controllers, path = line.split(":", 2)
        is_v1 = bool(controllers)
        if is_v1 and "memory" not in controllers.split(","):
            continue
        parts = path.rstrip("/").split("/")
        for depth in range(len(parts)):
            yield _Group(_HIERARCHY + "/memory" * is_v1 + "/".join(parts[: depth + 1]), is_v1)


def _fields(path: str) -> dict[bytes, int]:
    rows = map(bytes.split, _read(path).splitlines())
    return {row[0]: int(row[1]) for row in rows if len(row) > 1 and row[1].isdigit()}


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(1 << 14)
    except OSError:
        return b""
