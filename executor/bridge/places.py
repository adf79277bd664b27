"""Reading, assigning and defining variables and fields."""

from typing import Any

from livecxx.executor.bridge.clang import Refusal, Scope, TypeInfo
from livecxx.executor.bridge.kinds import PY, kind_of
from livecxx.executor.bridge.thunks import Callee, Thunks
from livecxx.executor.bridge.values import Object, Place


def expression(thunks: Thunks, place: Place) -> str:
    """The C++ for an object whose address is a thunk's first argument."""
    return f"{PY}object_at<{'const ' * place.is_const}{thunks.clang.spell(place.type)}>(_Args[0])"


def read(thunks: Thunks, source: str, *arguments: object) -> Any:
    """A copy of the value of a C++ expression, or its ``Place``. Raises ``Refusal``."""
    return thunks.evaluate(f"return {PY}view({source});", *arguments)


def assign(
    thunks: Thunks,
    target: str,
    title: str,
    value: object,
    within: Place | None = None,
    is_bit_field: bool = False,
) -> None:
    """The whole value is converted first, so an error leaves the target as it was."""
    body = f"return {PY}assign({target}, _Args[1]);"
    if is_bit_field:
        store = f"[&](auto _Value) {{ return {target} = _Value; }}"
        body = f"return {PY}assign_bits({target}, _Args[1], {store});"
    try:
        is_writable = not (is_bit_field and within and within.is_const) and thunks.evaluate(
            body, within and within.address, value
        )
    except Refusal as refusal:
        raise TypeError(f"{title} cannot be assigned\n{refusal}") from None
    if not is_writable:
        raise AttributeError(f"{title} is read-only: it is const, or a part of a copy")


def define(thunks: Thunks, scope: Scope, name: str, value: object) -> None:
    own = kind_of(value, thunks.clang).own
    if not own:
        raise TypeError(
            f"C++ cannot tell a type for {name} from this {type(value).__name__}: "
            "declare the variable in C++ first, and then assign to it"
        )
    # The value is built apart, so that no name is defined if that fails.
    body = f"return {PY}keep({PY}from<{own}>(_Args[0]));"
    try:
        made: Object = thunks.evaluate(body, value)
        code = f"{own} {name} = std::move(*reinterpret_cast<{own} *>({made._locate().address}));"
        if scope.path:
            code = f"namespace {'::'.join(scope.path)} {{ {code} }}"
        thunks.clang.build(code)
    except Refusal as refusal:
        raise TypeError(f"{name} cannot be defined\n{refusal}") from None
    thunks.forget()


def convert(thunks: Thunks, value: object, info: TypeInfo, is_const: bool = False) -> Any:
    """A new object of that type, as an implicit conversion makes it. Python owns it."""
    name = thunks.clang.spell(info)
    result = "constant" if is_const else "made"
    return thunks.call(Callee(info.name, f"{PY}implicitly<{name}>({{0}})", name, result), (value,))
