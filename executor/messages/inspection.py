"""To an executor: what is in its memory."""

import enum
from dataclasses import dataclass


@dataclass(frozen=True)
class Read:
    """Answered by ``Memory``, with as much of each (address, size) as can be read."""

    ranges: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Memory:
    parts: tuple[bytes, ...]


@dataclass(frozen=True)
class Locate:
    """Answered by ``Returned``, with the address."""

    symbol: str


@dataclass(frozen=True)
class Identify:
    """Answered by ``SymbolOffset`` if storage or a library's symbol is there, else by ``Done``."""

    address: int


@dataclass(frozen=True)
class SymbolOffset:
    """An address, as a mangled name and the bytes past it."""

    name: str
    offset: int


@dataclass(frozen=True)
class Region:
    """The storage of a variable, and where its pointers are, as runtime/pointers.cpp reads that."""

    symbol: str
    size: int
    borrowing: tuple[int, ...]
    owning: tuple[int, ...]
    is_thread_local: bool


@dataclass(frozen=True)
class OldObject:
    regions: tuple[Region, ...]
    # The functions and vtables whose code names it, each with its size. A pointer to one holds it.
    code: tuple[tuple[str, int], ...]
    owns_threads: bool  # Then no thread holds it, since its destructor is to end them.


@dataclass(frozen=True)
class FindHolders:
    """Find what points into each old object. Answered by ``Holders``."""

    old: tuple[OldObject, ...]
    live: tuple[tuple[Region, ...], ...]
    host_threads: frozenset[int] = frozenset()  # the ids of those that no cell has started


# The holders that are no variable. runtime/pointers.cpp has the same numbers.
A_THREAD, A_LIBRARY, A_STREAM = -1, -2, -3


@dataclass(frozen=True)
class Holders:
    # A holder and an old object, as indexes into ``old`` followed by ``live``.
    pairs: tuple[tuple[int, int], ...]
    has_threads: bool
    blocks: int  # how many of the heap's the search has read


@dataclass(frozen=True)
class FindBlock:
    """Answered by the ``Block`` that holds the address, or by ``Done`` if none is known to."""

    address: int


class BlockState(enum.IntEnum):
    UNUSED, LIVE, FREED, VARIABLE, STACK, DEAD_LOCAL = range(6)  # Only all checks know the last.


@dataclass(frozen=True)
class Block:
    """Memory from ``new`` or ``malloc``, a guarded variable, or the main thread's stack."""

    start: int
    size: int  # as it was asked for
    state: BlockState
