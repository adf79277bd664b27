"""What a Python value is to C++: all of it that may decide between overloads."""

import functools
import numbers
import os
import sys
from collections.abc import Collection, Iterable, Mapping, Set
from typing import Any, NamedTuple

from livecxx.executor.bridge import arrays
from livecxx.executor.bridge.clang import Clang, TypeInfo
from livecxx.executor.bridge.values import Enumerator, Object, Place, Record, Rows

PY = "__livecxx::py::"
_LONGEST_TUPLE = 16  # that is told element by element


class Kind(NamedTuple):
    tag: str  # one of <livecxx/python/kinds.hpp>
    own: str = ""  # the type of a variable that is defined from the value, if there is one
    forms: tuple[str, ...] = ()  # what a template may deduce from it, in the order to try
    guard: str = ""  # the letter by which the runtime knows it, if it can

    @property
    def argument(self) -> str:
        return f"{PY}argument<{', '.join((self.tag, *self.forms))}>"


@functools.cache
def _number(name: str, guard: str = "") -> Kind:
    return Kind(f"{PY}number<{name}>", name, (name,), guard)


_INT, _LONG, _HUGE = _number("int", "i"), _number("long", "l"), _number("unsigned long")
_DOUBLE, _COMPLEX = _number("double", "d"), _number("std::complex<double>")
_NONE = Kind(f"{PY}nothing", "", ("std::nullptr_t", "std::nullopt_t"))
_TEXT = Kind(f"{PY}text", "std::string", ("std::string", "const char *"), "s")
_CALLABLE = Kind(f"{PY}function", "", (f"{PY}numeric_function",))
_BY_CLASS: Mapping[type, Kind] = {
    bool: _number("bool", "b"),
    float: _DOUBLE,
    complex: _COMPLEX,
    str: _TEXT,
    bytes: Kind(f"{PY}bytes", "std::string", ("std::string",)),
    type(None): _NONE,
}
_WIDENING = (_INT.own, _LONG.own, _HUGE.own, _DOUBLE.own, _COMPLEX.own)


def kind_of(value: object, clang: Clang) -> Kind:
    """Raises ``TypeError`` for a value that C++ cannot take."""
    if kind := _BY_CLASS.get(type(value)):
        return kind
    if isinstance(value, Rows):
        return _sequence(_exactly(value._record._type, clang), "vector")
    if (np := sys.modules.get("numpy")) and isinstance(value, np.ndarray | np.generic):
        return _array(value, clang)
    match value:
        case Enumerator() | Record():
            return _exactly(value._type, clang)
        case int():
            return _integer(value, value)
        case Object():
            return object_kind(value._locate(), clang)
        case str() | os.PathLike():
            return _TEXT._replace(guard="")
        case tuple() if len(value) <= _LONGEST_TUPLE:
            return _tuple(value, clang)
        case Mapping():
            return _mapping(_either(value.keys(), clang), _either(value.values(), clang))
        case _ if not isinstance(value, list) and arrays.is_array(value):
            return _array(value, clang)
        case Collection():
            return _sequence(_either(value, clang), "set" if isinstance(value, Set) else "vector")
        case numbers.Real():
            return _number("double")
        case _ if callable(value):
            return _CALLABLE
    raise TypeError(f"C++ has no type for a Python {type(value).__name__}")


def object_kind(place: Place, clang: Clang) -> Kind:
    return _object(clang.spell(place.type), place.is_const)


@functools.cache
def _object(name: str, is_const: bool) -> Kind:
    return Kind(f"{PY}instance<{'const ' * is_const}{name}>", name)


def _exactly(info: TypeInfo, clang: Clang) -> Kind:
    name = clang.spell(info)
    return Kind(f"{PY}exactly<{name}>", name, (name,))


def _integer(least: int, most: int) -> Kind:
    if -(2**31) <= least <= most < 2**31:
        return _INT
    return _LONG if most < 2**63 else _HUGE


def _copied(tag: str, *types: str) -> Kind:
    """As a constant, so that no template can change the copy and have that go unseen."""
    return Kind(tag, types[0] if types else "", tuple(f"const {each} &" for each in types))


def _array(value: Any, clang: Clang) -> Kind:
    array = arrays.as_array(value)
    element = arrays.ELEMENTS.get("f" if array.dtype.char == "e" else array.dtype.char)
    if not element:
        if array.ndim and (rows := arrays.as_rows(value)) is not value:
            return kind_of(rows, clang)
        if array.dtype.kind not in "OSTU":
            raise TypeError(f"C++ has no type for NumPy's {array.dtype}")
        return kind_of(array.tolist(), clang)
    return _numbers(element, array.ndim, array.flags.writeable) if array.ndim else _number(element)


@functools.cache
def _numbers(element: str, rank: int, is_writable: bool) -> Kind:
    seen = f"{'const ' * (not is_writable)}{element}"
    own = f"std::vector<{element}>" if rank == 1 else f"livecxx::ndarray<{element}, {rank}>"
    forms = (f"{PY}span<{seen}>", f"const {own} &", f"{PY}span<const {element}>", f"{seen} *")
    return Kind(f"{PY}array<{element}, {rank}>", own, forms if rank == 1 else forms[1:])


def _tuple(value: tuple[object, ...], clang: Clang) -> Kind:
    kinds = [kind_of(each, clang) for each in value]
    types = []
    if all(kind.own for kind in kinds):
        parts = ", ".join(kind.own for kind in kinds)
        types = [f"std::tuple<{parts}>", *[f"std::pair<{parts}>"] * (len(kinds) == 2)]
        types += [f"std::vector<{own}>" for own in [_common(kinds)] if own]
    return _copied(f"{PY}tuple<{', '.join(kind.tag for kind in kinds)}>", *types)


def _mapping(keys: Kind, values: Kind) -> Kind:
    types = [f"std::map<{keys.own}, {values.own}>"] if keys.own and values.own else []
    return _copied(f"{PY}mapping<{keys.tag}, {values.tag}>", *types)


def _sequence(elements: Kind, container: str) -> Kind:
    types = [f"std::{container}<{elements.own}>"] if elements.own else []
    kind = _copied(f"{PY}sequence<{elements.tag}, {PY}family::{container}>", *types)
    if elements.own and container == "vector":
        return kind._replace(forms=(*kind.forms, f"{PY}span<const {elements.own}>"))
    return kind


def _either(values: Collection[Any], clang: Clang) -> Kind:
    """The kind of the elements of a collection. Most are told by their classes alone."""
    kinds: set[Kind] = set()
    classes = set(map(type, values))
    for cls in classes:
        some: Any = values if len(classes) == 1 else [each for each in values if type(each) is cls]
        if cls is int:
            kinds.add(_integer(min(some), max(some)))
        elif cls in _BY_CLASS or issubclass(cls, Record | Enumerator):
            kinds.add(kind_of(next(iter(some)), clang))
        elif cls is list:
            kinds.add(_sequence(_either([x for each in some for x in each], clang), "vector"))
        else:
            kinds.update(kind_of(each, clang) for each in some)
    tags = sorted({kind.tag for kind in kinds})
    return Kind(f"{PY}either<{', '.join(tags)}>", _common(kinds))


def _common(kinds: Iterable[Kind]) -> str:
    """The one type that holds values of all these kinds; empty if there is none."""
    kinds = set(kinds)
    types = {kind.own for kind in kinds - {_NONE}}
    if types and types <= set(_WIDENING):
        types = {max(types, key=_WIDENING.index)}
    own = types.pop() if len(types) == 1 else ""
    return f"std::optional<{own}>" if own and _NONE in kinds else own
