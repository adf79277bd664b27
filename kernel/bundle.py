"""The compiler, headers and libraries that were installed with this package."""

import importlib.util
import os
import sys
from pathlib import Path

VERSION = "0.2.0"
TRIPLE = "x86_64-unknown-linux-gnu"
_MACHINE_INCLUDES = tuple(
    map(Path, ("/usr/local/include", "/usr/include/x86_64-linux-gnu", "/usr/include"))
)


def _root() -> Path:
    # An editable install keeps the bundle apart from this file, so ask the import system.
    spec = importlib.util.find_spec("livecxx.bundle")
    if spec is None or not spec.submodule_search_locations:
        raise ImportError("livecxx was not built: install it with `pip install .`")
    return Path(next(iter(spec.submodule_search_locations)))


ROOT = _root()
FRONTEND = ROOT / "bin/livecxx-frontend"
_RESOURCES = ROOT / "lib/clang/22"


def environments() -> list[Path]:
    """The prefixes of the conda or virtual environments in use, the kernel's own first."""
    prefixes = dict.fromkeys(Path(p) for p in (sys.prefix, os.environ.get("CONDA_PREFIX")) if p)
    return [prefix for prefix in prefixes if prefix / "include" not in _MACHINE_INCLUDES]


def include_folders() -> list[Path]:
    """The search path for headers, in order."""
    return [*_early_includes(), _RESOURCES / "include", *_late_includes()]


def include_flags() -> list[str]:
    """The flags that give Clang's driver the whole search path for headers."""
    return [
        f"-resource-dir={_RESOURCES}",
        "-nostdlibinc",
        *(f"-isystem{folder}" for folder in _early_includes()),
        *(f"-idirafter{folder}" for folder in _late_includes()),
    ]


def _early_includes() -> list[Path]:
    ours = ROOT / "include"
    theirs = [prefix / "include" for prefix in environments()]
    return [ours / "c++", ours / "c++/backward", ours, *theirs]


def _late_includes() -> list[Path]:
    """Those that follow Clang's own headers, which reach the C library's by #include_next."""
    has_libc = any((folder / "stdio.h").exists() for folder in _MACHINE_INCLUDES)
    stand_in = [] if has_libc else [ROOT / "sysroot/include"]
    return [*stand_in, *_MACHINE_INCLUDES, ROOT / "include/third_party"]
