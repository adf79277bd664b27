"""Namespaces and types of C++, as Python looks names up in them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from livecxx.executor.bridge import places, spelling
from livecxx.executor.bridge.clang import Meaning, Refusal, Scope, TypeInfo
from livecxx.executor.bridge.functions import Function, call, refuse_keywords
from livecxx.executor.bridge.kinds import PY
from livecxx.executor.bridge.proxies import value_at
from livecxx.executor.bridge.thunks import Callee, Overloads, Thunks
from livecxx.executor.bridge.values import (
    Handle,
    Object,
    initialise,
    is_pythons,
)


class Namespace(Handle):
    """The names of a C++ namespace: read, assign or call each as an attribute."""

    __slots__ = ("__dict__", "_scope", "_thunks")
    _thunks: Thunks
    _scope: Scope

    def __init__(self, thunks: Thunks, scope: Scope) -> None:
        initialise(self, _thunks=thunks, _scope=scope)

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


class Type(spelling.Spelled):
    """A type or a class template. Call it to make an object, which Python then owns."""

    __slots__ = ("_is_template", "_thunks", "_title")
    _thunks: Thunks
    _title: str
    _is_template: bool

    def __init__(
        self, thunks: Thunks, spell: Callable[[], str], title: str, is_template: bool = False
    ) -> None:
        initialise(self, _thunks=thunks, _spell=spell, _title=title, _is_template=is_template)

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        if self._is_template:
            refuse_keywords(self._title, keywords)
            deduced = ", ".join([f"{PY}deduced"] * len(arguments))
            callee = Callee(self._title, f"{self._spell()}({{all}})", deduced, "made")
        else:
            info = self._info()
            arguments += _by_field(info, len(arguments), keywords)
            name = self._thunks.clang.spell(info)
            expression = f"{name}{{{{{{all}}}}}}" if info.is_aggregate else f"{name}({{all}})"
            callee = Callee(self._title, expression, Overloads(info.scope, ""), "made")
        return call(self._thunks, callee, arguments)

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


def _member(thunks: Thunks, scope: Callable[[], Scope], name: str, title: str) -> Any:
    """What a name means, when it needs no object."""
    if is_pythons(name):
        raise AttributeError(name)
    match meaning := thunks.clang.look_up(scope(), name).meaning:
        case Meaning.NAMESPACE:
            return Namespace(thunks, Scope((*scope().path, name)))
        case Meaning.FUNCTION:
            return Function(thunks, scope, name, title)
        case Meaning.TYPE | Meaning.CLASS_TEMPLATE:
            return Type(thunks, lambda: scope().qualify(name), title, meaning is not Meaning.TYPE)
        case Meaning.VARIABLE:
            return value_at(thunks, title, lambda: places.read(thunks, scope().qualify(name)))
        case Meaning.MACRO:
            return value_at(thunks, title, lambda: places.read(thunks, name))
        case Meaning.FIELD | Meaning.BIT_FIELD:
            raise AttributeError(f"{title} is a field, so it needs an object")
    raise AttributeError(f"C++ has no {'public ' * bool(scope().type)}{title}", name=name)


def _by_field(info: TypeInfo, given: int, keywords: dict[str, object]) -> tuple[object, ...]:
    """The keywords of an aggregate's fields, as the arguments that follow the others."""
    names = info.fields[given : given + len(keywords)] if info.is_aggregate else ()
    if keywords.keys() != set(names):
        refuse_keywords(info.name, not names)
        raise TypeError(f"after {given} arguments, the keywords for {info.name} are {names}")
    return tuple(keywords[name] for name in names)
