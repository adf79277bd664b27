"""What the frontend knows of the symbols that a cell uses and does not define."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from livecxx.kernel.session.errors import CompileError
from livecxx.resolver import Header

Query = Callable[[dict[str, Any]], Any]


@dataclass(frozen=True)
class Declaration:
    """One answer of the query that frontend/Symbols.h describes."""

    name: str
    file: str  # a header's path or a cell's name
    line: int
    used_by: str | None
    siblings: Sequence[str]
    defined_alike: Sequence[str]
    header: Path | None  # None if a cell declares it


def find_declarations(query: Query, symbols: Sequence[str], folder: Path) -> dict[str, Declaration]:
    """The declarations of those symbols that have one. Relative paths count from ``folder``."""
    try:
        answer = query({"op": "declarations", "symbols": list(symbols)})
    except CompileError:
        return {}  # They only refine a choice or a message.
    return {
        symbol: Declaration(**fields, header=path if os.path.isfile(path) else None)
        for symbol, fields in answer.items()
        for path in [folder / fields["file"]]
    }


def headers(declarations: Mapping[str, Declaration]) -> dict[str, Header]:
    return {
        symbol: Header(declaration.header, tuple(declaration.siblings))
        for symbol, declaration in declarations.items()
        if declaration.header
    }
