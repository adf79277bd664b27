"""Finding the libraries in folders, when a search first reaches them and when they change."""

import grp
import logging
import os
import pwd
import stat
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from livecxx.resolver.archive import Archive
from livecxx.resolver.cache import DiskCache, read_contents
from livecxx.resolver.files import File, Stamp, Unusable
from livecxx.resolver.listing import Contents, FolderEntry, Listing, Summaries
from livecxx.resolver.paths import PathKind, PathResolver, SearchPath, expand_tokens
from livecxx.resolver.script import LinkerScript
from livecxx.resolver.shared import SharedObject

ShouldScan = Callable[[Path], bool]

_CLOCK_GRAIN_NS = 2_000_000_000  # the coarsest that a file system stamps its files with
_log = logging.getLogger(__name__)


class LibraryScanner:
    """Lists the libraries on the search paths, and reads only the files that are new to it."""

    def __init__(
        self, paths: Iterable[SearchPath], cache: DiskCache, should_scan: ShouldScan | None = None
    ) -> None:
        self.paths = list(paths)
        self._cache = cache
        self._should_scan = should_scan
        self._path_resolver = PathResolver()
        self._listings: dict[tuple[str, PathKind], Listing] = {}

    def folders(self) -> dict[str, PathKind]:
        """The search paths that exist: canonical, in order, and each under its first kind."""
        folders: dict[str, PathKind] = {}
        for path in sorted(self.paths, key=lambda path: path.kind):
            if folder := self._path_resolver.resolve(os.fspath(path.folder)):
                folders.setdefault(folder, path.kind)
        return folders

    def scan(
        self, kinds: Collection[PathKind], thorough: bool = False
    ) -> list[Sequence[FolderEntry]]:
        """The libraries in each folder of these kinds.

        An installed folder counts as unchanged while its own stamp is. That misses a file that is
        overwritten in place, which a ``thorough`` scan sees.
        """
        folders = self.folders()
        found = []
        for folder, kind in folders.items():
            if kind not in kinds:
                continue
            listing = self._listings.get((folder, kind)) or self._recall(folder, kind)
            if not (kind.installed and listing.is_current(folder, thorough)):
                listing = self._rescan(folder, kind, listing, folders)
            self._listings[folder, kind] = listing
            found.append(listing.entries)
        return found

    def read(self, path: str) -> tuple[str, Stamp, Contents]:
        """Any one file's canonical path, stamp and contents. Raises ``Unusable``."""
        with File(path) as file:
            known = (listing.summaries.get(file.stamp) for listing in self._listings.values())
            contents = next(filter(None, known), None) or read_contents(file)
        real = _place(path, self._path_resolver.resolve(path) or path, contents)
        return _loader_path(real, file.stamp, contents), file.stamp, contents

    def _recall(self, folder: str, kind: PathKind) -> Listing:
        return self._shareable(self._cache.load(folder, kind))

    def _rescan(self, folder: str, kind: PathKind, old: Listing, paths: Collection[str]) -> Listing:
        scan = _FolderScan(folder, kind, old.summaries, self._path_resolver, self._should_scan)
        new = scan.run(paths)
        has_settled = kind.installed and new.folder_stamp and not self._should_scan
        if has_settled or new.summaries.keys() - old.summaries.keys():
            self._cache.save(folder, kind, self._shareable(new))
        return new

    def _shareable(self, listing: Listing) -> Listing:
        """A scanner with a hook sees other libraries in a folder, but the same in each file."""
        return Listing(summaries=listing.summaries) if self._should_scan else listing


@dataclass
class _Found:
    """A file that a scan has met, under one name or more."""

    path: str
    contents: Contents | None
    names: list[str] = field(default_factory=list)


