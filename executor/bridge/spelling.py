"""Text for handles: the C++ for template arguments, and what ``help`` shows."""

import re
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

from livecxx.executor.bridge import arrays
from livecxx.executor.bridge.clang import TypeInfo
from livecxx.executor.bridge.thunks import Thunks
from livecxx.executor.bridge.values import Handle

_TYPE_NAME = re.compile(r"[\w\s:<>,*&()\[\]+-]+")
_PYTHON_TYPES: dict[object, str] = {
    bool: "bool",
    int: "int",
    float: "double",
    complex: "std::complex<double>",
    str: "std::string",
}


class Spelled(Handle):
    """A type, which can give the C++ that names it now."""

    __slots__ = ("_spell",)
    _spell: Callable[[], str]


def template_arguments(arguments: Sequence[object]) -> str:
    return f"<{', '.join(map(_template_argument, arguments))}>"


def _template_argument(argument: Any) -> str:
    match argument:
        case Spelled():
            return argument._spell()
        case bool():
            return str(argument).lower()
        case int():
            return str(int(argument))
        case str() if _TYPE_NAME.fullmatch(argument):
            return argument
        case type() if argument in _PYTHON_TYPES:
            return _PYTHON_TYPES[argument]
    if getattr(
        argument if isinstance(argument, type) else type(argument), "__module__", ""
    ).startswith("numpy"):
        return arrays.ELEMENTS[arrays.numpy().dtype(argument).char]
    raise TypeError(f"{argument!r} is neither a type, the name of one, nor an integer")


def manual(declarations: Sequence[tuple[str, str]]) -> str:
    parts = (
        filter(None, (text, textwrap.indent(comment, "    "))) for text, comment in declarations
    )
    return "\n".join("\n".join(part) for part in parts)


def class_manual(thunks: Thunks, info: TypeInfo) -> str:
    return f"{info.name}\n\n{manual(thunks.clang.declarations(info.scope, '*'))}"
