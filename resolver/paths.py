"""The folders that are searched, and the resolution of paths."""

import enum
import glob
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template

_LOADER_CONFIGURATION = Path("/etc/ld.so.conf")
_MULTIARCH = f"{os.uname().machine}-linux-gnu"
_DEFAULT_FOLDERS = (
    *("/usr/local/lib", "/usr/local/lib64", f"/lib/{_MULTIARCH}", f"/usr/lib/{_MULTIARCH}"),
    *("/lib64", "/usr/lib64", "/lib", "/usr/lib"),
)


class PathKind(enum.IntEnum):
    """Why a folder is searched. Folders are taken in this order."""

    USER = enum.auto()
    VARIABLE = enum.auto()  # LD_LIBRARY_PATH or LIBRARY_PATH
    TOOLCHAIN = enum.auto()
    ENVIRONMENT = enum.auto()  # conda or venv
    SYSTEM = enum.auto()
    NOTEBOOK = enum.auto()

    @property
    def chosen_by_user(self) -> bool:
        return self <= PathKind.VARIABLE

    @property
    def installed(self) -> bool:
        """A package manager fills these folders: they are large, and seldom change."""
        return self in (PathKind.ENVIRONMENT, PathKind.SYSTEM)


@dataclass(frozen=True)
class SearchPath:
    folder: Path
    kind: PathKind = PathKind.USER


def default_search_paths(
    environ: Mapping[str, str] = os.environ,
    notebook: Path = Path(),
    loader_configuration: Path = _LOADER_CONFIGURATION,
) -> list[SearchPath]:
    """The folders that are searched unasked. Relative ones count from ``notebook``."""
    variables = [
        notebook / entry
        for name in ("LD_LIBRARY_PATH", "LIBRARY_PATH")
        for entry in variable_entries(environ, name)
    ]
    prefixes = [environ[name] for name in ("CONDA_PREFIX", "VIRTUAL_ENV") if environ.get(name)]
    if any(Path(sys.prefix, mark).exists() for mark in ("pyvenv.cfg", "conda-meta")):
        prefixes.insert(0, sys.prefix)
    system = [*_configured_folders(loader_configuration, set()), *_DEFAULT_FOLDERS]
    return [
        *(SearchPath(folder, PathKind.VARIABLE) for folder in variables),
        *(SearchPath(Path(prefix, "lib"), PathKind.ENVIRONMENT) for prefix in prefixes),
        *(SearchPath(Path(folder), PathKind.SYSTEM) for folder in system),
        SearchPath(notebook, PathKind.NOTEBOOK),
    ]


def _configured_folders(configuration: Path, seen: set[str]) -> Iterator[str]:
    identity = os.path.realpath(configuration)
    if identity in seen or not os.path.isfile(identity):
        return
    seen.add(identity)
    try:
        lines = os.fsdecode(configuration.read_bytes()).splitlines()
    except OSError:
        return
    for line in lines:
        match line.partition("#")[0].split():
            case ["include", *patterns]:
                for pattern in patterns:
                    for included in sorted(glob.glob(os.path.join(configuration.parent, pattern))):
                        yield from _configured_folders(Path(included), seen)
            case [folder] if folder.startswith("/"):
                yield folder


def variable_entries(environ: Mapping[str, str], name: str = "LD_LIBRARY_PATH") -> list[str]:
    """The folders in a variable, as the loader of this program reads them."""
    # To the loader an empty entry means the current folder, which has a stricter rule here.
    entries = filter(None, environ.get(name, "").replace(";", ":").split(":"))
    return [expand_tokens(entry, os.path.realpath(sys.executable)) for entry in entries]


def expand_tokens(text: str, owner: str) -> str:
    """``text`` with ld.so's dynamic string tokens as they read in the ELF file at ``owner``."""
    return Template(text).safe_substitute(
        ORIGIN=os.path.dirname(owner),
        LIB=f"lib/{_MULTIARCH}" if os.path.isdir(f"/lib/{_MULTIARCH}") else "lib64",
        PLATFORM=os.uname().machine,
    )


class PathResolver:
    """Follows symbolic links, and remembers where they led.

    An answer is checked with two calls of ``stat``, where finding it takes one for each component.
    """

    def __init__(self) -> None:
        self._resolved: dict[str, str] = {}

    def resolve(self, path: str) -> str | None:
        """The canonical path, or None for a missing file, a dangling link or a loop of links."""
        try:
            status, known = os.stat(path), self._resolved.get(path)
            if known is None or not _is_at(status, known):
                known = self._resolved[path] = os.path.realpath(path, strict=True)
        except OSError:
            return None
        return known


def _is_at(status: os.stat_result, path: str) -> bool:
    try:
        return os.path.samestat(status, os.lstat(path))
    except OSError:
        return False
