"""Cells that magics write, around the user's code or text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from livecxx.kernel.session.compiling.compiled import Source
from livecxx.kernel.session.language import string_literal

if TYPE_CHECKING:
    from livecxx.kernel.magics.registry import Call
    from livecxx.valueprint import Value

CELL = "(a magic)"  # the name of each, which keeps them out of an exported program
HIDDEN = '#line 1 "<livecxx>"\n'  # That is no cell or file, so no backtrace shows what follows.


def helper(call: Call, name: str) -> str:
    """The code for a name of <livecxx/magics.hpp>, or of its twin for C."""
    return call.session.config.language.magics_prefix + name


def run(call: Call, code: str, follows_edits: bool = True) -> Value:
    """Run code that uses ``helper``, and give the value of its last expression."""
    header = f"<livecxx/magics{call.session.config.language.header_suffix}>"
    code = f"{HIDDEN}#include {header}\n{code}"
    value = call.session.run_source(Source(code, CELL, follows_edits=follows_edits), call.console)
    assert value is not None
    return value


def run_command(call: Call, command: str) -> object:
    """Run a shell command, and give its status.

    The executor starts it, so it is streamed, limited and interrupted as a cell is.
    """
    invocation = f"{helper(call, 'shell')}({string_literal(f'exec </dev/null; {command}')})"
    # It may be one of several that edit or build, and it calls none of the user's code.
    return run(call, invocation, follows_edits=False).data


def as_users_code(call: Call, code: str) -> str:
    """``code`` between #line directives, so that errors in it name the user's cell."""
    return f"#line 1 {string_literal(call.cell)}\n{code}\n{HIDDEN}"
