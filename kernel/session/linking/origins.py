"""Where the symbols that a cell uses and does not define were declared."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from livecxx.kernel.session.compiling.queries import Declaration
from livecxx.resolver import Header


@dataclass(frozen=True)
class SymbolOrigin:
    declaration: Declaration
    header: Header | None  # None if a cell declares it


def locate(declarations: Mapping[str, Declaration], folder: Path) -> dict[str, SymbolOrigin]:
    """Find the header of each declaration. Relative paths count from ``folder``."""
    origins = {}
    for symbol, declaration in declarations.items():
        path = folder / declaration.file
        header = Header(path, tuple(declaration.siblings)) if os.path.isfile(path) else None
        origins[symbol] = SymbolOrigin(declaration, header)
    return origins


def headers(origins: Mapping[str, SymbolOrigin]) -> dict[str, Header]:
    """The headers, as the resolver takes them."""
    return {symbol: origin.header for symbol, origin in origins.items() if origin.header}
