"""What a search is asked, how it proceeds, and what it answers."""

import string
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from livecxx.resolver.manager import LibraryInfo, LibraryState
from livecxx.resolver.paths import PathKind
from livecxx.resolver.symbols import Symbol, SymbolFilter, any_definition

_WORD_BYTES = (string.ascii_letters + string.digits + "_").encode()
_WORDS_ONLY = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))


@dataclass(frozen=True)
class Header:
    """The header that declares a symbol, and the other symbols that it declares."""

    path: Path
    symbols: tuple[str, ...] = ()

    @classmethod
    def read(cls, path: Path) -> "Header":
        """For a caller with no compiler: take every word of the file as a possible symbol.

        The words that are no symbols do no harm, since they count for no library.
        """
        words = path.read_bytes().translate(_WORDS_ONLY).decode().split()
        return cls(path.absolute(), tuple(dict.fromkeys(words)))


@dataclass(frozen=True)
class SearchPolicy:
    """Which libraries a search asks, and which of their definitions count.

    Each round adds kinds of search path. The search ends with the first round that leaves nothing
    unresolved, and the folders of later rounds are not scanned.
    """

    rounds: tuple[frozenset[PathKind], ...] = (
        frozenset(kind for kind in PathKind if kind.chosen_by_user),
        frozenset(PathKind),
    )
    states: frozenset[LibraryState] = frozenset(LibraryState)
    symbol_filter: SymbolFilter = any_definition


LAZY = SearchPolicy()
EXHAUSTIVE = SearchPolicy(rounds=(frozenset(PathKind),))


@dataclass(frozen=True)
class Candidate:
    """A library's definition of a symbol."""

    library: LibraryInfo
    symbol: Symbol

    @property
    def is_eligible(self) -> bool:
        """An interposer is never an answer, unless it was loaded on purpose."""
        return self.library.state is LibraryState.LOADED or not self.library.is_interposer


class SymbolQuery:
    """A batch of symbols, and the candidates that a search has found for each."""

    def __init__(self, symbols: Iterable[str], headers: Mapping[str, Header] | None = None) -> None:
        self.symbols = tuple(dict.fromkeys(symbols))
        self.headers = headers or {}
        self.candidates: dict[str, list[Candidate]] = {symbol: [] for symbol in self.symbols}
        """For each symbol, in rank order. Those that are not eligible come last."""

    def library(self, symbol: str) -> LibraryInfo | None:
        """The library to load for ``symbol``."""
        return next((c.library for c in self.candidates[symbol] if c.is_eligible), None)

    @property
    def unresolved(self) -> list[str]:
        return [symbol for symbol in self.symbols if self.library(symbol) is None]
