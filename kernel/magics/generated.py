"""Cells that magics write, around the user's code or text."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from livecxx.kernel.magics.registry import Call
    from livecxx.valueprint import Value

NAMESPACE = "::livecxx::magics::"
_HEADER = "#include <livecxx/magics.hpp>\n"


def run(call: Call, invocation: str) -> Value:
    """Call a function of livecxx/magics.hpp."""
    code = _HEADER + NAMESPACE + invocation
    value = call.session.execute(code, name=call.cell, console=call.console)
    assert value is not None
    return value


def run_command(call: Call, command: str) -> object:
    """Run a shell command, and give its status.

    The executor starts it, so it is streamed, limited and interrupted as a cell is.
    """
    return run(call, f"shell({string_literal(f'exec </dev/null; {command}')})").data


def is_generated(code: str) -> bool:
    """Whether a cell of the session's history, or an item of one, came from ``run``."""
    return code.removeprefix(_HEADER).startswith(NAMESPACE)


def string_literal(text: str) -> str:
    """A C++ literal of any text. Octal escapes have a fixed length, so none runs into the next."""
    return '"' + "".join(f"\\{byte:03o}" for byte in text.encode(errors="surrogateescape")) + '"'
