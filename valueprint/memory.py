"""Reads the memory of the process that holds a value, in few round trips."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

Range = tuple[int, int]
"""An address and a size."""

# A block divides a page, so it is readable as a whole or not at all.
_BLOCK = 1024
_LARGE = 64 * _BLOCK
_ADDRESS_SPACE = 1 << 63


class MemoryAccess(Protocol):
    """The memory of a process: this one, or another."""

    def read(self, ranges: Sequence[Range]) -> Sequence[bytes | None]:
        """Give the bytes of each range, or None for one that is not readable throughout."""

    def symbol_at(self, address: int) -> str | None:
        """Give the C++ name of the function that starts at an address."""


class Unreadable(Exception):
    """The bytes are not there, or cannot be an object of their type."""


class TooLarge(Exception):
    """An object that makes sense only as a whole is past a limit. The message stands for it."""


class Memory:
    """A cache over a ``MemoryAccess``, for as long as the process stands still."""

    def __init__(self, access: MemoryAccess) -> None:
        self._access = access
        self._blocks: dict[int, bytes | None] = {}
        self.symbol_at = access.symbol_at
        # An access need not have this method, which says whether a block has been freed.
        self.is_freed: Callable[[int], bool] = getattr(access, "is_freed", lambda _: False)

    def read(self, address: int, size: int) -> bytes:
        """Give the bytes of a range, or raise ``Unreadable``."""
        index, start = divmod(address, _BLOCK)
        if start + size <= _BLOCK and (block := self._blocks.get(index)):
            return block[start : start + size]
        if size == 0:
            return b""
        if not _is_plausible(address, size):
            raise Unreadable
        if size > _LARGE:
            parts, start = self._access.read([(address, size)]), 0
        else:
            self.prefetch([(address, size)])
            parts = [self._blocks[index] for index in _blocks_of(address, size)]
        if None in parts:
            raise Unreadable
        return b"".join(filter(None, parts))[start : start + size]

    def read_some(self, address: int, at_least: int) -> bytes:
        """Give ``at_least`` bytes, and with them the rest of their last block."""
        return self.read(address, at_least + -(address + at_least) % _BLOCK)

    def prefetch(self, ranges: Iterable[Range]) -> None:
        """Fetch in one round trip the start of each range, since it is about to be read."""
        wanted = {
            index
            for address, size in ranges
            if _is_plausible(address, size)
            for index in _blocks_of(address, min(size, _LARGE))
            if index not in self._blocks
        }
        if wanted:
            blocks = self._access.read([(index * _BLOCK, _BLOCK) for index in wanted])
            self._blocks.update(zip(wanted, blocks, strict=True))

    def invalidate(self) -> None:
        """Forget what was read, because the process ran."""
        self._blocks.clear()


def _is_plausible(address: int, size: int) -> bool:
    return 0 < address < address + size <= _ADDRESS_SPACE


def _blocks_of(address: int, size: int) -> range:
    return range(address // _BLOCK, (address + size - 1) // _BLOCK + 1)
