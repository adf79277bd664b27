"""How the types of C lie in memory, as frontend/Query/TypeDescriptions.cpp describes them."""

from __future__ import annotations

import ctypes
import enum
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

_FLOATS = {"single": ctypes.c_float, "double": ctypes.c_double, "extended": ctypes.c_longdouble}
_MALLOC_ALIGNMENT = 16


class Category(enum.Enum):
    OPAQUE = "opaque"  # and whatever else Python has nothing for
    BOOL = "bool"
    CHARACTER = "character"
    INTEGER = "integer"
    ENUM = "enum"
    FLOAT = "float"
    COMPLEX = "complex"
    POINTER = "pointer"
    ARRAY = "array"
    STRUCT = "record"
    UNION = "union"
    FUNCTION = "function"

    @classmethod
    def _missing_(cls, _: object) -> Category:
        return cls.OPAQUE


class Field(NamedTuple):
    layout: Layout
    offset: int  # in bits
    width: int | None  # of a bit-field
    is_const: bool


class Layout:
    """A canonical type without qualifiers. ``table`` has the descriptions that it leads to."""

    def __init__(self, id: int, table: Mapping[int, Mapping[str, Any]]) -> None:
        self.id, self._table = id, table
        facts = self._facts = table.get(id, {})
        if facts.get("category") == "atomic":
            facts = self._facts = table[facts["target"]]
        self.name: str = facts.get("name", "?")
        self.category = Category(facts.get("category"))
        self.size: int = facts.get("size", 0)
        self.bits: int = facts.get("bits", 8 * self.size)  # A _BitInt may have fewer than its size.
        self.alignment: int = facts.get("align", 1)
        self.count: int = facts.get("count", 0)  # of an array; 0 if that is variable
        self.is_signed: bool = facts.get("signed", False)
        self.to_const: bool = facts.get("to_const", False)
        self.is_variadic: bool = facts.get("is_variadic", False)
        self.float_type: Any = _FLOATS.get(facts.get("format", ""))
        if self.category is Category.FLOAT and not self.float_type:
            self.category = Category.OPAQUE

    @classmethod
    def first_of(cls, descriptions: Sequence[Mapping[str, Any]]) -> Layout:
        return cls(descriptions[0]["id"], {each["id"]: each for each in descriptions})

    @functools.cached_property
    def target(self) -> Layout:
        """What it points to, consists of, or returns."""
        return Layout(self._facts["target"], self._table)

    @functools.cached_property
    def parameters(self) -> Sequence[Layout]:
        return [Layout(each, self._table) for each in self._facts["parameters"]]

    @functools.cached_property
    def fields(self) -> Mapping[str, Field]:
        """By name, with those of anonymous members in their place."""
        return dict(self._fields(0, in_const=False))

    @functools.cached_property
    def shape(self) -> tuple[int, ...]:
        return (self.count, *self.target.shape) if self.category is Category.ARRAY else ()

    @functools.cached_property
    def element(self) -> Layout:
        """What is left of it without ``shape``."""
        return self.target.element if self.shape else self

    @functools.cached_property
    def dtype(self) -> str:
        """NumPy's name for it, if it is a number."""
        match self.category:
            case Category.BOOL:
                return "?"
            case Category.INTEGER | Category.ENUM if self.bits == 8 * self.size <= 64:
                return f"{'i' if self.is_signed else 'u'}{self.size}"
            case Category.FLOAT:
                return f"f{self.size}"
            case Category.COMPLEX if self.target.category is Category.FLOAT:
                return f"c{self.size}"
        return ""

    @functools.cached_property
    def signature(self) -> object:
        """Equal for two types whose objects can stand for each other. An id changes too often."""
        if self.category is Category.ARRAY:
            return self.count, self.target.signature
        fields = [(name, f.offset, f.width, f.layout.signature) for name, f in self.fields.items()]
        return self.name, self.size, fields

    def _fields(self, start: int, in_const: bool) -> Iterator[tuple[str, Field]]:
        for each in self._facts.get("fields", ()):
            layout, offset = Layout(each["type"], self._table), start + each["offset"]
            is_const = in_const or each["is_const"]
            if each["name"]:
                yield each["name"], Field(layout, offset, each.get("width"), is_const)
            else:
                yield from layout._fields(offset, is_const)


class Place(NamedTuple):
    """Where an object is now. It must be used at once, since a cell may define it elsewhere."""

    layout: Layout
    address: int
    is_const: bool = False
    owner: object = None  # Python's memory, if it lies there

    def part(self, layout: Layout, offset: int) -> Place:
        return self._replace(layout=layout, address=self.address + offset)

    def member(self, field: Field) -> Place:
        """A field that is no bit-field."""
        part = self.part(field.layout, field.offset // 8)
        return part._replace(is_const=self.is_const or field.is_const)

    def read(self) -> bytes:
        return ctypes.string_at(self.address, self.layout.size)

    @property
    def pointer(self) -> int:
        """The value of a pointer."""
        return int.from_bytes(self.read(), "little")

    @classmethod
    def holding(cls, layout: Layout, data: bytes) -> Place:
        """A new object, which Python owns."""
        alignment = max(layout.alignment, _MALLOC_ALIGNMENT)
        memory = ctypes.create_string_buffer(len(data) + alignment)
        address = ctypes.addressof(memory) + -ctypes.addressof(memory) % alignment
        ctypes.memmove(address, data, len(data))
        return cls(layout, address, owner=memory)
