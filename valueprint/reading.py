"""One walk over an object and all that it holds, within the limits."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from . import limits
from .dynamic import most_derived
from .memory import TooLarge, Unreadable
from .objects import Object
from .tree import Kind
from .types import Category, Type, UnknownLayout
from .value import Value

Item = TypeVar("Item")

Reader = Callable[[Object, "Reading"], Value]
"""Reads objects of one kind. It may raise ``Unreadable`` or ``UnknownLayout``."""


def scalar(of: Object, text: str, data: object) -> Value:
    return Value(of.type.name, Kind.SCALAR, text, data)


def unread(of: Object, text: str) -> Value:
    return Value(of.type.name, Kind.UNREAD, text)


class Reading:
    """The state of one walk, and the forms that readers build their values from.

    ``find_readers`` gives the readers of a type, best first. ``print`` comes before them, for a
    type that has printers, and gives None if none of these works.
    """

    follows_pointers = True

    def __init__(
        self,
        find_readers: Callable[[Type], list[Reader]],
        print: Callable[[Object, "Reading"], Value | None] | None = None,
    ) -> None:
        self._print = print
        self._find_readers = find_readers
        self._budget = limits.VALUES
        self._depth = 0
        self._chain = 0
        self._followed = 0
        self._marks: dict[tuple[int, Type], str] = {}

    @property
    def has_room(self) -> bool:
        """Whether a record or a sequence that is read now would show anything."""
        return self._budget > 0 and self._depth < limits.DEPTH

    def root(self, of: Object) -> Value:
        return self.indirect(of) or unread(of, "<unreadable>")

    def value(self, of: Object) -> Value:
        """Read an object whose type is exact: an element, a member, or a variable."""
        self._budget -= 1
        if of.type.printers and self._print and (printed := self._print(of, self)):
            return printed
        return self.from_memory(of)

    def from_memory(self, of: Object) -> Value:
        """Read an object, whatever printers its own type has."""
        for reader in self._find_readers(of.type):
            try:
                return reader(of, self)
            except UnknownLayout:
                continue
            except TooLarge as limit:
                return unread(of, str(limit))
            except Unreadable:
                break
        return unread(of, "<unreadable>")

    def indirect(self, of: Object) -> Value | None:
        """Read, as its dynamic type, what a pointer or reference leads to; None if nothing is."""
        if of.memory.is_freed(of.address):
            return unread(of, "<freed>")
        try:
            of.memory.read(of.address, min(of.type.size, 1))
        except Unreadable:
            return None
        whole = most_derived(of)
        key = (whole.address, whole.type)
        followed = self._followed = self._followed + 1
        if key in self._marks:
            return unread(whole, self._marks[key])
        if self._chain == limits.POINTERS:
            return unread(whole, "...")
        self._marks[key] = "<cycle>"
        self._budget -= limits.VALUES_PER_POINTER
        self._chain += 1
        value = self.value(whole)
        self._chain -= 1
        # A graph can have exponentially many paths to a node, so only leaves are shown twice.
        if self._followed > followed:
            self._marks[key] = "<shown above>"
        else:
            del self._marks[key]
        return value if whole.type is of.type else replace(value, is_derived=True)

    def pointer(self, of: Object, pointee: Object) -> Value:
        """``0x7f… -> 42``, for raw and smart pointers and for iterators."""
        name, address = of.type.name, pointee.address
        if not address:
            return Value(name, Kind.POINTER, of.type.null, None)
        if pointee.type.category is Category.OPAQUE:
            return Value(name, Kind.POINTER, hex(address), address)
        value = self.indirect(pointee) or unread(pointee, "<unreadable>")
        if value.kind is Kind.UNREAD:
            return Value(name, Kind.POINTER, f"{address:#x} {value.text}")
        return Value(name, Kind.POINTER, hex(address), address, (value,))

    def holding(self, of: Object, held: Object) -> Value:
        """The value of ``held`` under the type of ``of``."""
        return replace(self.value(held), type=of.type.name, is_derived=False)

    def sequence(
        self, of: Object, elements: Iterable[Object], size: int | None, kind: Kind = Kind.SEQUENCE
    ) -> Value:
        """The first few of ``elements``, which may be endless. ``size`` is None if unknown."""
        read = self._entry if kind in (Kind.MAP, Kind.MULTIMAP) else self.value
        return self.collect(of, elements, size, read, kind)

    def array(self, of: Object, first: Object, size: int) -> Value:
        """``size`` objects that lie side by side."""
        start, step, shown = first.address, first.type.size, min(size, limits.ELEMENTS)
        if size < 0 or (size and not step):
            raise Unreadable
        if size:
            of.memory.prefetch([(start, shown * step), (start + size * step - 1, 1)])
            of.memory.read(start, 1)
            of.memory.read(start + size * step - 1, 1)

        def element(index: int) -> Value:
            item = first.at(start + index * step)
            item.followers = shown - 1 - index
            return self.value(item)

        return self.collect(of, range(shown), size, element)

    def record(self, of: Object, members: Sequence[tuple[str, Object | Value]]) -> Value:
        """Members by name, of which some may have been read already."""
        with self._nested():
            children = tuple(
                member if isinstance(member, Value) else self.value(member)
                for _, member in self._within_budget(members)
            )
        names = tuple(name for name, _ in members[: len(children)])
        omitted = len(members) - len(children)
        return Value(of.type.name, Kind.RECORD, children=children, names=names, omitted=omitted)

    def follow(self, pointee: Object) -> Object | None:
        """As ``indirect``, for a reader that walks a list itself. None if it must not go there."""
        if pointee.memory.is_freed(pointee.address):
            return None
        try:
            pointee.bytes()
        except Unreadable:
            return None
        whole = most_derived(pointee)
        return None if (whole.address, whole.type) in self._marks else whole

    def mark(self, of: Object, text: str) -> None:
        """From now on, a pointer to that object reads as ``text``."""
        self._marks[of.address, of.type] = text
        self._followed += 1

    def collect(
        self,
        of: Object,
        items: Iterable[Item],
        size: int | None,
        read: Callable[[Item], Value],
        kind: Kind = Kind.SEQUENCE,
    ) -> Value:
        """A sequence of what ``read`` makes of each item."""
        wanted = limits.ELEMENTS if size is None else min(size, limits.ELEMENTS)
        with self._nested():
            children = tuple(map(read, self._within_budget(islice(items, wanted))))
        omitted = None if size is None else size - len(children)
        return Value(of.type.name, kind, children=children, omitted=omitted)

    def charge(self, text: str) -> None:
        """Count text towards the total size."""
        self._budget -= len(text) // limits.CHARACTERS_PER_VALUE

    @contextmanager
    def _nested(self) -> Iterator[None]:
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def _within_budget(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if self._budget <= 0 or self._depth > limits.DEPTH:
                return
            yield item

    def _entry(self, pair: Object) -> Value:
        children = (self.value(pair["first"]), self.value(pair["second"]))
        return Value(pair.type.name, Kind.TUPLE, children=children)
