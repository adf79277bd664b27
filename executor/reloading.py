"""Puts a new build of a shared library in the place of one that is loaded.

The old build cannot be closed, since the program may hold addresses in it. Its symbols are hidden
from the dynamic loader instead, so that the new build binds to itself. Then its functions jump to
the new ones.
"""

import ctypes
import mmap
import os
import struct
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from livecxx.executor.jit import LinkFailure
from livecxx.executor.link_maps import is_shared_variable
from livecxx.executor.linker import Linker
from livecxx.executor.messages import Forward, Redirect, Reload
from livecxx.executor.native import ANY_ACCESS, DlInfo, libc
from livecxx.executor.objects import SYMBOL, ElfSymbol

_TAG = struct.Struct("<qQ")
_RELOCATION = struct.Struct("<QIIq")
_DT_NEEDED, _DT_STRTAB, _DT_SYMTAB, _DT_SONAME = 1, 5, 6, 14
_RELOCATION_TABLES = ((7, 8), (23, 2))  # DT_RELA and DT_JMPREL, each with the tag of its size
# The tables that may follow the symbols, whose own size is recorded nowhere.
_TABLES = (4, _DT_STRTAB, 7, 23, 0x6FFFFEF5, 0x6FFFFFF0, 0x6FFFFFFC, 0x6FFFFFFE)
_STT_OBJECT, _STT_FUNC, _STT_TLS = 1, 2, 6
_STB_LOCAL, _STB_WEAK, _STB_GNU_UNIQUE = 0, 2, 10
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


class _Symbol(ElfSymbol):
    @property
    def kind(self) -> int:
        return self.info & 0xF

    @property
    def is_shared(self) -> bool:
        """Whether it is a variable that others may define too."""
        is_variable = self.kind in (_STT_OBJECT, _STT_TLS)
        return is_variable and self.info >> 4 in (_STB_WEAK, _STB_GNU_UNIQUE)

    def hidden(self) -> bytes:
        """The loader passes over a symbol that has no value and no type."""
        blank = self._replace(info=self.info & 0xF0, section=0, value=0, size=0)
        return SYMBOL.pack(*(blank if self.section else self))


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
        return start, ctypes.string_at(start, size - size % SYMBOL.size)

    def exports(self) -> dict[bytes, _Export]:
        return {
            self._string(name): _Export(self.base + value, size, info & 0xF == _STT_FUNC)
            for name, info, _, section, value, size in SYMBOL.iter_unpack(self.symbol_table()[1])
            if section and value and info >> 4 != _STB_LOCAL
        }

    def definitions(self) -> Iterator[tuple[int, str, _Symbol]]:
        """Each symbol that it defines, after the address of its entry and its name."""
        start, table = self.symbol_table()
        for index, symbol in enumerate(map(_Symbol._make, SYMBOL.iter_unpack(table))):
            if symbol.section:
                yield start + index * SYMBOL.size, os.fsdecode(self._string(symbol.name)), symbol

    def bindings(self) -> Iterator[tuple[bytes, int, int]]:
        """Each symbol that the loader has bound, with the place of its address, and an addend."""
        symbols = self.symbol_table()[1]
        for table, size in _RELOCATION_TABLES:
            entries = ctypes.string_at(self._address(table), dict(self._tags).get(size, 0))
            for offset, _, index, addend in _RELOCATION.iter_unpack(entries):
                if index:
                    name = SYMBOL.unpack_from(symbols, index * SYMBOL.size)[0]
                    yield self._string(name), self.base + offset, addend

    def string_address(self, offset: int) -> int:
        return self._address(_DT_STRTAB) + offset

    def _string(self, offset: int) -> bytes:
        return ctypes.string_at(self.string_address(offset))

    def _address(self, tag: int) -> int:
        value = next((value for each, value in self._tags if each == tag), 0)
        # The loader makes only some of them absolute.
        return value + self.base if 0 < value < self.base else value


