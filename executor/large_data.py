"""Checkpoints of large data that cells keep rewriting.

After a fork, the first write to each page faults and copies it, which takes over ten times as long
as the write. So once a cell has rewritten a piece of a large block, the next checkpoints do not
share that piece. It is copied between cells into a buffer of huge pages, which the checkpoint
inherits in its place, and moves there if it wakes. Two buffers take turns, as two checkpoints do.
Data that cells only read stays shared.
"""

import ctypes
import mmap
import os
import resource
import signal
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from livecxx.executor import log, native
from livecxx.executor.native import libc

_PAGE, _HUGE_PAGE = mmap.PAGESIZE, 2 << 20
_SMALLEST_BLOCK = 8 << 20
_PIECE = 64 << 20
_SAMPLES = 16  # pages of each piece, of which so many must agree:
_MOST = 14
# A piece is shared again after so many cells leave it alone: more, each time that proves early.
_FIRST_PATIENCE, _MOST_PATIENCE = 2, 14
_EXIT_TIMEOUT = 0.5  # seconds, for a checkpoint that was told to end

_PRESENT, _EXCLUSIVE = 1 << 63, 1 << 56  # bits of /proc/self/pagemap
_MADV_WIPEONFORK, _MADV_KEEPONFORK = 18, 19
_MREMAP_TO_ADDRESS = 3  # MREMAP_MAYMOVE | MREMAP_FIXED


@dataclass
class _Buffer:
    start: int
    holder: int = 0  # the checkpoint that shares its pages


