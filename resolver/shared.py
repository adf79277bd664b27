"""What is remembered of a shared object, and the exact look-up in its dynamic symbol table.

The look-up walks the file's own hash table, as the loader does. pyelftools has one too, but its
``GNUHashTable.get_symbol`` ignores versions and loses its place after a hash collision, and
importing it would cost a search with a warm cache several times its whole budget.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from livecxx.resolver.bloom import BloomFilter
from livecxx.resolver.files import File, Unusable
from livecxx.resolver.symbols import Binding, Key, Symbol, SymbolKind, decode

_ENTRY = struct.Struct("<IBBHQQ")  # Elf64_Sym
_BINDINGS = {1: Binding.GLOBAL, 2: Binding.WEAK, 10: Binding.UNIQUE}
_KINDS = {
    0: SymbolKind.UNKNOWN,
    1: SymbolKind.VARIABLE,
    2: SymbolKind.FUNCTION,
    5: SymbolKind.VARIABLE,
    6: SymbolKind.THREAD_LOCAL,
    10: SymbolKind.INDIRECT_FUNCTION,
}
_EXPORTED_VISIBILITIES = (0, 3)  # default and protected
_UNDEFINED_SECTION = 0
_LOCAL_VERSION, _NO_VERSION, _HIDDEN_VERSION = 0, 1, 0x8000
_LONGEST_NAME = 4096
_LONGEST_CHAIN = 4096  # Real chains hold a few names; a corrupt one may never end.


def _word(file: File, array: int, index: int) -> int:
    return int.from_bytes(file.read(array + 4 * index, 4), "little")


@dataclass(frozen=True)
class GnuHash:
    """Where a ``DT_GNU_HASH`` table lies in its file."""

    buckets: int
    bucket_count: int
    first_hashed: int

    @property
    def import_limit(self) -> int:
        """Every undefined symbol has an index below this."""
        return self.first_hashed

    def chain(self, file: File, key: Key) -> Iterator[int]:
        """The indices of the symbols that may be ``key``."""
        first = _word(file, self.buckets, key.hash % self.bucket_count)
        if first == 0 or first < self.first_hashed:
            return
        for index in range(first, first + _LONGEST_CHAIN):
            value = _word(file, self.buckets, self.bucket_count + index - self.first_hashed)
            if value | 1 == key.hash | 1:
                yield index
            if value & 1:
                return


@dataclass(frozen=True)
class SysvHash:
    """Where a ``DT_HASH`` table lies in its file."""

    buckets: int
    bucket_count: int
    symbol_count: int

    @property
    def import_limit(self) -> int:
        """Every undefined symbol has an index below this."""
        return self.symbol_count

    def chain(self, file: File, key: Key) -> Iterator[int]:
        """The indices of the symbols that may be ``key``."""
        value = 0
        for byte in key.encoded:
            value = (value << 4) + byte
            value = (value ^ value >> 24 & 0xF0) & 0x0FFFFFFF
        index = _word(file, self.buckets, value % self.bucket_count)
        for _ in range(_LONGEST_CHAIN):
            if not 0 < index < self.symbol_count:
                return
            yield index
            index = _word(file, self.buckets, self.bucket_count + index)


@dataclass(frozen=True)
class SymbolTable:
    """Where the dynamic symbols lie in their file. Every address is a file offset."""

    hashes: GnuHash | SysvHash
    entries: int
    strings: int
    strings_size: int
    versions: int | None

    def find(self, file: File, key: Key) -> Symbol | None:
        """The definition that a new link to ``key`` would get from this file."""
        for index in self.hashes.chain(file, key):
            entry = file.read(self.entries + index * _ENTRY.size, _ENTRY.size)
            name, info, other, section, value, _ = _ENTRY.unpack(entry)
            kind, binding = _KINDS.get(info & 15), _BINDINGS.get(info >> 4)
            if kind is None or binding is None or other & 3 not in _EXPORTED_VISIBILITIES:
                continue
            # The loader ignores what has no address: version names, and the symbols of a stub.
            if section == _UNDEFINED_SECTION or not (value or kind is SymbolKind.THREAD_LOCAL):
                continue
            if file.peek(self.strings + name, len(key.encoded) + 1) != key.encoded + b"\0":
                continue
            if _LOCAL_VERSION < self._version(file, index) < _HIDDEN_VERSION:
                return Symbol(key.name, kind, binding)
        return None

    def name(self, file: File, index: int) -> str:
        offset = _word(file, self.entries + index * _ENTRY.size, 0)
        return decode(file.peek(self.strings + offset, _LONGEST_NAME).partition(b"\0")[0])

    def names(self, file: File) -> bytes:
        """The string table, which holds every symbol's name among other strings."""
        return file.read(self.strings, self.strings_size)

    def leading_names(self, file: File) -> list[bytes]:
        """The names of the symbols below ``import_limit``: under a SysV hash, all of them."""
        strings = self.names(file)
        return [string_at(strings, entry[0]) for entry in self._leading_entries(file)]

    def imports(self, file: File) -> list[str]:
        """The undefined symbols that the file cannot load without, and ties to no library.

        One with a version is left out, since a version belongs to a library in ``DT_NEEDED``.
        """
        strings = self.names(file)
        return [
            decode(string_at(strings, name))
            for index, (name, info, _, section, _, _) in enumerate(self._leading_entries(file))
            if section == _UNDEFINED_SECTION
            and _BINDINGS.get(info >> 4) is Binding.GLOBAL
            and self._version(file, index) <= _NO_VERSION
        ]

    def _leading_entries(self, file: File) -> Iterator[tuple[int, ...]]:
        return _ENTRY.iter_unpack(file.read(self.entries, self.hashes.import_limit * _ENTRY.size))

    def _version(self, file: File, index: int) -> int:
        if self.versions is None:
            return _NO_VERSION
        return int.from_bytes(file.read(self.versions + 2 * index, 2), "little")


def string_at(strings: bytes, offset: int) -> bytes:
    end = strings.find(b"\0", offset)
    if end < 0:
        raise Unusable("truncated or corrupt")
    return strings[offset:end]


@dataclass(frozen=True)
class SharedObject:
    """All that a search needs of a shared object before it opens the file again."""

    bloom: BloomFilter
    table: SymbolTable
    replaces_c_library: bool
    soname: str | None
    needed: tuple[str, ...]
    rpath: tuple[str, ...]
    runpath: tuple[str, ...]

    @property
    def uses_origin(self) -> bool:
        """Whether what it needs depends on the folder that it is opened in."""
        return any("ORIGIN" in entry for entry in (*self.needed, *self.rpath, *self.runpath))
