"""Control over libraries and headers, for where they do not find themselves."""

import glob
import os
import shlex
import shutil
from collections.abc import Iterator, Sequence

from livecxx.kernel.magics import generated
from livecxx.kernel.magics.registry import Call, magic
from livecxx.kernel.session.errors import UsageError
from livecxx.kernel.session.linking.which import which as find_candidates
from livecxx.kernel.session.mangling import demangle
from livecxx.kernel.session.pkg_config import find_package
from livecxx.kernel.session.project.command import is_source_or_object, shown
from livecxx.resolver import Candidate, LibraryState

_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx")
_MAX_SYMBOLS = 20


@magic("%load LIBRARY", ".L")
def load(call: Call) -> None:
    """Load source files, object files or a library. Edits to them are followed.

    Each C or C++ file is compiled by itself, as in %load a.cpp b.c src/*.cpp.
    A library is needed only where the wrong one or none is found. It is a path, a file's name, or
    what follows -l: ./libmine.so, libz.so.1 and z all do. An archive gives its members as they are
    needed.
    """
    whole = call.word()
    is_one = call.path().exists() or not any(map(is_source_or_object, call.argument.split()))
    names = [whole] if is_one else [each for word in call.words() for each in _matches(call, word)]
    for name in names:
        if name.endswith(_HEADER_SUFFIXES):
            raise UsageError(f'{name} is a header, not a library: use #include "{name}"')
    for name in names:
        if not is_source_or_object(name):
            call.session.load_library(name, call.console)
    if files := list(filter(is_source_or_object, names)):
        call.session.load_sources(files, call.console)


def _matches(call: Call, word: str) -> list[str]:
    pattern = os.path.expanduser(word)
    return sorted(glob.glob(pattern, root_dir=call.session.config.folder, recursive=True)) or [word]


@magic("%project [FOLDER]")
def project(call: Call) -> None:
    """Work with a project: its sources are compiled as cells need them, and edits are followed.

    FOLDER is its build folder, with a compile_commands.json or a CMakeCache.txt. Given the folder
    of a CMakeLists.txt, CMake sets up FOLDER/build. Cells get the project's include paths and
    macros. With no folder, list the projects and the files that are linked.
    """
    workspace, config = call.session.own_files.workspace, call.session.config

    def run(command: Sequence[str]) -> None:
        if not shutil.which(command[0], path=config.environment.get("PATH")):
            raise UsageError(
                f"{call.word()} has no compile_commands.json, and CMake is not installed"
            )
        call.console.notice(f"Running {shlex.join(shown(word, config) for word in command)}")
        if status := generated.run_command(call, f"{shlex.join(command)} >/dev/null"):
            raise UsageError(f"CMake ended with status {status}")

    if call.argument:
        workspace.open_project(call.path(), call.console, run)
        return
    lines = [
        f"{shown(each.root, config)}: {len(each.commands)} sources" for each in workspace.projects
    ]
    lines += sorted(f"  {shown(each.path, config)}" for each in workspace.files)
    call.console.stdout("\n".join(lines or ["No project is open, and no file is loaded."]) + "\n")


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
