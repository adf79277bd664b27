"""Python's operators, as those of C++."""

from collections.abc import Callable
from typing import Any

from livecxx.executor.bridge.kinds import kind_of
from livecxx.executor.bridge.thunks import Thunks
from livecxx.executor.bridge.values import Object


class Operators(Object):
    """Has a method for each operator that the two languages share."""

    __slots__ = ("_thunks",)
    _thunks: Thunks

    def _operate(
        self, symbol: str, expression: str, *operands: object, is_optional: bool = False
    ) -> Any:
        raise NotImplementedError


def _add_operators() -> None:
    def unary(symbol: str) -> Callable[..., Any]:
        return lambda self: self._operate(symbol, f"{symbol}{{0}}", self)

    def binary(symbol: str, is_reflected: bool = False, is_optional: bool = False) -> Any:
        def method(self: Operators, other: object) -> Any:
            try:
                kind_of(other, self._thunks.clang)
            except TypeError:
                return NotImplemented
            operands = (other, self) if is_reflected else (self, other)
            return self._operate(
                symbol, f"{{0}} {symbol} {{1}}", *operands, is_optional=is_optional
            )

        return method

    def in_place(symbol: str) -> Any:
        attempt = binary(f"{symbol}=", is_optional=True)
        return lambda self, other: (
            NotImplemented if attempt(self, other) is NotImplemented else self
        )

    for name, symbol in {"neg": "-", "pos": "+", "invert": "~"}.items():
        setattr(Operators, f"__{name}__", unary(symbol))
    for name, symbol in {
        "eq": "==",
        "ne": "!=",
        "lt": "<",
        "le": "<=",
        "gt": ">",
        "ge": ">=",
    }.items():
        setattr(Operators, f"__{name}__", binary(symbol, is_optional=True))
    arithmetic = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "mod": "%"}
    bitwise = {"and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>"}
    for name, symbol in (arithmetic | bitwise).items():
        setattr(Operators, f"__{name}__", binary(symbol))
        setattr(Operators, f"__r{name}__", binary(symbol, is_reflected=True))
        setattr(Operators, f"__i{name}__", in_place(symbol))


_add_operators()
