"""Writes a ``Value`` as text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .tree import Kind, ValueTree

_INDENT = "  "
_NARROWEST = 40


@dataclass(frozen=True)
class ValueToString:
    """Formats values. One that is wider than ``width`` is wrapped over indented lines."""

    width: int = 100

    def __call__(self, value: ValueTree) -> str:
        """Give ``(type) value``."""
        body = self.body(value)
        return f"({value.type})" + ("\n" if _is_block(value) else " ") + body

    def body(self, value: ValueTree) -> str:
        """Give the value without its type."""
        return _body(value, self.width)


def ellipsis(omitted: int | None) -> str:
    return "..." if omitted is None else f"... {omitted} more"


def _body(value: ValueTree, room: int) -> str:
    match value.kind:
        case Kind.POINTER if value.children:
            return _labelled(f"{value.text} ->", value[0], room)
        case Kind.UNEXPECTED:
            return f"unexpected({_nested(value[0], room)})"
        case Kind.SCALAR if value.omitted != 0:
            return f"{value.text} {ellipsis(value.omitted)}"
        case Kind.RECORD if value.link and value.text is None:
            return _linked_list(value, room)
    return _braces(value, room) if value.text is None else value.text


def _nested(value: ValueTree, room: int) -> str:
    body = _body(value, room)
    return f"({value.type}) {body}" if value.is_derived else body


def _is_block(value: ValueTree) -> bool:
    """Whether a printer wrote several lines, which stay aligned only if each starts a line."""
    return value.text is not None and "\n" in value.text


def _labelled(label: str, value: ValueTree, room: int) -> str:
    body = _nested(value, room)
    return f"{label}\n{_indented(body)}" if _is_block(value) else f"{label} {body}"


def _entry(entry: ValueTree, room: int) -> str:
    if len(entry) != 2:
        return _nested(entry, room)
    return _labelled(f"{_nested(entry[0], room)} =>", entry[1], room)


def _braces(value: ValueTree, room: int) -> str:
    inner = max(room - len(_INDENT), _NARROWEST)
    is_map = value.kind in (Kind.MAP, Kind.MULTIMAP)
    if value.kind is Kind.RECORD:
        fields = zip(value.names, value.children, strict=True)
        items = [_labelled(f"{name} =", child, inner) for name, child in fields]
    else:
        items = [(_entry if is_map else _nested)(child, inner) for child in value]
    more = [ellipsis(value.omitted)] if value.omitted != 0 else []
    if not items and not more:
        return "{}"
    line = "{ " + ", ".join(items + more) + " }"
    if len(line) <= room and "\n" not in line:
        return line
    if value.kind is not Kind.RECORD and not any(map(len, value)) and "\n" not in line:
        # An ellipsis stays with the elements that it continues.
        last = [", ".join(items[-2:] + more)]
        lines = _filled(items[:-2] + last if more and len(last[0]) < inner else items + more, inner)
    else:
        lines = items + more
    return "{\n" + _indented(",\n".join(lines)) + "\n}"


def _linked_list(first: ValueTree, room: int) -> str:
    """``{ v = 1 } -> { v = 2 } -> nullptr``: arrows stand for the members that link the nodes."""
    inner, nodes = max(room - len(_INDENT), _NARROWEST), first._nodes()
    items = [_nested(replace(_unlinked(first), is_derived=False), inner)]
    for node in nodes[1:]:
        items.append(f"{'<->' if node.back_link else '->'} {_nested(_unlinked(node), inner)}")
    items.append(f"-> {_body(nodes[-1][first.link], inner)}")
    line = " ".join(items)
    if len(line) <= room and "\n" not in line:
        return line
    rest = items[1:] if "\n" in line else _filled(items[1:], inner, " ")
    return items[0] + "\n" + _indented("\n".join(rest))


def _unlinked(node: ValueTree) -> ValueTree:
    kept = [at for at, name in enumerate(node.names) if name not in (node.link, node.back_link)]
    names, children = tuple(node.names[at] for at in kept), tuple(node[at] for at in kept)
    return replace(node, names=names, children=children, link="")


def _filled(items: Sequence[str], room: int, separator: str = ", ") -> list[str]:
    lines = [items[0]]
    for item in items[1:]:
        if len(lines[-1]) + len(separator) + len(item) + len(",") <= room:
            lines[-1] += separator + item
        else:
            lines.append(item)
    return lines


def _indented(text: str) -> str:
    return _INDENT + text.replace("\n", "\n" + _INDENT)
