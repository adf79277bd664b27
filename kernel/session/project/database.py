"""A project's ``compile_commands.json``: its sources with their flags, and what cells get of it."""

import functools
import json
import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from livecxx.kernel.session.compiling.watch import Input, digest_of
from livecxx.kernel.session.errors import UsageError
from livecxx.kernel.session.project.command import C_SUFFIXES, CXX_SUFFIXES, Command

FILE_NAME = "compile_commands.json"

_LAUNCHERS = {"ccache", "sccache", "distcc", "icecc", "buildcache"}
_FOLDER_FLAGS = ("-I", "-isystem", "-iquote", "-idirafter")
_MACRO_FLAGS = ("-D", "-U")
_FORCED_INCLUDES = ("-include", "-imacros")
_TAKE_A_VALUE = (
    *_FOLDER_FLAGS, *_MACRO_FLAGS, *_FORCED_INCLUDES,
    *("-o", "-x", "-MF", "-MT", "-MQ", "-Xclang", "-Xpreprocessor", "-Xassembler", "-Xlinker"),
    *("--param", "--sysroot", "-isysroot", "-target", "-include-pch"),
)  # fmt: skip
# These are about the build's own files and messages, or say what holds in every session.
_IRRELEVANT = re.compile(
    r"-(c|o|x|M.*|W.*|w|g.*|pedantic.*|pipe|pthread|fopenmp|l.*|L.*|Xlinker"
    r"|f(no-)?(pic|pie|PIC|PIE|plt|lto.*|fat-lto-objects|diagnostics-.*|color-diagnostics"
    r"|semantic-interposition|function-sections|data-sections)|fvisibility.*|f\w+-prefix-map=.*)"
)
# These would load other code into Clang, write files, or give the code an ABI that cells lack.
_UNSUPPORTED = re.compile(
    r"-(f(no-)?sanitize.*|f(pass-)?plugin.*|fprofile.*|f.*coverage.*|-coverage|pg|fmodule.*"
    r"|fdeps.*|save-temps.*|ftime-trace.*|m32|mx32|mcmodel=.*|-?target.*|-sysroot.*|isysroot"
    r"|stdlib=.*|nostd.*|X.*|include-pch|-param.*|-config.*|B.*|E|S|fsyntax-only|emit-.*"
    r"|D_GLIBCXX_(DEBUG|USE_CXX11_ABI).*)"
)
_LEVELS = {"0": 0, "": 1, "g": 1, "1": 1, "2": 2, "s": 2, "z": 2}
_AUXILIARY = re.compile(
    r"(^|[/_.-])((unit)?test(s|ing)?|examples?|samples?|demos?|bench(marks?)?|(oss)?fuzz\w*"
    r"|regress)([/_.-]|$)"
)


@dataclass(frozen=True)
class Database:
    input: Input
    root: str  # of the sources
    commands: Sequence[Command]  # one for each source, the libraries' first
    skipped: Sequence[str]  # flags

    @property
    def folder(self) -> str:
        return os.path.dirname(self.input[0])

    def is_auxiliary(self, command: Command) -> bool:
        """Whether it seems to be a test or an example."""
        return bool(_AUXILIARY.search(os.path.relpath(command.source, self.root).lower()))

    @property
    def _main_commands(self) -> Sequence[Command]:
        return [each for each in self.commands if not self.is_auxiliary(each)] or self.commands

    def holds(self, path: str) -> bool:
        return any(Path(path).is_relative_to(each) for each in (self.root, self.folder))

    def cell_flags(self) -> list[str]:
        """The search paths and macros. Of two sources' values of a macro, the first counts."""
        flags: dict[str, str] = {}
        distinct = dict.fromkeys(each.flags for each in self._main_commands)
        for flag in dict.fromkeys(flag for each in distinct for flag in _in_force(each)):
            name = next((each for each in _FOLDER_FLAGS if flag.startswith(each)), None)
            if name and os.path.isdir(folder := flag.removeprefix(name)):
                flags.setdefault(
                    folder, ("-I" if name in ("-I", "-iquote") else "-isystem") + folder
                )
            # Those with an underscore are for the standard headers, which cells have read already.
            elif flag.startswith("-D") and not flag.startswith("-D_"):
                flags.setdefault(_macro_of(flag), flag)
        return list(flags.values())

    def processor_flags(self) -> list[str]:
        """Those that all sources have, and by which a header may choose a layout."""
        shared = set.intersection(*(set(each.flags) for each in self._main_commands))
        flags = sorted(flag for flag in shared if flag.startswith(("-mavx", "-mfma", "-msse")))
        is_tuned = any(flag.startswith("-march=") and flag != "-march=x86-64" for flag in shared)
        return [*flags, "-march=native"] if is_tuned else flags

    def library_folders(self) -> list[str]:
        """Where the project's build has put libraries."""
        found = []
        for folder, folders, files in os.walk(self.folder):
            folders[:] = sorted(each for each in folders if each not in ("CMakeFiles", ".git"))
            if any(each.startswith("lib") and each.endswith((".so", ".a")) for each in files):
                found.append(folder)
        return found


