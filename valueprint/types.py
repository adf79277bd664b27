"""C++ types, as the frontend describes them. A type refers to others by id."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import NamedTuple


class Category(Enum):
    ARRAY = "array"
    ATOMIC = "atomic"
    BOOL = "bool"
    CHARACTER = "character"
    COMPLEX = "complex"
    ENUM = "enum"
    FLOAT = "float"
    FUNCTION = "function"
    INTEGER = "integer"
    MEMBER_POINTER = "member_pointer"
    NULLPTR = "nullptr"
    OPAQUE = "opaque"
    POINTER = "pointer"
    RECORD = "record"
    REFERENCE = "reference"
    UNION = "union"
    VECTOR = "vector"


_BUILT_IN = {Category.BOOL, Category.CHARACTER, Category.FLOAT, Category.INTEGER}


class Form(Enum):
    """A way to show an object by running code."""

    MIME = "mime"
    MATRIX = "matrix"
    STREAM = "stream"
    FORMAT = "format"
    RANGE = "range"


@dataclass(frozen=True)
class Printer:
    """``origin`` changes when the code behind the form is defined again."""

    form: Form
    origin: int


@dataclass(frozen=True)
class Field:
    """A data member or a base class. ``offset`` and a bit-field's ``width`` count bits."""

    type: int
    offset: int
    name: str = ""
    width: int | None = None


@dataclass(frozen=True, eq=False)
class Type:
    """A canonical type without qualifiers."""

    id: int
    name: str
    category: Category
    size: int = 0
    align: int = 1
    target: int | None = None
    """What it points to or consists of; a library class's ``value_type``."""
    count: int = 0
    signed: bool = False
    bits: int | None = None
    """The width of a ``_BitInt``."""
    format: str = ""
    """The encoding of a floating type."""
    owner: int | None = None
    """The class of a pointer to member."""
    enumerators: Mapping[int, str] = field(default_factory=dict)
    anonymous: bool = False
    null: str = "nullptr"
    """How a pointer's language spells its null value."""
    template: str = ""
    """A class's qualified name without template arguments."""
    arguments: Sequence[int] = ()
    numbers: Sequence[int] = ()
    """A library class's template arguments: those that are types, and those that are integers."""
    fields: Sequence[Field] = ()
    bases: Sequence[Field] = ()
    virtual_bases: Sequence[Field] = ()
    """Direct and indirect ones, where they lie in a complete object of this type."""
    rtti: str = ""
    printers: Sequence[Printer] = ()


class TypeQuery(NamedTuple):
    """Asks the frontend for one type, which one of the last three fields names."""

    known: Sequence[str]
    """The library templates that have readers, and so need no printer."""
    first_temporary_id: int
    """Types that exist only while the frontend answers take their ids from this one down."""
    type_id: int | None = None
    capture_id: int | None = None
    """Identifies the expression whose value running code has sent."""
    rtti: str | None = None
    """The name in a polymorphic object's ``type_info``."""


Describe = Callable[[TypeQuery], Sequence[Type]]
"""Gives the type that was asked for, if there is one, and then those that it leads to."""


class UnknownLayout(Exception):
    """A class lacks what its reader expects of it."""


class TypeTable:
    """The types that the frontend has described, each asked for once."""

    def __init__(self, describe: Describe, known: Collection[str]) -> None:
        self._describe = describe
        self._known = sorted(known)
        self._types: dict[int, Type] = {}
        self._captured: dict[int, Type] = {}
        self._dynamic: dict[str, Type | None] = {}
        self._members: dict[Type, dict[str, Field]] = {}

    def __getitem__(self, type_id: int | None) -> Type:
        if type_id is None:
            raise UnknownLayout
        if type_id not in self._types:  # An alias or a qualifier has an id of its own.
            self._types[type_id] = self._require(type_id=type_id)
        return self._types[type_id]

    def array_of(self, element_id: int, lengths: Sequence[int], is_pointer: bool) -> int:
        """A temporary id for a variable-length array's type as it now is, or for its pointer's."""
        made = self[element_id]
        base, bracket, bounds = made.name.partition("[")
        bounds = bracket + bounds
        for count in reversed(lengths):
            bounds, size = f"[{count}]{bounds}", count * made.size
            made = self._add(
                Type(0, base + bounds, Category.ARRAY, size, made.align, made.id, count)
            )
        if is_pointer:
            made = self._add(Type(0, f"{base} (*){bounds}", Category.POINTER, 8, 8, made.id))
        return made.id

    def captured(self, capture_id: int) -> Type:
        """The type of an object that running code sent."""
        if capture_id not in self._captured:
            self._captured[capture_id] = self._require(capture_id=capture_id)
        return self._captured[capture_id]

    def dynamic(self, rtti: str) -> Type | None:
        """The class that has this name in its ``type_info``, if the frontend has seen it."""
        if rtti not in self._dynamic:
            self._dynamic[rtti] = self._ask(rtti=rtti)
        return self._dynamic[rtti]

    def members(self, record: Type) -> Mapping[str, Field]:
        """The fields that a name finds in a class: its own, its anonymous members' and bases'."""
        if record not in self._members:
            members = self._members[record] = {}
            for member in self._search(record):
                members.setdefault(member.name, member)
        return self._members[record]

    def expire(self, *, may_be_redeclared: bool) -> None:
        """Drop what new code may have made untrue. Any code may instantiate a template."""
        is_whole = all(
            type.size or type.category is not Category.OPAQUE for type in self._types.values()
        )
        if is_whole and all(self._dynamic.values()) and not may_be_redeclared:
            return
        lasting = {key: kept for key, kept in self._captured.items() if kept.category in _BUILT_IN}
        self.clear()
        self._captured.update(lasting)

    def clear(self) -> None:
        for table in (self._types, self._captured, self._dynamic, self._members):
            table.clear()

    def _add(self, made: Type) -> Type:
        made = replace(made, id=min([0, *self._types]) - 1)
        self._types[made.id] = made
        return made

    def _search(self, record: Type) -> Iterator[Field]:
        parts = [(record, 0)]
        for part, start in parts:
            for member in (*part.fields, *part.bases):
                if member.name:
                    yield replace(member, offset=start + member.offset)
                else:
                    parts.append((self[member.type], start + member.offset))

    def _require(self, type_id: int | None = None, capture_id: int | None = None) -> Type:
        if found := self._ask(type_id, capture_id):
            return found
        raise UnknownLayout

    def _ask(
        self, type_id: int | None = None, capture_id: int | None = None, rtti: str | None = None
    ) -> Type | None:
        unused_id = min([0, *self._types]) - 1
        answer = self._describe(TypeQuery(self._known, unused_id, type_id, capture_id, rtti))
        for described in answer:
            self._types.setdefault(described.id, described)
        return self._types[answer[0].id] if answer else None
