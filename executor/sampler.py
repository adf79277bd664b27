"""Samples the stacks of one cell while it runs. runtime/profile.cpp takes the samples."""

import collections
import contextlib
import ctypes
import mmap
import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping

from livecxx.executor import native
from livecxx.executor.messages import Samples

_WORDS = 32 << 20  # of address space; at 250 samples a second, about an hour of one thread


class Sampler:
    """``code`` gives an address in each function of the cells."""

    def __init__(self, runtime: native.Runtime, code: Callable[[], Collection[int]]) -> None:
        self._api = runtime.api
        self._api.livecxx_stop_sampling.restype = ctypes.c_size_t
        self._code = code
        find = runtime.find("_Unwind_FindEnclosingFunction") or 0
        self._function_at = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(find)
        self._room = (ctypes.c_uint64 * _WORDS).from_buffer(
            mmap.mmap(-1, 8 * _WORDS, mmap.MAP_PRIVATE)
        )
        self._api.livecxx_sample_into(self._room, ctypes.c_size_t(_WORDS))
        self._used = 0
        self._seconds = 0.0
        self._since: float | None = None  # None unless it is sampling

    def start(self) -> None:
        code = self._code()
        addresses = (ctypes.c_void_p * len(code))(*code)
        self._api.livecxx_start_sampling(addresses, ctypes.c_size_t(len(code)))
        self._since = time.process_time()

    def stop(self) -> None:
        if self._since is not None:
            self._used = self._api.livecxx_stop_sampling()
            self._seconds += time.process_time() - self._since
            self._since = None

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """The handler cannot unwind while the JIT tells the unwinder of new code."""
        was_on = self._since is not None
        self.stop()
        try:
            yield
        finally:
            if was_on:
                self.start()

    def samples(self, imports: Mapping[str, int]) -> Samples:
        """``imports`` are the libraries' functions that cells call."""
        stacks: collections.Counter[tuple[int, ...]] = collections.Counter()
        threads, at = set(), 0
        while at + 2 <= min(self._used, _WORDS) and self._room[at + 1]:
            count, thread = self._room[at : at + 2]
            stacks[tuple(self._room[at + 2 : at + 2 + count])] += 1
            threads.add(thread)
            at += 2 + count
        names = {address: name for name, address in imports.items()}
        addresses = {each for stack in stacks for each in stack}
        libraries = filter(None, (self._in_library(each, names) for each in addresses))
        is_cut = self._used > _WORDS
        return Samples(tuple(stacks.items()), tuple(libraries), len(threads), self._seconds, is_cut)

    def _in_library(self, address: int, names: Mapping[int, str]) -> tuple[int, str, str] | None:
        info = native.DlInfo()
        if not native.libc.dladdr(address, info):
            return None
        # The variant of `sin` or `memcpy` for this processor has no symbol, but was linked by one.
        name = names.get(self._function_at(address + 1)) or os.fsdecode(info.name or b"")
        return address, os.fsdecode(info.file or b""), name