def locate(path: Path, run: Callable[[Sequence[str]], None]) -> Path:
    """The database that ``path`` stands for. If need be, ``run`` is given a command to write it."""
    if path.is_file():
        return path
    if not path.is_dir():
        raise UsageError(f"{path} is not a folder")
    is_build = (path / "CMakeCache.txt").exists()
    if (path / FILE_NAME).exists():
        return path / FILE_NAME
    if not is_build and not (path / "CMakeLists.txt").exists():
        raise UsageError(f"{path} has no {FILE_NAME}, CMakeCache.txt or CMakeLists.txt")
    build = path if is_build else path / "build"
    if not (build / FILE_NAME).exists():
        folders = [str(path)] if is_build else ["-S", str(path), "-B", str(build)]
        run(["cmake", *folders, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"])
    if not (build / FILE_NAME).exists():
        raise UsageError(f"CMake wrote no {FILE_NAME}: the project must compile some source")
    return build / FILE_NAME


def read(path: str, complaints: Callable[[Sequence[str], bool], Sequence[str]]) -> Database:
    """``complaints`` gives what Clang says against some flags, of C or not. Raises UsageError."""
    skipped: dict[str, None] = {}
    try:
        text = Path(path).read_bytes()
        entries = json.loads(text)
        commands = [_command(entry, os.path.dirname(path), skipped) for entry in entries]
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read {path}: {error}") from error
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        raise UsageError(f"{path} is not a list of compile commands") from error
    by_source = {each.source: each for each in reversed(commands) if each}
    if not by_source:
        raise UsageError(f"{path} lists no C or C++ source")
    for is_c in {each.is_c for each in by_source.values()}:
        flags = {flag for each in by_source.values() if each.is_c == is_c for flag in each.flags}
        skipped.update(dict.fromkeys(_refused_flags(flags, is_c, complaints)))
    kept = [
        replace(each, flags=tuple(flag for flag in each.flags if flag not in skipped))
        for each in reversed(by_source.values())
    ]
    database = Database((path, digest_of(text)), _root(path, by_source), kept, list(skipped))
    return replace(database, commands=sorted(kept, key=database.is_auxiliary))


def _in_force(flags: Sequence[str]) -> Iterable[str]:
    """Of the flags of one command, those that no later ``-D`` or ``-U`` overrides."""
    return {_macro_of(f) if f.startswith(_MACRO_FLAGS) else f: f for f in flags}.values()


def _macro_of(flag: str) -> str:
    return re.split("[=(]", flag[2:])[0]


def _root(path: str, sources: Iterable[str]) -> str:
    cache = Path(path).with_name("CMakeCache.txt")
    text = cache.read_text(errors="replace") if cache.is_file() else ""
    if home := re.search(r"^CMAKE_HOME_DIRECTORY:\w+=(.+)$", text, re.MULTILINE):
        return os.path.realpath(home[1])
    return os.path.commonpath([os.path.dirname(each) for each in (path, *sources)])


def _command(entry: dict[str, str], home: str, skipped: dict[str, None]) -> Command | None:
    folder = os.path.realpath(os.path.join(home, entry["directory"]))
    source = os.path.realpath(os.path.join(folder, entry["file"]))
    if not source.endswith(C_SUFFIXES + CXX_SUFFIXES) or "cmake_pch." in source:
        return None
    words = list(entry["arguments"]) if "arguments" in entry else _split(entry["command"])
    while os.path.basename(words[0]) in _LAUNCHERS:
        del words[0]
    is_c = source.endswith(C_SUFFIXES) and "++" not in os.path.basename(words[0])
    flags, level, output = ["-w"], 0, None
    for name, value in _pairs(_expanded(words[1:], folder)):
        if name in _FOLDER_FLAGS:
            flags.append(name + _absolute(folder, value))
        elif name in _FORCED_INCLUDES:
            # Given to the driver, this would take GCC's precompiled header in place of the text.
            flags.append(f"-Xclang={name}{value}")
        elif name.startswith("-O"):
            level = _LEVELS.get(name[2:], 3)
        elif name == "-o":
            output = os.path.join(folder, value)
        elif name == "-x":
            is_c = value == "c"
        elif _UNSUPPORTED.fullmatch(name + value if name == "-D" else name):
            skipped[f"{name}{'' if name == '-D' else ' '}{value}".strip()] = None
        elif name.startswith("-") and not _IRRELEVANT.fullmatch(name):
            flags.append(name + value)
    return Command(source, folder, tuple(flags), level, is_c, output)


def _split(command: str) -> list[str]:
    # shlex takes a millisecond for a long line.
    return shlex.split(command) if re.search(r"""["'\\]""", command) else command.split()


@functools.lru_cache(maxsize=4096)
def _absolute(folder: str, path: str) -> str:
    return os.path.realpath(os.path.join(folder, path))


def _expanded(words: Iterable[str], folder: str) -> Iterator[str]:
    """The words, with those of response files and of ``-Wp,`` in their places."""
    for word in words:
        if word.startswith("-Wp,"):
            yield from word.split(",")[1:]
        elif not word.startswith("@"):
            yield word
        elif (response := Path(folder, word[1:])).is_file():  # CMake writes some only as it builds.
            yield from shlex.split(response.read_text())


def _pairs(words: Iterable[str]) -> Iterator[tuple[str, str]]:
    remaining = iter(words)
    for word in remaining:
        if word in _TAKE_A_VALUE:
            value = next(remaining, "")
            if word == "-Xclang" and value in (*_FORCED_INCLUDES, "-include-pch"):
                next(remaining, "")  # another -Xclang
                word, value = value, next(remaining, "")
            yield word, value
        else:
            name = next((f for f in (*_FOLDER_FLAGS, *_MACRO_FLAGS) if word.startswith(f)), word)
            yield name, word.removeprefix(name)


def _refused_flags(
    flags: Iterable[str], is_c: bool, complaints: Callable[[Sequence[str], bool], Sequence[str]]
) -> Iterator[str]:
    plain = (*_FOLDER_FLAGS, *_MACRO_FLAGS, "-Xclang=", "-w")
    unsure = sorted(flag for flag in flags if not flag.startswith(plain))
    # One fault can keep Clang from looking for the next.
    while unsure and (said := "\n".join(complaints(unsure, is_c))):
        named = [flag for flag in unsure if _is_named(flag, said)]
        if not named:
            return
        yield from named
        unsure = [flag for flag in unsure if flag not in named]


def _is_named(flag: str, said: str) -> bool:
    name, equals, value = flag.partition("=")
    return f"'{flag}'" in said or (f"'{name}{equals}'" in said and f"'{value}'" in said)
