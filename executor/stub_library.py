"""Shared objects with no code, which tell the loader what no call of ``dlopen`` can.

One that needs other libraries finds a dependency with no SONAME in a folder of our choice, and
loads libraries that need each other at once. One with symbols gives libraries those of cells.
"""

import ctypes
import itertools
import os
import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SEGMENT = struct.Struct("<IIQQQQQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_TAG = struct.Struct("<QQ")
_IDENTITY = b"\x7fELF\x02\x01\x01"
_ET_DYN, _EM_X86_64 = 3, 62
_PT_LOAD, _PT_DYNAMIC, _PT_TLS, _PT_GNU_STACK = 1, 2, 7, 0x6474E551
_READ_WRITE = 6
_DT_NULL, _DT_NEEDED, _DT_HASH, _DT_STRTAB, _DT_SYMTAB = 0, 1, 4, 5, 6
_DT_STRSZ, _DT_RUNPATH = 10, 29
_GLOBAL, _STT_TLS = 1 << 4, 6
_ANY_SECTION, _SHN_ABS = 1, 0xFFF1
_SEGMENTS = 4

_serial_numbers = itertools.count()


class ThreadLocal(NamedTuple):
    name: str
    image: bytes  # its first value
    align: int


def needing(libraries: Iterable[str], folders: Iterable[str]) -> bytes:
    """An object that needs these names or paths, and looks for the names in ``folders``."""
    texts = [(_DT_NEEDED, name) for name in libraries]
    if runpath := ":".join(folders):
        texts.append((_DT_RUNPATH, runpath))
    return _build(texts, {}, None)


def defining(addresses: Mapping[str, int], variable: ThreadLocal | None = None) -> bytes:
    """An object whose symbols stand for these addresses, and that has the room for ``variable``."""
    return _build([], addresses, variable)


def open_stub(contents: bytes) -> int:
    """Load one into the global scope, and give its handle. Raises OSError."""
    from livecxx.executor import native
    from livecxx.executor.memory_file import memory_file

    with open(memory_file("livecxx-stub"), "wb") as file:
        file.write(contents)
        file.flush()
        # For a path that it has seen, the loader opens no file. So each has its own spelling.
        spelling = f"{next(_serial_numbers):b}".replace("1", "./").replace("0", "/")
        return native.open_library(f"/proc/self/fd/{spelling}{file.fileno()}")


def _build(
    texts: Sequence[tuple[int, str]], addresses: Mapping[str, int], variable: ThreadLocal | None
) -> bytes:
    strings = bytearray(1)

    def intern(text: str) -> int:
        start = len(strings)
        strings.extend(os.fsencode(text) + b"\0")
        return start

    tags = [(tag, intern(text)) for tag, text in texts]
    symbols = {
        name: _SYMBOL.pack(intern(name), _GLOBAL, 0, _SHN_ABS, address, 0)
        for name, address in addresses.items()
    }
    name, image, align = variable or ("", b"", 1)
    if variable:
        symbols[name] = _SYMBOL.pack(
            intern(name), _GLOBAL | _STT_TLS, 0, _ANY_SECTION, 0, len(image)
        )

    contents = bytearray(_HEADER.size + _SEGMENTS * _SEGMENT.size)

    def place(data: bytes | bytearray, alignment: int = 8) -> int:
        contents.extend(bytes(-len(contents) % alignment) + data)
        return len(contents) - len(data)

    tags += [
        (_DT_SYMTAB, place(b"".join([bytes(_SYMBOL.size), *symbols.values()]))),
        (_DT_HASH, place(_hash_table(list(symbols)))),
        (_DT_STRTAB, place(strings)),
        (_DT_STRSZ, len(strings)),
        (_DT_NULL, 0),
    ]
    dynamic = b"".join(itertools.starmap(_TAG.pack, tags))
    segments = [
        _segment(_PT_DYNAMIC, place(dynamic), len(dynamic), 8),
        _segment(_PT_TLS, place(image, align), len(image), align),
        _segment(_PT_GNU_STACK, 0, 0, 16),  # Without it the loader makes stacks executable.
    ]
    segments.insert(0, _segment(_PT_LOAD, 0, len(contents), os.sysconf("SC_PAGE_SIZE")))
    tables = (_HEADER.size, 0, 0, _HEADER.size, _SEGMENT.size, _SEGMENTS, 0, 0, 0)
    head = b"".join([_HEADER.pack(_IDENTITY, _ET_DYN, _EM_X86_64, 1, 0, *tables), *segments])
    return head + contents[len(head) :]


def _segment(kind: int, start: int, size: int, alignment: int) -> bytes:
    return _SEGMENT.pack(kind, _READ_WRITE, start, start, start, size, size, alignment)


def _hash_table(names: Sequence[str]) -> bytes:
    """The System V table for the symbols from index 1 on."""
    count = len(names) + 1
    buckets, chains = (ctypes.c_uint32 * count)(), (ctypes.c_uint32 * count)()
    for index, name in enumerate(names, 1):
        value = 0
        for byte in os.fsencode(name):
            value = (value << 4) + byte
            value = (value ^ value >> 24 & 0xF0) & 0x0FFFFFFF
        chains[index], buckets[value % count] = buckets[value % count], index
    return struct.pack("<II", count, count) + bytes(buckets) + bytes(chains)
