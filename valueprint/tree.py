"""What was read of an object: an immutable tree that outlives the object and its process."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

Media = Mapping[str, object]
"""A MIME bundle."""


class Kind(Enum):
    SCALAR = auto()
    """A number, character, string or enumerator, or what a printer wrote."""
    SEQUENCE = auto()
    TUPLE = auto()
    MAP = auto()
    """Its children are tuples of a key and a value, as are those of a ``MULTIMAP``."""
    MULTIMAP = auto()
    RECORD = auto()
    POINTER = auto()
    """Its one child is what it points to, if that was read."""
    UNEXPECTED = auto()
    """Its one child is the error of a ``std::expected``."""
    UNREAD = auto()
    """Unreadable, opaque, or past a limit."""


@dataclass(frozen=True, slots=True, repr=False)
class ValueTree:
    """A value's data, which the writers of text and tables take. ``Value`` adds their output."""

    type: str
    kind: Kind
    text: str | None = None
    """How it reads. Where this is None, its children make up the text."""
    data: object = ...
    """A scalar as a Python object; a pointer's address."""
    children: tuple[Self, ...] = ()
    names: tuple[str, ...] = ()
    """The names of a record's children."""
    omitted: int | None = 0
    """How many children or characters were not read; None where their number is unknown."""
    media: Media | None = None
    """Its own MIME bundle, if it has one."""
    is_derived: bool = False
    """Whether ``type`` is a dynamic type that differs from the static one."""
    link: str = ""
    """For a node of a linked list, the member that points to the next."""
    back_link: str = ""
    """The member that points to the node before, if there is one and it does."""

    def __getitem__(self, key: object) -> Self:
        if self.kind in (Kind.MAP, Kind.MULTIMAP):
            for entry in self.children:
                if entry.children and entry[0].to_python() == key:
                    return entry[1]
        elif isinstance(key, int):
            return self.children[key]
        elif self.kind is Kind.POINTER and self.children:
            return self.children[0][key]
        elif key in self.names:
            return self.children[self.names.index(key)]
        raise KeyError(key)

    def __contains__(self, key: object) -> bool:
        """Whether a map has that key, a record that field, or anything else that child."""
        if self.kind in (Kind.MAP, Kind.MULTIMAP):
            return any(entry.children and entry[0].to_python() == key for entry in self.children)
        return key in self.names or any(key in (each, each.to_python()) for each in self.children)

    def __iter__(self) -> Iterator[Self]:
        return iter(self.children)

    def __len__(self) -> int:
        return len(self.children)

    def __bool__(self) -> bool:
        """Always true, so that ``if value:`` asks whether a cell had a result."""
        return True

    def _nodes(self) -> list[Self]:
        """This node of a linked list, and those after it."""
        nodes = [self]
        while (link := nodes[-1][self.link]).children and link[0].link == self.link:
            nodes.append(link[0])
        return nodes

    def to_python(self) -> object:
        """The value in Python's own types, with ``...`` in place of whatever was not read."""
        if not self.link:
            return self._from_items([child.to_python() for child in self.children])
        # From the end, since lists within lists nest deeper than Python may recurse.
        nodes = self._nodes()
        rest = nodes[-1][self.link].to_python()
        for node in reversed(nodes):
            fields = zip(node.names, node.children, strict=True)
            rest = node._from_items([rest if n == self.link else c.to_python() for n, c in fields])
        return rest

    def _from_items(self, items: list[object]) -> object:
        more = self.omitted != 0
        match self.kind:
            case Kind.SEQUENCE | Kind.MULTIMAP:
                return items + [...] * more
            case Kind.TUPLE:
                return (*items, *[...] * more)
            case Kind.MAP:
                pairs = [item if isinstance(item, tuple) else (..., ...) for item in items]
                pairs += [(..., ...)] * more
                by_key = {_hashable(pair[0]): pair[-1] for pair in pairs}
                # Two pointers are different keys, though what they point to may be equal.
                keys = [pair[0] for pair in pairs if pair[0] is not ...]
                return by_key if len(by_key.keys() - {...}) == len(keys) else pairs
            case Kind.RECORD:
                return dict([*zip(self.names, items, strict=True), *[(..., ...)] * more])
            case Kind.POINTER if items:
                return items[0]
            case Kind.UNEXPECTED:
                return {"unexpected": items[0]}
            case _:
                return (self.data, ...) if more else self.data


def _hashable(key: object) -> object:
    if isinstance(key, dict):
        key = list(key.items())
    return tuple(map(_hashable, key)) if isinstance(key, list | tuple) else key
