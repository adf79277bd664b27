"""What each file holds, read once and kept on disk for as long as ``stat`` says the same of it."""

import contextlib
import io
import logging
import os
import pickle
import zlib
from pathlib import Path

from livecxx.resolver.archive import (
    ARCHIVE_MAGIC,
    THIN_ARCHIVE_MAGIC,
    Archive,
    ArchiveIndex,
    read_archive,
)
from livecxx.resolver.bloom import BloomFilter
from livecxx.resolver.files import ELF_MAGIC, File, Stamp, Unusable
from livecxx.resolver.listing import Contents, FolderEntry, Listing
from livecxx.resolver.paths import PathKind
from livecxx.resolver.script import LinkerScript, read_script
from livecxx.resolver.shared import GnuHash, SharedObject, SymbolTable, SysvHash

_FORMAT = 3  # Raise it when a record, or the way that a file is read, changes.
_RECORDS = (
    *(Listing, FolderEntry, PathKind, Stamp, BloomFilter, LinkerScript, Archive, ArchiveIndex),
    *(SharedObject, SymbolTable, GnuHash, SysvHash),
)
_MAX_FOLDERS = 200
_log = logging.getLogger(__name__)


def read_contents(file: File) -> Contents:
    """Summarise a file by what it holds, whatever its name. Raises ``Unusable``."""
    magic = file.peek(0, len(ARCHIVE_MAGIC))
    if magic.startswith(ELF_MAGIC):
        # pyelftools takes longer to import than a search with a warm cache takes to answer.
        from livecxx.resolver.elf import read_shared_object

        return read_shared_object(file)
    if magic == THIN_ARCHIVE_MAGIC:
        raise Unusable("a thin archive; make it without ar's T")
    return read_archive(file) if magic == ARCHIVE_MAGIC else read_script(file)


def default_cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(home, "livecxx", "libraries")


class DiskCache:
    """One file for each scanned folder. A cache that is damaged or unwritable only costs time."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def load(self, folder: str, kind: PathKind) -> Listing:
        try:
            with File(str(self._path(folder, kind))) as file:
                if not file.is_only_ours:  # It decides which libraries are loaded.
                    raise Unusable("others can write to it")
                data = memoryview(file.read(0, file.stamp.size))
            if data[:4] == _checksum(data[4:]):
                listing: Listing = _RecordReader(io.BytesIO(data[4:])).load()
                return listing
        except (Unusable, pickle.UnpicklingError, EOFError) as error:
            _log.debug("no cache for %s: %s", folder, error)
        return Listing()

    def save(self, folder: str, kind: PathKind, listing: Listing) -> None:
        data = pickle.dumps(listing, protocol=5)
        path = self._path(folder, kind)
        draft = path.with_suffix(f".{os.urandom(6).hex()}")
        try:
            for private in (self._root.parent, self._root):
                private.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.touch(mode=0o600, exist_ok=False)
            draft.write_bytes(_checksum(data) + data)
            draft.replace(path)
            self._prune()
        except OSError as error:
            _log.debug("cannot cache %s: %s", folder, error)
            with contextlib.suppress(OSError):
                draft.unlink()

    def _path(self, folder: str, kind: PathKind) -> Path:
        # Stamps name files uniquely, so two folders with one checksum cost only a second reading.
        key = os.fsencode(f"{folder} {kind.name} {os.uname().machine}")
        return self._root / f"{_checksum(key).hex()}.{_FORMAT}"

    def _prune(self) -> None:
        files = list(self._root.iterdir())
        if len(files) > _MAX_FOLDERS:
            # The smallest are the quickest to make again, and mostly of folders that have gone.
            files.sort(key=lambda file: file.stat().st_size)
            for file in files[: _MAX_FOLDERS // 2]:
                file.unlink(missing_ok=True)


def _checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")


class _RecordReader(pickle.Unpickler):
    """Builds our own plain records, and nothing else."""

    def find_class(self, module: str, name: str) -> type:
        for record in _RECORDS:
            if (record.__module__, record.__name__) == (module, name):
                return record
        raise pickle.UnpicklingError(f"{module}.{name} is not a record")
