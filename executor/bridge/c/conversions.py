"""Python's values to the bytes of C's, and back. Nothing is cut to fit."""

from __future__ import annotations

import ctypes
import math
import numbers
import operator
import os
from collections.abc import Callable, Collection, Mapping
from typing import Any, NoReturn

from livecxx.executor.bridge import arrays
from livecxx.executor.bridge.c.layouts import Category, Field, Layout, Place
from livecxx.executor.bridge.values import Handle

IN_PLACE = object()  # what ``decode`` gives for an object that Python has no value for
_INTEGERS = (Category.BOOL, Category.CHARACTER, Category.INTEGER, Category.ENUM)


class Addressable(Handle):
    """An object or a function of C, which is found anew for each use."""

    __slots__ = ("_locate",)
    _locate: Callable[[], Place]


def decode(place: Place) -> Any:
    layout = place.layout
    match layout.category:
        case Category.CHARACTER:
            return _text(place.read())
        case Category.BOOL | Category.INTEGER | Category.ENUM:
            number = int.from_bytes(place.read(), "little", signed=layout.is_signed)
            return bool(number) if layout.category is Category.BOOL else number
        case Category.FLOAT:
            return layout.float_type.from_address(place.address).value
        case Category.COMPLEX:
            halves = (place.part(layout.target, at) for at in (0, layout.target.size))
            return complex(*map(decode, halves))
        case Category.POINTER if not place.pointer:
            return None
        case Category.POINTER if layout.target.category is Category.CHARACTER:
            return _text(ctypes.string_at(place.pointer))
        case Category.ARRAY if layout.target.category is Category.CHARACTER:
            return _text(place.read().partition(b"\0")[0])
        case Category.ARRAY if dtype := layout.element.dtype:
            return arrays.from_memory(place.address, dtype, layout.shape, "C", None, True)
    return IN_PLACE


def decode_bits(data: bytes, field: Field) -> int:
    """A bit-field, from the bytes of its struct."""
    assert field.width
    number = int.from_bytes(data, "little") >> field.offset & (1 << field.width) - 1
    if field.layout.category is Category.BOOL:
        return bool(number)
    is_negative = field.layout.is_signed and number >> (field.width - 1)
    return number - (1 << field.width) if is_negative else number


class Encoder:
    """Converts for an assignment, after which nothing of Python's may be pointed to."""

    def encode(self, layout: Layout, value: Any) -> bytes:
        if layout.category is Category.POINTER:
            return self._address(layout, value).to_bytes(layout.size, "little")
        if isinstance(value, Addressable):
            place = value._locate()
            return (
                place.read()
                if place.layout.signature == layout.signature
                else _refuse(layout, value)
            )
        if getattr(value, "ndim", None) == 0:
            value = value.item()
        match layout.category:
            case category if category in _INTEGERS:
                number = _integer(layout, value, layout.bits) % (1 << 8 * layout.size)
                return number.to_bytes(layout.size, "little")
            case Category.FLOAT if isinstance(value, numbers.Real):
                converted = layout.float_type(float(value))
                if math.isinf(converted.value) and math.isfinite(value):
                    raise OverflowError(f"{value!r} is out of range for {layout.name}")
                return bytes(converted)
            case Category.COMPLEX if isinstance(value, numbers.Complex):
                return b"".join(self.encode(layout.target, x) for x in (value.real, value.imag))
            case Category.ARRAY:
                return self._array(layout, value)
            case Category.STRUCT | Category.UNION:
                return self._struct(layout, value)
        return _refuse(layout, value)

    def with_field(self, data: bytes, field: Field, value: object) -> bytes:
        """The bytes of a struct, with one field changed."""
        if field.width is None:
            start, new = field.offset // 8, self.encode(field.layout, value)
            return data[:start] + new + data[start + len(new) :]
        mask = (1 << field.width) - 1 << field.offset
        bits = _integer(field.layout, value, field.width) << field.offset & mask
        whole = int.from_bytes(data, "little") & ~mask | bits
        return whole.to_bytes(len(data), "little")

    def _struct(self, layout: Layout, value: object) -> bytes:
        """As in an initialiser, a field that is not given is zero."""
        if isinstance(value, tuple | list) and len(value) <= len(layout.fields):
            value = dict(zip(layout.fields, value, strict=False))
        if not isinstance(value, Mapping):
            return _refuse(layout, value)
        data = bytes(layout.size)
        for name, part in value.items():
            if name not in layout.fields:
                raise TypeError(f"{layout.name} has no field {name}")
            data = self.with_field(data, layout.fields[name], part)
        return data

    def _array(self, layout: Layout, value: object) -> bytes:
        if layout.target.category is Category.CHARACTER and (text := _c_string(value)):
            if len(text) > layout.size:
                raise ValueError(f"{layout.name} has no room for {len(text) - 1} bytes and a null")
            return text.ljust(layout.size, b"\0")
        if layout.element.dtype and arrays.is_array(value):
            dtype, shape = layout.element.dtype, layout.shape
            return arrays.conform(value, dtype, shape, "C", False, layout.name).tobytes()
        if not isinstance(value, Collection) or isinstance(value, str | Mapping):
            return _refuse(layout, value)
        if layout.count and len(value) != layout.count:
            raise ValueError(
                f"{layout.name} has room for {layout.count}, and this has {len(value)}"
            )
        return b"".join(self.encode(layout.target, each) for each in value)

    def _address(self, layout: Layout, value: object) -> int:
        if value is None:
            return 0
        if not isinstance(value, Addressable):
            return self._lend(layout, value)
        place = value._locate()
        given, address, is_const = place.layout, place.address, place.is_const
        if given.category is Category.POINTER:
            given, address, is_const = given.target, place.pointer, given.to_const
        elif place.owner is not None:
            self._keep(layout, place.owner)
        if given.shape and given.signature != layout.target.signature:
            given = given.target
        is_void = "void" in (given.name, layout.target.name)
        if not is_void and given.signature != layout.target.signature:
            _refuse(layout, value)
        if is_const and not layout.to_const and given.category is not Category.FUNCTION:
            raise TypeError(f"{layout.name} may write, and this {given.name} is const")
        return address

    def _lend(self, layout: Layout, value: object) -> int:
        """The address of a Python value."""
        return _would_dangle(layout) if isinstance(value, Collection) else _refuse(layout, value)

    def _keep(self, layout: Layout, memory: object) -> None:
        _would_dangle(layout)


