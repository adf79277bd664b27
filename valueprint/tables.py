"""Writes a range of structs, or a matrix, as an HTML table."""

import re
from collections.abc import Iterable, Sequence
from html import escape

from .text import ValueToString, ellipsis
from .tree import Kind, ValueTree

_WIDTH = 60
_CELL_TEXT = ValueToString(width=_WIDTH)
_BREAKABLE = re.compile(r"[ +-]")  # Browsers merge spaces, and break a line in 1e-05.


def html_table(value: ValueTree) -> str | None:
    """The table of a value that has the shape of one."""
    if value.kind is not Kind.SEQUENCE or not value.children:
        return None
    first = value[0]
    if all(map(_own_html, value)):
        return _table(value, [], ([row] for row in value))
    if first.names and all(_is_plain_record(row) and row.names == first.names for row in value):
        return _table(value, first.names, value)
    if first.children and all(_is_numbers(row) and _length(row) == _length(first) for row in value):
        more = [ellipsis(first.omitted)] if first.omitted != 0 else []
        return _table(value, [*map(str, range(len(first))), *more], value)
    return None


def _is_plain_record(value: ValueTree) -> bool:
    return value.kind is Kind.RECORD and value.text is None


def _is_numbers(row: ValueTree) -> bool:
    numeric = (isinstance(cell.data, int | float | complex) for cell in row)
    return row.kind is Kind.SEQUENCE and all(numeric)


def _length(row: ValueTree) -> int | None:
    return None if row.omitted is None else len(row) + row.omitted


def _own_html(value: ValueTree) -> str | None:
    """The markup that a value offers for itself. Nothing else enters a table unescaped."""
    media = value.media or {}
    if isinstance(markup := media.get("text/html", media.get("image/svg+xml")), str):
        return markup
    for mime in ("image/png", "image/jpeg", "image/gif"):
        if isinstance(encoded := media.get(mime), str):
            return f'<img src="data:{mime};base64,{escape(encoded)}">'
    return None


def html_text(text: str, code_attributes: str = "") -> str:
    """Markup that shows as ``text``. Outside <code> and <pre>, notebooks typeset ``$...$``."""
    if "\n" in text:
        return f'<pre style="text-align: left; white-space: pre">{escape(text)}</pre>'
    is_like_tex = "$" in text or "\\" in text
    return f"<code{code_attributes}>{escape(text)}</code>" if is_like_tex else escape(text)


def _cell(value: ValueTree) -> str:
    if markup := _own_html(value):
        return f"<td>{markup}</td>"
    text = _CELL_TEXT.body(value)
    if not _BREAKABLE.search(text):
        return f"<td>{html_text(text)}</td>"
    is_prose = isinstance(value.data, str) and len(text) > _WIDTH
    style = f"white-space: pre-wrap; min-width: {_WIDTH // 2}em" if is_prose else "white-space: pre"
    # JupyterLab's rules for <td> and <code> beat a style that they would inherit.
    attributes = f' style="{style}"'
    return f"<td{attributes}>{html_text(text, attributes)}</td>"


def _table(value: ValueTree, columns: Sequence[str], rows: Iterable[Iterable[ValueTree]]) -> str:
    lines = ["<table>", f'<caption style="white-space: nowrap">{html_text(value.type)}</caption>']
    if columns:
        heads = "".join(f"<th>{html_text(column)}</th>" for column in columns)
        lines.append(f"<thead><tr><th></th>{heads}</tr></thead>")
    lines.append("<tbody>")
    for index, row in enumerate(rows):
        cells = "".join(map(_cell, row))
        lines.append(f"<tr><th>{index}</th>{cells}</tr>")
    if value.omitted != 0:
        span = 1 + max(len(columns), 1)
        more = ellipsis(value.omitted)
        lines.append(f'<tr><td colspan="{span}" style="text-align: left">{more}</td></tr>')
    return "\n".join([*lines, "</tbody>", "</table>"])
