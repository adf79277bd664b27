"""Cells as the debugger's protocol names them: by a path that is made from a hash of their text.

The editor makes the same path by itself. No such file exists, and it asks for the text instead.
"""

import struct
from collections.abc import Container, Mapping

HASH_METHOD, HASH_SEED = "Murmur2", 0xC70F6907
PREFIX = "/ipykernel_livecxx/"  # Only for a path with "ipykernel_" does JupyterLab show "Cell [3]".
_MULTIPLIER, _MASK = 0x5BD1E995, 0xFFFFFFFF


class CellSources:
    """Both mappings have texts by name, and go on growing.

    ``cells`` has them as the editor does, with their magics. ``compiled`` adds the files of %run.
    """

    def __init__(self, cells: Mapping[str, str], compiled: Mapping[str, str], suffix: str) -> None:
        self.suffix = suffix
        self._cells = cells
        self._compiled = compiled
        self._paths: dict[str, str] = {}  # by text
        self._texts: dict[str, str] = {}  # by path

    def add(self, text: str) -> str:
        """Give the path of a cell's text."""
        if text not in self._paths:
            digest = murmur2(text.encode(errors="replace"), HASH_SEED)
            self._paths[text] = f"{PREFIX}{digest}{self.suffix}"
            self._texts[self._paths[text]] = text
        return self._paths[text]

    def text(self, path: str) -> str | None:
        return self._texts.get(path)

    def path_of(self, cell: str) -> str:
        """``cell`` is a name, or else a header's path already."""
        text = self._cells.get(cell, self._compiled.get(cell))
        return cell if text is None else self.add(text)

    def cells_at(self, path: str, committed: Container[str]) -> list[str]:
        """The runs of a text whose code may be reached: its last, and its last that was kept."""
        if not path.startswith(PREFIX):
            return [path]
        runs = [name for name in list(self._compiled) if self.path_of(name) == path]
        kept = [name for name in runs if name in committed]
        return sorted({*runs[-1:], *kept[-1:]})


def murmur2(data: bytes, seed: int) -> int:
    """Austin Appleby's MurmurHash2 of 32 bits, the one method that JupyterLab knows."""
    whole = len(data) // 4
    state = seed ^ len(data)
    for word in struct.unpack_from(f"<{whole}I", data):
        mixed = word * _MULTIPLIER & _MASK
        state = (state * _MULTIPLIER ^ (mixed ^ mixed >> 24) * _MULTIPLIER) & _MASK
    if tail := data[4 * whole :]:
        state = (state ^ int.from_bytes(tail, "little")) * _MULTIPLIER & _MASK
    state = (state ^ state >> 13) * _MULTIPLIER & _MASK
    return state ^ state >> 15
