"""A shared object with no code, which only names other libraries as needed.

``dlopen`` takes one file, and the loader's search path is fixed when a process starts. Opening
this object instead does two things that no sequence of ``dlopen`` calls can: it finds a dependency
that has no SONAME in a folder of our choice, and it loads libraries that need each other at once.
"""

import os
import struct
from collections.abc import Iterable

from livecxx.resolver.files import native_header

_HEADER = struct.Struct("<16sH2sIQQQIHHHHHH")
_SEGMENT = struct.Struct("<IIQQQQQQ")
_TAG = struct.Struct("<QQ")
_SYMBOL_SIZE = 24
_ET_DYN = 3
_PT_LOAD, _PT_DYNAMIC, _PT_GNU_STACK = 1, 2, 0x6474E551
_READ_WRITE = 6
_DT_NULL, _DT_NEEDED, _DT_STRTAB, _DT_SYMTAB, _DT_STRSZ, _DT_RUNPATH = 0, 1, 5, 6, 10, 29


def group_object(needed: Iterable[str], folders: Iterable[str]) -> bytes:
    """An object that needs these names or paths, and looks for the names in ``folders``."""
    entries = [(_DT_NEEDED, name) for name in needed]
    if runpath := ":".join(folders):
        entries.append((_DT_RUNPATH, runpath))
    strings, tags = b"\0", []
    for tag, text in entries:
        tags.append((tag, len(strings)))
        strings += os.fsencode(text) + b"\0"

    # The file is the header, three segments, the null symbol, the tags, and their strings.
    symbols = _HEADER.size + 3 * _SEGMENT.size
    dynamic = symbols + _SYMBOL_SIZE
    table = dynamic + (len(tags) + 4) * _TAG.size
    tags += [(_DT_STRTAB, table), (_DT_STRSZ, len(strings)), (_DT_SYMTAB, symbols), (_DT_NULL, 0)]
    return b"".join(
        (
            _header(segments=3),
            _segment(_PT_LOAD, 0, table + len(strings), os.sysconf("SC_PAGE_SIZE")),
            _segment(_PT_DYNAMIC, dynamic, table - dynamic, 8),
            _segment(_PT_GNU_STACK, 0, 0, 16),  # Without it the loader makes stacks executable.
            bytes(_SYMBOL_SIZE),
            *(_TAG.pack(*tag) for tag in tags),
            strings,
        )
    )


def _header(segments: int) -> bytes:
    identity, machine = native_header()[:16], native_header()[18:20]
    version, size = 1, _HEADER.size
    return _HEADER.pack(
        identity, _ET_DYN, machine, version, 0, size, 0, 0, size, _SEGMENT.size, segments, 0, 0, 0
    )


def _segment(kind: int, start: int, size: int, alignment: int) -> bytes:
    return _SEGMENT.pack(kind, _READ_WRITE, start, start, start, size, size, alignment)
