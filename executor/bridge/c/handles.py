"""The names and objects of C, as Python uses them. Each is a way there, and no bare address."""

from __future__ import annotations

import ctypes
import numbers
import operator
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from livecxx.executor.bridge import arrays, spelling
from livecxx.executor.bridge.c.conversions import (
    IN_PLACE,
    Addressable,
    Encoder,
    decode,
    decode_bits,
)
from livecxx.executor.bridge.c.layouts import Category, Field, Layout, Place
from livecxx.executor.bridge.c.thunks import Thunks
from livecxx.executor.bridge.clang import Meaning, Refusal, Scope
from livecxx.executor.bridge.values import Handle, initialise, is_pythons

_TAGS = ("struct", "union", "enum")
_SCALARS = (
    (bool, "_Bool"),
    (numbers.Integral, "int"),
    (numbers.Real, "double"),
    (numbers.Complex, "double _Complex"),
)


class TopLevel(Handle):
    """The names of a session of C: read, assign or call each as an attribute."""

    __slots__ = ("_thunks",)
    _thunks: Thunks

    def __init__(self, thunks: Thunks) -> None:
        initialise(self, _thunks=thunks)

    def __getattr__(self, name: str) -> Any:
        if is_pythons(name):
            raise AttributeError(name)
        thunks = self._thunks
        match thunks.clang.look_up(Scope(), name).meaning:
            case Meaning.FUNCTION:
                return CFunction(thunks, name)
            case Meaning.TYPE:
                return CType(thunks, name)
            case Meaning.VARIABLE | Meaning.MACRO:
                try:
                    return _value(thunks, lambda: thunks.locate(name))
                except ReferenceError as error:
                    raise AttributeError(str(error), name=name) from None
        for tag in (f"{keyword} {name}" for keyword in _TAGS):
            if (pointer := thunks.pointer_to(tag)) and pointer.target.size:
                return CType(thunks, tag)
        raise AttributeError(f"C has no {name}", name=name)

    def __setattr__(self, name: str, value: object) -> None:
        if not name.isidentifier():
            raise AttributeError(f"{name!r} is no name in C")
        found = self._thunks.clang.look_up(Scope(), name)
        if found.meaning is not Meaning.VARIABLE:
            if found.is_users or found.meaning is Meaning.MACRO:
                raise AttributeError(f"{name} is a {found.meaning.value}, not a variable")
            self._define(name, value)
        _assign(self._thunks.locate(name), name, value)

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"Python cannot remove a name of C: use %del {name}")

    def __dir__(self) -> list[str]:
        return self._thunks.clang.names(Scope())

    def __repr__(self) -> str:
        return "<the top level of C>"

    def _define(self, name: str, value: object) -> None:
        if not (pointer := self._thunks.pointer_to(own := _own_type(value))):
            raise TypeError(
                f"C cannot tell a type for {name} from this {type(value).__name__}: "
                "declare the variable in C first, and then assign to it"
            )
        Encoder().encode(pointer.target, value)  # so that no name is defined if that fails
        try:
            self._thunks.clang.build(f"__typeof__({own}) {name};")
        except Refusal as refusal:
            raise TypeError(f"{name} cannot be defined\n{refusal}") from None
        self._thunks.forget()


class CFunction(Addressable):
    __slots__ = ("__name__", "_thunks")
    _thunks: Thunks
    __name__: str

    def __init__(self, thunks: Thunks, name: str) -> None:
        initialise(self, _thunks=thunks, __name__=name, _locate=lambda: thunks.locate(name))

    def __call__(self, *arguments: object) -> Any:
        pointer = self._thunks.pointer_to(name := self.__name__)
        if not pointer or pointer.target.category is not Category.FUNCTION:
            raise ReferenceError(f"{name} is no longer a function")
        return _result(self._thunks, self._thunks.call(name, pointer.target, name, arguments))

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        return spelling.manual(self._thunks.clang.declarations(Scope(), self.__name__))

    def __repr__(self) -> str:
        return f"<C function {self.__name__}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{self!r} cannot be pickled")


class CType(Handle):
    """A typedef or a tag. Call it to make an object, which Python then owns."""

    __slots__ = ("_name", "_thunks")
    _thunks: Thunks
    _name: str

    def __init__(self, thunks: Thunks, name: str) -> None:
        initialise(self, _thunks=thunks, _name=name)

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        layout = self._layout()
        if layout.fields:
            given = dict(zip(layout.fields, arguments, strict=False))
            if len(given) < len(arguments) or given.keys() & keywords:
                raise TypeError(f"the fields of {self._name} are {', '.join(layout.fields)}")
            arguments = (given | keywords,)
        elif keywords or len(arguments) > 1:
            raise TypeError(f"{self._name} takes one value")
        data = Encoder().encode(layout, *arguments) if arguments else bytes(layout.size)
        return _result(self._thunks, Place.holding(layout, data))

    def __instancecheck__(self, value: object) -> bool:
        signature = self._layout().signature
        return isinstance(value, CObject) and value._locate().layout.signature == signature

    def __dir__(self) -> list[str]:
        return list(self._layout().fields)

    def __repr__(self) -> str:
        return f"<C type {self._name}>"

    def _layout(self) -> Layout:
        if not (pointer := self._thunks.pointer_to(self._name)) or not pointer.target.size:
            raise TypeError(f"{self._name} is not a complete type")
        return pointer.target


