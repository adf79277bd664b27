"""Cuts the optimiser's remarks down to those on the user's code."""

import re
from pathlib import Path

from livecxx.kernel import bundle
from livecxx.kernel.session.flags import holds_installed_headers
from livecxx.kernel.session.mangling import demangle

_REMARK = re.compile(r"^remark: (?P<file>[^<\n].*?):(?P<line>[1-9]\d*):\d+: (?P<text>.*)", re.M)
_SYMBOL = re.compile(r"\b(?:_Z[\w.$]+|__livecxx_statement_\d+)")
# The frontend itself marks small functions as always to be inlined.
_NOISE = re.compile(r"( with \(cost=always\).*)? at callsite .*")
_MAX_REMARKS = 100


def users_remarks(printed: str, cell: str) -> str:
    """``printed`` is what LLVM wrote of the cell with that name."""
    remarks = {
        (match["file"], int(match["line"]), _SYMBOL.sub(_name, _NOISE.sub("", match["text"])))
        for match in _REMARK.finditer(printed)
        if match["file"] == cell or _is_users_header(match["file"])
    }
    lines = [
        f"{file.removeprefix('./')}:{line}: remark: {text}\n"
        for file, line, text in sorted(remarks)
        if "__livecxx" not in text
    ]
    if len(lines) > _MAX_REMARKS:
        lines[_MAX_REMARKS:] = [f"... and {len(lines) - _MAX_REMARKS} more remarks\n"]
    return "".join(lines)


def _is_users_header(file: str) -> bool:
    path = Path(file)
    return "/" in file and not (path.is_relative_to(bundle.ROOT) or holds_installed_headers(path))


def _name(symbol: re.Match[str]) -> str:
    return "this cell" if "__livecxx_statement" in symbol[0] else demangle(symbol[0])
