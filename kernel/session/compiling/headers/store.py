"""Precompiled headers on disk.

Each has a record, which names its file and all that it was made from. Kernels share the folder, so
a record appears whole or not at all, a header's file is never written again under the same name,
and both have checksums.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from livecxx.executor import log
from livecxx.kernel.session.compiling.frontend import Fields
from livecxx.kernel.session.compiling.headers.recipe import Header, Recipe, SearchPath
from livecxx.kernel.session.compiling.prelude import checksum
from livecxx.kernel.session.compiling.watch import Digests, stamp_of

MAX_BYTES = 1 << 30
_RECORD, _DRAFT = ".record", ".tmp"
_PARTS = _HEADER, _FACTS = ".pch", ".facts"  # Only the frontend reads these.


@dataclass(frozen=True)
class Entry:
    record: Path
    file: str  # empty if the header cannot be precompiled, which is worth remembering too
    parent: str  # the file that it was compiled on; empty for the prelude
    depth: int  # how many headers lie under it
    macros: list[str]
    directives: list[str]
    search: SearchPath
    roots: list[str]  # the first parts of the names that it searched for
    inputs: bytes  # JSON, which only ``is_current`` needs: each file's path, digest and stamp

    def suits(self, search: SearchPath) -> bool:
        """Whether that search path would lead each of its includes to the same file."""
        common = [each for each in search if each in self.search]
        others = {folder for folder, _ in set(search) ^ set(self.search)}
        return common == [each for each in self.search if each in search] and not any(
            os.path.lexists(os.path.join(folder, root)) for folder in others for root in self.roots
        )

    def is_current(self) -> bool:
        """Whether it is whole, and compiling it again would read and miss the very same files."""
        digests = Digests()
        for path, digest, stamp in json.loads(self.inputs):
            is_untouched = stamp is not None and stamp_of(path) == tuple(stamp)
            if not is_untouched and digests.of(path) != digest:
                log.debug("%s is out of date, because of %s", self.record.name, path)
                return False
        with contextlib.suppress(OSError):
            return not self.file or self.file == _file_name(self.record, Path(self.file))
        return False

    def touch(self) -> None:
        """Have it pruned last."""
        with contextlib.suppress(OSError):
            os.utime(self.record)


class Store:
    """The headers in ``folder`` of one ``basis``: all else that their meaning depends on."""

    def __init__(self, folder: Path, basis: object) -> None:
        self.folder = folder
        self._basis = basis

    def entries(self, header: Header) -> Iterator[Entry]:
        for record in self.folder.glob(f"{self._family(header)}-*{_RECORD}"):
            if entry := _read(record):
                yield entry

    def find(self, recipe: Recipe) -> Entry | None:
        return _read(self._record(recipe))

    @contextlib.contextmanager
    def draft(self) -> Iterator[Path]:
        """A path to write a header to. Only the holder of the folder's lock may ask."""
        place = self.folder / f"draft{_DRAFT}"
        shutil.rmtree(place, ignore_errors=True)  # of a kernel that was killed as it built
        place.mkdir(mode=0o700)
        try:
            yield place / f"header{_HEADER}"
        finally:
            shutil.rmtree(place, ignore_errors=True)

    def add(self, recipe: Recipe, parent: Entry | None, draft: Path, answer: Fields) -> None:
        """Keep what the frontend made. Nothing if a file has changed since it was read."""
        inputs = _stamped(answer["inputs"])
        if inputs is None:
            return
        record, file = self._record(recipe), ""
        if answer["is_usable"] and answer["path"] == recipe.path:
            file = _file_name(record, draft)
            for suffix in _PARTS:
                draft.with_suffix(suffix).chmod(0o600)
                draft.with_suffix(suffix).replace(Path(file).with_suffix(suffix))
        fields = {
            "file": file,
            "parent": parent.file if parent else "",
            "depth": parent.depth + 1 if parent else 0,
            "macros": recipe.macros,
            "directives": recipe.directives,
            "search": recipe.search,
            "roots": answer["roots"],
        }
        body = f"{json.dumps(fields)}\n{json.dumps(inputs)}".encode()
        draft.touch(0o600)
        draft.write_bytes(b"%08x\n" % zlib.crc32(body) + body)
        draft.replace(record)
        for older in self.folder.glob(f"{record.stem}-*"):
            if older.stem != Path(file).stem:
                older.unlink()
        prune(self.folder, MAX_BYTES)

    def _family(self, header: Header) -> str:
        return hashlib.sha256(ascii((self._basis, header)).encode()).hexdigest()[:24]

    def _record(self, recipe: Recipe) -> Path:
        return self.folder / f"{self._family((recipe.name, recipe.path))}-{recipe.key}{_RECORD}"


def prune(folder: Path, limit: int) -> None:
    """Delete the least recently used. A frontend that has loaded one keeps it mapped."""
    kept, total = set(), 0
    for record in sorted(folder.glob(f"*{_RECORD}"), key=os.path.getmtime, reverse=True):
        parts = list(folder.glob(f"{record.stem}*"))
        if total + (size := sum(map(os.path.getsize, parts))) <= limit:
            total += size
            kept.update(parts)
    for path in folder.iterdir():
        if path.suffix in (_RECORD, *_PARTS) and path not in kept:
            path.unlink()


def _file_name(record: Path, contents: Path) -> str:
    sums = b"".join(checksum(contents.with_suffix(each)) for each in _PARTS).decode()
    return str(record.with_name(f"{record.stem}-{sums}{_HEADER}"))


def _stamped(inputs: Mapping[str, str]) -> list[object] | None:
    digests = Digests()
    stamped: list[object] = []
    for path, digest in inputs.items():
        if not path.endswith(_HEADER):  # The basis and the parent's name stand for those.
            stamped.append((path, digest, stamp_of(path)))
            if digests.of(path) != digest:
                return None
    return stamped


def _read(record: Path) -> Entry | None:
    try:
        crc, _, body = record.read_bytes().partition(b"\n")
    except OSError:
        return None
    if crc != b"%08x" % zlib.crc32(body):
        log.debug("%s is damaged", record)
        return None
    head, _, inputs = body.partition(b"\n")
    fields = json.loads(head)
    fields["search"] = tuple(map(tuple, fields["search"]))
    return Entry(record, inputs=inputs, **fields)
