"""What a heap block holds. The allocator knows only its size, and a pointer only a type."""

import re
from contextlib import suppress
from dataclasses import dataclass

from ..dynamic import dynamic_name
from ..memory import Unreadable
from ..objects import POINTER_SIZE, Object
from ..types import Category, Type


@dataclass(frozen=True)
class HeapBlock:
    start: int
    size: int
    is_freed: bool


def object_in(block: HeapBlock, target: Object, pointer: Type) -> Object:
    """The array that ``target`` is an element of, if the block is one; else ``target`` itself."""
    element, offset = target.type, target.address - block.start
    if not element.size or not block.size:
        return target.at(block.start, Type(0, f"{block.size:,} bytes", Category.OPAQUE, block.size))
    is_raw = not pointer.template or pointer.template == "__gnu_cxx::__normal_iterator"
    if not is_raw and not re.match(r"[^<]*<[^,]*\[\]", pointer.name):
        return target
    has_flexible_array = any(not target.types[each.type].size for each in element.fields[-1:])
    if has_flexible_array or (offset and _is_shared_with_counts(target.at(block.start))):
        return target
    skipped = _cookie(block, target) if offset else 0
    count, rest = divmod(block.size - skipped, element.size)
    # A class may be allocated with room to spare, or be the base of a larger one.
    if (offset - skipped) % element.size or (rest and element.category is Category.RECORD):
        return target
    if count <= 1 and not skipped:
        return target.at(block.start)
    return target.at(block.start + skipped, _array_of(element, count))


def _cookie(block: HeapBlock, target: Object) -> int:
    """The room in which ``new[]`` keeps the count of objects that have a destructor."""
    room = max(POINTER_SIZE, target.type.align)
    if target.type.category is Category.RECORD and target.address >= block.start + room:
        with suppress(Unreadable):
            count = target.at(block.start + room - POINTER_SIZE).word()
            return room if room + count * target.type.size == block.size else 0
    return 0


def _is_shared_with_counts(start: Object) -> bool:
    """Whether the block is from ``make_shared``, which puts the counts before the object."""
    with suppress(Unreadable):
        return dynamic_name(start).startswith("St23_Sp_counted_ptr_inplace")
    return False


def _array_of(element: Type, count: int) -> Type:
    head, bracket, extents = element.name, "", ""
    if element.category is Category.ARRAY:
        head, bracket, extents = element.name.partition("[")
    name = f"{head}[{count}]{bracket}{extents}"
    return Type(0, name, Category.ARRAY, count * element.size, element.align, element.id, count)
