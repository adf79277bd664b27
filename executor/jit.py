"""llvmlite's ORC JIT, used so that a long session costs little more than its code.

Code is never freed, since any address of it may have escaped. But for each library ORC keeps
34 KB of its own and up to three mappings, all of which every checkpoint must copy: after 10,000
cells a fork took 86 ms. llvmlite frees those only together with the code. So now and then the
pages of small libraries are saved, the libraries closed, and the pages put back where they were.
Later they move into a file in memory, since a fork pays only for those of a file that are in use.
"""

import ctypes
import itertools
import mmap
import resource
import signal
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import llvmlite.binding as llvm

from livecxx.executor import log, native
from livecxx.executor.memory_file import memory_file
from livecxx.executor.messages import Image
from livecxx.executor.native import libc

_LIBRARIES_PER_ORC = 16
_PAGES_PER_FILE = 512
_PAGE = mmap.PAGESIZE
_MAP_FIXED = 0x10
_LARGEST_ADOPTED = 1 << 18
_LARGEST_PREFAULTED = 1 << 13
_BYTES_PER_SYMBOL = 16  # JITLink may add a pointer and a stub.


class LinkFailure(Exception):
    """The JIT or the loader refused, for the reason in the message."""


@dataclass(frozen=True)
class _Library:
    tracker: llvm.ResourceTracker
    pages: list[range]  # These cover all of its own, and maybe some of its neighbours'.
    frames: list[int]


class Jit:
    def __init__(self, runtime: native.Runtime) -> None:
        llvm.initialize_native_target()
        self._runtime = runtime
        self._libraries: list[_Library] = []
        self._adopted: list[int] = []  # pages that are in no file yet
        self._names = map(str, itertools.count())
        self._prefault_link: tuple[Sequence[Image], Mapping[str, int], Collection[str]] | None = (
            None
        )
        self._start_orc()

    @property
    def needs_recycling(self) -> bool:
        return self._count >= _LIBRARIES_PER_ORC

    def link(
        self, images: Sequence[Image], imports: Mapping[str, int], exports: Collection[str]
    ) -> dict[str, int]:
        """Give the addresses of ``exports`` and of the images' markers."""
        tracker, addresses = self._link(images, imports, exports)
        if len(images) == 1 and len(images[0].data) < _LARGEST_PREFAULTED:
            self._prefault_link = (images, imports, exports)
        self._count += 1
        if all(
            0 < sum(image.sizes) <= _LARGEST_ADOPTED and not image.has_commons for image in images
        ):
            pages = [_pages(image, addresses) for image in images]
            frames = [addresses[image.frames] for image in images if image.frames]
            self._libraries.append(_Library(tracker, pages, frames))
        else:
            tracker.detach()
        return addresses

    def prefault(self) -> None:
        """Link something and drop it, only to touch the memory that the next link will."""
        if self._prefault_link:
            self._link(*self._prefault_link)[0].close()

    def recycle(self, alone: bool) -> None:
        """Start a new ORC instance. If this thread is ``alone``, adopt the old one's code pages."""
        # Each tracker keeps its own JIT alive.
        self._orc.close()
        self._start_orc()
        if not alone or not _allows_any_access():
            return
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            while self._libraries:
                self._adopt(self._libraries.pop())
            if len(self._adopted) >= _PAGES_PER_FILE:
                with log.suppress(OSError):
                    _move_to_file(sorted(self._adopted))
                self._adopted.clear()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    def abandon(self) -> None:
        """Start a new ORC instance, and never touch the old one, whose memory may be damaged."""
        while self._libraries:
            self._libraries.pop().tracker.detach()
        self._orc.detach()
        self._prefault_link = None
        self._start_orc()

    def __del__(self) -> None:
        # A tracker that is collected unmaps its code, which a thread may still be running.
        for library in self._libraries:
            library.tracker.detach()

    def _link(
        self, images: Sequence[Image], imports: Mapping[str, int], exports: Collection[str]
    ) -> tuple[llvm.ResourceTracker, dict[str, int]]:
        wanted = [*exports, *(name for image in images for name in image.markers)]
        builder = llvm.JITLibraryBuilder()
        for image in images:
            builder.add_object_img(image.data)
        for name, address in imports.items():
            builder.import_symbol(name, address)
        for name in wanted:
            builder.export_symbol(name)
        try:
            tracker = builder.link(self._orc, next(self._names))
        except RuntimeError as error:
            raise LinkFailure(str(error).strip()) from error
        return tracker, {name: tracker[name] for name in wanted}

    def _start_orc(self) -> None:
        self._orc = llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)
        self._count = 0

    def _adopt(self, library: _Library) -> None:
        """Close a library, and map its pages again at the same addresses."""
        saved = {page: self._runtime.read(page, _PAGE) for each in library.pages for page in each}
        library.tracker.close()
        for page, contents in saved.items():
            # This fails for a neighbour's page, which is still there.
            if contents and native.map_pages(page, _PAGE, native.ANY_ACCESS):
                ctypes.memmove(page, contents, _PAGE)
                self._adopted.append(page)
        for frames in library.frames:
            self._runtime.register_frames(frames)


def _move_to_file(pages: Sequence[int]) -> None:
    if 0 <= resource.getrlimit(resource.RLIMIT_FSIZE)[0] < len(pages) * _PAGE:
        return
    flags = mmap.MAP_PRIVATE | _MAP_FIXED
    with open(memory_file("livecxx-code"), "wb") as file:
        for _, run in itertools.groupby(enumerate(pages), lambda each: each[1] - each[0] * _PAGE):
            (index, start), *rest = run
            size = (1 + len(rest)) * _PAGE
            file.write(ctypes.string_at(start, size))
            file.flush()
            # A mapping that fails may have unmapped the old one, so try it elsewhere first.
            source = (file.fileno(), index * _PAGE)
            if (trial := libc.mmap(0, size, native.ANY_ACCESS, mmap.MAP_PRIVATE, *source)) == -1:
                return
            libc.munmap(trial, size)
            libc.mmap(start, size, native.ANY_ACCESS, flags, *source)


def _allows_any_access() -> bool:
    """Pages that all allow everything merge into one mapping, but some machines forbid them."""
    probe = native.map_pages(0, _PAGE, native.ANY_ACCESS)
    return probe is not None and not libc.munmap(probe, _PAGE)


def _pages(image: Image, addresses: Mapping[str, int]) -> range:
    starts = [addresses[name] for name in image.markers]
    added = (
        _BYTES_PER_SYMBOL * (len(image.needed) + len(image.optional) + len(image.defined)) + _PAGE
    )
    low = min(starts) - added
    high = max(map(sum, zip(starts, image.sizes, strict=True))) + added
    return range(low - low % _PAGE, high, _PAGE)
