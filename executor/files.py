"""The files that cells have open, kept in agreement with a checkpoint's memory.

A fork shares each open file's position and ``flock`` with its parent, and has none of its ``fcntl``
locks. So the executor notes all three before it forks, and the checkpoint *detaches* each
descriptor: it keeps one that only names the file. If it takes over, it opens the files again.

Memory may also describe what is in a file, as a database's page cache does. Where such a file has
changed since, its descriptor is *sealed*: reads and writes through it fail.
"""

import contextlib
import fcntl
import os
import re
import stat
import struct
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from livecxx.executor import log
from livecxx.executor import messages as m

# Linux's fourth access mode allows neither reading nor writing. Unlike O_PATH it allows unlocking,
# without which SQLite would go on believing that this process holds the lock.
_SEALED = os.O_ACCMODE
_LOCK = re.compile(rb"(POSIX|OFDLCK|FLOCK) +\w+ +(READ|WRITE) .* (\d+) (\d+|EOF)$", re.MULTILINE)
_SHARED_AND_WRITABLE = re.compile(rb"^\S+ .w.s \S+ \S+ (\d+) ", re.MULTILINE)
_NOT_TEXT = re.compile(rb"[\0-\x06\x0e-\x1a\x1c-\x1f]")
_TEXT_SAMPLE = 4096
_STRUCT_FLOCK = struct.Struct("hhqqi4x")
_CLOCK_REALTIME_COARSE = 5  # It stamps files.
_COARSEST_STAMP = 2.0  # seconds, on FAT
# A process that the lost cell started may hold a lock until it has finished dying.
_LOCK_PATIENCE = 0.5


@dataclass(frozen=True)
class _Lock:
    kind: bytes
    is_exclusive: bool
    start: int
    length: int  # 0 for all that follows

    def take(self, descriptor: int) -> None:
        if self.kind == b"FLOCK":
            operation = fcntl.LOCK_EX if self.is_exclusive else fcntl.LOCK_SH
            fcntl.flock(descriptor, operation | fcntl.LOCK_NB)
        else:
            command = fcntl.F_SETLK if self.kind == b"POSIX" else fcntl.F_OFD_SETLK
            mode = fcntl.F_WRLCK if self.is_exclusive else fcntl.F_RDLCK
            fcntl.fcntl(descriptor, command, _range(mode, self.start, self.length))


@dataclass(frozen=True)
class _File:
    descriptor: int
    flags: int
    position: int
    status: os.stat_result
    locks: tuple[_Lock, ...]
    duplicate_of: int | None
    is_detached: bool
    is_stamp_unsure: bool  # A change could leave its time as it is.

    @property
    def link(self) -> str:
        return _link(self.descriptor)

    def has_changed(self, now: os.stat_result) -> bool:
        return self.is_stamp_unsure or _version(now) != _version(self.status)


class OpenFiles:
    """The regular files and folders among some descriptors, as they are at this moment."""

    def __init__(self, descriptors: Iterable[int] = ()) -> None:
        self._files: dict[int, _File] = {}
        mappings = None
        for descriptor in sorted(descriptors):
            with contextlib.suppress(OSError):  # A thread may close it meanwhile.
                status = os.fstat(descriptor)
                if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
                    mappings = _read("/proc/self/maps") if mappings is None else mappings
                    self._add(descriptor, status, is_mapped=b" %d " % status.st_ino in mappings)

    def __contains__(self, descriptor: int) -> bool:
        return descriptor in self._files

    def __bool__(self) -> bool:
        return bool(self._files)

    @property
    def detachable(self) -> list[int]:
        """The descriptors that a checkpoint can detach from the start."""
        return [file.descriptor for file in self._files.values() if file.is_detached]

    def restore(self, skip_lost_output: Callable[[int], object]) -> m.TookOver:
        """In a checkpoint that takes over, once the executor has ended."""
        files = [file for file in self._files.values() if _is_same_file(file)]
        if not files:
            return m.TookOver()
        shared_memory = set(map(int, _SHARED_AND_WRITABLE.findall(_read("/proc/self/maps"))))
        changed, extended, unavailable = set[_File](), set[_File](), set[_File]()
        seen = {file: os.fstat(file.descriptor) for file in files}
        for file in files:
            unlock(file.descriptor)
        for file, now in seen.items():
            # A shared mapping is the file itself, and so cannot be out of date.
            is_stale = file.flags & os.O_ACCMODE and now.st_ino not in shared_memory
            is_stale = is_stale and file.has_changed(now)
            if is_stale and not _can_write_on(file, now):
                changed.add(file)
                _seal(file)
                continue
            try:
                _attach(file)
                if is_stale and now.st_size != file.status.st_size:
                    extended.add(file)
                    skip_lost_output(file.descriptor)
                    if file.flags & os.O_ACCMODE == os.O_WRONLY:
                        os.lseek(file.descriptor, 0, os.SEEK_END)
            except OSError:
                unavailable.add(file)
                _seal(file)
        # Locks come last, since closing any descriptor of a file drops its fcntl locks.
        deadline = time.monotonic() + _LOCK_PATIENCE
        for file, now in seen.items():
            is_due = file.locks and file not in changed and file not in unavailable
            if is_due and not _lock_again(file, now, deadline):
                unavailable.add(file)
                _seal(file)
        return m.TookOver(_paths(changed), _paths(unavailable), _paths(extended - unavailable))

    def _add(self, descriptor: int, status: os.stat_result, is_mapped: bool) -> None:
        flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
        access = flags & os.O_ACCMODE
        if access == _SEALED or flags & os.O_PATH:
            return
        rights = (os.R_OK, os.W_OK, os.R_OK | os.W_OK)[access]
        self._files[descriptor] = _File(
            descriptor,
            flags,
            os.lseek(descriptor, 0, os.SEEK_CUR),
            status,
            tuple(_locks(descriptor)),
            self._original(descriptor, status, flags),
            # A mapping shares the open file whatever becomes of its descriptor.
            is_detached=not is_mapped and os.access(_link(descriptor), rights),
            is_stamp_unsure=access == os.O_RDWR and not _outwait_stamp(status),
        )

    def _original(self, descriptor: int, status: os.stat_result, flags: int) -> int | None:
        """An earlier descriptor of which this one is a ``dup``: they then share their flags."""
        others = [each for each in self._files.values() if os.path.samestat(each.status, status)]
        if not others:
            return None
        fcntl.fcntl(descriptor, fcntl.F_SETFL, flags ^ os.O_NONBLOCK)  # Files take no notice of it.
        try:
            for other in others:
                if fcntl.fcntl(other.descriptor, fcntl.F_GETFL) != other.flags:
                    return other.descriptor
            return None
        finally:
            fcntl.fcntl(descriptor, fcntl.F_SETFL, flags)


