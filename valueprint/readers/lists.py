"""Linked lists of the user's own nodes. They are read in a loop, so length is not depth."""

from contextlib import suppress
from dataclasses import replace

from .. import limits
from ..memory import Unreadable
from ..objects import Object
from ..reading import Reading
from ..tree import Kind
from ..types import Category, UnknownLayout
from ..value import Value
from .links import links_of
from .pointers import pointee
from .records import members, record
from .registry import reads


@reads(Category.RECORD)
def record_or_list(of: Object, reading: Reading) -> Value:
    if not reading.follows_pointers or of.type.printers or of.type.template.startswith("std::"):
        return record(of, reading)
    links = links_of(of, dict(members(of)))
    # From its last node, a doubly linked list reads backwards.
    for link, back in ((links.forward, links.back), (links.back, links.forward)):
        if links.forward and link and len(nodes := _walk(of, link, reading)) > 1:
            return _list(nodes, link, back, reading)
    return record(of, reading)


def _target(node: Object, link: str) -> Object | None:
    with suppress(Unreadable, UnknownLayout):
        if (member := dict(members(node)).get(link)) and (target := pointee(member)):
            return target if target.address else None
    return None


def _walk(first: Object, link: str, reading: Reading) -> list[Object]:
    """The nodes up to the end, the limit, or one that is shown elsewhere or in another way."""
    nodes = {first.address: first}
    node: Object | None = first
    while node and len(nodes) < limits.ELEMENTS and reading.has_room:
        target = _target(node, link)
        node = target and reading.follow(target)
        if not node or node.address in nodes or node.type.printers:
            break
        if link not in dict(members(node)):
            break
        nodes[node.address] = node
    return list(nodes.values())


def _list(nodes: list[Object], link: str, back: str, reading: Reading) -> Value:
    for number, node in enumerate(nodes, 1):
        reading.mark(node, f"<node {number}>")
    values: list[Value] = []
    for node, before in zip(nodes, [None, *nodes], strict=False):
        fields: list[tuple[str, Object | Value]] = [
            (name, _unfollowed(member) if name == link else member)
            for name, member in members(node)
        ]
        value = reading.record(node, fields)
        if link not in value.names:  # The result is full.
            break
        behind = _target(node, back) if back in value.names else None
        is_linked_back = before and behind and behind.address == before.address
        values.append(replace(value, link=link, back_link=back if is_linked_back else ""))
    if values:
        value = _joined(nodes, values, _end(nodes, len(values), link, reading))
    for node in nodes:
        reading.mark(node, "<shown above>")
    return value


def _unfollowed(link: Object) -> Value:
    return Value(link.type.name, Kind.POINTER, "...")


def _end(nodes: list[Object], count: int, link: str, reading: Reading) -> Value:
    """The link of the last of the ``count`` nodes that were read."""
    member, target = dict(members(nodes[count - 1]))[link], _target(nodes[count - 1], link)
    for number, node in enumerate(nodes[:count], 1):
        if target and target.address == node.address:
            return Value(member.type.name, Kind.POINTER, f"<cycle> to node {number}")
    is_cut = count < len(nodes) or (count == limits.ELEMENTS and target and reading.follow(target))
    return _unfollowed(member) if is_cut else reading.value(member)


def _joined(nodes: list[Object], values: list[Value], end: Value) -> Value:
    """Each value, with the next as what its link points to."""
    name, pointer = values[0].link, end
    for index, value in reversed(list(enumerate(values))):
        at, node = value.names.index(name), nodes[index]
        value = replace(value, children=(*value.children[:at], pointer, *value.children[at + 1 :]))
        if index:
            static = _target(nodes[index - 1], name)
            assert static
            value = replace(value, is_derived=node.type is not static.type)
            pointer = Value(end.type, Kind.POINTER, hex(static.address), static.address, (value,))
    return value