@dataclass
class _FolderScan:
    """One pass over a folder, and over the files that its scripts and libraries lead to."""

    folder: str
    kind: PathKind
    known: Summaries
    path_resolver: PathResolver
    should_scan: ShouldScan | None
    _found: dict[Stamp, _Found] = field(default_factory=dict)
    _outward: list[str] = field(default_factory=list)

    def run(self, search_folders: Collection[str]) -> Listing:
        folder_stamp = Stamp.at(self.folder)
        if folder_stamp and time.time_ns() - folder_stamp.changed < _CLOCK_GRAIN_NS:
            folder_stamp = None
        # Files come before links, so that a link's target is known without following it by hand.
        for entry in sorted(self._entries(), key=lambda entry: (entry.is_symlink(), entry.name)):
            self._visit(entry.path, [entry.name], canonical=not entry.is_symlink())
            if _leads_outward(entry):
                self._outward.append(entry.path)
        self._follow_references(search_folders)
        return Listing(
            [
                FolderEntry(
                    _loader_path(found.path, stamp, found.contents, found.names),
                    stamp,
                    found.contents,
                    self.kind,
                    tuple(found.names),
                )
                for stamp, found in self._found.items()
                if isinstance(found.contents, SharedObject | Archive)
            ],
            {stamp: found.contents for stamp, found in self._found.items()},
            folder_stamp,
            {found.path: stamp for stamp, found in self._found.items()},
            {path: Stamp.at(path) for path in self._outward},
        )

    def _entries(self) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(self.folder) as entries:
                return [entry for entry in entries if self._is_library_name(entry.name)]
        except OSError as error:
            _log.debug("cannot list %s: %s", self.folder, error)
            return []

    def _is_library_name(self, name: str) -> bool:
        if name.endswith(".a"):
            return not self.kind.installed
        return name.endswith(".so") or ".so." in name

    def _follow_references(self, search_folders: Collection[str]) -> None:
        """Take in what linker scripts name, and what the user's libraries keep beside them."""
        pending = deque(self._found.values())
        while pending:
            found = pending.popleft()
            if isinstance(found.contents, LinkerScript):
                paths, names = list(_script_inputs(found.path, found.contents)), found.names
            elif isinstance(found.contents, SharedObject) and not self.kind.installed:
                paths, names = list(self._private_dependencies(found, search_folders)), []
            else:
                continue
            self._outward += (path for path in paths if os.path.dirname(path) != self.folder)
            for path in paths:
                if self._is_library_name(path) and (new := self._visit(path, names)):
                    pending.append(new)

    def _private_dependencies(self, found: _Found, searched: Collection[str]) -> Iterator[str]:
        assert isinstance(found.contents, SharedObject)
        for entry in found.contents.runpath or found.contents.rpath:
            # A relative entry means another folder after each change of the current one.
            entry = expand_tokens(entry, found.path)
            folder = os.path.isabs(entry) and self.path_resolver.resolve(entry)
            if folder and folder not in searched:
                yield from (os.path.join(folder, name) for name in found.contents.needed)

    def _visit(self, path: str, names: Sequence[str], canonical: bool = False) -> _Found | None:
        """Note that ``names`` lead to the file at ``path``. Returns the file if it is new."""
        try:
            status = os.stat(path)
        except OSError:
            return None
        stamp = Stamp.of(status)
        if found := self._found.get(stamp):
            found.names += [name for name in names if name not in found.names]
            return None
        real = path if canonical else self.path_resolver.resolve(path)
        if real is None or not self._admits(real, status):
            return None
        contents = self.known[stamp] if stamp in self.known else _read(real)
        found = self._found[stamp] = _Found(_place(path, real, contents), contents, list(names))
        return found

    def _admits(self, path: str, status: os.stat_result) -> bool:
        # Toolkits keep libraries that are only for linking against in a folder of this name.
        if not stat.S_ISREG(status.st_mode) or path.rpartition("/")[0].endswith("/stubs"):
            return False
        if self.kind is PathKind.NOTEBOOK and others_can_write(status):
            return False
        return self.should_scan is None or self.should_scan(Path(path))


def _leads_outward(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_symlink() and "/" in os.readlink(entry.path)
    except OSError:
        return False


def _read(path: str) -> Contents | None:
    try:
        with File(path) as file:
            return read_contents(file)
    except Unusable as error:
        _log.debug("skipping %s: %s", path, error)
        return None


def _script_inputs(path: str, script: LinkerScript) -> Iterator[str]:
    for name in script.inputs:
        file_names = linker_file_names(name[2:]) if name.startswith("-l") else (name,)
        yield from (os.path.join(os.path.dirname(path), file_name) for file_name in file_names)


def _place(path: str, real: str, contents: Contents | None) -> str:
    """Where the file at ``path`` counts as being. To the loader, $ORIGIN is a link's own folder."""
    if isinstance(contents, SharedObject) and contents.uses_origin:
        folder = os.path.realpath(os.path.dirname(path))
        if folder != os.path.dirname(real):
            return os.path.join(folder, os.path.basename(path))
    return real


def _loader_path(real: str, stamp: Stamp, contents: Contents, beside: Collection[str] = ()) -> str:
    """The path by a library's SONAME, which is how people and the loader know it, if it has one."""
    if isinstance(contents, SharedObject) and contents.soname and "/" not in contents.soname:
        folder, _, name = real.rpartition("/")
        path = f"{folder}/{contents.soname}"
        if (name in beside and contents.soname in beside) or Stamp.at(path) == stamp:
            return path
    return real


def linker_file_names(name: str) -> tuple[str, ...]:
    """The files that ``-lNAME`` may mean, in the linker's order."""
    return (name[1:],) if name.startswith(":") else (f"lib{name}.so", f"lib{name}.a")


def others_can_write(status: os.stat_result) -> bool:
    """Whether someone who is neither this user nor root could have put code in a file."""
    if status.st_uid not in (0, os.geteuid()) or status.st_mode & stat.S_IWOTH:
        return True
    return bool(status.st_mode & stat.S_IWGRP) and not _is_private_group(status.st_gid)


def _is_private_group(gid: int) -> bool:
    # Many distributions give each user a group of their own, and make new files writable by it.
    try:
        user, group = pwd.getpwuid(os.geteuid()), grp.getgrgid(gid)
    except KeyError:
        return False
    return gid != 0 and group.gr_name == user.pw_name and set(group.gr_mem) <= {user.pw_name}
