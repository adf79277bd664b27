"""Namespaces, functions, types and objects of C++, as Python uses them.

Each holds a name or a way to an object, and never a bare address that C++ could free. So each
follows a redefinition, and none can dangle.
"""

from __future__ import annotations

import ctypes
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from livecxx.executor.bridge import arrays, places, spelling
from livecxx.executor.bridge.clang import Meaning, Refusal, Scope, TypeInfo
from livecxx.executor.bridge.kinds import PY
from livecxx.executor.bridge.operators import Operators
from livecxx.executor.bridge.thunks import Callee, Overloads, Thunks
from livecxx.executor.bridge.values import Handle, Object, Owner, Place, Record

_POINTER = """return {PY}function_pointer(
  [](auto _Zero) -> decltype({PY}only_pointer(_Zero, &{name})) {{ return &{name}; }});"""


class Namespace(Handle):
    """The names of a C++ namespace: read, assign or call each as an attribute."""

    __slots__ = ("__dict__", "_scope", "_thunks")
    _thunks: Thunks
    _scope: Scope

    def __init__(self, thunks: Thunks, scope: Scope) -> None:
        _initialise(self, _thunks=thunks, _scope=scope)

    def __getattr__(self, name: str) -> Any:
        found = _member(self._thunks, lambda: self._scope, name, self._title(name))
        if isinstance(found, Function | Namespace | Type):
            vars(self)[name] = found  # Python then finds it without coming here.
            self._thunks.on_forget.append(vars(self).clear)
        return found

    def __setattr__(self, name: str, value: object) -> None:
        thunks, scope = self._thunks, self._scope
        if not name.isidentifier():
            raise AttributeError(f"{name!r} is no name in C++")
        found = thunks.clang.look_up(scope, name)
        if found.meaning is Meaning.VARIABLE:
            places.assign(thunks, scope.qualify(name), self._title(name), value)
        elif found.is_users or found.meaning is Meaning.MACRO:
            raise AttributeError(f"{self._title(name)} is a {found.meaning.value}, not a variable")
        else:
            places.define(thunks, scope, name, value)

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"Python cannot remove a name of C++: use %del {self._title(name)}")

    def __dir__(self) -> list[str]:
        return self._thunks.clang.names(self._scope)

    def __repr__(self) -> str:
        path = "::".join(self._scope.path)
        return f"<C++ namespace {path}>" if path else "<the top level of C++>"

    def _title(self, name: str) -> str:
        return "::".join((*self._scope.path, name))


class Function(functools.partial[Any], Handle):
    """All the overloads of a name. Square brackets give template arguments.

    It is a ``partial`` because Python calls one without running any Python. What it wraps is the
    thunk that served last, which hands arguments of other types to ``_dispatch``.
    """

    __slots__ = ("_arguments", "_name", "_receiver", "_scope", "_slow", "_thunks", "_title")
    _thunks: Thunks
    _scope: Callable[[], Scope]
    _name: str
    _title: str
    _receiver: Proxy | None
    _arguments: tuple[object, ...] | None  # of a template
    _slow: Callable[..., Any]

    def __new__(
        cls,
        thunks: Thunks,
        scope: Callable[[], Scope],
        name: str,
        title: str,
        receiver: Proxy | None = None,
        arguments: tuple[object, ...] | None = None,
    ) -> Function:
        self = super().__new__(cls, int)
        self._thunks, self._scope, self._name, self._title = thunks, scope, name, title
        self._receiver, self._arguments, self._slow = receiver, arguments, self._dispatch
        if receiver is not None:
            # A cycle through `self` would put off the object's destructor until a collection.
            self._slow = functools.partial(_call_method, receiver, name, title, arguments)
        self._wrap(self._slow)
        return self

    def __getitem__(self, arguments: object) -> Function:
        given = arguments if isinstance(arguments, tuple) else (arguments,)
        return Function(self._thunks, self._scope, self._name, self._title, self._receiver, given)

    __iter__ = None

    @property
    def __name__(self) -> str:
        return self._name

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        return spelling.manual(self._thunks.clang.declarations(self._scope(), self._name))

    def __repr__(self) -> str:
        return f"<C++ function {self._title}>"

    def __reduce__(self) -> Any:
        raise TypeError(f"the C++ function {self._title} cannot be pickled")

    def _pointer(self) -> object:
        """A pointer to it, which C++ calls directly; or itself, if the name does not tell one."""
        if self._receiver is None and self._arguments is None:
            return (
                self._thunks.evaluate(
                    _POINTER.format(PY=PY, name=self._scope().qualify(self._name))
                )
                or self
            )
        return self

    def _wrap(self, function: Callable[..., Any]) -> None:
        self.__setstate__((function, (), None, None))  # type: ignore[attr-defined]

    def _dispatch(self, *arguments: object, **keywords: object) -> Any:
        _refuse_keywords(self._title, keywords)
        thunks, scope, name = self._thunks, self._scope(), self._name
        brackets = "" if self._arguments is None else spelling.template_arguments(self._arguments)
        instance = scope.qualify(name) + brackets if brackets else ""
        expression = f"{scope.qualify(name)}{brackets}({{all}})"
        callee = Callee(self._title, expression, Overloads(scope, name), "value", instance)
        result = _call(thunks, callee, arguments)
        if not brackets and (shortcut := thunks.shortcut(callee, arguments, self._slow)):
            if self.func is self._slow:
                thunks.on_forget.append(lambda: self._wrap(self._slow))
            self._wrap(shortcut)
        return result


