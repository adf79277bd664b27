"""Objects of C++, as Python uses them.

A proxy owns its object or holds a way to it, and never a bare address that C++ could free. So it
follows a redefinition, and cannot dangle.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from livecxx.executor.bridge import arrays, places, spelling
from livecxx.executor.bridge.clang import Meaning, Refusal, TypeInfo
from livecxx.executor.bridge.functions import Function, call, refuse_keywords
from livecxx.executor.bridge.kinds import PY
from livecxx.executor.bridge.operators import Operators
from livecxx.executor.bridge.thunks import Callee, Overloads, Thunks
from livecxx.executor.bridge.values import (
    Place,
    Record,
    initialise,
    is_pythons,
)


class Proxy(Operators):
    """An object that Python owns, a variable, or a part of either."""

    __slots__ = ("__weakref__", "_is_loose")
    # It is Python's own copy of a raw pointer, whose target C++ may free at any time.
    _is_loose: bool

    def __init__(self, thunks: Thunks, locate: Callable[[], Place], is_loose: bool = False) -> None:
        initialise(self, _thunks=thunks, _locate=locate, _is_loose=is_loose)

    def __getattr__(self, name: str) -> Any:
        if is_pythons(name):
            raise AttributeError(name)
        owner, info, meaning = self._find(name)
        title = f"{info.name}::{name}"
        if meaning is Meaning.FUNCTION:
            return Function(self._thunks, lambda: owner._locate().type.scope, name, title, owner)
        if meaning in (Meaning.FIELD, Meaning.BIT_FIELD):
            return value_at(self._thunks, title, lambda: owner._read(f"{{}}.{name}"))
        if meaning is Meaning.VARIABLE:
            static = info.scope.qualify(name)
            return value_at(self._thunks, title, lambda: places.read(self._thunks, static))
        if meaning is Meaning.NOTHING:
            raise AttributeError(f"C++ has no public {title}", name=name)
        raise AttributeError(f"{title} is a type: reach it through its class, and not an object")

    def __setattr__(self, name: str, value: object) -> None:
        owner, info, meaning = self._find(name)
        if meaning not in (Meaning.FIELD, Meaning.BIT_FIELD, Meaning.VARIABLE):
            raise AttributeError(f"{info.name} has no public field {name}")
        place = owner._locate()
        target = f"{places.expression(self._thunks, place)}.{name}"
        is_bits = meaning is Meaning.BIT_FIELD
        places.assign(self._thunks, target, f"{info.name}::{name}", value, place, is_bits)

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        refuse_keywords("operator()", keywords)
        return self._operate("()", "{0}({rest})", self, *arguments)

    def __getitem__(self, key: object) -> Any:
        if isinstance(key, slice):
            return [self[index] for index in range(len(self))[key]]
        keys = self._keys(key)
        # Reading a map's element must not insert one.
        is_map = self._read(f"{PY}is_map({{}})")
        name, expression = ("at", "{0}.at({1})") if is_map else _subscript(keys)

        def element() -> Any:
            info = self._locate().type
            overloads = Overloads(info.scope, name, is_member=True)
            callee = Callee(f"{info.name}::{name}", expression, overloads, "place")
            return self._thunks.call(callee, (self, *self._keys(keys)))

        return value_at(self._thunks, "this element", element)

    def __setitem__(self, key: object, value: object) -> None:
        keys = self._keys(key)
        (name, expression), info = _subscript(keys), self._locate().type
        overloads = Overloads(info.scope, name, is_member=True)
        callee = Callee(f"{info.name}::{name}", expression, overloads, "target")
        self._thunks.call(callee, (self, *keys), value)

    def __len__(self) -> int:
        if (size := self._read(f"{PY}length({{}})")) is None:
            raise TypeError(f"{self._locate().type.name} has no size()")
        return int(size)

    def __iter__(self) -> Iterator[Any]:
        if self._read(f"{PY}is_indexed({{}})"):
            return (self[index] for index in range(len(self)))
        if (copies := self._read(f"{PY}elements({{}})")) is None:
            raise TypeError(f"{self._locate().type.name} is not a range of what can be copied")
        return iter(list(copies))

    def __bool__(self) -> bool:
        return bool(self._read(f"{PY}truth({{}})"))

    def __float__(self) -> float:
        try:
            return float(self._read("static_cast<double>({})"))
        except Refusal:
            raise TypeError(f"{self._locate().type.name} does not convert to double") from None

    def __array__(self, dtype: object = None, copy: object = None) -> Any:
        cells = self._read(f"{PY}cells({{}})")
        return arrays.numpy().array(list(self) if cells is None else cells, dtype)

    def __copy__(self) -> Any:
        return places.convert(self._thunks, self, self._locate().type)

    def __deepcopy__(self, _: object) -> Any:
        return self.__copy__()

    def __reduce__(self) -> Any:
        raise TypeError(f"a C++ {self._locate().type.name} cannot be pickled")

    def __dir__(self) -> list[str]:
        info = self._locate().type
        names = self._thunks.clang.names(info.scope)
        return [*names, *dir(self._target())] if info.has_arrow and not self._is_loose else names

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        return spelling.class_manual(self._thunks, self._locate().type)

    def __repr__(self) -> str:
        place = self._locate()
        if (values := self._read(f"{PY}fields({{}})")) is None:
            return f"<C++ {place.type.name} at {place.address:#x}>"
        return repr(Record.of(place.type)(values))

    def __str__(self) -> str:
        # The call stands outside any template of ours, so that it finds what a cell would.
        printer = "[](auto &_Out, auto &_It) -> decltype(void(_Out << _It)) {{ _Out << _It; }}"
        text: str | None = self._read(f"{PY}printed({{}}, {printer})")
        return repr(self) if text is None else text

    def _read(self, expression: str) -> Any:
        place = self._locate()
        text = expression.format(places.expression(self._thunks, place))
        return places.read(self._thunks, text, place.address)

    def _keys(self, key: object) -> tuple[object, ...]:
        """The arguments of a subscript. An index is checked, as Python's own are."""
        keys = key if isinstance(key, tuple) else (key,)
        if len(keys) == 1 and hasattr(keys[0], "__index__") and self._read(f"{PY}is_indexed({{}})"):
            size, index = len(self), keys[0].__index__()
            if not -size <= index < size:
                raise IndexError(f"index {index} is out of range for {size} elements")
            return (index % size,)
        return keys

    def _find(self, name: str) -> tuple[Proxy, TypeInfo, Meaning]:
        """The object that has a member: this one, or what it points to."""
        info = self._locate().type
        meaning = self._thunks.clang.look_up(info.scope, name).meaning
        if meaning is not Meaning.NOTHING or not info.has_arrow:
            return self, info, meaning
        if self._is_loose:
            raise AttributeError(
                f"Python does not follow a {info.name}, since C++ may free its target: pass it "
                f"to a function, or keep it in C++ with `cxx.p = ...` and use `cxx.p.{name}`"
            )
        return self._target()._find(name)

    def _target(self) -> Proxy:
        return Proxy(self._thunks, _locator("its target", lambda: self._read(f"{PY}target({{}})")))

    def _operate(
        self, symbol: str, expression: str, *operands: object, is_optional: bool = False
    ) -> Any:
        name, info = f"operator{symbol}", self._locate().type
        overloads = Overloads(info.scope, name, operands[0] is self, is_operator=symbol != "()")
        return call(
            self._thunks, Callee(name, expression, overloads, is_optional=is_optional), operands
        )

    __hash__ = None  # type: ignore[assignment]


def value_at(thunks: Thunks, title: str, read: Callable[[], object]) -> Any:
    """The value that ``read`` gives, or a proxy that reads again for each use."""
    try:
        value = read()
    except Refusal as refusal:
        raise AttributeError(f"{title} cannot be read\n{refusal}") from None
    return Proxy(thunks, _locator(title, read)) if type(value) is Place else value


def _locator(title: str, read: Callable[[], object]) -> Callable[[], Place]:
    def locate() -> Place:
        try:
            place = read()
        except Refusal:
            raise ReferenceError(f"{title} is no longer defined") from None
        if type(place) is not Place:
            now = "null" if place is None else f"no longer an object, but a {type(place).__name__}"
            raise ReferenceError(f"{title} is {now}")
        return place

    return locate


def _subscript(keys: Sequence[object]) -> tuple[str, str]:
    """``m[i, j]`` is a call, as matrices have it before C++23."""
    if len(keys) == 1:
        return "operator[]", "{0}[{1}]"
    return "operator()", "{0}({rest})"
