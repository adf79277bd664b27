"""Control over libraries and headers, for where they do not find themselves."""

import os
import shlex
from collections.abc import Iterator, Sequence

from livecxx.kernel.magics.registry import Call, magic
from livecxx.kernel.session.errors import UsageError
from livecxx.kernel.session.linking.which import which as find_candidates
from livecxx.kernel.session.mangling import demangle
from livecxx.kernel.session.pkg_config import find_package
from livecxx.resolver import Candidate, LibraryState

_SOURCE_SUFFIXES = (".c", ".C", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx")
_MAX_SYMBOLS = 20


@magic("%load LIBRARY", ".L")
def load(call: Call) -> None:
    """Load a library, which is needed only where the wrong one or none is found.

    LIBRARY is a path, a file's name, or what follows -l: ./libmine.so, libz.so.1 and z all do.
    An archive gives its members as they are needed.
    """
    name = call.word()
    if name.endswith(_SOURCE_SUFFIXES):
        raise UsageError(f'{name} is source code, not a library: use #include "{name}" or %run')
    call.session.load_library(name, call.console)


@magic("%library_path [FOLDER]")
def library_path(call: Call) -> None:
    """Look for libraries in a folder first, as -L does. With no folder, list the search path."""
    if call.argument:
        call.session.add_library_path(call.word())
        return
    for folder, kind in call.session.libraries.resolver().scanner.folders().items():
        call.console.stdout(f"{kind.name.lower():<11}  {folder}\n")


@magic("%include_path FOLDER", ".I")
def include_path(call: Call) -> None:
    """Look for headers in a folder, as -I does."""
    if not os.path.isdir(call.path()):
        raise UsageError(f"{call.word()} is not a folder")
    call.session.add_include_path(call.path())


@magic("%pkg PACKAGE...")
def pkg(call: Call) -> None:
    """Take a package's compiler flags and libraries from pkg-config, as in %pkg libxml-2.0."""
    if not call.argument:
        raise call.misuse()
    session = call.session
    for package in [find_package(name, session.config.environment) for name in call.words()]:
        for folder in filter(os.path.isdir, package.library_folders):
            session.add_library_path(folder)
        # A link line names a library before those that it needs.
        for library in reversed(package.libraries):
            session.load_library(library, call.console)
        if waiting := session.add_flags(package.flags):
            call.console.notice(f"{shlex.join(waiting)} will take effect after %reset")


@magic("%libs")
def libs(call: Call) -> None:
    """List the libraries that were loaded, and why."""
    loaded = [(str(entry.library.path), entry.reason) for entry in call.session.libraries.loaded]
    width = max((len(path) for path, _ in loaded), default=0)
    lines = [f"{path:<{width}}  {reason}" for path, reason in loaded]
    call.console.stdout("\n".join(lines or ["No library has been loaded."]) + "\n")


@magic("%which NAME")
def which(call: Call) -> None:
    """List the libraries that define a function or variable, the one to be chosen first.

    NAME is as in C++, with or without parameters, or mangled: deflate, fmt::vformat, _Z4areadd.
    """
    name = call.word()
    found = list(find_candidates(call.session.libraries, name).items())
    lines = [line for symbol, ranked in found[:_MAX_SYMBOLS] for line in _ranking(symbol, ranked)]
    if len(found) > _MAX_SYMBOLS:
        lines.append(f"and {len(found) - _MAX_SYMBOLS} more overloads")
    call.console.stdout("\n".join(lines or [f"No library defines {name}."]) + "\n")


def _ranking(symbol: str, candidates: Sequence[Candidate]) -> Iterator[str]:
    yield demangle(symbol)
    for place, candidate in enumerate(candidates, 1):
        remark = ""
        if candidate.library.state is LibraryState.LOADED:
            remark = " (loaded)"
        elif not candidate.is_eligible:
            remark = " (replaces parts of the C library, so only %load loads it)"
        yield f"  {place}. {candidate.library.path}{remark}"
