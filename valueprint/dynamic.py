"""Finds the dynamic type of a polymorphic object, by the rules of the Itanium C++ ABI."""

from dataclasses import replace

from .memory import Unreadable
from .objects import Object

_OFFSET_TO_TOP, _TYPE_INFO = -2, -1
_NAME = 1
_LONGEST_NAME = 1 << 16


def most_derived(base: Object) -> Object:
    """The complete object that ``base`` is a part of; ``base`` itself where that is not known."""
    if not base.type.rtti:
        return base
    try:
        vtable = base.at(base.word())
        name = _type_name(base.at(vtable.word(_TYPE_INFO)))
        offset = vtable.word(_OFFSET_TO_TOP, signed=True)
    except Unreadable:
        return base
    if name == base.type.rtti:
        return base
    if derived := base.types.dynamic(name):
        return base.at(base.address + offset, derived)
    if base.type.virtual_bases:
        # They lie wherever the unknown class put them.
        return base.at(base.address, replace(base.type, virtual_bases=()))
    return base


def _type_name(type_info: Object) -> str:
    address, name = type_info.word(_NAME), b""
    while b"\0" not in name and len(name) < _LONGEST_NAME:
        name += type_info.memory.read_some(address + len(name), 1)
    # GCC marks the name of a class with internal linkage by a star.
    return name.partition(b"\0")[0].decode(errors="replace").removeprefix("*")
