"""What cells and libraries have in common, so that they are one program.

Of a variable that several of them define, as each does a header's inline one, all use the first.
"""

import ctypes
import struct
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from livecxx.executor import link_maps, native
from livecxx.executor.generations import generation_of, without_generations
from livecxx.executor.messages import Image
from livecxx.executor.native import libc

# frontend/CodeGen/Lowering.h describes the control block that a symbol with this prefix is.
THREAD_LOCAL = "__livecxx_tls."
_CONTROL = struct.Struct("<QQ8xQ")
_INDEX = struct.Struct("<QQ")
_MOVED = ".lcx"  # follows the name of a file's variable that an edit has given new storage
_GUARD = "_ZGV"

# A patchable function, as linker.py has it, that goes on to call a function with a message:
# the address to jump through, the jump, `mov rdi, message`, `mov rax, function` and `jmp rax`.
_STUB = struct.Struct("<Q8s2sQ2sQ2s")
_ENTRY, _BODY = 8, 16


class _Offer(NamedTuple):
    name: str  # as libraries have it
    address: int
    variable: str = ""  # as cells have it
    size: int = 0


class _Edits(NamedTuple):
    """What edited headers and rebuilt libraries have left."""

    withdrawn: frozenset[_Offer] = frozenset()
    replaced: frozenset[str] = frozenset()  # variables, as libraries name them
    generation: int = 0  # of the last edit of a header
    # Those that a library or a file has from edited headers, and that cells have yet to take. Each
    # has the generation of that edit, since a later definition may have yet another type.
    unclaimed: Mapping[str, int] = {}
    moved: Mapping[str, _Offer] = {}  # the newest storage of the variables of edited files

    def with_unclaimed(self, names: Iterable[str]) -> "_Edits":
        return self._replace(unclaimed={**self.unclaimed, **dict.fromkeys(names, self.generation)})