class Reloader:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._sharing = linker.sharing
        self._old: dict[str, _OldBuild] = {}  # that are not yet forwarded
        self._withdrawals = _Writes()  # in stubs, since the last commit

    def retire(self, variables: Collection[str], generation: int) -> None:
        self._hide_in_stubs(self._sharing.retire(variables, generation))

    def reload(self, request: Reload) -> None:
        """After a ``LinkFailure``, roll back."""
        # No new build may bind to a variable of another that is about to go.
        for path in map(os.path.realpath, (request.path, *request.together_with)):
            if path not in self._old:
                self._old[path] = _OldBuild(path)
        self._old[os.path.realpath(request.path)].hide()
        sizes = dict(request.variables)
        self._hide_in_stubs(self._sharing.withdraw_misfits(sizes), sizes)
        self._check_rivals(sizes)
        if request.is_current:
            self._sharing.pair(sizes)
        self._linker.load(request)

    def run(self, step: Redirect | Forward) -> None:
        if isinstance(step, Forward):
            old = self._old.pop(os.path.realpath(step.path))
            old.forward(set(step.spared))
            self._sharing.follow_thread_locals(old.thread_locals_of_successor())
        else:
            address = self._linker.address
            _redirect(address(step.symbol), address(step.target), step.size)

    def commit(self) -> None:
        self._withdrawals = _Writes()

    def rollback(self) -> None:
        self._withdrawals.undo()
        while self._old:
            self._old.popitem()[1].unhide()

    def _hide_in_stubs(self, names: Collection[str], rebuilt: Collection[str] = ()) -> None:
        """Hide ``names``, and the thread-local ones of ``rebuilt``, whose types nothing tells."""
        for handle in self._sharing.stubs if names or rebuilt else ():
            for at, name, symbol in _Mapped(_LinkMap.from_address(handle)).definitions():
                if name in names or (symbol.kind == _STT_TLS and name in rebuilt):
                    self._withdrawals.write(at, symbol.hidden())

    def _check_rivals(self, sizes: Mapping[str, int]) -> None:
        """A new build would bind to the variables of a library that was not built again."""
        for name, size in sizes.items():
            address, info = libc.dlsym(None, name.encode()), DlInfo()
            if not (address and libc.dladdr(address, info) and info.name == name.encode()):
                continue
            if self._sharing.was_replaced(name) or not is_shared_variable(address, size):
                # A strong definition is the program's one on purpose.
                for each in _loaded():
                    if each.path == os.path.realpath(os.fsdecode(info.file)) and any(
                        found == name and symbol.is_shared
                        for _, found, symbol in each.definitions()
                    ):
                        raise LinkFailure(
                            f"{os.path.basename(each.path)} still has the old type of the "
                            f"variable {name}: build that again too"
                        )


class _Writes:
    """Changes to the loader's tables, which can be taken back."""

    def __init__(self) -> None:
        self._before: list[tuple[int, bytes]] = []

    def write(self, address: int, data: bytes) -> None:
        self._before.append((address, ctypes.string_at(address, len(data))))
        _write(address, data)

    def undo(self) -> None:
        while self._before:
            _write(*self._before.pop())


class _OldBuild:
    """The loaded build of ``path``. Its shared variables are hidden at once, until ``unhide``."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._builds = [each for each in _loaded() if each.path == path]
        self._exports = self._builds[-1].exports() if self._builds else {}
        self._writes = _Writes()
        for build in self._builds[-1:]:
            for at, _, symbol in list(build.definitions()):
                if symbol.is_shared:
                    self._writes.write(at, symbol.hidden())
                # The loader has a table of GCC's unique symbols, which points at their names.
                if symbol.info >> 4 == _STB_GNU_UNIQUE:
                    self._writes.write(build.string_address(symbol.name), b"?")

    def hide(self) -> None:
        for start, table in (each.symbol_table() for each in self._builds[-1:]):
            symbols = map(_Symbol._make, SYMBOL.iter_unpack(table))
            self._writes.write(start, b"".join(each.hidden() for each in symbols))

    def unhide(self) -> None:
        self._writes.undo()

    def thread_locals_of_successor(self) -> dict[str, int]:
        """The size of each that is shared."""
        builds = [each for each in _loaded() if each.path == self._path]
        return {
            name: symbol.size
            for _, name, symbol in builds[-1].definitions()
            if symbol.kind == _STT_TLS and symbol.is_shared
        }

    def forward(self, spared: Collection[str]) -> None:
        """Lead all that would reach its symbols to those of the new build, except ``spared``."""
        loaded = list(_loaded())
        builds = [each for each in loaded if each.path == self._path]
        if len(builds) == len(self._builds):  # The loader has taken it for the same file.
            self.unhide()
            return
        new = builds[-1].exports()
        moves = {
            # A variable is wherever the new build has found it.
            name: (old, new[name].address if old.is_function else libc.dlsym(None, name))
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
