"""Puts a new build of a shared library in the place of one that is loaded.

The old build cannot be closed, since the program may hold addresses in it. Its symbols are hidden
from the dynamic loader instead, so that the new build binds to itself. Then its functions jump to
the new ones.
"""

import ctypes
import mmap
import os
import struct
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from livecxx.executor.jit import LinkFailure
from livecxx.executor.linker import Linker
from livecxx.executor.messages import Forward, Load, Redirect
from livecxx.executor.native import ANY_ACCESS, libc

_TAG = struct.Struct("<qQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_RELOCATION = struct.Struct("<QIIq")
_DT_NEEDED, _DT_STRTAB, _DT_SYMTAB, _DT_SONAME = 1, 5, 6, 14
_RELOCATION_TABLES = ((7, 8), (23, 2))  # DT_RELA and DT_JMPREL, each with the tag of its size
# The tables that may follow the symbols, whose own size is recorded nowhere.
_TABLES = (4, _DT_STRTAB, 7, 23, 0x6FFFFEF5, 0x6FFFFFF0, 0x6FFFFFFC, 0x6FFFFFFE)
_STT_FUNC, _STB_LOCAL = 2, 0
_RTLD_DI_LINKMAP = 2
_FUNCTION_ALIGNMENT = 16
_PADDING = (b"\x90", b"\x66\x90", b"\x66\x0f\x1f", b"\x66\x2e", b"\x66\x66", b"\x0f\x1f", b"\xcc")
_ROOM_FOR_A_JUMP = tuple(
    map(bytes.fromhex, ("0f1f440000", "0f1f8000000000", "0f1f840000000000", "cccccccccc"))
)


class _LinkMap(ctypes.Structure):
    _fields_ = (
        ("base", ctypes.c_uint64),
        ("name", ctypes.c_char_p),
        ("dynamic", ctypes.c_uint64),
        ("next", ctypes.c_uint64),
    )


@dataclass(frozen=True)
class _Export:
    address: int
    size: int
    is_function: bool


class _Mapped:
    """A shared object, as the dynamic loader has it in memory."""

    def __init__(self, link: _LinkMap) -> None:
        self.base: int = link.base
        self.path = os.path.realpath(os.fsdecode(link.name or b""))
        self._tags: list[tuple[int, int]] = []
        at = link.dynamic
        while at and (tag := _TAG.unpack(ctypes.string_at(at, _TAG.size)))[0]:
            self._tags.append(tag)
            at += _TAG.size

    def strings(self, tag: int) -> list[bytes]:
        return [self._string(value) for each, value in self._tags if each == tag]

    def symbol_table(self) -> tuple[int, bytes]:
        start = self._address(_DT_SYMTAB)
        size = min(at for at in map(self._address, _TABLES) if at > start) - start
        return start, ctypes.string_at(start, size - size % _SYMBOL.size)

    def exports(self) -> dict[bytes, _Export]:
        return {
            self._string(name): _Export(self.base + value, size, info & 0xF == _STT_FUNC)
            for name, info, _, section, value, size in _SYMBOL.iter_unpack(self.symbol_table()[1])
            if section and value and info >> 4 != _STB_LOCAL
        }

    def bindings(self) -> Iterator[tuple[bytes, int, int]]:
        """Each symbol that the loader has bound, with the place of its address, and an addend."""
        symbols = self.symbol_table()[1]
        for table, size in _RELOCATION_TABLES:
            entries = ctypes.string_at(self._address(table), dict(self._tags).get(size, 0))
            for offset, _, index, addend in _RELOCATION.iter_unpack(entries):
                if index:
                    name = _SYMBOL.unpack_from(symbols, index * _SYMBOL.size)[0]
                    yield self._string(name), self.base + offset, addend

    def _string(self, offset: int) -> bytes:
        return ctypes.string_at(self._address(_DT_STRTAB) + offset)

    def _address(self, tag: int) -> int:
        value = next((value for each, value in self._tags if each == tag), 0)
        # The loader makes only some of them absolute.
        return value + self.base if 0 < value < self.base else value


class Reloader:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._hidden: dict[str, _OldBuild] = {}  # and not yet forwarded

    def reload(self, path: str, first: bool) -> None:
        old = _OldBuild(path)
        try:
            self._linker.load(Load(path, first))
        except LinkFailure:
            old.unhide()
            raise
        self._hidden[os.path.realpath(path)] = old

    def run(self, step: Redirect | Forward) -> None:
        if isinstance(step, Forward):
            self._hidden.pop(os.path.realpath(step.path)).forward(set(step.spared))
        else:
            address = self._linker.address
            _redirect(address(step.symbol), address(step.target), step.size)

    def rollback(self) -> None:
        while self._hidden:
            self._hidden.popitem()[1].unhide()


class _OldBuild:
    """Hides the build of ``path`` that is loaded, until ``unhide``."""

    def __init__(self, path: str) -> None:
        self._path = os.path.realpath(path)
        self._builds = [each for each in _loaded() if each.path == self._path]
        self._exports = self._builds[-1].exports() if self._builds else {}
        self._tables = [each.symbol_table() for each in self._builds[-1:]]
        for start, table in self._tables:
            _write(start, b"".join(map(_hidden, _SYMBOL.iter_unpack(table))))

    def unhide(self) -> None:
        for start, table in self._tables:
            _write(start, table)

    def forward(self, spared: Collection[str]) -> None:
        """Lead all that would reach its symbols to those of the new build, except ``spared``."""
        loaded = list(_loaded())
        builds = [each for each in loaded if each.path == self._path]
        if len(builds) == len(self._builds):  # The loader has taken it for the same file.
            self.unhide()
            return
        new = builds[-1].exports()
        moves = {
            name: (old, new[name].address)
            for name, old in self._exports.items()
            if name in new and os.fsdecode(name) not in spared
        }
        for old, address in moves.values():
            if old.is_function:
                _redirect(old.address, address, old.size)
        names = {*builds[-1].strings(_DT_SONAME), os.path.basename(os.fsencode(self._path))}
        for user in loaded:
            if names.isdisjoint(map(os.path.basename, user.strings(_DT_NEEDED))):
                continue
            for name, place, addend in user.bindings():
                if name in moves and _word(place) == moves[name][0].address + addend:
                    _write(place, struct.pack("<Q", moves[name][1] + addend))


def _redirect(function: int, target: int, size: int) -> None:
    """Write a jump over the start of a function of ``size`` bytes, if one fits."""
    end = function + size
    if function % _FUNCTION_ALIGNMENT == 0 and ctypes.string_at(end, 3).startswith(_PADDING):
        size += -end % _FUNCTION_ALIGNMENT
    distance = target - function - 5
    if -(1 << 31) <= distance < 1 << 31:
        jump = b"\xe9" + struct.pack("<i", distance)
    else:
        jump = b"\xff\x25" + struct.pack("<iQ", 0, target)
    if len(jump) <= size:
        _write(function, jump)
    elif size >= 2 and ctypes.string_at(function - 8, 8).endswith(_ROOM_FOR_A_JUMP):
        # The padding before it holds the jump, and a short one leads there.
        distance += 5
        if -(1 << 31) <= distance < 1 << 31:
            _write(function - 5, b"\xe9" + struct.pack("<i", distance) + b"\xeb\xf9")


def _hidden(symbol: tuple[int, ...]) -> bytes:
    """The loader passes over a symbol that has no value and no type."""
    name, info, visibility, section, *_ = symbol
    return _SYMBOL.pack(*((name, info & 0xF0, visibility, 0, 0, 0) if section else symbol))


def _loaded() -> Iterator[_Mapped]:
    first = ctypes.c_uint64()
    program = ctypes.c_void_p(libc.dlopen(None, os.RTLD_NOW))
    libc.dlinfo(program, _RTLD_DI_LINKMAP, ctypes.byref(first))
    address = first.value
    while address:
        link = _LinkMap.from_address(address)
        yield _Mapped(link)
        address = link.next


def _word(address: int) -> int:
    return ctypes.c_uint64.from_address(address).value


def _write(address: int, data: bytes) -> None:
    start = address - address % mmap.PAGESIZE
    # Another thread may be running this page, so it stays executable all the while.
    if libc.mprotect(start, address + len(data) - start, ANY_ACCESS):
        raise LinkFailure("this machine does not let code be changed once it is linked")
    ctypes.memmove(address, data, len(data))
