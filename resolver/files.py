"""Reading files that may be corrupt, may change under us, or may not be files at all."""

import functools
import os
import stat
from typing import NamedTuple, Self

ELF_MAGIC = b"\x7fELF"
ELF_IDENTITY_SIZE = 20  # e_ident, e_type and e_machine


class Unusable(Exception):
    """A file is not a library that this process could link. The message says why."""


class Stamp(NamedTuple):
    """What ``stat`` says of a file; while it stays the same, so do the contents."""

    device: int
    inode: int
    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        return cls(
            status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        )

    @classmethod
    def at(cls, path: str) -> Self | None:
        """The stamp of whatever ``path`` leads to, or None if that cannot be reached."""
        try:
            return cls.of(os.stat(path))
        except OSError:
            return None


class File:
    """An open regular file, whose every failure is ``Unusable``. Closed by its ``with`` block.

    It is read and never mapped: a mapping raises SIGBUS when a build truncates the file.
    """

    def __init__(self, path: str) -> None:
        try:
            # Without O_NONBLOCK, opening a FIFO waits for a writer.
            self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        except OSError as error:
            raise Unusable(error.strerror) from error
        status = os.fstat(self._descriptor)
        if not stat.S_ISREG(status.st_mode):
            os.close(self._descriptor)
            raise Unusable("not a regular file")
        self.stamp = Stamp.of(status)
        self.is_only_ours = status.st_uid == os.geteuid() and not status.st_mode & 0o022

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)

    def read(self, offset: int, size: int) -> bytes:
        """Exactly ``size`` bytes."""
        if offset + size <= self.stamp.size and len(data := self.peek(offset, size)) == size:
            return data
        raise Unusable("truncated or corrupt")

    def peek(self, offset: int, size: int) -> bytes:
        """Up to ``size`` bytes, and fewer at the end of the file."""
        if size < 0 or not 0 <= offset <= self.stamp.size:
            raise Unusable("truncated or corrupt")
        try:
            return os.pread(self._descriptor, min(size, self.stamp.size - offset), offset)
        except OSError as error:
            raise Unusable(error.strerror) from error


@functools.cache
def native_header() -> bytes:
    """The start of this process's own ELF header."""
    with open("/proc/self/exe", "rb") as program:
        return program.read(ELF_IDENTITY_SIZE)


def require_native(header: bytes) -> None:
    """Refuse an ELF header whose class, byte order or machine is not this process's."""
    native = native_header()
    if not header.startswith(ELF_MAGIC):
        raise Unusable("not an ELF file")
    if header[4:6] != native[4:6] or header[18:20] != native[18:20]:
        raise Unusable("built for another architecture")
