"""Cells that were written as whole programs, as for jupyter-c-kernel.

Such a cell runs in the session, so that its names stay. It runs alone only if it cannot.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from livecxx.kernel.magics.flag_comments import arguments_in, beyond_a_cell, flags_in
from livecxx.kernel.magics.standalone import run_alone
from livecxx.kernel.magics.tokens import Nesting, code_tokens
from livecxx.kernel.session.errors import CompileError, LinkError
from livecxx.kernel.session.language import C

if TYPE_CHECKING:
    from livecxx.kernel.session import Session
    from livecxx.kernel.session.console import Console

_EXPANDED = re.compile(r"expanded from macro '(\w+)'")


def run_for_comments(session: Session, console: Console, code: str, name: str) -> bool:
    """Run it alone if its comments ask for what no cell can have, and give whether they do."""
    wanted = "arguments" if arguments_in(code) else beyond_a_cell(flags_in(code), session)
    if not wanted or not _has_main(code):
        return False
    try:
        run_alone(session, console, code, name)
    except (CompileError, LinkError) as error:
        why = f"To have {wanted}, this cell was built alone, as with %%program."
        error.report = f"{error.report.rstrip()}\n{why}"
        raise
    return True


def run_without_macros(
    session: Session, console: Console, code: str, name: str, refusal: CompileError
) -> bool:
    """Run it alone if only an earlier cell's macro was in its way, and give whether it ran.

    In C one exercise has ``#define size 5``, and the next a variable of that name.
    """
    macros = _EXPANDED.findall(refusal.report)
    is_suspect = session.config.language is C and macros and "#include" in code
    if not is_suspect or not _has_main(code):
        return False
    try:
        run_alone(session, console, code, name)
    except (CompileError, LinkError):
        return False
    console.notice(
        f"In this session {macros[0]} is a macro, so the cell ran alone, as with %%program"
    )
    return True


def _has_main(code: str) -> bool:
    nesting = Nesting()
    for token in code_tokens(code):
        nesting.take(token)
        if token.text == "main" and not nesting.brackets and not nesting.directive:
            return True
    return False
