"""The general forms: arrays element by element, and classes member by member."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ..objects import Object
from ..reading import Reading, unread
from ..types import Category
from ..value import Value
from .numbers import truth
from .registry import BY_TEMPLATE, reads
from .strings import character_array


@reads(Category.OPAQUE, Category.FUNCTION, "std::mersenne_twister_engine")
def opaque(of: Object, _: Reading) -> Value:
    return unread(of, "<opaque>" if of.type.size else "<incomplete type>")


@reads(Category.ARRAY)
def array(of: Object, reading: Reading) -> Value:
    if of.target.category is Category.CHARACTER:
        return character_array(of, reading)
    return reading.array(of, of.at(of.address, of.target), of.type.count)


@reads(Category.VECTOR)
def simd_vector(of: Object, reading: Reading) -> Value:
    if of.target.category is not Category.BOOL:
        return reading.array(of, of.at(of.address, of.target), of.type.count)
    bits, lane, size = int.from_bytes(of.bytes(), "little"), of.at(0, of.target), of.type.count
    return reading.collect(of, range(size), size, lambda i: truth(lane, bool(bits >> i & 1)))


class _Member(NamedTuple):
    bases: tuple[str, ...]
    """The classes through which it is inherited."""
    name: str
    """Empty for a base class, and for an anonymous struct or union."""
    object: Object
    is_internal: bool = False
    """Whether it is a part of the standard library's workings, which tell a user nothing."""

    def spellings(self) -> list[str]:
        """Its bare name, then with its own class, and then with all that lead to it."""
        paths = ((), self.bases[-1:], self.bases)
        return ["::".join(filter(None, (*path, self.name))) for path in paths]


@reads(Category.UNION)
def record(of: Object, reading: Reading) -> Value:
    parts = list(_flattened(of))
    shown = _shown(of, parts)
    if parts and not shown and _is_standard(of):
        return opaque(of, reading)
    if len(shown) == 1 and not shown[0].name:
        return reading.holding(of, shown[0].object)
    return reading.record(of, _named(shown))


def members(of: Object) -> list[tuple[str, Object]]:
    """Inherited members come first. A name that occurs twice is qualified by its classes."""
    return _named(_shown(of, list(_flattened(of))))


def _shown(of: Object, parts: list[_Member]) -> list[_Member]:
    if of.type.template in BY_TEMPLATE:
        return parts
    return [member for member in parts if not member.is_internal]


def _named(parts: list[_Member]) -> list[tuple[str, Object]]:
    spellings = [member.spellings() for member in parts]
    uses = Counter(name for choices in spellings for name in set(choices))
    names = [next((n for n in each if n and uses[n] == 1), each[-1]) for each in spellings]
    return [(name, member.object) for name, member in zip(names, parts, strict=True)]


def _flattened(of: Object) -> Iterator[_Member]:
    """A library class stays whole as a base, since its own fields would mean little."""
    virtual = [_Member((base.type.name,), "", base) for base in map(of.part, of.type.virtual_bases)]
    pending = (virtual + _parts(of, ()))[::-1]
    while pending:
        member = pending.pop()
        if member.name or member.object.type.template in BY_TEMPLATE:
            yield member
        else:
            pending += reversed(_parts(member.object, member.bases))


def _parts(of: Object, path: tuple[str, ...]) -> list[_Member]:
    bases = [_Member((*path, base.type.name), "", base) for base in map(of.part, of.type.bases)]
    is_standard = _is_standard(of)
    return bases + [
        _Member(path, field.name, of.part(field), is_standard and field.name.startswith("_"))
        for field in of.type.fields
    ]


def _is_standard(of: Object) -> bool:
    return of.type.template.startswith(("std::", "__gnu_cxx::"))
