"""Finds the library that defines a symbol, without loading any.

>>> LibraryResolver().resolve(["deflate"]).library("deflate").name
'libz.so.1'
"""

from livecxx.resolver.dependencies import Dependency
from livecxx.resolver.files import Unusable
from livecxx.resolver.manager import LibraryInfo, LibraryManager, LibraryState
from livecxx.resolver.paths import PathKind, SearchPath, default_search_paths
from livecxx.resolver.query import EXHAUSTIVE, Candidate, Header, SearchPolicy, SymbolQuery
from livecxx.resolver.resolver import LibraryResolver
from livecxx.resolver.scanner import LibraryScanner
from livecxx.resolver.symbols import Binding, Symbol, SymbolKind, strong_definition

__all__ = [
    "EXHAUSTIVE",
    "Binding",
    "Candidate",
    "Dependency",
    "Header",
    "LibraryInfo",
    "LibraryManager",
    "LibraryResolver",
    "LibraryScanner",
    "LibraryState",
    "PathKind",
    "SearchPath",
    "SearchPolicy",
    "Symbol",
    "SymbolKind",
    "SymbolQuery",
    "Unusable",
    "default_search_paths",
    "strong_definition",
]
