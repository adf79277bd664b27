"""%%program: a cell that is built and run alone."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from livecxx.kernel.magics.registry import Call, magic

if TYPE_CHECKING:
    from livecxx.kernel.session import Session
    from livecxx.kernel.session.console import Console
    from livecxx.kernel.session.language import Language

# shlex would not say whether a < was in quotes.
_WORD = re.compile(r"""[<>|]|(?:[^\s<>|'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+""", re.DOTALL)


@magic("%%program [ARG...] [< FILE]")
def program(call: Call) -> None:
    """Build the cell alone as a whole program, and run it with these arguments.

    It has none of the session's names and no header that it does not include, and nothing of it
    stays. With < FILE, that is its input. The session's flags and checks apply.
    """
    if not call.body.strip():
        raise call.misuse("Write the program below that line")
    arguments, source = [], None
    for word in (words := _words(call)):
        if word == "<":
            source = _input(call, next(words, "<"))
        elif word in (">", "|"):
            raise call.misuse(f"Only the input can be redirected; to pass {word}, put it in quotes")
        else:
            arguments += shlex.split(word)
    run_alone(call.session, call.console, call.code(), call.cell, arguments, source)


def run_alone(
    session: Session,
    console: Console,
    code: str,
    name: str,
    arguments: Sequence[str] = (),
    source: Path | None = None,
    language: Language | None = None,
) -> None:
    from livecxx.kernel.magics.flag_comments import arguments_in, flags_in, without_comments
    from livecxx.kernel.session.standalone import StandaloneProgram

    loaded = [each.library.location for each in session.libraries.loaded if each.is_preferred]
    arguments = arguments or arguments_in(code)
    whole = StandaloneProgram(
        without_comments(code), name, arguments, source, loaded, language, flags_in(code)
    )
    if status := session.run_program(whole, console):
        console.notice(f"The program ended with status {status}")


def _words(call: Call) -> Iterator[str]:
    call.words()  # It refuses a quote that is not closed.
    return iter(_WORD.findall(call.argument.replace("\\\n", "")))


def _input(call: Call, word: str) -> Path:
    if word in ("<", ">", "|"):
        raise call.misuse("A file must follow <")
    path = call.path(shlex.split(word)[0] or ".")
    if path.exists() and not (path.is_file() or path.is_char_device()):
        raise call.misuse(f"{word} is not a file")
    path.open("rb").close()  # so that the error names the file, before anything is built
    return path
