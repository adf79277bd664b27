"""Building a session's program with the system's compiler."""

from __future__ import annotations

import os
import re
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from livecxx.executor import log
from livecxx.kernel import bundle
from livecxx.kernel.magics import generated
from livecxx.kernel.magics.registry import Call
from livecxx.kernel.session.errors import UsageError
from livecxx.kernel.session.language import string_literal
from livecxx.kernel.session.mangling import demangle

if TYPE_CHECKING:
    from livecxx.kernel.session import Session
    from livecxx.resolver import LibraryInfo

_NOT_FOUND = 127  # the shell's status for an unknown command
_OPENMP = re.compile(r'#\s*pragma\s+omp\b|_Pragma\s*\(\s*"\s*omp\b|<omp\.h>')
_INTRINSICS = re.compile(r"\b_mm(?:256|512)?_\w+|<\w+intrin\.h>")
_INCLUDE = re.compile(r'#\s*include\s*["<]([^">\n]+)')
_ONLY_CLANG = re.compile(r"-R.*|-f(no-)?(vectorize|slp-vectorize|approx-func|honor-\w+)")
_UNDEFINED = re.compile(r"undefined (?:reference to [`']|symbol: )(\w+)")
_MANGLED = re.compile(r"\b_Z\w+")
_ERROR = re.compile(r"error: |undefined reference")
_ABSENT_HEADER = re.compile(r"error: '?([^\s:']+)'?(?:: No such file| file not found)")
_MAX_ERRORS = 3


@dataclass(frozen=True)
class Build:
    command: Sequence[str]
    status: object
    messages: str

    @property
    def lacks_compiler(self) -> bool:
        return self.status == _NOT_FOUND

    @property
    def obstacle(self) -> str:
        """Why it failed, in a few lines."""
        compiler = self.command[0]
        if self.lacks_compiler:
            return f"{compiler} is not installed"
        if match := _ABSENT_HEADER.search(self.messages):
            header = match[1]
            if header.startswith(("livecxx/", "xcpp/")):
                return f"<{header}> works only in a notebook: take out the displays and plots"
            if (bundle.ROOT / "include/c++" / header).is_file():
                return f"{compiler} is too old to have <{header}>: set $CXX to a newer compiler"
        lines = self.messages.splitlines()
        errors = list(dict.fromkeys(filter(_ERROR.search, lines))) or lines
        return "\n  ".join([f"{compiler} says:", *errors[:_MAX_ERRORS]])


def build(call: Call, text: str, source: str, output: str, extra: Sequence[str]) -> Build:
    """Compile ``source``, which holds ``text``, and link the libraries that it needs."""
    start = [*_compiler_and_flags(call.session, text, source), source, "-o", output, *extra]
    return _link_until_done(call, start, start)


def trial_build(call: Call, text: str, source: str, output: str) -> Build:
    """The same for a file that is yet to be written. It keeps no program, nor optimises."""
    compiler = _compiler_and_flags(call.session, text, source)
    with tempfile.TemporaryDirectory(prefix="livecxx-") as scratch:
        draft = Path(scratch, f"draft{call.session.config.language.suffix}")
        # The file will start with its command and an empty line.
        draft.write_text(f"#line 3 {string_literal(source)}\n{text}", encoding="utf-8")
        trial = [
            *compiler,
            "-iquote",
            ".",
            "-O0",
            "-w",
            str(draft),
            "-o",
            str(draft.with_suffix("")),
        ]
        return _link_until_done(call, [*compiler, source, "-o", output], trial)


def _link_until_done(call: Call, told: Sequence[str], run: Sequence[str]) -> Build:
    """Add libraries to the command ``run`` while that helps, and give ``told`` with them."""
    libraries = [each.library for each in call.session.libraries.in_search_order]
    with tempfile.NamedTemporaryFile("r", prefix="livecxx-", errors="replace") as messages:
        while True:
            flags = list(dict.fromkeys(_link_flags(libraries)))
            command = shlex.join(["env", "LC_ALL=C", *run, *flags, "-Wl,--no-demangle"])
            status = generated.run_command(call, f"{command} >{shlex.quote(messages.name)} 2>&1")
            messages.seek(0)
            said = messages.read()
            undefined = list(dict.fromkeys(_UNDEFINED.findall(said)))
            added = [
                each for each in call.session.libraries.best_for(undefined) if each not in libraries
            ]
            if not added:
                return Build([*told, *flags], status, _MANGLED.sub(lambda m: demangle(m[0]), said))
            libraries += added


def _compiler_and_flags(session: Session, text: str, source: str) -> list[str]:
    language = session.config.language
    try:
        chosen = shlex.split(session.config.environment.get(language.compiler_variable, ""))
    except ValueError as error:
        raise UsageError(f"${language.compiler_variable} is no command: {error}") from error
    compiler = chosen or [language.system_compiler]
    own = [flag for flag in session.flags if not _ONLY_CLANG.fullmatch(flag)]
    std = re.sub(r"^(c|gnu)23$", r"\g<1>2x", session.std)  # GCC before 14 knows only that name.
    flags = [f"-std={std}", *own, f"-O{session.optimisation}"]
    if "-Ofast" in own:
        flags.append("-ffast-math")  # The later level has taken its place.
    flags += [flag for each in session.include_paths if (flag := f"-I{each}") not in flags]
    if os.path.dirname(source):
        flags += ["-iquote", "."]
    texts = list(_with_users_headers(session, text))
    if any(map(_OPENMP.search, texts)):
        flags.append("-fopenmp")
    if any(map(_INTRINSICS.search, texts)) and not any(flag.startswith("-m") for flag in flags):
        flags.append("-march=native")
    return [*compiler, *flags, *_own_files(session, flags)]


def _own_files(session: Session, flags: Sequence[str]) -> Iterator[str]:
    """The source and object files that cells use, after the macros and folders that they need."""
    commands = [each.translation.command for each in session.own_files.files]
    private = (flag for each in commands for flag in each.flags if flag.startswith(("-D", "-I/")))
    yield from (flag for flag in dict.fromkeys(private) if flag not in flags)
    for each in commands:
        path = os.path.relpath(each.source, session.config.folder)
        yield from ("-xc", path, "-xnone") if each.is_c else (path,)


def _with_users_headers(session: Session, source: str) -> Iterator[str]:
    """``source``, and the text of each header that it reaches outside the system's folders."""
    pending, seen = [(session.config.folder, source)], set()
    own = [folder for folder, is_system in session.config.include_paths.items() if not is_system]
    while pending:
        beside, text = pending.pop()
        yield text
        for name in _INCLUDE.findall(text):
            paths = (os.path.realpath(each / name) for each in (beside, *own))
            if (path := next(filter(os.path.isfile, paths), None)) and path not in seen:
                seen.add(path)
                with log.suppress(OSError):
                    pending.append((Path(path).parent, Path(path).read_text(errors="replace")))


def _link_flags(libraries: Sequence[LibraryInfo]) -> Iterator[str]:
    from livecxx.resolver import PathKind

    for library in libraries:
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
