"""Magics that turn the session into a program of its own."""

import os
import re
import shlex
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from livecxx.executor import log
from livecxx.kernel import bundle
from livecxx.kernel.magics import generated
from livecxx.kernel.magics.program import Program, assemble
from livecxx.kernel.magics.registry import Call, magic
from livecxx.kernel.session import Session
from livecxx.kernel.session.errors import CompileError, UsageError

_NOT_FOUND = 127  # the shell's status for an unknown command
_OPENMP = re.compile(r'#\s*pragma\s+omp\b|_Pragma\s*\(\s*"\s*omp\b|<omp\.h>')
_INCLUDE = re.compile(r'#\s*include\s*["<]([^">\n]+)')


@magic("%export [-f] FILE")
def export(call: Call) -> None:
    """Write the session as a plain C++ program, whose first line says how to build it.

    It holds the current definitions, and the statements in main. A statement that used a variable
    which was defined again later is left out, and a notice says so.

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
    command = shlex.join(_command(call.session, program, name, os.path.splitext(name)[0] + ".out"))
    text = f"// Build with: {command}\n\n{program.text}\n".encode()
    path.write_bytes(text + _signature(text))
    call.console.notice(f"Wrote {name}. Build it with: {command}")
    for caveat in program.caveats:
        call.console.notice(caveat)


@magic("%%executable FILE [-- FLAG...]")
def executable(call: Call) -> None:
    """Build a program from the session's definitions, with the rest of the cell as its main.

    This uses the system's compiler: $CXX, or else c++.
    """
    name, *flags = [word for word in call.words() if word != "--"] or [""]
    if not name:
        raise call.misuse()
    line_directive = f"#line {call.line + 1} {generated.string_literal(call.cell)}"
    program = assemble(call.session, main_body=f"{line_directive}\n{call.body}")
    with tempfile.TemporaryDirectory(prefix="livecxx-") as scratch:
        source = Path(scratch, "session.cpp")
        source.write_text(program.text, encoding="utf-8")
        command = _command(call.session, program, str(source), str(call.path(name)))
        status = generated.run_command(call, shlex.join([*command, "-iquote", ".", *flags]))
    if status == _NOT_FOUND:
        raise UsageError(f"%%executable needs a C++ compiler, and {command[0]} is not installed")
    if status:
        raise CompileError(f"{command[0]} could not build {name}")
    call.console.notice(f"Wrote {name}")


def _signature(text: bytes) -> bytes:
    return b"// Written by livecxx's %%export (checksum %08x).\n" % zlib.crc32(text)


def _is_replaceable(content: bytes) -> bool:
    text = content[: -len(_signature(b""))]
    return not content or content == text + _signature(text)


def _command(session: Session, program: Program, source: str, output: str) -> list[str]:
    try:
        compiler = shlex.split(session.config.environment.get("CXX", "")) or ["c++"]
    except ValueError as error:
        raise UsageError(f"$CXX is no command: {error}") from error
    flags = [f"-std={session.std}", f"-O{session.optimisation}", *session.flags]
    flags += [f"-I{folder}" for folder in session.include_paths]
    if any(map(_OPENMP.search, _with_users_headers(session, program.text))):
        flags.append("-fopenmp")
    return [*compiler, *flags, source, "-o", output, *dict.fromkeys(_link_flags(session))]


def _with_users_headers(session: Session, source: str) -> Iterator[str]:
    """``source``, and the text of each header that it reaches outside the system's folders."""
    pending, seen = [(session.config.folder, source)], set()
    while pending:
        beside, text = pending.pop()
        yield text
        for name in _INCLUDE.findall(text):
            paths = (os.path.realpath(each / name) for each in (beside, *session.include_paths))
            if (path := next(filter(os.path.isfile, paths), None)) and path not in seen:
                seen.add(path)
                with log.suppress(OSError):
                    pending.append((Path(path).parent, Path(path).read_text(errors="replace")))


def _link_flags(session: Session) -> Iterator[str]:
    from livecxx.resolver import PathKind

    for loaded in session.libraries.in_search_order:
        library = loaded.library
        stem = library.name.partition(".so")[0].removesuffix(".a").removeprefix("lib")
        if library.path.is_relative_to(bundle.ROOT):
            # A compiler brings its own, and links all but these unasked.
            yield from [f"-l{stem}"] * (stem in ("atomic", "stdc++exp"))
            continue
        folder = library.path.parent
        if library.kind is not PathKind.SYSTEM:
            yield from (f"-L{folder}", f"-Wl,-rpath,{folder}")
        short = folder / f"lib{stem}{'.a' if library.is_archive else '.so'}"
        # Without the development package there is only the name with a version in it.
        yield f"-l{stem}" if short.exists() else f"-l:{library.name}"