@dataclass
class _Piece:
    start: int
    size: int
    is_resident: bool = False
    is_copied: bool = False
    idle_cells: int = _MOST_PATIENCE + 1  # since it was last rewritten
    patience: int = _FIRST_PATIENCE
    buffers: list[_Buffer] = field(default_factory=list)  # the newest last

    def samples(self) -> Iterator[int]:
        """Offsets of pages. The stride is odd, so that it does not fall in step with rows."""
        stride = (self.size // _PAGE // _SAMPLES - 1) | 1
        return (index * stride * _PAGE for index in range(_SAMPLES))

    def has_changed(self) -> bool:
        """Whether it differs widely from its newest copy."""
        copy = self.buffers[-1].start
        differing = (libc.memcmp(self.start + at, copy + at, _PAGE) != 0 for at in self.samples())
        return sum(differing) >= _MOST

    def note_cell(self, was_rewritten: bool) -> None:
        if not was_rewritten:
            self.idle_cells += 1
        elif self.is_copied or self.idle_cells > _MOST_PATIENCE:
            self.idle_cells = 0
        else:
            self.idle_cells, self.patience = 0, min(2 * self.patience + 2, _MOST_PATIENCE)
        self.is_copied = was_rewritten or (self.is_copied and self.idle_cells <= self.patience)
        if not self.is_copied:
            self.release()

    def copy(self) -> bool:
        """Copy it into a buffer that no checkpoint holds, which is then the newest."""
        buffer = self._free_buffer() or _new_buffer(self.size)
        if buffer:
            ctypes.memmove(buffer.start, self.start, self.size)
            buffer.holder = 0
            self.buffers.append(buffer)
        return buffer is not None

    def release(self) -> None:
        while self.buffers:
            libc.munmap(self.buffers.pop().start, self.size)

    def _free_buffer(self) -> _Buffer | None:
        until = time.monotonic() + _EXIT_TIMEOUT
        while True:
            for index, buffer in enumerate(self.buffers):
                if _has_ended(buffer.holder):
                    return self.buffers.pop(index)
            if len(self.buffers) < 2:
                return None
            if time.monotonic() > until:
                libc.munmap(self.buffers.pop(0).start, self.size)
            time.sleep(0.0005)


class LargeData:
    """``blocks`` gives the start and size of each block or variable that has pages of its own."""

    def __init__(self, blocks: Callable[[], Iterable[tuple[int, int]]]) -> None:
        self._blocks = blocks
        self._pieces: dict[tuple[int, int], _Piece] = {}
        self._faults = self._resident = 0  # of this process, at the last checkpoint

    @property
    def provided_bytes(self) -> int:
        """The memory in use that no checkpoint will copy: buffers, and what has both of its own."""
        return sum(each.size * (0, 1, 3)[len(each.buffers)] for each in self._pieces.values())

    def fork(self, fork: Callable[[], int], resident: int, has_threads: bool) -> int:
        """Take a checkpoint with ``fork``, and give what that gives."""
        self._review(resident)
        pieces = [each for each in self._pieces.values() if each.is_copied]
        pid = self._fork_with_copies(fork, pieces, has_threads) if pieces else None
        if pid is None:
            for piece in pieces:
                piece.is_copied = False
                piece.release()
            pid = fork()
        self._faults = _page_faults()
        return pid

    def release(self) -> None:
        """There are no checkpoints for now."""
        while self._pieces:
            self._pieces.popitem()[1].release()
        self._resident = 0

    def forget_buffers(self) -> None:
        """This process is a new fork, which has none of them."""
        for piece in self._pieces.values():
            piece.buffers.clear()
        self._faults = _page_faults()

    def _review(self, resident: int) -> None:
        """Decide which pieces to copy, from what the last cell did."""
        faulted = (_page_faults() - self._faults) * _PAGE
        is_quiet = max(faulted, abs(resident - self._resident)) < _SMALLEST_BLOCK
        if is_quiet and not any(each.is_copied for each in self._pieces.values()):
            for piece in self._pieces.values():
                piece.note_cell(was_rewritten=False)
            return
        self._resident = resident
        known = self._pieces
        self._pieces = {key: known.pop(key, _Piece(*key)) for key in _cut(self._blocks())}
        for piece in known.values():
            piece.release()
        if not self._pieces:
            return
        ordinary = _ordinary_memory()
        for piece in self._pieces.values():
            if not any(
                piece.start in each and piece.start + piece.size - 1 in each for each in ordinary
            ):
                piece.is_copied = piece.is_resident = False
                piece.release()
            elif piece.is_copied:
                piece.note_cell(bool(piece.buffers) and piece.has_changed())
            else:
                # A page that the last checkpoint shared, and that is now ours alone, was written.
                pages = _page_flags(piece)
                is_ours = sum(bool(each & _EXCLUSIVE) for each in pages) >= _MOST
                piece.note_cell(piece.is_resident and is_ours and faulted >= piece.size // 2)
                piece.is_resident = sum(bool(each & _PRESENT) for each in pages) >= _MOST

    def _fork_with_copies(
        self, fork: Callable[[], int], pieces: Sequence[_Piece], has_threads: bool
    ) -> int | None:
        """Gives None if the copies could not be made, or a thread may have written meanwhile."""
        times = _times_of_threads if has_threads else dict[int, int]
        before = times()
        if not all(piece.copy() and times() == before for piece in pieces):
            return None
        # Unlike MADV_DONTFORK this keeps the addresses taken. The advice holds for this fork alone.
        pid = None
        if _advise(pieces, _MADV_WIPEONFORK, mmap.MADV_DOFORK):
            pid = fork()
        if pid == 0:
            for piece in pieces:
                _move(piece.buffers[-1].start, piece.start, piece.size)
            return pid
        _advise(pieces, _MADV_KEEPONFORK, mmap.MADV_DONTFORK)
        if pid is None or pid < 0:
            return None
        if times() != before:
            os.kill(pid, signal.SIGKILL)
            return None
        for piece in pieces:
            piece.buffers[-1].holder = pid
        return pid


def _cut(blocks: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """The start and size of each piece. The ends of a block that fill no huge page are in none."""
    end = 0
    for start, size in sorted(each for each in blocks if each[1] >= _SMALLEST_BLOCK):
        if start >= end:  # A variable may lie in a block, and so be listed twice.
            end = start + size - (start + size) % _HUGE_PAGE
            for at in range(start + -start % _HUGE_PAGE, end, _PIECE):
                yield at, min(_PIECE, end - at)


def _new_buffer(size: int) -> _Buffer | None:
    if (mapped := native.map_pages(0, size + _HUGE_PAGE, native.READ_WRITE)) is None:
        return None
    start = mapped + -mapped % _HUGE_PAGE
    libc.munmap(mapped, start - mapped)
    libc.munmap(start + size, mapped + _HUGE_PAGE - start)
    libc.madvise(start, size, mmap.MADV_HUGEPAGE)
    return _Buffer(start)


def _advise(pieces: Sequence[_Piece], of_data: int, of_buffer: int) -> bool:
    failures = [
        libc.madvise(piece.start, piece.size, of_data)
        | libc.madvise(piece.buffers[-1].start, piece.size, of_buffer)
        for piece in pieces
    ]
    return not any(failures)


def _move(source: int, target: int, size: int) -> None:
    if libc.mremap(source, size, size, _MREMAP_TO_ADDRESS, target) != target:
        os._exit(1)  # No checkpoint is better than one with zeros for data.


def _ordinary_memory() -> list[range]:
    """Private, writable and in no file. A cell may have protected its block, or mapped over it."""
    found: list[range] = []
    with log.suppress(OSError), open("/proc/self/maps", "rb") as file:
        for place, access, _, _, inode, *_ in map(bytes.split, file):
            if access == b"rw-p" and inode == b"0":
                start, end = (int(each, 16) for each in place.split(b"-"))
                found.append(
                    range(found.pop().start if found and found[-1].stop == start else start, end)
                )
    return [each for each in found if len(each) >= _HUGE_PAGE]


def _page_flags(piece: _Piece) -> list[int]:
    with log.suppress(OSError), open("/proc/self/pagemap", "rb", buffering=0) as file:
        places = ((piece.start + at) // _PAGE * 8 for at in piece.samples())
        return [int.from_bytes(os.pread(file.fileno(), 8, each), "little") for each in places]
    return []


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


def _has_ended(pid: int) -> bool:
    """Whether the process has let go of its pages, so that writing them copies nothing."""
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            return file.read().rpartition(b") ")[2].startswith((b"Z", b"X"))
    except OSError:
        return True


def _times_of_threads() -> dict[int, int]:
    """The processor time of each other thread, which stands still only while that sleeps."""
    times = {}
    for thread in set(map(int, os.listdir("/proc/self/task"))) - {os.getpid()}:
        try:
            times[thread] = time.clock_gettime_ns(~thread << 3 | 6)  # as pthread_getcpuclockid
        except OSError:
            times[thread] = -1
    return times
