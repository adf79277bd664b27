"""Which of the libraries that define a symbol a programmer would have linked."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence, Set
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from livecxx.resolver.files import Unusable
from livecxx.resolver.manager import LibraryInfo, LibraryState
from livecxx.resolver.paths import PathKind
from livecxx.resolver.query import Candidate, Header, SymbolQuery
from livecxx.resolver.symbols import Binding, Key

_INCLUDE_FOLDERS = ("include", "inc")
_LIBRARY_FOLDERS = ("lib", "lib64", "libs")
_EXPORTED_FRACTION = 0.9  # of the best candidate's count; variants of a library differ a little
_RESEMBLES = 0.6  # Below this fraction of a word, the letters in common are chance.
_log = logging.getLogger(__name__)


class Rank(NamedTuple):
    """How good a candidate is. The fields are compared in this order, and more is better."""

    eligible: bool
    loaded: bool
    on_user_path: bool
    runtime: bool
    not_incidental: bool
    linkable: bool
    in_header_prefix: bool
    exports_header: bool
    batch_coverage: int
    user_path_order: int
    builds_on_loaded: bool
    strong: bool
    name_closeness: tuple[float, ...]
    folder_order: int
    shared: bool
    version: tuple[int, ...]


def rank(query: SymbolQuery, loaded: Iterable[LibraryInfo]) -> None:
    """Put each symbol's candidates in order, the best first."""
    coverage = Counter(c.library for found in query.candidates.values() for c in found)
    evidence = _HeaderEvidence()
    in_use = {library.soname for library in loaded if not library.is_runtime}
    for symbol, candidates in query.candidates.items():
        if len(candidates) > 1:
            header = query.headers.get(symbol)
            exporters = evidence.exporters(header, candidates) if header else ()
            ranks = {
                c: _rank_of(c, header, exporters, coverage[c.library], in_use) for c in candidates
            }
            candidates.sort(key=ranks.__getitem__, reverse=True)


def _rank_of(
    candidate: Candidate,
    header: Header | None,
    exporters: Collection[LibraryInfo],
    coverage: int,
    in_use: Set[str | None],
) -> Rank:
    library = candidate.library
    in_prefix = header is not None and _shares_prefix(library, header)
    return Rank(
        eligible=candidate.is_eligible,
        loaded=library.state is LibraryState.LOADED,
        on_user_path=library.kind.chosen_by_user,
        runtime=library.kind is PathKind.TOOLCHAIN
        or (library.is_runtime and library.kind is not PathKind.NOTEBOOK),
        # A file that merely lies beside the notebook comes last, unless its header lies there too.
        not_incidental=library.kind is not PathKind.NOTEBOOK or in_prefix,
        linkable=library.is_linkable,
        in_header_prefix=in_prefix,
        exports_header=library in exporters,
        batch_coverage=coverage,
        user_path_order=-library.position if library.kind.chosen_by_user else 0,
        # Where a family comes in variants, as narrow and wide, they must not be mixed.
        builds_on_loaded=not in_use.isdisjoint(library.needed),
        strong=candidate.symbol.binding is not Binding.WEAK,
        name_closeness=_name_closeness(candidate, header),
        folder_order=-library.position,
        shared=not library.is_archive,
        version=library.version,
    )


class _HeaderEvidence:
    """Counts the symbols of a header that a library exports, once for each pair."""

    def __init__(self) -> None:
        self._keys: dict[Path, list[Key]] = {}
        self._counts: dict[tuple[Path, LibraryInfo], int] = {}

    def exporters(self, header: Header, candidates: Iterable[Candidate]) -> list[LibraryInfo]:
        """The candidates that export about as much of the header as any of them does."""
        libraries = [c.library for c in candidates if c.is_eligible]
        if len(libraries) < 2:
            return libraries
        counts = {library: self._count(header, library) for library in libraries}
        return [
            library
            for library in counts
            if counts[library] >= _EXPORTED_FRACTION * max(counts.values())
        ]

    def _count(self, header: Header, library: LibraryInfo) -> int:
        if header.path not in self._keys:
            self._keys[header.path] = [Key.of(symbol) for symbol in header.symbols]
        pair = header.path, library
        if pair not in self._counts:
            self._counts[pair] = 0
            try:
                self._counts[pair] = len(library.find(self._keys[header.path]))
            except Unusable as error:
                _log.debug("cannot read %s: %s", library.location, error)
        return self._counts[pair]


def _split(folder: Path, markers: Collection[str]) -> tuple[Sequence[str], Sequence[str]]:
    """The components before and after the last marker: /usr/include/GL gives /usr and GL."""
    parts = folder.parts
    for index in reversed(range(len(parts))):
        if parts[index] in markers:
            return parts[:index], parts[index + 1 :]
    return parts, ()


def _shares_prefix(library: LibraryInfo, header: Header) -> bool:
    folder = header.path.parent.resolve()
    prefix, _ = _split(library.path.parent, _LIBRARY_FOLDERS)
    if prefix == ("/",):
        prefix = ("/", "usr")  # The headers of /lib are in /usr/include.
    return folder == library.path.parent or prefix == _split(folder, _INCLUDE_FOLDERS)[0]


def _name_closeness(candidate: Candidate, header: Header | None) -> tuple[float, ...]:
    """How well a library's best name fits the header's folder, its own name, and the symbol.

    The folder comes first since it names the project, and a header is only one part of that.
    """
    folders = _split(header.path.parent, _INCLUDE_FOLDERS)[1] if header else ()
    stem = header.path.stem if header else ""
    symbol = candidate.symbol.name.lower()

    def closeness(file_name: str) -> tuple[float, ...]:
        name = file_name.partition(".so")[0].removesuffix(".a").removeprefix("lib").lower()
        # A version in a name says nothing of what the library is for.
        bare = name.rstrip("0123456789.-_")
        return (
            sum(_resemblance(folder, name) for folder in folders),
            _resemblance(stem, name),
            len(bare) if symbol.startswith(bare) or f"{len(bare)}{bare}" in symbol else 0,
            -len(bare),
        )

    return max(map(closeness, {candidate.library.name, *candidate.library.names}))


def _resemblance(word: str, name: str) -> float:
    """From 0, if ``name`` holds little of ``word``, to 1 if it holds all and nothing else."""
    word = word.lower().removeprefix("lib")
    matcher = SequenceMatcher(None, word, name)
    shared = sum(block.size for block in matcher.get_matching_blocks())
    return matcher.ratio() if word and shared >= _RESEMBLES * len(word) else 0
