"""The loader's records of the libraries in this process. A handle is the address of its record."""

import contextlib
import ctypes
import mmap
import os
from collections.abc import Collection, Iterable, Iterator
from ctypes import c_char_p, c_int64, c_size_t, c_uint32, c_uint64, c_void_p

from livecxx.executor.native import libc

_RTLD_DI_TLS_MODID, _RTLD_DI_TLS_DATA = 9, 10
_RTLD_DL_SYMENT = 1
_STB_WEAK, _STB_GNU_UNIQUE, _STT_OBJECT = 2, 10, 1
_DT_STRTAB, _DT_SONAME, _DT_GNU_HASH = 5, 14, 0x6FFFFEF5
_PERMISSIONS = {"r": mmap.PROT_READ, "w": mmap.PROT_WRITE, "x": mmap.PROT_EXEC}


class _LinkMap(ctypes.Structure):
    _fields_ = (
        *((name, c_uint64) for name in ("base", "path", "dynamic", "next", "previous")),
        # <link.h> ends there. glibc goes on with these, and `real` then points to the record.
        *((name, c_uint64) for name in ("real", "namespace", "names")),
    )


class _Name(ctypes.Structure):
    _fields_ = (("text", c_uint64), ("next", c_uint64))


class _Symbol(ctypes.Structure):
    _fields_ = (
        ("name", c_uint32),
        ("info", ctypes.c_uint8),
        ("value", c_uint64),
        ("size", c_uint64),
    )


def handles() -> Iterator[int]:
    """Those of all that is loaded, the program's first."""
    handle = libc.dlopen(None, os.RTLD_NOW)
    while handle:
        yield handle
        handle = _LinkMap.from_address(handle).next


def is_shared_variable(address: int, size: int) -> bool:
    """Whether a library has there a variable of that size, which others may define too."""
    info, symbol = (c_void_p * 4)(), ctypes.POINTER(_Symbol)()
    if (
        not libc.dladdr1(c_void_p(address), info, ctypes.byref(symbol), _RTLD_DL_SYMENT)
        or not symbol
    ):
        return False
    binding, kind = divmod(symbol[0].info, 16)
    return binding in (_STB_WEAK, _STB_GNU_UNIQUE) and (kind, symbol[0].size) == (_STT_OBJECT, size)


def thread_local_index(address: int) -> tuple[int, int]:
    """The module and the offset of the thread-local variable that is at ``address``."""

    def ask(handle: int, question: int) -> int:
        answer = c_size_t()
        libc.dlinfo(c_void_p(handle), question, ctypes.byref(answer))
        return answer.value

    blocks = ((ask(handle, _RTLD_DI_TLS_DATA), handle) for handle in handles())
    start, handle = max(block for block in blocks if block[0] <= address)
    return ask(handle, _RTLD_DI_TLS_MODID), address - start


@contextlib.contextmanager
def hiding_rivals(wanted: Iterable[tuple[str, str]], among: Collection[int]) -> Iterator[None]:
    """Meanwhile the loader takes none of ``among`` for a wanted name whose path is another file's.

    Before it searches any folder, the loader looks for the name among what is loaded, and it has no
    way to be told otherwise. So a rival's names are spoilt, and its Bloom filter is emptied, in
    case its symbols are in the global scope.
    """
    with contextlib.ExitStack() as stack:
        for name, path in wanted:
            if (rival := _loaded(name)) in among and rival != _loaded(path):
                for address, size in _recognised_by(rival, os.fsencode(name)):
                    stack.callback(_write, address, ctypes.string_at(address, size))
                    _write(address, bytes(size))
        yield


def _loaded(name: str) -> int:
    handle: int | None = libc.dlopen(os.fsencode(name), os.RTLD_LAZY | os.RTLD_NOLOAD)
    if handle:
        libc.dlclose(handle)
    return handle or 0


def _recognised_by(handle: int, name: bytes) -> Iterator[tuple[int, int]]:
    """The address and size of each piece of memory by which the loader finds that library."""
    record = _LinkMap.from_address(handle)
    entry = record.names if record.real == handle else 0
    while entry:
        known = _Name.from_address(entry)
        if c_char_p(known.text).value == name:
            yield known.text, 1
        entry = known.next
    tags: dict[int, int] = {}
    at = record.dynamic
    while tag := c_int64.from_address(at).value:
        tags[tag] = c_uint64.from_address(at + 8).value
        at += 16
    if _DT_SONAME in tags:
        yield tags[_DT_STRTAB] + tags[_DT_SONAME], 1
    if table := tags.get(_DT_GNU_HASH):
        yield table + 16, 8 * c_uint32.from_address(table + 8).value


def _write(address: int, data: bytes) -> None:
    with open("/proc/self/maps", "rb") as lines:
        for line in lines:
            extent, flags = line.decode(errors="replace").split()[:2]
            start, end = (int(each, 16) for each in extent.split("-"))
            if start <= address < end:
                break
    access = sum(_PERMISSIONS.get(letter, 0) for letter in flags)
    if libc.mprotect(start, end - start, access | mmap.PROT_WRITE):
        raise OSError("a library of the same name is loaded already, and cannot be set aside")
    ctypes.memmove(address, data, len(data))
    libc.mprotect(start, end - start, access)
