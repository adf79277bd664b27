"""Functions and methods of C++, as Python calls them. Each holds a name, and no address."""

from __future__ import annotations

import ctypes
import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

from livecxx.executor.bridge import spelling
from livecxx.executor.bridge.clang import Scope
from livecxx.executor.bridge.kinds import PY
from livecxx.executor.bridge.operators import Operators
from livecxx.executor.bridge.thunks import Callee, Overloads, Thunks
from livecxx.executor.bridge.values import (
    Handle,
    Object,
    Owner,
    Place,
    Record,
)

_POINTER = """return {PY}function_pointer(
  [](auto _Zero) -> decltype({PY}only_pointer(_Zero, &{name})) {{ return &{name}; }});"""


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
    _receiver: Operators | None
    _arguments: tuple[object, ...] | None  # of a template
    _slow: Callable[..., Any]

    def __new__(
        cls,
        thunks: Thunks,
        scope: Callable[[], Scope],
        name: str,
        title: str,
        receiver: Operators | None = None,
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
        refuse_keywords(self._title, keywords)
        thunks, scope, name = self._thunks, self._scope(), self._name
        brackets = "" if self._arguments is None else spelling.template_arguments(self._arguments)
        instance = scope.qualify(name) + brackets if brackets else ""
        expression = f"{scope.qualify(name)}{brackets}({{all}})"
        callee = Callee(self._title, expression, Overloads(scope, name), "value", instance)
        result = call(thunks, callee, arguments)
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


def _call_method(
    receiver: Operators,
    name: str,
    title: str,
    given: tuple[object, ...] | None,
    /,
    *arguments: object,
    **keywords: object,
) -> Any:
    """``given`` are the template's arguments, if it has any."""
    refuse_keywords(title, keywords)
    scope = receiver._locate().type.scope
    brackets = "" if given is None else spelling.template_arguments(given)
    instance = scope.qualify(name) + brackets if brackets else ""
    expression = f"{{0}}.{'template ' * bool(brackets)}{name}{brackets}({{rest}})"
    callee = Callee(title, expression, Overloads(scope, name, is_member=True), "value", instance)
    return call(receiver._thunks, callee, (receiver, *arguments))


def call(thunks: Thunks, callee: Callee, arguments: Sequence[Any]) -> Any:
    arguments = [each._pointer() if isinstance(each, Function) else each for each in arguments]
    result = thunks.call(callee, arguments)
    if isinstance(result, Object) and isinstance(owner := result._locate, Owner):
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

    return type(whole)(thunks, locate)


def refuse_keywords(title: str, keywords: object) -> None:
    if keywords:
        raise TypeError(f"{title} takes no keyword arguments, as C++ has none")