if sys.version_info < (3, 12):
    # Later Pythons let a subclass inherit the calling convention that builds no tuple.
    _HAVE_VECTORCALL, _FLAGS_OFFSET = 1 << 11, 168
    _flags = ctypes.c_ulong.from_address(id(Function) + _FLAGS_OFFSET)
    if _flags.value == Function.__flags__:
        _flags.value |= _HAVE_VECTORCALL


class Type(spelling.Spelled):
    """A type or a class template. Call it to make an object, which Python then owns."""

    __slots__ = ("_is_template", "_thunks", "_title")
    _thunks: Thunks
    _title: str
    _is_template: bool

    def __init__(
        self, thunks: Thunks, spell: Callable[[], str], title: str, is_template: bool = False
    ) -> None:
        _initialise(self, _thunks=thunks, _spell=spell, _title=title, _is_template=is_template)

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        if self._is_template:
            _refuse_keywords(self._title, keywords)
            deduced = ", ".join([f"{PY}deduced"] * len(arguments))
            callee = Callee(self._title, f"{self._spell()}({{all}})", deduced, "made")
        else:
            info = self._info()
            arguments += _by_field(info, len(arguments), keywords)
            name = self._thunks.clang.spell(info)
            expression = f"{name}{{{{{{all}}}}}}" if info.is_aggregate else f"{name}({{all}})"
            callee = Callee(self._title, expression, Overloads(info.scope, ""), "made")
        return _call(self._thunks, callee, arguments)

    def __getitem__(self, arguments: object) -> Type:
        given = arguments if isinstance(arguments, tuple) else (arguments,)
        if not self._is_template:
            raise TypeError(f"{self._title} is not a template")
        title = self._title + self._thunks.clang.readable(spelling.template_arguments(given))
        return Type(self._thunks, lambda: self._spell() + spelling.template_arguments(given), title)

    __iter__ = None

    def __getattr__(self, name: str) -> Any:
        if self._is_template:
            raise AttributeError(f"{self._title} is a template: give its arguments in [ ]")
        return _member(self._thunks, lambda: self._info().scope, name, f"{self._title}::{name}")

    def __setattr__(self, name: str, value: object) -> None:
        scope, title = self._info().scope, f"{self._title}::{name}"
        if self._thunks.clang.look_up(scope, name).meaning is not Meaning.VARIABLE:
            raise AttributeError(f"{title} is not a static variable")
        places.assign(self._thunks, scope.qualify(name), title, value)

    def __instancecheck__(self, value: object) -> bool:
        info = value._locate().type if isinstance(value, Object) else getattr(value, "_type", None)
        if not isinstance(info, TypeInfo):
            return False
        types = f"{self._spell()}, {self._thunks.clang.spell(info)}"
        test = f"std::is_same_v<{types}> || std::is_base_of_v<{types}>"
        return bool(self._thunks.evaluate(f"return {PY}view({test});"))

    def __dir__(self) -> list[str]:
        return [] if self._is_template else self._thunks.clang.names(self._info().scope)

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        if self._is_template:
            return f"The C++ class template {self._title}. Give its arguments in [ ]."
        return spelling.class_manual(self._thunks, self._info())

    def __repr__(self) -> str:
        return f"<C++ {'template' if self._is_template else 'type'} {self._title}>"

    def _info(self) -> TypeInfo:
        try:
            body = f"return {PY}view(__livecxx::type_id<{self._spell()}>());"
            return self._thunks.clang.describe(self._thunks.evaluate(body))
        except Refusal as refusal:
            raise TypeError(f"{self._title} is not a type\n{refusal}") from None