class CObject(Addressable):
    """A struct, an array or a pointer. A pointer has the fields and elements of its target."""

    __slots__ = ("_thunks",)
    _thunks: Thunks

    def __init__(self, thunks: Thunks, locate: Callable[[], Place]) -> None:
        initialise(self, _thunks=thunks, _locate=locate)

    def __getattr__(self, name: str) -> Any:
        if is_pythons(name):
            raise AttributeError(name)
        whole, field = self._field(name)
        if field.width:
            return decode_bits(whole.read(), field)

        def locate() -> Place:
            whole, field = self._field(name)
            return whole.member(field)

        return _value(self._thunks, locate)

    def __setattr__(self, name: str, value: object) -> None:
        whole, field = self._field(name)
        if field.width:
            whole = whole._replace(is_const=whole.is_const or field.is_const)
            _store(whole, name, Encoder().with_field(whole.read(), field, value))
        else:
            _assign(whole.member(field), name, value)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return [self[index] for index in range(len(self))[key]]
        return _value(self._thunks, lambda: self._element(operator.index(key)))

    def __setitem__(self, key: Any, value: object) -> None:
        _assign(self._element(operator.index(key)), "this element", value)

    def __len__(self) -> int:
        if not (layout := self._locate().layout).shape:
            raise TypeError(f"{layout.name} has no length")
        return layout.count

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> bool:
        place = self._locate()
        return place.layout.category is not Category.POINTER or bool(place.pointer)

    def __call__(self, *arguments: object) -> Any:
        place = self._locate()
        layout = place.layout
        if (
            layout.category is not Category.POINTER
            or layout.target.category is not Category.FUNCTION
        ):
            raise TypeError(f"{layout.name} cannot be called")
        result = self._thunks.call(layout.name, layout.target, _address_in(place), arguments)
        return _result(self._thunks, result)

    def __copy__(self) -> Any:
        place = self._locate()
        return _result(self._thunks, Place.holding(place.layout, place.read()))

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {self._locate().layout.name} of C cannot be pickled")

    def __dir__(self) -> list[str]:
        layout = self._locate().layout
        return list((layout.target if layout.category is Category.POINTER else layout).fields)

    def __repr__(self) -> str:
        place = self._locate()
        if place.layout.category is Category.STRUCT:
            fields = (f"{name}={self._shown(name)}" for name in place.layout.fields)
            return f"{place.layout.name}({', '.join(fields)})"
        if place.layout.category is Category.POINTER:
            return f"<C {place.layout.name} {place.pointer:#x}>"
        return repr(self[:]) if place.layout.shape else f"<C {place.layout.name}>"

    def _shown(self, name: str) -> str:
        """A field. No pointer is followed, since it may not have been set."""
        whole, field = self._field(name)
        if field.layout.category is not Category.POINTER:
            return repr(getattr(self, name))
        address = whole.member(field).pointer
        return hex(address) if address else "None"

    def _field(self, name: str) -> tuple[Place, Field]:
        place = self._locate()
        whole = _target(place) if place.layout.category is Category.POINTER else place
        if name not in whole.layout.fields:
            raise AttributeError(f"{whole.layout.name} has no field {name}", name=name)
        return whole, whole.layout.fields[name]

    def _element(self, index: int) -> Place:
        place = self._locate()
        if place.layout.category is Category.POINTER and place.layout.target.size:
            place = _target(place)
            return place.part(place.layout, index * place.layout.size)
        if not -(count := len(self)) <= index < count:
            raise IndexError(f"index {index} is out of range for {count} elements")
        return place.part(place.layout.target, index % count * place.layout.target.size)


def _value(thunks: Thunks, locate: Callable[[], Place]) -> Any:
    value = decode(locate())
    return CObject(thunks, locate) if value is IN_PLACE else value


def _result(thunks: Thunks, place: Place) -> Any:
    return None if place.layout.name == "void" else _value(thunks, lambda: place)


def _address_in(pointer: Place) -> int:
    if not pointer.pointer:
        raise ReferenceError(f"this {pointer.layout.name} is null")
    return pointer.pointer


def _target(pointer: Place) -> Place:
    if pointer.owner is not None:
        raise AttributeError(
            f"Python does not follow its own {pointer.layout.name}, since C may free the target: "
            "pass it to a function, or keep it in C with `cxx.p = ...` and use `cxx.p`"
        )
    return Place(pointer.layout.target, _address_in(pointer), pointer.layout.to_const)


def _assign(place: Place, title: str, value: object) -> None:
    """The whole value is converted first, so an error leaves the target as it was."""
    _store(place, title, b"" if place.is_const else Encoder().encode(place.layout, value))


def _store(place: Place, title: str, data: bytes) -> None:
    if place.is_const:
        raise AttributeError(f"{title} is read-only: it is a constant")
    ctypes.memmove(place.address, data, len(data))


def _own_type(value: Any) -> str:
    """The type of a variable that is defined from the value; empty if there is none."""
    if isinstance(value, CObject):
        return value._locate().layout.name
    if isinstance(value, str):
        return f"char[{len(value.encode(errors='surrogateescape')) + 1}]"
    if isinstance(value, list | tuple) or (arrays.is_array(value) and arrays.as_array(value).ndim):
        array = arrays.as_array(value)
        element = arrays.ELEMENTS.get(array.dtype.char, "").replace("bool", "_Bool")
        element = element.replace("std::complex<", "_Complex ").removesuffix(">")
        return (
            element + "".join(f"[{size}]" for size in array.shape) if element and array.size else ""
        )
    name = next((name for kind, name in _SCALARS if isinstance(value, kind)), "")
    return "long" if name == "int" and not -(2**31) <= value < 2**31 else name
