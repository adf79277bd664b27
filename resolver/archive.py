"""Static archives in the GNU format, which are searched through the index that ``ar s`` writes.

After the magic come members, each at an even offset: a 60-byte header, then the data. The first
member is the index: a count, a member's offset for each symbol, and then the symbols' names.
"""

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from livecxx.resolver.bloom import BloomFilter
from livecxx.resolver.files import ELF_IDENTITY_SIZE, File, Unusable, require_native
from livecxx.resolver.symbols import Key, Symbol, encode, replaces_the_c_library

ARCHIVE_MAGIC = b"!<arch>\n"
THIN_ARCHIVE_MAGIC = b"!<thin>\n"
_BITCODE_MAGIC = b"BC\xc0\xde"
_HEADER_SIZE = 60
_NAME, _SIZE = slice(0, 16), slice(48, 58)
_INDEX = len(ARCHIVE_MAGIC) + _HEADER_SIZE
_INDEX_WORD_SIZES = {b"/": 4, b"/SYM64/": 8}


@dataclass(frozen=True)
class ArchiveIndex:
    """Where an archive's index lies in its file."""

    word_size: int
    strings: int
    strings_size: int

    def find(self, file: File, key: Key) -> Symbol | None:
        return None if self._member_offset(file, key) is None else Symbol(key.name)

    def names(self, file: File) -> bytes:
        """The names of all symbols, each ended by a NUL."""
        return file.read(self.strings, self.strings_size)

    def member(self, file: File, key: Key) -> bytes:
        """The object file that defines ``key``."""
        offset = self._member_offset(file, key)
        if offset is None:
            raise Unusable(f"no member defines {key.name}")
        return file.read(offset + _HEADER_SIZE, _member_size(file, offset))

    def member_offset_at(self, file: File, position: int) -> int:
        entry = _INDEX + (1 + position) * self.word_size
        return int.from_bytes(file.read(entry, self.word_size), "big")

    def _member_offset(self, file: File, key: Key) -> int | None:
        names = b"\0" + self.names(file)
        found = names.find(b"\0" + key.encoded + b"\0")
        return None if found < 0 else self.member_offset_at(file, names.count(b"\0", 0, found))


@dataclass(frozen=True)
class Archive:
    """All that a search needs of an archive before it opens the file again."""

    bloom: BloomFilter
    table: ArchiveIndex
    replaces_c_library: bool


def read_archive(file: File) -> Archive:
    """Summarise an archive. Raises ``Unusable`` if it has no index, or holds foreign code."""
    index = _read_index(file)
    bloom = BloomFilter.of(index.names(file).split(b"\0"))
    return Archive(bloom, index, replaces_the_c_library(bloom, functools.partial(index.find, file)))


def archives_defining(symbols: Iterable[str], folders: Iterable[Path]) -> Iterator[Path]:
    """The archives in ``folders`` that define any of ``symbols``, and have no shared twin.

    It builds no filter, so for one question it is far quicker than a scan.
    """
    names = [b"\0%b\0" % encode(symbol) for symbol in symbols]
    for path in (path for folder in folders for path in sorted(folder.glob("lib*.a"))):
        if not os.path.exists(path.with_suffix(".so")):
            with contextlib.suppress(Unusable), File(str(path)) as file:
                index = b"\0" + _read_index(file).names(file)
                if any(name in index for name in names):
                    yield path


def _read_index(file: File) -> ArchiveIndex:
    if file.stamp.size == len(ARCHIVE_MAGIC):
        # The C library keeps empty archives so that -lpthread and -ldl go on working.
        return ArchiveIndex(4, 0, 0)
    header = file.read(len(ARCHIVE_MAGIC), _HEADER_SIZE)
    word_size = _INDEX_WORD_SIZES.get(header[_NAME].rstrip())
    if word_size is None:
        raise Unusable("an archive with no index; run ranlib on it")
    count = int.from_bytes(file.read(_INDEX, word_size), "big")
    strings = _INDEX + (1 + count) * word_size
    end = _INDEX + _member_size(file, len(ARCHIVE_MAGIC))
    index = ArchiveIndex(word_size, strings, end - strings)
    if count:
        first = index.member_offset_at(file, 0)
        identity = file.peek(first + _HEADER_SIZE, ELF_IDENTITY_SIZE)
        if identity.startswith(_BITCODE_MAGIC):
            raise Unusable("an archive of bitcode; compile it without -flto")
        require_native(identity)
    return index


def _member_size(file: File, header: int) -> int:
    size = file.read(header, _HEADER_SIZE)[_SIZE].rstrip()
    if not size.isdigit():
        raise Unusable("truncated or corrupt")
    return int(size)
