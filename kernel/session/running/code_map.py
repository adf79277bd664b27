"""Which linked object holds an address."""

import array
import functools
import zlib
from collections.abc import Sequence

from livecxx.executor.messages import SymbolOffset
from livecxx.executor.objects import ObjectFile
from livecxx.kernel.session.journal import JournaledList


class LinkedObject:
    """An object file and its sections' addresses. It is compressed, since it is seldom read."""

    __slots__ = ("_addresses", "_data", "_sizes")

    def __init__(self, data: bytes, sizes: Sequence[int], addresses: Sequence[int]) -> None:
        self._data = zlib.compress(data, 1)
        self._sizes = array.array("Q", sizes)
        self._addresses = array.array("Q", addresses)

    def __contains__(self, address: int) -> bool:
        return any(
            0 <= address - start < size
            for start, size in zip(self._addresses, self._sizes, strict=True)
        )

    def symbol_at(self, address: int) -> SymbolOffset | None:
        file, addresses = self._open()
        for each in file.definitions():
            if each.section in addresses:
                offset = address - addresses[each.section] - each.offset
                if 0 <= offset < max(each.size, 1):
                    return SymbolOffset(each.name, offset)
        return None

    def for_debugging(self) -> bytes:
        """The object file, with its symbols at their final addresses."""
        file, addresses = self._open()
        return file.relocated_to(addresses)

    def _open(self) -> tuple[ObjectFile, dict[int, int]]:
        file = _unpacked(self._data)
        return file, dict(zip(file.loaded_sections(), self._addresses, strict=True))


@functools.lru_cache(maxsize=4)  # A profile asks for many addresses in the same few.
def _unpacked(data: bytes) -> ObjectFile:
    return ObjectFile(zlib.decompress(data))


class CodeMap(JournaledList[LinkedObject]):
    """It takes part in the journal, since a rollback frees addresses for other code."""

    def find(self, address: int) -> LinkedObject | None:
        return next((each for each in reversed(self.items) if address in each), None)
