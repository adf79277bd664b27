"""Finds the dynamic type of a polymorphic object, by the rules of the Itanium C++ ABI."""

from contextlib import suppress
from dataclasses import replace

from .memory import Memory, Unreadable
from .objects import Object

_OFFSET_TO_TOP, _TYPE_INFO = -2, -1
_NAME = 1
_LONGEST_NAME = 1 << 16
_GENERATION_TAG = b"lcx"  # the start of the ABI tag that the frontend gives a redefined class


def most_derived(base: Object) -> Object:
    """The complete object that ``base`` is a part of; ``base`` itself where that is not known."""
    if not base.type.rtti:
        return base
    try:
        name = dynamic_name(base)
        offset = base.at(base.word()).word(_OFFSET_TO_TOP, signed=True)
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


def dynamic_name(of: Object) -> str:
    """The name in the ``type_info`` of an object that starts with a pointer to its vtable."""
    type_info = of.at(of.at(of.word()).word(_TYPE_INFO))
    address = type_info.word(_NAME)
    name = _string_at(type_info.memory, address)
    # A star marks a class that has internal linkage, or that was defined again. The name of the
    # latter is followed by the one that tells it from its other definitions.
    if name.startswith(b"*"):
        with suppress(Unreadable):
            tagged = _string_at(type_info.memory, address + len(name) + 1)
            name = tagged if _GENERATION_TAG in tagged else name
    return name.decode(errors="replace").removeprefix("*")


def _string_at(memory: Memory, address: int) -> bytes:
    data = b""
    while b"\0" not in data and len(data) < _LONGEST_NAME:
        data += memory.read_some(address + len(data), 1)
    return data.partition(b"\0")[0]
