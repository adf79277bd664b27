"""Symbols, and the filters that a search applies to them."""

import enum
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from livecxx.resolver.bloom import BloomFilter, gnu_hash


class SymbolKind(enum.Enum):
    FUNCTION = "function"
    INDIRECT_FUNCTION = "indirect function"
    VARIABLE = "variable"
    THREAD_LOCAL = "thread-local variable"
    UNKNOWN = "symbol"


class Binding(enum.Enum):
    GLOBAL = "global"
    WEAK = "weak"
    UNIQUE = "unique"


@dataclass(frozen=True)
class Symbol:
    """A definition that a new link can bind to: exported, and of the default version."""

    name: str
    kind: SymbolKind = SymbolKind.UNKNOWN
    binding: Binding = Binding.GLOBAL


SymbolFilter = Callable[[Symbol], bool]


def any_definition(symbol: Symbol) -> bool:
    """The filter that takes every definition."""
    return True


def strong_definition(symbol: Symbol) -> bool:
    """The filter that leaves out weak definitions."""
    return symbol.binding is not Binding.WEAK


@dataclass(frozen=True)
class Key:
    """A name, hashed once for all the libraries that a search asks."""

    name: str
    encoded: bytes
    hash: int

    @classmethod
    def of(cls, name: str) -> "Key":
        encoded = encode(name)
        return cls(name, encoded, gnu_hash(encoded))


def encode(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def decode(name: bytes) -> str:
    return name.decode(errors="surrogateescape")


def strings_with(strings: bytes, fragment: bytes) -> Iterator[bytes]:
    """The strings of a NUL-separated table that hold ``fragment``."""
    position = strings.find(fragment)
    while position >= 0 and (end := strings.find(b"\0", position)) >= 0:
        yield strings[strings.rfind(b"\0", 0, position) + 1 : end]
        position = strings.find(fragment, end + 1)


# Any one of these marks an allocator or a sanitizer's runtime.
_CONCLUSIVE = tuple(map(Key.of, ("malloc", "__sanitizer_set_report_path")))
# An ordinary library may export one of these by accident, but two show a wrapper of the C library.
_SUGGESTIVE = tuple(
    map(
        Key.of,
        (
            *("open", "open64", "close", "read", "write", "fsync", "fdatasync", "stat", "chown"),
            *("getuid", "geteuid", "time", "gettimeofday", "clock_gettime", "connect", "socket"),
            *("getaddrinfo", "execve", "fork", "sigaction", "pthread_create", "dlopen", "mmap"),
        ),
    )
)


def replaces_the_c_library(bloom: BloomFilter, find: Callable[[Key], object]) -> bool:
    """Whether a file defines the C library's own functions, as an interposer does."""

    def count(keys: tuple[Key, ...]) -> int:
        return sum(bloom.may_contain(key.hash) and find(key) is not None for key in keys)

    return count(_CONCLUSIVE) > 0 or count(_SUGGESTIVE) > 1