class Proxy(Operators):
    """An object that Python owns, a variable, or a part of either."""

    __slots__ = ("__weakref__", "_is_loose")
    # It is Python's own copy of a raw pointer, whose target C++ may free at any time.
    _is_loose: bool

    def __init__(self, thunks: Thunks, locate: Callable[[], Place], is_loose: bool = False) -> None:
        _initialise(self, _thunks=thunks, _locate=locate, _is_loose=is_loose)

    def __getattr__(self, name: str) -> Any:
        if _is_pythons(name):
            raise AttributeError(name)
        owner, info, meaning = self._find(name)
        title = f"{info.name}::{name}"
        if meaning is Meaning.FUNCTION:
            return Function(self._thunks, lambda: owner._locate().type.scope, name, title, owner)
        if meaning in (Meaning.FIELD, Meaning.BIT_FIELD):
            return _at(self._thunks, title, lambda: owner._read(f"{{}}.{name}"))
        return _member(self._thunks, lambda: info.scope, name, title)

    def __setattr__(self, name: str, value: object) -> None:
        owner, info, meaning = self._find(name)
        if meaning not in (Meaning.FIELD, Meaning.BIT_FIELD, Meaning.VARIABLE):
            raise AttributeError(f"{info.name} has no public field {name}")
        place = owner._locate()
        target = f"{places.expression(self._thunks, place)}.{name}"
        is_bits = meaning is Meaning.BIT_FIELD
        places.assign(self._thunks, target, f"{info.name}::{name}", value, place, is_bits)

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        _refuse_keywords("operator()", keywords)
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

        return _at(self._thunks, "this element", element)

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
        return _call(
            self._thunks, Callee(name, expression, overloads, is_optional=is_optional), operands
        )

    __hash__ = None  # type: ignore[assignment]


def _initialise(handle: Handle, **slots: object) -> None:
    for name, value in slots.items():
        object.__setattr__(handle, name, value)


def _is_pythons(name: str) -> bool:
    """Whether it is one that Python or IPython probes for, such as ``_repr_html_``."""
    return (name.startswith("_") and name.endswith("_")) or not name.isidentifier()


def _member(thunks: Thunks, scope: Callable[[], Scope], name: str, title: str) -> Any:
    """What a name means, when it needs no object."""
    if _is_pythons(name):
        raise AttributeError(name)
    match meaning := thunks.clang.look_up(scope(), name).meaning:
        case Meaning.NAMESPACE:
            return Namespace(thunks, Scope((*scope().path, name)))
        case Meaning.FUNCTION:
            return Function(thunks, scope, name, title)
        case Meaning.TYPE | Meaning.CLASS_TEMPLATE:
            return Type(thunks, lambda: scope().qualify(name), title, meaning is not Meaning.TYPE)
        case Meaning.VARIABLE:
            return _at(thunks, title, lambda: places.read(thunks, scope().qualify(name)))
        case Meaning.MACRO:
            return _at(thunks, title, lambda: places.read(thunks, name))
        case Meaning.FIELD | Meaning.BIT_FIELD:
            raise AttributeError(f"{title} is a field, so it needs an object")
    raise AttributeError(f"C++ has no {'public ' * bool(scope().type)}{title}", name=name)


def _at(thunks: Thunks, title: str, read: Callable[[], object]) -> Any:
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


def _call_method(
    receiver: Proxy,
    name: str,
    title: str,
    given: tuple[object, ...] | None,
    /,
    *arguments: object,
    **keywords: object,
) -> Any:
    """``given`` are the template's arguments, if it has any."""
    _refuse_keywords(title, keywords)
    scope = receiver._locate().type.scope
    brackets = "" if given is None else spelling.template_arguments(given)
    instance = scope.qualify(name) + brackets if brackets else ""
    expression = f"{{0}}.{'template ' * bool(brackets)}{name}{brackets}({{rest}})"
    callee = Callee(title, expression, Overloads(scope, name, is_member=True), "value", instance)
    return _call(receiver._thunks, callee, (receiver, *arguments))


def _call(thunks: Thunks, callee: Callee, arguments: Sequence[Any]) -> Any:
    arguments = [each._pointer() if isinstance(each, Function) else each for each in arguments]
    result = thunks.call(callee, arguments)
    if isinstance(result, Proxy) and isinstance(owner := result._locate, Owner):
        owner.borrow(arguments)
    if type(result) is not Place:
        return result
    # It is a reference to an argument, or to a part of one.
    given = arguments[result.argument]
    whole: Any = given._copy if isinstance(given, Record) else given
    first = whole._locate()
    if result[:3] == first[:3]:
        return whole

    def locate() -> Place:
        now = whole._locate()
        if now.type is not first.type:
            raise ReferenceError(f"the {first.type.name} that this was a part of is gone")
        return result._replace(address=now.address + result.address - first.address)

    return Proxy(thunks, locate)


def _subscript(keys: Sequence[object]) -> tuple[str, str]:
    """``m[i, j]`` is a call, as matrices have it before C++23."""
    if len(keys) == 1:
        return "operator[]", "{0}[{1}]"
    return "operator()", "{0}({rest})"


def _refuse_keywords(title: str, keywords: object) -> None:
    if keywords:
        raise TypeError(f"{title} takes no keyword arguments, as C++ has none")


def _by_field(info: TypeInfo, given: int, keywords: dict[str, object]) -> tuple[object, ...]:
    """The keywords of an aggregate's fields, as the arguments that follow the others."""
    names = info.fields[given : given + len(keywords)] if info.is_aggregate else ()
    if keywords.keys() != set(names):
        _refuse_keywords(info.name, not names)
        raise TypeError(f"after {given} arguments, the keywords for {info.name} are {names}")
    return tuple(keywords[name] for name in names)
