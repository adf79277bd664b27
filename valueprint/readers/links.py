"""Tells the nodes of lists from those of trees, by the members that point to their own class."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import permutations

from ..memory import Unreadable
from ..objects import Object
from ..types import Category, Type, UnknownLayout
from .pointers import pointee

_FORWARD = ("next", "nxt", "succ")
_BACK = ("prev", "prv", "pred", "back", "parent")
_SMART_POINTERS = ("std::unique_ptr", "std::shared_ptr", "std::weak_ptr")


@dataclass(frozen=True)
class Links:
    """The names of a node's links. A list has ``forward``, and a tree or a graph has not."""

    forward: str = ""
    back: str = ""
    branches: tuple[str, ...] = ()
    """All the others, among them arrays and containers of pointers."""


def links_of(node: Object, members: Mapping[str, Object]) -> Links:
    """Names decide where they can, so that a list is still one while its links are half set."""
    names = [name for name, member in members.items() if _leads_to(member, member.type, node.type)]
    single = [name for name in names if _is_pointer(members[name].type)]
    forward, back = _named(single, _FORWARD), _named(single, _BACK)
    if len(names) == 1 and single:
        return Links(forward=single[0])
    if len(names) == len(single) == 2:
        if back:
            return Links(next(name for name in single if name != back), back)
        for there, home in permutations(single):
            if _returns(node, members[there], members[home]) and forward in ("", there):
                return Links(*((there, home) if forward else single))
    return Links(forward, back, tuple(name for name in names if name not in (forward, back)))


def _named(names: list[str], words: tuple[str, ...]) -> str:
    return next((name for name in names if any(word in name.lower() for word in words)), "")


def _is_pointer(type: Type) -> bool:
    return type.category is Category.POINTER or type.template in _SMART_POINTERS


def _leads_to(of: Object, type: Type, node: Type) -> bool:
    """Whether that is a pointer to the node's class or a base, or a collection of such."""
    inner = [*type.arguments[:2], *filter(None, [type.target])]
    if _is_pointer(type):
        return any(_is_a(of, node, of.types[each]) for each in inner[:1])
    return any(_leads_to(of, of.types[each], node) for each in inner)


def _is_a(of: Object, type: Type, base: Type) -> bool:
    return type is base or any(_is_a(of, of.types[each.type], base) for each in type.bases)


def _returns(node: Object, there: Object, home: Object) -> bool:
    """Whether the neighbour by one link points back by the other."""
    with suppress(Unreadable, UnknownLayout):
        if (neighbour := pointee(there)) and neighbour.address not in (0, node.address):
            back = pointee(home.at(home.address - node.address + neighbour.address))
            return back is not None and back.address == node.address
    return False
