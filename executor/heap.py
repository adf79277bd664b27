"""The memory of cells, as their allocator knows it. ``allocator/heap.h`` describes that."""

import ctypes
import enum
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint8, c_uint64
from dataclasses import dataclass
from pathlib import Path

from livecxx.executor.messages import Block, BlockState, Storage

_LARGEST_STACK = 1 << 32
_Trace = c_uint64 * 20


class MappingKind(enum.IntEnum):
    RECORDS = 0  # the allocator's own, which point to every block
    GUARDED = 1  # inaccessible, except for the pages of live blocks and of top-level arrays
    POOL = 2  # small blocks, live and freed
    LARGE = 3  # one live block or array, on plain anonymous pages


@dataclass(frozen=True)
class HeapMapping:
    start: int
    size: int
    kind: MappingKind


class _Mapping(ctypes.Structure):
    _fields_ = (("start", c_uint64), ("size", c_size_t), ("kind", c_int))


class _Block(ctypes.Structure):
    _fields_ = (
        ("state", c_uint8),
        ("start", c_uint64),
        ("size", c_size_t),
        ("allocated", _Trace),
        ("freed", _Trace),
    )


class Heap:
    """It knows nothing of the C library's blocks: those of an in-process session, and those that
    were allocated while checks were off and are under 32 MB.
    """

    def __init__(self, api: ctypes.CDLL) -> None:
        self.was_ever_unchecked = False  # Then some blocks of cells are the C library's.
        self._api = api
        self._is_checked = False
        api.livecxx_block_near.argtypes = (c_uint64, POINTER(_Block))
        api.livecxx_heap_mappings.argtypes = (POINTER(_Mapping), c_size_t)
        api.livecxx_heap_mappings.restype = c_size_t
        api.livecxx_place_variable.argtypes = (c_char_p, c_size_t, c_size_t, c_bool)
        api.livecxx_place_variable.restype = c_uint64

    def begin_cell(self, is_checked: bool | None = None) -> None:
        """Renew the budgets. By default, new blocks are checked if the last cell's were."""
        if is_checked is not None:
            self._is_checked = is_checked
            self.was_ever_unchecked |= not is_checked
        self._api.livecxx_heap_begin_cell(self._is_checked)

    def inspect(self, has_checkpoint: bool) -> None:
        """Look for stray writes since the last checkpoint. Any other fork would hide them."""
        self._api.livecxx_heap_inspect(has_checkpoint)

    def report_damage(self) -> None:
        """End this process with a report, if ``inspect`` has found anything."""
        self._api.livecxx_heap_report()

    def block_at(self, address: int) -> Block | None:
        """The block, live or freed, that holds ``address``, or is empty and starts there."""
        found = _Block()
        self._api.livecxx_block_near(address, found)
        state = BlockState(found.state)
        if state is BlockState.UNUSED or not 0 <= address - found.start < max(found.size, 1):
            return _stack_at(address)
        return Block(found.start, found.size, state)

    def mappings(self) -> list[HeapMapping]:
        """None of these under AddressSanitizer, which has an allocator of its own."""
        found = (_Mapping * 0)()
        while (count := self._api.livecxx_heap_mappings(found, len(found))) > len(found):
            found = (_Mapping * (2 * count))()
        return [
            HeapMapping(each.start, each.size, MappingKind(each.kind)) for each in found[:count]
        ]

    def place(self, storage: Storage) -> int | None:
        """Zeroed room for a variable, where an overrun is caught. A constant shares no page."""
        symbol = storage.symbol.encode()
        start: int = self._api.livecxx_place_variable(
            symbol, storage.size, storage.align, storage.is_constant
        )
        return start or None


def _stack_at(address: int) -> Block | None:
    """The part of the main thread's stack that holds frames. The environment lies above that."""
    end = c_uint64.in_dll(ctypes.CDLL(None), "__libc_stack_end").value
    if not 0 < end - address < _LARGEST_STACK:
        return None
    lines = Path("/proc/self/maps").read_bytes().splitlines()
    start = next(int(line.partition(b"-")[0], 16) for line in lines if line.endswith(b"[stack]"))
    return Block(start, end - start, BlockState.STACK) if address >= start else None