def open_descriptors() -> set[int]:
    """Those that are open, less the one that lists them."""
    return {number for number in map(int, os.listdir("/proc/self/fd")) if _is_open(number)}


def unlock(descriptor: int) -> None:
    """In a checkpoint, drop the locks that it shares with the executor through a descriptor."""
    with contextlib.suppress(OSError):  # One that is detached shares none.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, _range(fcntl.F_UNLCK, 0, 0))


def disconnect(descriptor: int) -> None:
    """Let go of a pipe or a socket. Reads and writes then fail as if it were closed."""
    with log.suppress(OSError):
        _replace(descriptor, os.devnull, os.O_PATH)


def _replace(descriptor: int, path: str, flags: int) -> None:
    """Put what ``path`` opens behind a descriptor."""
    opened = os.open(path, flags)
    try:
        os.dup2(opened, descriptor, os.get_inheritable(descriptor))
    finally:
        os.close(opened)


def _attach(file: _File) -> None:
    if file.duplicate_of is not None:
        os.dup2(file.duplicate_of, file.descriptor, os.get_inheritable(file.descriptor))
    elif fcntl.fcntl(file.descriptor, fcntl.F_GETFL) & os.O_PATH:
        _replace(file.descriptor, file.link, file.flags & ~(os.O_NOFOLLOW | os.O_TMPFILE))
    fcntl.fcntl(file.descriptor, fcntl.F_SETFL, file.flags)
    os.lseek(file.descriptor, file.position, os.SEEK_SET)


def _seal(file: _File) -> None:
    for flags in (_SEALED, os.O_PATH):
        with contextlib.suppress(OSError):
            _replace(file.descriptor, file.link, flags)
            return


def _can_write_on(file: _File, now: os.stat_result) -> bool:
    """Whether this is text that is only ever added to, as a log or a CSV file is.

    A binary format's writer keeps offsets, checksums or a compressor's state in memory.
    """
    was_at_end = file.position == file.status.st_size <= now.st_size
    only_adds = file.flags & os.O_APPEND or (file.flags & os.O_WRONLY and was_at_end)
    if not only_adds or (file.status.st_nlink and not now.st_nlink):
        return False
    try:
        with open(file.link, "rb", buffering=0) as reader:
            end = os.pread(reader.fileno(), _TEXT_SAMPLE, max(now.st_size - _TEXT_SAMPLE, 0))
    except OSError:
        return False
    return not _NOT_TEXT.search(end)


def _lock_again(file: _File, before: os.stat_result, deadline: float) -> bool:
    for lock in file.locks:
        while True:
            try:
                lock.take(file.descriptor)
                break
            except OSError:
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.005)
    # Another process may have had the lock in between.
    is_appending = bool(file.flags & os.O_APPEND)
    return is_appending or _version(os.fstat(file.descriptor)) == _version(before)


def _locks(descriptor: int) -> Iterator[_Lock]:
    for kind, mode, first, last in _LOCK.findall(_read(f"/proc/self/fdinfo/{descriptor}")):
        length = 0 if last == b"EOF" else int(last) - int(first) + 1
        yield _Lock(kind, mode == b"WRITE", int(first), length)


def _outwait_stamp(status: os.stat_result) -> bool:
    """Wait out the clock tick that a file was last changed in. False if that would take long."""
    age = time.time() - status.st_mtime
    if status.st_mtime_ns % 10**9 == 0:
        return not 0 <= age < _COARSEST_STAMP
    if 0 <= age < (tick := time.clock_getres(_CLOCK_REALTIME_COARSE)):
        time.sleep(tick - age)
    return True


def _is_open(descriptor: int) -> bool:
    try:
        os.get_inheritable(descriptor)
    except OSError:
        return False
    return True


def _is_same_file(file: _File) -> bool:
    try:
        return os.path.samestat(file.status, os.fstat(file.descriptor))
    except OSError:
        return False


def _version(status: os.stat_result) -> tuple[int, int, bool]:
    return status.st_size, status.st_mtime_ns, status.st_nlink == 0


def _range(mode: int, start: int, length: int) -> bytes:
    return _STRUCT_FLOCK.pack(mode, os.SEEK_SET, start, length, 0)


def _link(descriptor: int) -> str:
    return f"/proc/self/fd/{descriptor}"


def _paths(files: Iterable[_File]) -> tuple[str, ...]:
    paths = set()
    for file in files:
        with contextlib.suppress(OSError):
            paths.add(os.readlink(file.link).removesuffix(" (deleted)"))
    return tuple(sorted(paths))


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""
