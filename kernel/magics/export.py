"""Magics that turn the session into a program of its own."""

import os
import shlex
import tempfile
import zlib
from pathlib import Path

from livecxx.kernel.magics.building import build, trial_build
from livecxx.kernel.magics.exported_program import assemble
from livecxx.kernel.magics.registry import Call, magic
from livecxx.kernel.session.errors import CompileError, UsageError
from livecxx.kernel.session.language import string_literal


@magic("%export [-f] FILE")
def export(call: Call) -> None:
    """Write the session as a plain program, whose first line says how to build it.

    It holds the current definitions, and the statements in main: of an edited cell, those of its
    last version. Notices say what stands in the way of building it, or of the same output.

    It replaces only a file that it wrote itself and that has not been edited since, unless -f is
    given.
    """
    force, word = call.option_and_word("-f", "--force")
    path = call.path(word)
    if not force and path.is_file() and not _is_replaceable(path.read_bytes()):
        raise UsageError(
            f"{word} exists, and is not as %export left it. To replace it, use %export -f"
        )
    program = assemble(call.session)
    name = os.path.relpath(path, call.session.config.folder)
    tried = trial_build(call, program.text, name, os.path.splitext(name)[0] + ".out")
    command = shlex.join(tried.command)
    text = f"// Build with: {command}\n\n{program.text}\n".encode()
    path.write_bytes(text + _signature(text))
    call.console.notice(f"Wrote {name}. Build it with: {command}")
    if tried.status:
        call.console.notice(f"As it stands, {name} does not build: {tried.obstacle}")
    for caveat in program.caveats:
        call.console.notice(caveat)


@magic("%%executable FILE [-- FLAG...]")
def executable(call: Call) -> None:
    """Build a program from the session's definitions, with the rest of the cell as its main.

    This uses the system's compiler: $CXX, or else c++; for C, $CC or cc.
    """
    name, *flags = [word for word in call.words() if word != "--"] or [""]
    if not name:
        raise call.misuse()
    language = call.session.config.language
    line_directive = f"#line {call.line + 1} {string_literal(call.cell)}"
    program = assemble(call.session, main_body=f"{line_directive}\n{call.body}")
    with tempfile.TemporaryDirectory(prefix="livecxx-") as scratch:
        source = Path(scratch, f"session{language.suffix}")
        source.write_text(program.text, encoding="utf-8")
        built = build(call, program.text, str(source), str(call.path(name)), flags)
    if built.lacks_compiler:
        raise UsageError(f"%%executable needs a {language.name} compiler, and {built.obstacle}")
    if built.messages:
        call.console.stderr(built.messages)
    if built.status:
        raise CompileError(f"{name} does not build: {built.obstacle}")
    call.console.notice(f"Wrote {name}")


def _signature(text: bytes) -> bytes:
    return b"// Written by livecxx's %%export (checksum %08x).\n" % zlib.crc32(text)


def _is_replaceable(content: bytes) -> bool:
    text = content[: -len(_signature(b""))]
    return not content or content == text + _signature(text)
