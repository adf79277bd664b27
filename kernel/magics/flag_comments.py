"""The comments of notebooks written for jupyter-c-kernel: ``//%cflags:``, ``ldflags``, ``args``."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from livecxx.kernel.session.code_flags import CodeFlags
from livecxx.kernel.session.flags import classify, preprocessor_flags

if TYPE_CHECKING:
    from livecxx.kernel.session import Session
    from livecxx.kernel.session.console import Console

_FLAGS = re.compile(r"^//% *(?:c|ld)flags *:(.*)", re.MULTILINE | re.IGNORECASE)
_ARGUMENTS = re.compile(r"^//% *args *:(.*)", re.MULTILINE | re.IGNORECASE)
_ARGUMENT = re.compile(r""""([^"]*)"|([^\s,]+)""")


def flags_in(code: str) -> list[str]:
    return [flag for line in _FLAGS.findall(code) for flag in line.split()]


def arguments_in(code: str) -> list[str]:
    return ["".join(word) for line in _ARGUMENTS.findall(code) for word in _ARGUMENT.findall(line)]


def without_comments(code: str) -> str:
    """C89, which they may ask for, has no such comments."""
    return _FLAGS.sub("", _ARGUMENTS.sub("", code))


def beyond_a_cell(flags: list[str], session: Session) -> str:
    """Those of the flags that no single cell of a session can have."""
    effects, needless = classify(flags), {f"-std={session.std}", *session.flags}
    wanted = (*effects.startup_flags, *effects.full_check_flags)
    return " ".join(each for each in wanted if each not in needless)


@contextlib.contextmanager
def obeying(code: str, session: Session, console: Console) -> Iterator[None]:
    """Most flags hold for this code alone, as each cell is a program to that kernel.

    Libraries and search paths stay, since what the code defines goes on needing them.
    """
    if not (flags := flags_in(code)):
        yield
        return
    effects = classify(flags)
    searches = [
        f"-isystem{each}" if is_system else f"-I{each}" for each, is_system in effects.include_paths
    ]
    lasting = [*searches, *(f"-L{each}" for each in effects.library_paths), *effects.libraries]
    session.add_flags([each for each in lasting if each not in session.flags])
    if words := beyond_a_cell(flags, session):
        console.notice(f"A cell with no main cannot have {words}: for the session, use %flags")

    macros = [
        each[2:].partition("=")[0].partition("(")[0]
        for each in preprocessor_flags(flags)
        if not each.startswith("-W")
    ]
    # The session's own -D flags then come back.
    restoring = classify([*(f"-U{name}" for name in macros), *session.flags]).directives
    config, level = session.config, session.optimisation
    directives, before = config.directives, config.code_flags or CodeFlags()
    during = before.adding(effects.code_flags)
    directives += ["#pragma clang diagnostic push", *effects.directives]
    if effects.code_flags:
        config.code_flags = during
        directives += during.directives_since(before)
    session.optimisation = level if effects.level is None else effects.level
    try:
        yield
    finally:
        directives += ["#pragma clang diagnostic pop", *(restoring if macros else ())]
        if effects.code_flags:
            config.code_flags = before
            directives += before.directives_since(during)
        session.optimisation = level
