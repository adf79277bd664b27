"""Reads one object into ``Part``s with the ordinary readers, and follows none of its pointers."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from itertools import islice

from .. import limits, readers
from ..memory import Unreadable
from ..objects import Object
from ..readers.links import Links, links_of
from ..reading import Item, Reading, scalar
from ..text import ValueToString
from ..tree import Kind
from ..types import Category, Type
from ..value import Value
from .model import Link, Part, Shape, Tone

_LONGEST_TEXT = 40
# What Clang fills a local variable with until it is given a value.
_UNSET_INTEGER, _UNSET_FLOAT = b"\xaa", b"\xff"
# The same of a new block, from AddressSanitizer, and from when it was last freed.
_UNSET_BLOCKS = (b"\xbe", b"\xfd")
_ENDS = {"std::stack": ("", "top"), "std::queue": ("front", "back")}


@dataclass(frozen=True)
class Pointer:
    part: Part
    of: Object
    target: Object


@dataclass(frozen=True)
class Array:
    """Objects that lie side by side, of which ``part`` may show only the first."""

    part: Part
    first: Object
    count: int


@dataclass
class Contents:
    """What was found in the objects that were read."""

    objects: list[tuple[Part, Object]] = field(default_factory=list)
    """Each comes before its own parts."""
    pointers: list[Pointer] = field(default_factory=list)
    arrays: list[Array] = field(default_factory=list)


@dataclass(frozen=True, slots=True, repr=False)
class _Located(Value):
    of: Object | None = None
    pointer: tuple[Object, Object] | None = None
    array: tuple[Object, int] | None = None
    links: Links | None = None


def _located(value: Value) -> _Located:
    if isinstance(value, _Located):
        return value
    return _Located(*(getattr(value, each.name) for each in fields(Value)))


class PartReader(Reading):
    """``cells`` bounds all that it reads, of any number of objects."""

    follows_pointers = False

    def __init__(self, cells: int) -> None:
        super().__init__(readers.find)
        self._budget = cells
        self.contents = Contents()

    def part(self, of: Object, is_local: bool = False) -> Part:
        """An array of characters is spelt out here, though it is a string within a struct."""
        if of.type.category is Category.ARRAY and of.target.category is Category.CHARACTER:
            with suppress(Unreadable):
                letters = self.array(of, of.at(of.address, of.target), of.type.count)
                return self._part(replace(_located(letters), of=of), is_local)
        return self._part(self.value(of), is_local)

    def local(self, of: Object) -> Part:
        """As ``part``, for a variable, which may have been given no value."""
        return self.part(of, is_local=True)

    def reference(self, referent: Object) -> Part:
        type = Type(0, f"{referent.type.name} &", Category.REFERENCE)
        return self._part(self.pointer(referent.at(0, type), referent), is_local=False)

    def value(self, of: Object) -> Value:
        return replace(_located(super().value(of)), of=of)

    def from_memory(self, of: Object) -> Value:
        held = of
        if of.type.template == "std::reference_wrapper" and "_M_data" in of:
            held = of["_M_data"]
        is_pointer = held.type.category in (Category.POINTER, Category.REFERENCE)
        if is_pointer and held.target.category is not Category.FUNCTION:
            with suppress(Unreadable):
                return self.pointer(held, held.pointee())
        return super().from_memory(of)

    def pointer(self, of: Object, pointee: Object) -> Value:
        return _Located(of.type.name, Kind.POINTER, "", pointer=(of, pointee))

    def array(self, of: Object, first: Object, size: int) -> Value:
        if of.type.template == "std::span":  # Its elements are another object's.
            view = [("data", self.pointer(of, first)), ("size", scalar(of, str(size), size))]
            return super().record(of, view)
        return replace(_located(super().array(of, first, size)), array=(first, size))

    def record(self, of: Object, members: Sequence[tuple[str, Object | Value]]) -> Value:
        objects = {name: each for name, each in members if isinstance(each, Object)}
        return replace(_located(super().record(of, members)), links=links_of(of, objects))

    def collect(
        self,
        of: Object,
        items: Iterable[Item],
        size: int | None,
        read: Callable[[Item], Value],
        kind: Kind = Kind.SEQUENCE,
    ) -> Value:
        most = limits.DRAWN_INNER_ELEMENTS if self._depth else limits.DRAWN_ELEMENTS
        return super().collect(of, islice(items, most), size, read, kind)

    def charge(self, text: str) -> None:
        """A long text is cut to fit its cell."""

    def _part(self, value: Value, is_local: bool, label: str = "") -> Part:
        value = _located(value)
        part = Part(Shape.VALUE, label=label)
        if value.of:
            part.address = value.of.address
            self.contents.objects.append((part, value.of))
        if value.array:
            self.contents.arrays.append(Array(part, *value.array))
        if value.pointer:
            part.shape, part.points_to = Shape.POINTER, value.pointer[1].address
            self.contents.pointers.append(Pointer(part, *value.pointer))
        elif value.text is None and (value.children or value.omitted != 0):
            self._add_children(part, value, is_local)
        else:
            part.text, part.tone = _text(value, is_local)
        return part

    def _add_children(self, part: Part, value: _Located, is_local: bool) -> None:
        is_map = value.kind in (Kind.MAP, Kind.MULTIMAP)
        part.shape = Shape.FIELDS if _names(value) else Shape.ELEMENTS
        for child, label in zip(value, _names(value) or _captions(value), strict=True):
            entry = replace(child, names=("key", "value")) if is_map and len(child) == 2 else child
            part.children.append(self._part(entry, is_local, label))
        if value.omitted != 0:
            more = "…" if value.omitted is None else f"… {value.omitted:,} more"
            part.children.append(Part(Shape.FILLER, more, Tone.QUIET))
        if links := value.links:
            roles = {links.forward: Link.FORWARD, links.back: Link.BACK}
            roles |= dict.fromkeys(links.branches, Link.BRANCH)
            for member in part.children:
                if member.label and (role := roles.get(member.label)):
                    for each in member.walk():
                        each.link = role


def _names(value: _Located) -> Sequence[str]:
    if value.kind is Kind.UNEXPECTED:
        return ("unexpected",)
    if value.kind is Kind.TUPLE and not value.names and value.type.startswith("std::pair<"):
        return ("first", "second")[: len(value)]
    return value.names


def _captions(value: _Located) -> Sequence[str]:
    template = value.type.partition("<")[0]
    captions = [""] * len(value)
    if template in _ENDS and captions:
        captions[0] = _ENDS[template][0]
        if value.omitted == 0:
            captions[-1] = ", ".join(filter(None, (captions[-1], _ENDS[template][1])))
        return captions
    has_indexes = value.array or template in ("std::vector", "std::deque", "std::tuple")
    return [str(index) for index in range(len(value))] if has_indexes else captions


def _text(value: _Located, is_local: bool) -> tuple[str, Tone]:
    if value.of and value.kind is Kind.SCALAR and _is_unset(value, value.of, is_local):
        return "?", Tone.WRONG
    if value.text is None:
        return "{}" if value.kind is Kind.RECORD else "empty", Tone.QUIET
    if value.kind is Kind.POINTER:  # to a function, or to nothing
        name = value.text.partition("<")[2].removesuffix(">")
        text = name or value.text.replace("nullptr", "null")
        return shortened(text), Tone.PLAIN if value.data else Tone.QUIET
    is_wrong = value.text == "<unreadable>"
    tone = Tone.WRONG if is_wrong else Tone.QUIET if value.kind is Kind.UNREAD else Tone.PLAIN
    return shortened(ValueToString().body(value)), tone


def _is_unset(value: Value, of: Object, is_local: bool) -> bool:
    """An unsigned number with that pattern may well be a mask, so it is shown as it is."""
    if not is_local:
        is_number = of.type.category is Category.INTEGER and _has_pattern(of.type)
        return is_number and any(of.bytes() == byte * of.type.size for byte in _UNSET_BLOCKS)
    if isinstance(value.data, float):
        return math.isnan(value.data) and of.bytes().startswith(_UNSET_FLOAT * min(of.type.size, 8))
    return _has_pattern(of.type) and of.bytes() == _UNSET_INTEGER * of.type.size


def _has_pattern(type: Type) -> bool:
    if type.category is Category.INTEGER:
        return type.signed and type.size >= 4
    return type.category in (Category.BOOL, Category.CHARACTER, Category.ENUM)


def shortened(text: str, most: int = _LONGEST_TEXT) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
