"""The symbols of a session: where each is, and what a new object binds to."""

import ctypes
import mmap
import re
import struct
from collections.abc import Collection, Iterable, Mapping

from livecxx.executor import link_maps, native
from livecxx.executor.jit import Jit, LinkFailure
from livecxx.executor.messages import (
    Export,
    Link,
    Linked,
    Load,
    Missing,
    Patch,
    Storage,
    SymbolOffset,
)
from livecxx.executor.native import libc
from livecxx.executor.sharing import THREAD_LOCAL, Sharing, make_stub, thread_local_address

_PAGE = mmap.PAGESIZE
# A library that is written in C++ finds this in libstdc++.
_IN_ANY_CXX_LIBRARY = b"_ZSt9terminatev"
_REPLACEABLE_OPERATOR = re.compile(r"_Z(n[wa]m|d[la]Pvm?)(St11align_val_t)?(\.\d+)?")

# A patchable function has room for an address before its entry, and for a jump through it.
_ADDRESS = struct.Struct("<Q")
_JUMP_THROUGH_PREFIX = b"\xff\x25" + struct.pack("<i", -14)
_THROW_RUNTIME_ERROR = "_ZSt21__throw_runtime_errorPKc"


class Linker:
    """A symbol binds to earlier cells, then to the runtime, then to the loaded libraries."""

    def __init__(self, runtime: native.Runtime, jit: Jit) -> None:
        self._runtime = runtime
        self._jit = jit
        self._symbols: dict[str, int] = {}
        self._runtime_symbols: dict[str, int] = {}
        self._storage: dict[int, Storage] = {}
        self._libraries: tuple[int, ...] = ()  # in the order of search
        self._pythons = frozenset(link_maps.handles())  # the libraries that no cell asked for
        self.sharing = Sharing()
        self._constructors: list[int] = []
        self._finalisers: list[int] = []
        self._uncommitted: list[str] = []
        self._uncommitted_libraries: list[int] = []
        self._committed_libraries: tuple[int, ...] = ()

    @property
    def libraries(self) -> tuple[int, ...]:
        """The handles of the libraries that were loaded for cells."""
        return self._libraries

    @property
    def addresses(self) -> Collection[int]:
        """Those of all that cells and objects have defined."""
        return self._symbols.values()

    @property
    def runtime_symbols(self) -> Mapping[str, int]:
        """Those of the C and C++ runtime that were linked to."""
        return self._runtime_symbols

    def thread_local_address(self, name: str) -> int:
        """Where this thread has the variable whose control block has that name."""
        if name.startswith(THREAD_LOCAL):
            return thread_local_address(self.address(name))
        find = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(
            self.address("__emutls_get_address")
        )
        return int(find(self.address(name)))

    def address(self, name: str) -> int:
        if (address := self._find(name)) is None:
            raise LinkFailure(f"nothing defines {name}")
        return address

    def link(self, request: Link) -> Linked | Missing:
        """Link the images as one library, or say what they lack. Raises ``LinkFailure``."""
        images = request.images
        imports = {
            name: address
            for image in images
            for name in image.replaceable
            if (address := self._symbols.get(name))
        }
        shared = {
            name: size
            for image in images
            for name, size in image.shared
            if name not in imports or self.sharing.has_moved(name)
        }
        borrowed = self.sharing.borrow(shared, self._libraries)
        imports |= borrowed
        exports = {name for image in images for name in image.defined} - imports.keys()
        provided = exports | {each.symbol for each in request.storage}
        missing: dict[str, None] = {}
        for image in images:
            for name in image.needed + image.optional:
                if name in provided or name in imports:
                    continue
                offered = self.sharing.offered(name) if request.is_prebuilt else None
                if (address := offered or self._find(name)) is not None:
                    imports[name] = address
                elif name in image.needed:
                    missing[name] = None
        if missing:
            return Missing(tuple(missing))
        for image in images:
            imports |= {
                name: imports.get(name, 0) for name in image.optional if name not in provided
            }
        storage = {each.symbol: self._allocate(each) for each in request.storage}
        addresses = self._jit.link(images, imports | storage, exports) if images else {}
        self._define(storage.items())
        self._define((name, addresses[name]) for name in exports)
        self._define(borrowed.items())
        self.sharing.offer_variables(borrowed, shared)  # for a later build of their library
        for each in request.storage:
            self._initialise(each)
        if self._runtime.is_sanitized:
            self._tell_sanitizer(request, exports)
        for image in images:
            self.sharing.adopt(image, addresses, self._libraries)
            for marker, count in image.constructors:
                self._constructors += (ctypes.c_uint64 * count).from_address(addresses[marker])
            for marker, count in image.finalisers:
                self._finalisers += (ctypes.c_uint64 * count).from_address(addresses[marker])
        for upgrade in request.upgrades:
            if not self._is_patched(upgrade.entry):
                self.patch(upgrade)
        return Linked(tuple(tuple(addresses[name] for name in image.markers) for image in images))

    def load(self, request: Load) -> None:
        first = request.first
        try:
            self.sharing.publish()
            with link_maps.hiding_rivals(request.wanted, self._pythons):
                handle = native.open_library(request.path)
        except OSError as error:
            raise LinkFailure(str(error)) from error
        self._uncommitted_libraries.append(handle)
        if self._runtime.is_sanitized and libc.dlsym(handle, _IN_ANY_CXX_LIBRARY):
            self._runtime.api.livecxx_expect_unchecked_code()
        self._libraries = (handle, *self._libraries) if first else (*self._libraries, handle)

    def export(self, request: Export) -> None:
        self._define(
            (entry, make_stub(_JUMP_THROUGH_PREFIX, self.address(_THROW_RUNTIME_ERROR), message))
            for entry, message in request.stubs
            if entry not in self._symbols
        )
        self.sharing.offer((name, self.address(linked)) for name, linked in request.symbols)
        for patch in request.patches:
            self.patch(patch)

    def take_constructors(self) -> list[int]:
        """The initialisers of the archive members that were linked since the last call.

        Their finalisers are registered first, so that they run after their objects' destructors.
        """
        for finaliser in self._finalisers:
            ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(self.address("atexit"))(finaliser)
        self._finalisers.clear()
        taken, self._constructors = self._constructors, []
        return taken

    def patch(self, patch: Patch) -> None:
        entry = self.address(patch.entry)
        slot = entry - _ADDRESS.size
        start = slot - slot % _PAGE
        # Another thread may be running this page, so it stays executable all the while.
        if libc.mprotect(start, entry + _ADDRESS.size - start, native.ANY_ACCESS):
            raise LinkFailure("this machine does not let code be changed once it is linked")
        ctypes.c_uint64.from_address(slot).value = self.address(patch.body)
        code = _JUMP_THROUGH_PREFIX + ctypes.string_at(entry + len(_JUMP_THROUGH_PREFIX), 2)
        ctypes.c_uint64.from_address(entry).value = _ADDRESS.unpack(code)[0]

    def release(self, address: int) -> bool:
        """Give back a variable's pages, which then read as zeros. False if it shares them."""
        storage = self._storage.get(address)
        if storage is None or storage.is_constant or storage.size < 2 * _PAGE:
            return False
        # A guarded variable shares its first and last pages with its margins.
        end = address + storage.size
        first, last = address + -address % _PAGE, end - end % _PAGE
        ctypes.memset(address, 0, first - address)
        ctypes.memset(last, 0, end - last)
        return not libc.madvise(first, last - first, mmap.MADV_DONTNEED)

    def variables(self) -> list[tuple[int, int]]:
        """The start and size of each variable that lies outside the JIT's memory."""
        return [(start, storage.size) for start, storage in self._storage.items()]

    def identify(self, address: int) -> SymbolOffset | None:
        for start, storage in self._storage.items():
            if start <= address < start + storage.size:
                return SymbolOffset(storage.symbol, address - start)
        if found := native.library_symbol_at(address):
            return SymbolOffset(found[0], address - found[1])
        return None

    def commit(self) -> None:
        self._uncommitted.clear()
        self._uncommitted_libraries.clear()
        self._committed_libraries = self._libraries
        self.sharing.commit()

    def rollback(self) -> None:
        """Take back all since the last commit."""
        while self._uncommitted:
            self._symbols.pop(self._uncommitted.pop(), None)
        while self._uncommitted_libraries:
            libc.dlclose(self._uncommitted_libraries.pop())
        self._libraries = self._committed_libraries
        self.sharing.rollback()
        self._constructors.clear()
        self._finalisers.clear()

    def _is_patched(self, entry: str) -> bool:
        size = len(_JUMP_THROUGH_PREFIX)
        return ctypes.string_at(self.address(entry), size) == _JUMP_THROUGH_PREFIX

    def _define(self, symbols: Iterable[tuple[str, int]]) -> None:
        for name, address in symbols:
            if name not in self._symbols:
                self._uncommitted.append(name)
            self._symbols[name] = address

    def _find(self, name: str) -> int | None:
        address = self._symbols.get(name) or self._runtime_symbols.get(name)
        if address:
            return address
        if address := self._runtime.find(name):
            self._runtime_symbols[name] = address
            return address
        found = (libc.dlsym(handle, name.encode()) for handle in self._libraries)
        return next(filter(None, found), None)

    def _allocate(self, storage: Storage) -> int:
        start = self._runtime.heap.place(storage) if storage.is_guarded else None
        room = max(storage.size, 1) + max(storage.align - _PAGE, 0)
        start = start or native.map_pages(0, room, native.READ_WRITE)
        if start is None:
            raise LinkFailure(f"there is no memory for a variable of {storage.size:,} bytes")
        start += -start % max(storage.align, 1)
        self._storage[start] = storage
        return start

    def _initialise(self, storage: Storage) -> None:
        start = self._symbols[storage.symbol]
        if storage.image:
            ctypes.memmove(start, self._symbols[storage.image], storage.size)
        if storage.is_constant:
            libc.mprotect(start - start % _PAGE, start % _PAGE + storage.size, mmap.PROT_READ)

    def _tell_sanitizer(self, request: Link, exports: Iterable[str]) -> None:
        needed = (name for image in request.images for name in image.needed)
        if request.is_prebuilt and any(name.startswith("_Z") for name in needed):
            self._runtime.api.livecxx_expect_unchecked_code()
        if any(map(_REPLACEABLE_OPERATOR.fullmatch, exports)):
            self._runtime.api.livecxx_expect_mixed_allocators()
