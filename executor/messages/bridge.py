"""``cxx``, used from the kernel's process. The answers are those of a ``PythonTask``."""

from dataclasses import dataclass

# With this, ``Sent`` has the size and the address of a request from ``cxx``.
BRIDGE_MESSAGE = 16


@dataclass(frozen=True)
class Pickled:
    """A value as python/wire.py writes it. Its large arrays are in the last ``FileWanted``."""

    data: bytes
    sizes: tuple[int, ...] = ()  # of those arrays
    is_raised: bool = False


@dataclass(frozen=True)
class CallingBack:
    """C++ calls a function of the kernel's process. Resume with its result, as pickled data."""

    number: int
    arguments: Pickled
    written: tuple[tuple[int, int], ...]  # as in ``CxxResult``


@dataclass(frozen=True)
class FileWanted:
    """Resume with the path of an empty file in memory."""


@dataclass(frozen=True)
class SharedArrays:
    """The arrays among some arguments, in a segment of shared memory."""

    number: int  # of the segment
    path: str
    is_reused: bool  # So it is worth keeping mapped.
    # The offset, dtype, shape and strides of each, and whether it is writable.
    layouts: tuple[tuple[int, str, tuple[int, ...], tuple[int, ...], bool], ...]


@dataclass(frozen=True)
class UseCxx:
    """Answered by ``CxxResult``."""

    operation: bytes  # pickled: a handle's address, what to do, the arguments and the keywords
    arrays: SharedArrays | None
    dropped: tuple[int, ...]  # the objects that have no handle any more


@dataclass(frozen=True)
class CxxResult:
    value: Pickled
    dropped_callbacks: tuple[int, ...]
    held_segments: tuple[int, ...]  # those to which C++ still has a view
    # The segment and the index of each array that has passed to a writable parameter.
    written: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class PlainCall:
    """A call of numbers and strings, which python/mailbox.py may have delivered already.

    Answered by the marshalled result if that is as plain, or else by ``CxxResult``.
    """

    data: bytes  # marshalled: a handle's address, and the arguments
    number: int = 0  # in the mailbox; 0 for a call that does not use it
    mailbox: str = ""  # its path


CxxRequest = UseCxx | PlainCall
