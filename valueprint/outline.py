"""Reads a value one level at a time, for a tree that the user opens as far as they like."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from functools import partial

from . import limits, readers
from .diagram import Heap
from .diagram.blocks import object_in
from .objects import Object
from .reading import Reading
from .text import ValueToString, ellipsis
from .tree import Kind
from .types import Category
from .value import Value

Branches = Iterator[tuple[str, Value]]


@dataclass(frozen=True, slots=True, repr=False)
class _Closed(Value):
    """As much of an object as fits on a line. It is good while its process stands still."""

    open: Callable[[], Branches] = field(kw_only=True)


def outline(of: Object, heap: Heap) -> Value:
    """The line of a variable, which ``branches`` can open."""
    return _closed(_Glance(heap).root(of), lambda: _Level(heap).branches(of, is_variable=True))


def has_branches(value: Value) -> bool:
    return bool(value.children) or (value.kind is Kind.UNREAD and isinstance(value, _Closed))


def branches(value: Value) -> Branches:
    """The labelled parts of any value. Only those of an ``outline`` go past what has been read."""
    return value.open() if isinstance(value, _Closed) else _labelled(value)


def one_line(value: Value) -> str:
    return " ".join(map(str.strip, ValueToString().body(value).splitlines()))


def _closed(value: Value, open: Callable[[], Branches]) -> Value:
    if not value.children:
        return value
    return _Closed(**{each.name: getattr(value, each.name) for each in fields(Value)}, open=open)


def _labelled(value: Value, more: Callable[[], Branches] | None = None) -> Branches:
    if value.kind is Kind.POINTER and value.children:
        if not value[0].children or value[0].kind is Kind.POINTER:
            yield "*", value[0]
            return
        value = value[0]
    for index, child in enumerate(value):
        if value.kind is Kind.RECORD:
            yield value.names[index], child
        elif value.kind in (Kind.MAP, Kind.MULTIMAP) and len(child) == 2:
            yield f"[{one_line(child[0])}]", child[1]
        else:
            yield f"[{index}]", child
    if value.omitted != 0:
        text = ellipsis(value.omitted).lstrip(". ")
        yield (
            "...",
            _Closed("", Kind.UNREAD, text, open=more) if more else Value("", Kind.UNREAD, text),
        )


class _WithHeap(Reading):
    """A pointer to the start of an array on the heap leads to all of that."""

    def __init__(self, heap: Heap) -> None:
        super().__init__(readers.find)
        self._heap = heap

    def pointer(self, of: Object, pointee: Object) -> Value:
        block = self._heap(pointee.address) if pointee.address and pointee.type.size else None
        if block and not block.is_freed:
            whole = object_in(block, pointee, of.type)
            if whole.address == pointee.address and whole.type.category is Category.ARRAY:
                pointee = whole
        return super().pointer(of, pointee)


class _Glance(_WithHeap):
    """Follows no pointer within a pointee, or one branch of a tree would fill the line."""

    def __init__(self, heap: Heap) -> None:
        super().__init__(heap)
        self._budget = limits.VALUES_ON_A_LINE
        self._is_in_pointee = False

    def pointer(self, of: Object, pointee: Object) -> Value:
        if self._is_in_pointee and self._depth and pointee.address:
            return Value(of.type.name, Kind.POINTER, hex(pointee.address), pointee.address)
        outer, self._is_in_pointee = self._is_in_pointee, True
        try:
            return super().pointer(of, pointee)
        finally:
            self._is_in_pointee = outer


class _Level(_WithHeap):
    """Reads one object, or what it points to, and takes a glance at each part."""

    follows_pointers = False

    def __init__(self, heap: Heap) -> None:
        super().__init__(heap)
        self._rest: Callable[[], Branches] | None = None

    def branches(self, of: Object, is_variable: bool = False) -> Branches:
        value = self.root(of) if is_variable else self.value(of)
        return _labelled(value, self._rest)

    def value(self, of: Object) -> Value:
        return self._part(of) if self._depth else super().value(of)

    def array(self, of: Object, first: Object, size: int) -> Value:
        if not self._depth:
            self._rest = partial(self._elements, first, range(limits.ELEMENTS, size))
        return super().array(of, first, size)

    def _part(self, of: Object) -> Value:
        return _closed(_Glance(self._heap).value(of), lambda: _Level(self._heap).branches(of))

    def _elements(self, first: Object, indexes: range) -> Branches:
        """Those elements, or if they are many, groups of them."""
        step = 1
        while indexes.stop - indexes.start > step * limits.ELEMENTS:
            step *= limits.ELEMENTS
        for start in range(indexes.start - indexes.start % step, indexes.stop, step):
            if step == 1:
                yield f"[{start}]", self._part(first.at(first.address + start * first.type.size))
            else:
                group = range(max(start, indexes.start), min(start + step, indexes.stop))
                open = partial(self._elements, first, group)
                yield f"[{group[0]} to {group[-1]}]", _Closed("", Kind.UNREAD, "", open=open)