class Arguments(Encoder):
    """Converts for one call, and keeps alive what that points to."""

    def __init__(self, on_writing: Callable[[object], None]) -> None:
        self._on_writing = on_writing
        self._kept: list[object] = []
        self._copies: list[tuple[Layout, int, bytes]] = []

    def check_copies(self) -> None:
        """C seldom says `const`, so any pointer takes a copy. A change to one would be lost."""
        for layout, address, before in self._copies:
            if ctypes.string_at(address, len(before)) != before:
                raise TypeError(
                    f"the call has run, but what it wrote through a {layout.name} went to a copy: "
                    "pass a writable, contiguous NumPy array of that type, or a bytearray"
                )

    def _lend(self, layout: Layout, value: Any) -> int:
        target = layout.target
        is_bytes = target.category is Category.CHARACTER or target.name == "void"
        if isinstance(value, bytearray) and (is_bytes or target.size == 1):
            self._kept.append(view := (ctypes.c_char * len(value)).from_buffer(value))
            self._on_writing(value)
            return ctypes.addressof(view)
        if is_bytes and (text := value + b"\0" if isinstance(value, bytes) else _c_string(value)):
            return self._copy(layout, text)
        if arrays.is_array(value) and (is_bytes or target.element.dtype):
            return self._lend_array(layout, value)
        if not target.size and not target.shape:
            _refuse(layout, value)
        if isinstance(value, Mapping):
            return self._copy(layout, self.encode(target, value))
        if not isinstance(value, Collection) or isinstance(value, str):
            _refuse(layout, value)
        return self._copy(layout, b"".join(self.encode(target, each) for each in value))

    def _lend_array(self, layout: Layout, value: object) -> int:
        target, given = layout.target, arrays.as_array(value)
        dtype = target.element.dtype or given.dtype.str
        if given.dtype.hasobject or (
            not target.element.dtype and target.size not in (0, given.itemsize)
        ):
            _refuse(layout, value)
        shape = [-1, *(size or -1 for size in target.shape)] if target.shape else None
        array: Any = arrays.conform(value, dtype, shape, "C", False, layout.name)
        is_in_place = array.ctypes.data == given.ctypes.data and given.flags.writeable
        if not layout.to_const and not is_in_place:
            return self._copy(layout, array.tobytes())
        if not layout.to_const:
            self._on_writing(value)
        self._kept.append(array)
        return int(array.ctypes.data)

    def _copy(self, layout: Layout, data: bytes) -> int:
        self._kept.append(copy := Place.holding(layout.target, data))
        self._copies.append((layout, copy.address, data))
        return copy.address

    def _keep(self, layout: Layout, memory: object) -> None:
        self._kept.append(memory)


def _integer(layout: Layout, value: Any, bits: int) -> int:
    """Raises ``OverflowError`` unless it fits in that many bits."""
    if layout.category is Category.CHARACTER and isinstance(value, str | bytes):
        if len(data := _bytes(value)) != 1:
            raise ValueError(f"a char holds one byte, and {value!r} has {len(data)}")
        return data[0]
    number: int = operator.index(value) if hasattr(value, "__index__") else _refuse(layout, value)
    least = -(1 << bits - 1) if layout.is_signed else 0
    if not least <= number < least + (2 if layout.category is Category.BOOL else 1 << bits):
        where = layout.name if bits == layout.bits else "this bit-field"
        raise OverflowError(
            f"{number if number.bit_length() < 256 else 'this'} is out of range for {where}"
        )
    return number


def _c_string(value: object) -> bytes:
    """With its null; empty if the value is no text."""
    if not isinstance(value, str | bytes | os.PathLike):
        return b""
    if b"\0" in (data := _bytes(os.fspath(value))):
        raise ValueError("a C string cannot hold a null character")
    return data + b"\0"


def _bytes(text: str | bytes) -> bytes:
    return text.encode(errors="surrogateescape") if isinstance(text, str) else text


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _refuse(layout: Layout, value: object) -> NoReturn:
    given = value._locate().layout.name if isinstance(value, Addressable) else type(value).__name__
    raise TypeError(f"{layout.name} cannot take a value of type {given}")


def _would_dangle(layout: Layout) -> NoReturn:
    raise TypeError(f"a {layout.name} would point into a Python object that may be freed")
