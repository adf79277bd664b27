"""Which linked object holds an address."""

import array
import zlib
from collections.abc import Sequence

from livecxx.executor.messages import Symbol
from livecxx.executor.objects import ObjectFile


class Placed:
    """An object and where its sections went. It is kept small, and seldom looked at again."""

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

    def symbol_at(self, address: int) -> Symbol | None:
        file, addresses = self._open()
        for each in file.definitions():
            if each.section in addresses:
                offset = address - addresses[each.section] - each.offset
                if 0 <= offset < max(each.size, 1):
                    return Symbol(each.name, offset)
        return None

    def for_debugging(self) -> bytes:
        file, addresses = self._open()
        return file.placed(addresses)

    def _open(self) -> tuple[ObjectFile, dict[int, int]]:
        file = ObjectFile(zlib.decompress(self._data))
        return file, dict(zip(file.loaded_sections(), self._addresses, strict=True))


class CodeMap:
    """Follows the executor's commits, since a rollback frees addresses for other code."""

    def __init__(self) -> None:
        self._placed: list[Placed] = []
        self._committed = self._committed_before = 0

    def add(self, placed: Placed) -> None:
        self._placed.append(placed)

    def find(self, address: int) -> Placed | None:
        return next((each for each in reversed(self._placed) if address in each), None)

    def commit(self) -> None:
        self._committed_before, self._committed = self._committed, len(self._placed)

    def rollback(self) -> None:
        del self._placed[self._committed :]

    def undo(self) -> None:
        self._committed = self._committed_before
        self.rollback()

    def reset(self) -> None:
        self._committed_before = 0
        self.undo()
