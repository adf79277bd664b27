"""Generates the functions of C through which Python finds objects and makes calls."""

from __future__ import annotations

import ctypes
import itertools
import numbers
from collections.abc import Callable, Sequence

from livecxx.executor.bridge.c.conversions import Arguments
from livecxx.executor.bridge.c.layouts import Category, Layout, Place
from livecxx.executor.bridge.clang import Clang, Refusal

Thunk = Callable[[object], None]

# Its first argument is where the result goes.
_THUNK = """
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Weverything"
void {symbol}(void **_Args) {{ {body} }}
#pragma clang diagnostic pop
"""
_STORE = "__auto_type _Value = ({}); __builtin_memcpy(_Args[0], &_Value, sizeof _Value);"
_PROTOTYPE = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class Thunks:
    """All that it finds out holds until a cell of C runs."""

    def __init__(self, clang: Clang) -> None:
        self.clang = clang
        self.on_writing: Callable[[object], None] = lambda _: None
        self._numbers = itertools.count(1)
        self._pointers: dict[str, Layout | None] = {}
        self._thunks: dict[object, Thunk | None] = {}

    def pointer_to(self, code: str) -> Layout | None:
        """A pointer to a type, or to the type of an expression; None if ``code`` is neither."""
        if code not in self._pointers:
            descriptions = self.clang.lay_out(code)
            self._pointers[code] = Layout.first_of(descriptions) if descriptions else None
        return self._pointers[code]

    def locate(self, name: str) -> Place:
        """The variable or function of that name, or a copy of the value that it stands for."""
        if not (pointer := self.pointer_to(name)):
            raise ReferenceError(f"{name} is not defined as a value")
        if find := self._thunk(_STORE.format(f"&({name})")):
            return Place(pointer.target, _run(find, pointer, ()).pointer, pointer.to_const)
        if not (evaluate := self._thunk(_STORE.format(name))):
            raise ReferenceError(f"{name} is not defined as a value")
        return _run(evaluate, pointer.target, ())._replace(is_const=True)

    def call(
        self, title: str, function: Layout, callee: str | int, values: Sequence[object]
    ) -> Place:
        """Call a function by its name or its address."""
        wanted = len(function.parameters)
        if len(values) < wanted or (len(values) > wanted and not function.is_variadic):
            least = "at least " * function.is_variadic
            plural = "s" * (wanted != 1)
            raise TypeError(f"{title} takes {least}{wanted} argument{plural}, not {len(values)}")
        layouts = [*function.parameters, *map(self._promoted, values[wanted:])]
        arguments = Arguments(self.on_writing)
        data = [arguments.encode(*each) for each in zip(layouts, values, strict=True)]
        # A pointer to a variable-length array has a type that no alias can have.
        types = [0 if each.category is Category.POINTER else each.id for each in layouts]
        passed = ", ".join(
            f"*({f'_Type{id}' if id else 'void *'} *)_Args[{at}]" for at, id in enumerate(types, 1)
        )
        if isinstance(callee, int):
            data.append(callee.to_bytes(8, "little"))
            types.append(function.id)
            callee = f"*(_Type{function.id} **)_Args[{len(data)}]"
        call = f"({callee})({passed})"
        body = f"{call};" if function.target.name == "void" else _STORE.format(call)
        if not (thunk := self._thunk(body, types)):
            raise TypeError(f"{title} cannot be called from Python")
        result = _run(thunk, function.target, data)
        arguments.check_copies()
        # It may point into an argument, as the result of strchr does.
        return result._replace(owner=(result.owner, arguments))

    def forget(self) -> None:
        self._pointers.clear()
        self._thunks.clear()
        self.clang.forget()

    reset = forget

    def _promoted(self, value: object) -> Layout:
        """The type as which a value passes to ``...``."""
        is_real = isinstance(value, numbers.Real)
        name = "long" if isinstance(value, numbers.Integral) else "double" if is_real else "void *"
        pointer = self.pointer_to(name)
        assert pointer
        return pointer.target

    def _thunk(self, body: str, types: Sequence[int] = ()) -> Thunk | None:
        """None if Clang refuses it. In ``body``, ``_Type`` and an id name one of ``types``."""
        if body not in self._thunks:
            number = next(self._numbers)
            symbol, prefix = f"__livecxx_thunk_{number}", f"__livecxx_{number}_"
            code = _THUNK.format(symbol=symbol, body=body.replace("(_Type", f"({prefix}"))
            try:
                address = self.clang.build(
                    code, symbol, {f"{prefix}{id}": id for id in types if id}
                )
                self._thunks[body] = _PROTOTYPE(address)
            except Refusal:
                self._thunks[body] = None
        return self._thunks[body]


def _run(thunk: Thunk, result: Layout, arguments: Sequence[bytes]) -> Place:
    places = [Place.holding(result, data) for data in (bytes(result.size), *arguments)]
    thunk((ctypes.c_void_p * len(places))(*(each.address for each in places)))
    return places[0]
