"""What cells and libraries have in common, so that they are one program.

Of a variable that several of them define, as each does a header's inline one, all use the first.
"""

import ctypes
import struct
from collections.abc import Iterable, Mapping, Sequence

from livecxx.executor import link_maps, native
from livecxx.executor.messages import Image
from livecxx.executor.native import libc

# frontend/CodeGen/Lowering.h describes the control block that a symbol with this prefix is.
THREAD_LOCAL = "__livecxx_tls."
_CONTROL = struct.Struct("<QQ8xQ")
_INDEX = struct.Struct("<QQ")
_GUARD = "_ZGV"

# A patchable function, as linker.py has it, that goes on to call a function with a message:
# the address to jump through, the jump, `mov rdi, message`, `mov rax, function` and `jmp rax`.
_STUB = struct.Struct("<Q8s2sQ2sQ2s")
_ENTRY, _BODY = 8, 16


class Sharing:
    """It is committed and rolled back with its ``Linker``."""

    def __init__(self) -> None:
        self._offers: list[tuple[str, int]] = []
        self._stubs: list[tuple[int, int]] = []  # a handle, and how many offers were public by then
        self._committed = (0, 0)

    def borrow(self, variables: Mapping[str, int], libraries: Sequence[int]) -> dict[str, int]:
        """The addresses of those variables, each with its size, that the libraries have already."""
        found = {
            name: libc.dlsym(None, name.encode())  # That is the one which the libraries use.
            for name, size in variables.items()
            if any(
                (own := libc.dlsym(each, name.encode())) and link_maps.is_shared_variable(own, size)
                for each in libraries
            )
        }
        # A library's guard says that its own variable is constructed.
        private = {_guard_of(name) for name in variables.keys() - found.keys()}
        return {name: address for name, address in found.items() if address and name not in private}

    def offer(self, addresses: Iterable[tuple[str, int]]) -> None:
        """Have the libraries that are loaded from now on use these addresses for these symbols."""
        self._offers += addresses

    def offered(self, name: str) -> int | None:
        return next((address for each, address in self._offers if each == name), None)

    def adopt(self, image: Image, addresses: Mapping[str, int], libraries: Sequence[int]) -> None:
        """Share what a newly linked image has defined at ``addresses``."""
        self.offer((name, addresses[name]) for name, _ in image.shared if name in addresses)
        for name in image.defined:
            if name.startswith(THREAD_LOCAL) and name in addresses:
                self._place(name.removeprefix(THREAD_LOCAL), addresses[name], libraries)

    def publish(self) -> None:
        """Tell the loader of the offers. It comes before each library. Raises OSError."""
        if new := self._offers[self._published :]:
            from livecxx.executor.stub_library import defining, open_stub

            self._stubs.append((open_stub(defining(dict(new))), len(self._offers)))

    def commit(self) -> None:
        self._committed = (len(self._offers), len(self._stubs))

    def rollback(self) -> None:
        offers, stubs = self._committed
        del self._offers[offers:]
        while len(self._stubs) > stubs:
            libc.dlclose(self._stubs.pop()[0])

    @property
    def _published(self) -> int:
        return self._stubs[-1][1] if self._stubs else 0

    def _place(self, name: str, control: int, libraries: Sequence[int]) -> None:
        """A library can reach only a thread-local variable that the loader has allocated."""
        symbol = name.encode()
        own = next(filter(None, (libc.dlsym(each, symbol) for each in libraries)), None)
        scope = next((each for each, _ in self._stubs if libc.dlsym(each, symbol)), None)
        # No thread's variable lies in its library.
        if not scope and (not own or native.library_symbol_at(own)):
            from livecxx.executor.stub_library import ThreadLocal, defining, open_stub

            size, align, first = _CONTROL.unpack(ctypes.string_at(control, _CONTROL.size))
            image = ctypes.string_at(first, size) if first else bytes(max(size, 1))
            scope = open_stub(defining({}, ThreadLocal(name, image, align)))
            self._stubs.append((scope, self._published))
        index = link_maps.thread_local_index(libc.dlsym(scope, symbol))
        ctypes.memmove(control + _CONTROL.size, _INDEX.pack(*index), _INDEX.size)


def make_stub(jump: bytes, function: int, message: str) -> int:
    """Give the entry of a function that calls ``function(message)`` until it is patched."""
    text = message.encode(errors="replace") + b"\0"
    start = native.map_pages(0, _STUB.size + len(text), native.ANY_ACCESS)
    if start is None:
        raise OSError("this machine does not let code be changed once it is linked")
    code = (jump, b"\x48\xbf", start + _STUB.size, b"\x48\xb8", function, b"\xff\xe0")
    ctypes.memmove(start, _STUB.pack(start + _BODY, *code) + text, _STUB.size + len(text))
    return start + _ENTRY


def thread_local_address(control: int) -> int:
    """Where this thread has the shared variable with that control block."""
    find = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(("__tls_get_addr", libc))
    return int(find(control + _CONTROL.size))


def _guard_of(name: str) -> str:
    return _GUARD + (name[2:] if name.startswith("_Z") else f"{len(name)}{name}")
