"""Asks the runtime what points into old objects. ``runtime/pointers.cpp`` does the search."""

import ctypes
import enum
from collections.abc import Iterator
from ctypes import c_bool, c_int64, c_size_t, c_uint64

from livecxx.executor import messages as m
from livecxx.executor import native
from livecxx.executor.linker import Linker

_Tell = ctypes.CFUNCTYPE(None, c_int64, c_uint64)


class _Role(enum.IntEnum):
    EXTENT, BORROWING, OWNING, ENDS_THREADS, LIBRARY, HOST_THREAD = range(6)


class _Region(ctypes.Structure):
    _fields_ = (
        *((name, c_uint64) for name in ("role", "owner", "address", "size")),
        ("table", ctypes.POINTER(c_uint64)),
    )


def find_holders(request: m.FindHolders, linker: Linker, runtime: native.Runtime) -> m.Holders:
    regions = list(_regions(request, linker))
    pairs: list[tuple[int, int]] = []
    has_threads = runtime.threads_of_cells() > len(request.host_threads)
    runtime.api.livecxx_find_holders.restype = c_size_t
    blocks = runtime.api.livecxx_find_holders(
        (_Region * len(regions))(*regions),
        c_size_t(len(regions)),
        c_uint64(len(request.old)),
        c_bool(has_threads),
        c_bool(runtime.heap.was_ever_unchecked),
        _Tell(lambda holder, old: pairs.append((holder, old))),
    )
    return m.Holders(tuple(pairs), has_threads, blocks)


def _regions(request: m.FindHolders, linker: Linker) -> Iterator[_Region]:
    variables = [*(old.regions for old in request.old), *request.live]
    for owner, regions in enumerate(variables):
        for region in regions:
            find = linker.thread_local_address if region.is_thread_local else linker.address
            address = find(region.symbol)
            if owner < len(request.old):
                yield _Region(_Role.EXTENT, owner, address, region.size)
            for role, table in ((_Role.BORROWING, region.borrowing), (_Role.OWNING, region.owning)):
                if table:
                    words = (c_uint64 * len(table))(*table)
                    yield _Region(role, owner, address, region.size, words)
    for owner, old in enumerate(request.old):
        for symbol, size in old.code:
            yield _Region(_Role.EXTENT, owner, linker.address(symbol), size)
        if old.owns_threads:
            yield _Region(_Role.ENDS_THREADS, owner)
    for thread in request.host_threads:
        yield _Region(_Role.HOST_THREAD, 0, thread)
    for handle in linker.libraries:
        yield _Region(_Role.LIBRARY, 0, handle)
