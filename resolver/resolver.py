"""The search for the libraries that define a batch of symbols."""

import logging
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

from livecxx.resolver.archive import archives_defining
from livecxx.resolver.cache import DiskCache, default_cache_folder
from livecxx.resolver.dependencies import Dependency, find_dependencies, find_undefined
from livecxx.resolver.files import Unusable
from livecxx.resolver.listing import FolderEntry
from livecxx.resolver.manager import LibraryInfo, LibraryManager, LibraryState
from livecxx.resolver.paths import PathKind, SearchPath, default_search_paths
from livecxx.resolver.query import LAZY, Candidate, Header, SearchPolicy, SymbolQuery
from livecxx.resolver.ranking import rank
from livecxx.resolver.scanner import LibraryScanner, ShouldScan, linker_file_names
from livecxx.resolver.script import LinkerScript
from livecxx.resolver.symbols import Key

_DEEPEST_SCRIPT = 4
_log = logging.getLogger(__name__)


class LibraryResolver:
    """Finds the library that defines a symbol, and never loads or runs one.

    It reads nothing until it is asked, holds no descriptor between calls, and is for one thread.
    ``should_scan`` is given the path of each file before that is read, and may turn it away.
    """

    def __init__(
        self,
        search_paths: Iterable[SearchPath] | None = None,
        *,
        should_scan: ShouldScan | None = None,
        cache_folder: Path | None = None,
    ) -> None:
        paths = default_search_paths() if search_paths is None else search_paths
        cache = DiskCache(cache_folder or default_cache_folder())
        self.scanner = LibraryScanner(paths, cache, should_scan)
        self.manager = LibraryManager()
        self._archives: list[LibraryInfo] = []  # installed ones, which no scan lists

    def add_search_path(
        self, folder: str | os.PathLike[str], kind: PathKind = PathKind.USER
    ) -> None:
        """Search ``folder`` too, after the others of its kind."""
        self.scanner.paths.append(SearchPath(Path(folder).absolute(), kind))

    def resolve(
        self,
        symbols: Iterable[str],
        *,
        headers: Mapping[str, Header] | None = None,
        policy: SearchPolicy = LAZY,
        on_complete: Callable[[SymbolQuery], object] | None = None,
    ) -> SymbolQuery:
        """Find and rank the definitions of mangled ``symbols``, given the header of any of them."""
        if isinstance(symbols, str):
            raise TypeError("resolve() takes a collection of symbols, not one string")
        query = SymbolQuery(symbols, headers)
        keys = [Key.of(symbol) for symbol in query.symbols]
        kinds: set[PathKind] = set()
        for added in policy.rounds:
            kinds |= added
            libraries = self._libraries(kinds)
            intact = _match(query, keys, libraries, policy)
            if query.unresolved or not intact:
                rescanned = self._libraries(kinds, thorough=True)
                if rescanned != libraries:
                    _match(query, keys, rescanned, policy)
            if not query.unresolved:
                break
        rank(query, self.manager.loaded)
        if on_complete:
            on_complete(query)
        return query

    def search(self, fragments: Sequence[str]) -> list[Candidate]:
        """Every definition whose mangled name holds all ``fragments``. It opens every library."""
        found: list[Candidate] = []
        for library in self.libraries() if fragments else ():
            try:
                found += (Candidate(library, symbol) for symbol in library.search(fragments))
            except Unusable as error:
                _log.debug("cannot search %s: %s", library.location, error)
        return found

    def libraries(self) -> list[LibraryInfo]:
        """All that are loaded or on a search path. Asking for them warms the cache."""
        return self._libraries(tuple(PathKind), thorough=True)

    def find_library(self, name: str) -> list[LibraryInfo]:
        """What a path, a file's name, or ``z`` as in ``-lz`` stands for. Raises ``Unusable``.

        That is one library, or the several that a linker script names.
        """
        self.libraries()
        return list(dict.fromkeys(self._named(name, (), _DEEPEST_SCRIPT)))

    def admit_archives(self, symbols: Collection[str]) -> None:
        """Have searches take in the installed archives that define any of ``symbols``."""
        folders = {
            Path(each): kind for each, kind in self.scanner.folders().items() if kind.installed
        }
        self._archives = [each for each in self._archives if not each.has_changed]
        for path in archives_defining(symbols, folders):
            try:
                (archive,) = self._inputs(str(path), 0)
            except Unusable as error:
                _log.debug("cannot read %s: %s", path, error)
                continue
            archive.kind = folders[path.parent]
            self._archives += [archive] * (archive not in self._archives)

    def dependencies(self, library: LibraryInfo) -> list[Dependency]:
        """The libraries that ``library`` names as needed, and those that they name."""
        admitted = set(self._libraries(tuple(PathKind)))
        folders = self.scanner.folders()

        def library_at(path: str) -> LibraryInfo | None:
            try:
                found = self._inputs(path, 0)[0]
            except Unusable as error:
                _log.debug("no dependency at %s: %s", path, error)
                return None
            beside_notebook = folders.get(os.path.dirname(path)) is PathKind.NOTEBOOK
            return None if beside_notebook and found not in admitted else found

        searched = dict.fromkeys((*folders, os.path.dirname(library.location)))
        notebooks = (path.folder for path in self.scanner.paths if path.kind is PathKind.NOTEBOOK)
        current = os.path.realpath(next(notebooks, os.curdir))
        return find_dependencies(library, list(searched), current, library_at)

    def undefined_symbols(self, library: LibraryInfo) -> list[str]:
        """What an underlinked library uses that none of its dependencies defines.

        Raises ``Unusable`` if one of them has changed or is corrupt.
        """
        return find_undefined(library, self.dependencies(library))

    def _libraries(self, kinds: Collection[PathKind], thorough: bool = False) -> list[LibraryInfo]:
        found = self.manager.libraries_in(self.scanner.scan(kinds, thorough))
        return list(dict.fromkeys((*self.manager.loaded, *found, *self._archives)))

    def _named(self, name: str, first: Sequence[str], depth: int) -> list[LibraryInfo]:
        if "/" in name:
            return self._inputs(os.path.join(*first, name), depth)
        stem = name.removeprefix("-l")
        file_names = (*linker_file_names(stem), f"{stem}.so", f"{stem}.a")
        if stem.endswith((".so", ".a", ".o")) or ".so." in stem:
            file_names = (stem.removeprefix(":"),)
        problem = Unusable("no such library on the search paths")
        for folder in (*first, *self.scanner.folders()):
            for path in (os.path.join(folder, file_name) for file_name in file_names):
                if os.path.exists(path):
                    try:
                        return self._inputs(path, depth)
                    except Unusable as error:
                        problem = Unusable(f"{path}: {error}")
        # With no development package there is only libNAME.so.VERSION.
        prefixes = tuple(f"{file_name}." for file_name in file_names)
        versions = [each for each in self.libraries() if each.name.startswith(prefixes)]
        if not versions:
            raise problem
        return [max(versions, key=lambda library: library.version)]

    def _inputs(self, path: str, depth: int) -> list[LibraryInfo]:
        real, stamp, contents = self.scanner.read(path)
        if not isinstance(contents, LinkerScript):
            names = (os.path.basename(path),)
            library = self.manager.register(
                FolderEntry(real, stamp, contents, PathKind.USER, names)
            )
            if library.uses_origin and library.state is not LibraryState.LOADED:
                library.location = real  # It may have been met by another link.
            return [library]
        if depth == 0:
            raise Unusable("a linker script that leads to no library")
        beside = [os.path.dirname(real)]
        return [each for name in contents.inputs for each in self._named(name, beside, depth - 1)]


def _passing_bloom_filters(
    libraries: Sequence[LibraryInfo], keys: Sequence[Key]
) -> list[LibraryInfo]:
    hashes = [key.hash for key in keys]
    return [each for each in libraries if any(map(each.contents.bloom.may_contain, hashes))]


def _match(
    query: SymbolQuery, keys: Sequence[Key], libraries: Sequence[LibraryInfo], policy: SearchPolicy
) -> bool:
    """Fill in the query's candidates. False if some library could not be read as it was before."""
    intact = True
    for candidates in query.candidates.values():
        candidates.clear()
    for library in _passing_bloom_filters(libraries, keys):
        if library.state not in policy.states:
            continue
        try:
            symbols = library.find(keys)
        except Unusable as error:
            _log.debug("cannot read %s: %s", library.location, error)
            intact = False
            continue
        for symbol in filter(policy.symbol_filter, symbols):
            query.candidates[symbol.name].append(Candidate(library, symbol))
    return intact
