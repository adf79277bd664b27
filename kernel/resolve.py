"""Print the library that defines each symbol, without loading any."""

from __future__ import annotations

import argparse
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from livecxx.kernel import bundle

if TYPE_CHECKING:
    from livecxx.resolver import SymbolQuery


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("symbols", nargs="+", metavar="SYMBOL", help="a name as the linker sees it")
    parser.add_argument(
        "-L",
        dest="folders",
        action="append",
        default=[],
        type=_folder,
        metavar="DIR",
        help="search this folder first; may be repeated",
    )
    parser.add_argument(
        "--header",
        type=_header,
        help="the header that declares the symbols: a path, or a name as in #include",
    )
    parser.add_argument("--all", action="store_true", help="print every candidate, the best first")
    parser.add_argument(
        "--json",
        action="store_true",
        help="print one object: for each symbol a path or null, or with --all a list of paths",
    )


def run(arguments: argparse.Namespace) -> int:
    """The exit status is 1 if a symbol is unresolved."""
    from livecxx.kernel.session.linking.search import search_paths
    from livecxx.resolver import EXHAUSTIVE, Header, LibraryResolver, SearchPolicy

    resolver = LibraryResolver(search_paths(arguments.folders, os.environ, Path()))
    header = arguments.header and Header.read(arguments.header)
    query = resolver.resolve(
        arguments.symbols,
        headers=dict.fromkeys(arguments.symbols, header) if header else None,
        policy=EXHAUSTIVE if arguments.all else SearchPolicy(),
    )
    _print(query, arguments.all, arguments.json)
    for symbol in query.unresolved:
        print(f"livecxx resolve: no library to load for {symbol}", file=sys.stderr)
    return 1 if query.unresolved else 0


def _print(query: SymbolQuery, every: bool, as_json: bool) -> None:
    ranked = {
        symbol: [str(each.library.path) for each in candidates if each.is_eligible]
        for symbol, candidates in query.candidates.items()
    }
    if as_json:
        best = {symbol: next(iter(paths), None) for symbol, paths in ranked.items()}
        print(json.dumps(ranked if every else best, indent=2))
        return
    for symbol, paths in ranked.items():
        for path in paths if every else paths[:1]:
            print(f"{symbol}\t{path}")


def _folder(text: str) -> Path:
    if not os.path.isdir(text):
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text)


def _header(name: str) -> Path:
    for folder in (Path(), *bundle.include_folders()):
        if os.path.isfile(folder / name) and os.access(folder / name, os.R_OK):
            return folder / name
    raise argparse.ArgumentTypeError(f"cannot find the header {name}")
