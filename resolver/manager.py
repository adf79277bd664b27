"""The libraries that have been found, and their states."""

import enum
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from livecxx.resolver.archive import Archive
from livecxx.resolver.files import File, Stamp, Unusable
from livecxx.resolver.listing import FolderEntry
from livecxx.resolver.paths import PathKind
from livecxx.resolver.shared import SharedObject
from livecxx.resolver.symbols import Key, Symbol, decode, encode, strings_with

# The C and C++ runtime. Before glibc 2.34, libc came in several of these parts.
_RUNTIME = frozenset(
    ("libc", "libm", "libpthread", "libdl", "librt", "libutil", "libstdc++", "libgcc_s")
)


class LibraryState(enum.Enum):
    UNLOADED = "unloaded"
    QUERIED = "queried"  # A search has looked past its Bloom filter.
    LOADED = "loaded"  # The resolver's client says so: the resolver itself loads nothing.


@dataclass(eq=False)
class LibraryInfo:
    """One shared object or archive, under however many names. It holds no descriptor."""

    location: str
    stamp: Stamp = field(repr=False)
    contents: SharedObject | Archive = field(repr=False)
    kind: PathKind = PathKind.USER
    position: int = field(default=0, repr=False)  # of its first folder among the search paths
    names: tuple[str, ...] = field(default=(), repr=False)  # the file names that lead to it
    state: LibraryState = LibraryState.UNLOADED

    @property
    def path(self) -> Path:
        return Path(self.location)

    @property
    def name(self) -> str:
        return os.path.basename(self.location)

    @property
    def version(self) -> tuple[int, ...]:
        """The numbers in its name."""
        return tuple(map(int, re.findall("[0-9]+", self.name)))

    @property
    def is_archive(self) -> bool:
        return isinstance(self.contents, Archive)

    @property
    def soname(self) -> str | None:
        return self.contents.soname if isinstance(self.contents, SharedObject) else None

    @property
    def needed(self) -> tuple[str, ...]:
        return self.contents.needed if isinstance(self.contents, SharedObject) else ()

    @property
    def uses_origin(self) -> bool:
        return isinstance(self.contents, SharedObject) and self.contents.uses_origin

    @property
    def is_runtime(self) -> bool:
        """Whether it is a part of the C or C++ runtime, which every C++ process has loaded."""
        stem = (self.soname or "").partition(".so")[0]
        return stem in _RUNTIME or stem.startswith("ld-linux")

    @property
    def is_interposer(self) -> bool:
        """Whether it replaces functions of the C library, and so works only if it loads first."""
        return self.contents.replaces_c_library and not self.is_runtime

    @property
    def is_linkable(self) -> bool:
        """Whether ``-l`` can name it, which shows that its development files are installed."""
        return any(name.startswith("lib") and name.endswith((".so", ".a")) for name in self.names)

    @property
    def has_changed(self) -> bool:
        return Stamp.at(self.location) != self.stamp

    def find(self, keys: Iterable[Key]) -> list[Symbol]:
        """Its definitions of ``keys``. Like all that reads the file, it may raise ``Unusable``."""
        likely = [key for key in keys if self.contents.bloom.may_contain(key.hash)]
        if not likely:
            return []
        if self.state is LibraryState.UNLOADED:
            self.state = LibraryState.QUERIED
        with self._open() as file:
            return [symbol for key in likely if (symbol := self.contents.table.find(file, key))]

    def search(self, fragments: Sequence[str]) -> list[Symbol]:
        """Its definitions whose names hold all of ``fragments``."""
        wanted = sorted(map(encode, fragments), key=len)
        with self._open() as file:
            names = strings_with(self.contents.table.names(file), wanted[-1])
        return self.find(
            Key.of(decode(name)) for name in names if all(part in name for part in wanted)
        )

    def imports(self) -> list[str]:
        """The undefined symbols of a shared object that no version ties to a library."""
        if isinstance(self.contents, Archive):
            return []
        with self._open() as file:
            return self.contents.table.imports(file)

    def member(self, symbol: str) -> bytes:
        """The object file in an archive that defines ``symbol``."""
        if isinstance(self.contents, SharedObject):
            raise Unusable("not an archive")
        with self._open() as file:
            return self.contents.table.member(file, Key.of(symbol))

    @contextmanager
    def _open(self) -> Iterator[File]:
        with File(self.location) as file:
            if file.stamp != self.stamp:
                raise Unusable("it changed on disk")
            yield file


class LibraryManager:
    """Keeps one ``LibraryInfo`` for each file, for as long as the file stays the same."""

    def __init__(self) -> None:
        self._known: dict[Stamp, LibraryInfo] = {}
        self._loaded: list[LibraryInfo] = []
        self._folders: Sequence[Sequence[FolderEntry]] = []
        self._in_folders: list[LibraryInfo] = []

    @property
    def loaded(self) -> Sequence[LibraryInfo]:
        return self._loaded

    def set_loaded(self, libraries: Iterable[LibraryInfo]) -> None:
        """Record that these are loaded now, and no others."""
        for library in self._loaded:
            library.state = LibraryState.QUERIED
        self._loaded = list(dict.fromkeys(libraries))
        for library in self._loaded:
            library.state = LibraryState.LOADED

    def register(self, entry: FolderEntry) -> LibraryInfo:
        """The library that was seen, which need not be on a search path."""
        library = self._known.get(entry.stamp)
        if library is None:
            library = self._known[entry.stamp] = LibraryInfo(
                entry.path, entry.stamp, entry.contents, entry.kind
            )
            library.names = entry.names
        return library

    def libraries_in(self, folders: Sequence[Sequence[FolderEntry]]) -> list[LibraryInfo]:
        """The libraries in ``folders``. Each takes its path from the first folder that has it."""
        # A search asks for the user's folders and then for all, which must not mean two merges.
        if folders != self._folders[: len(folders)]:
            merged: dict[Stamp, LibraryInfo] = {}
            for position, entries in enumerate(folders):
                for entry in entries:
                    if library := merged.get(entry.stamp):
                        library.names += entry.names
                        continue
                    library = merged[entry.stamp] = self.register(entry)
                    library.location, library.names = entry.path, entry.names
                    library.kind, library.position = entry.kind, position
            self._folders, self._in_folders = folders, list(merged.values())
        return [library for library in self._in_folders if library.position < len(folders)]