class Sharing:
    """It is committed and rolled back with its ``Linker``."""

    def __init__(self) -> None:
        self._offers: list[_Offer] = []
        self._stubs: list[tuple[int, int]] = []  # a handle, and how many offers were public by then
        self._controls: list[tuple[str, int]] = []  # of the cells' thread-local variables
        self._edits = _Edits()
        self._committed = (0, 0, 0, self._edits)

    @property
    def stubs(self) -> list[int]:
        return [handle for handle, _ in self._stubs]

    def borrow(self, variables: Mapping[str, int], libraries: Sequence[int]) -> dict[str, int]:
        """The addresses of those variables, each with its size, that the libraries have already."""
        symbols = {name: self._in_libraries(name).encode() for name in variables}
        found = {
            name: libc.dlsym(None, symbols[name])  # That is the one which the libraries use.
            for name, size in variables.items()
            if any(
                (own := libc.dlsym(each, symbols[name])) and link_maps.is_shared_variable(own, size)
                for each in libraries
            )
        }
        for name, size in variables.items() if self._edits.moved else ():
            if (offer := self._edits.moved.get(self._in_libraries(name))) and offer.size == size:
                found[name] = offer.address
        # A library's guard says that its own variable is constructed.
        private = {guard_of(name) for name in variables.keys() - found.keys()}
        return {name: address for name, address in found.items() if address and name not in private}

    def offer(self, addresses: Iterable[tuple[str, int]]) -> None:
        """Have the libraries that are loaded from now on use these addresses for these symbols."""
        self._offers += (_Offer(name, address, name) for name, address in addresses)

    def offer_variables(self, addresses: Mapping[str, int], sizes: Mapping[str, int]) -> None:
        """As ``offer``, for those of the variables in ``sizes`` that have an address."""
        for name in filter(addresses.__contains__, sizes):
            self._offers.append(offer := _Offer(name, addresses[name], name, sizes[name]))
            self._claim(name)
            if _MOVED in name:
                plain, edits = name.partition(_MOVED)[0], self._edits
                edits = edits._replace(moved={**edits.moved, plain: offer})
                self._edits = edits.with_unclaimed([plain])

    def has_moved(self, name: str) -> bool:
        return name in self._edits.moved

    def offered(self, name: str) -> int | None:
        return next((each.address for each in self._in_force() if each.name == name), None)

    def retire(self, variables: Collection[str], generation: int) -> set[str]:
        """Withdraw the variables that edited headers replace. Gives the names to hide in stubs."""
        gone = {*variables, *map(guard_of, variables)}
        replaced = self._edits.replaced | set(map(without_generations, variables))
        self._edits = self._edits._replace(replaced=replaced, generation=generation)
        return self._withdraw(each for each in self._in_force() if each.variable in gone)

    def was_replaced(self, name: str) -> bool:
        return name in self._edits.replaced

    def withdraw_misfits(self, sizes: Mapping[str, int]) -> set[str]:
        """As ``retire``, for the variables that a new build has in other sizes."""
        names = {o.name for o in self._in_force() if o.size and sizes.get(o.name, o.size) != o.size}
        names |= set(map(guard_of, names))
        return self._withdraw(each for each in self._in_force() if each.name in names)

    def pair(self, sizes: Mapping[str, int]) -> None:
        """Make a new build's variables one with the cells' newest, which have tagged names."""
        offers = list(self._in_force())
        newest = {without_generations(each.variable): each for each in offers}
        names = sizes.keys() - {each.name for each in offers}
        misfits = {name for name in names & newest.keys() if newest[name].size != sizes[name]}
        names -= misfits | set(map(guard_of, misfits))
        self._offers += (newest[name]._replace(name=name) for name in names & newest.keys())
        edits = self._edits._replace(replaced=self._edits.replaced - sizes.keys())
        self._edits = edits.with_unclaimed(names - newest.keys())

    def follow_thread_locals(self, sizes: Mapping[str, int]) -> None:
        """Lead the cells' newest thread-local variables to those of a new build."""
        for name, control in {without_generations(n): at for n, at in self._controls}.items():
            if sizes.get(name) == _CONTROL.unpack(ctypes.string_at(control, _CONTROL.size))[0]:
                _point(control, libc.dlsym(None, name.encode()))

    def adopt(self, image: Image, addresses: Mapping[str, int], libraries: Sequence[int]) -> None:
        """Share what a newly linked image has defined at ``addresses``."""
        self.offer_variables(addresses, dict(image.shared))
        for name in image.defined:
            if name.startswith(THREAD_LOCAL) and name in addresses:
                self._place(name.removeprefix(THREAD_LOCAL), addresses[name], libraries)

    def publish(self) -> None:
        """Tell the loader of the offers. It comes before each library. Raises OSError."""
        new = self._offers[self._published :]
        if addresses := {o.name: o.address for o in new if o not in self._edits.withdrawn}:
            from livecxx.executor.stub_library import defining, open_stub

            self._stubs.append((open_stub(defining(addresses)), len(self._offers)))

    def commit(self) -> None:
        self._committed = (len(self._offers), len(self._stubs), len(self._controls), self._edits)

    def rollback(self) -> None:
        offers, stubs, controls, self._edits = self._committed
        del self._controls[controls:]
        del self._offers[offers:]
        while len(self._stubs) > stubs:
            libc.dlclose(self._stubs.pop()[0])

    @property
    def _published(self) -> int:
        return self._stubs[-1][1] if self._stubs else 0

    def _in_force(self) -> Iterator[_Offer]:
        withdrawn = self._edits.withdrawn
        return (each for each in self._offers if each not in withdrawn)

    def _withdraw(self, offers: Iterable[_Offer]) -> set[str]:
        gone = frozenset(offers)
        self._edits = self._edits._replace(withdrawn=self._edits.withdrawn | gone)
        return {each.name for each in gone}

    def _in_libraries(self, name: str) -> str:
        """The name to look for. A tagged one is in no library, unless that was built again."""
        if not (unclaimed := self._edits.unclaimed):
            return name
        plain = without_generations(name)
        return plain if generation_of(name) <= unclaimed.get(plain, -1) else name

    def _claim(self, name: str) -> None:
        if (symbol := self._in_libraries(name)) in self._edits.unclaimed:
            others = {each: at for each, at in self._edits.unclaimed.items() if each != symbol}
            self._edits = self._edits._replace(unclaimed=others)

    def _place(self, name: str, control: int, libraries: Sequence[int]) -> None:
        """A library can reach only a thread-local variable that the loader has allocated."""
        symbol = self._in_libraries(name).encode()
        self._claim(name)
        own = next(filter(None, (libc.dlsym(each, symbol) for each in libraries)), None)
        scope = next((each for each, _ in self._stubs if libc.dlsym(each, symbol)), None)
        # No thread's variable lies in its library.
        if not scope and (not own or native.library_symbol_at(own)):
            from livecxx.executor.stub_library import ThreadLocal, defining, open_stub

            size, align, first = _CONTROL.unpack(ctypes.string_at(control, _CONTROL.size))
            image = ctypes.string_at(first, size) if first else bytes(max(size, 1))
            scope = open_stub(defining({}, ThreadLocal(name, image, align)))
            self._stubs.append((scope, self._published))
            symbol = name.encode()
        _point(control, libc.dlsym(scope, symbol))
        self._controls.append((name, control))


def _point(control: int, address: int) -> None:
    index = link_maps.thread_local_index(address)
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


def guard_of(name: str) -> str:
    return _GUARD + (name[2:] if name.startswith("_Z") else f"{len(name)}{name}")
