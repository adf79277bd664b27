"""The programs that livecxx is measured against, which come from conda-forge on first use."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import platformdirs

_CHECKOUT = Path(__file__).parents[2]
# Taken now, before the benchmarks give their sessions a cache of their own.
_ENVIRONMENT = dict(os.environ)
_CACHE = platformdirs.user_cache_path("livecxx-build")


@functools.cache
def toolchain() -> Path:
    """The prefix that the build uses, which holds clang++ and clang-repl."""
    if prefix := os.environ.get("LIVECXX_TOOLCHAIN"):
        return Path(prefix)
    fetch = [sys.executable, str(_CHECKOUT / "cmake/toolchain.py")]
    return Path(subprocess.check_output(fetch, text=True, env=_ENVIRONMENT).strip())


def compile_natively(source: str, program: Path, *flags: str) -> None:
    """Have the toolchain's clang++ make a program that is as fast as a cell should be."""
    prefix = toolchain()
    command = [
        *(str(prefix / "bin/clang++"), "-std=c++23", "-O2", "-march=native", "-fopenmp"),
        *("-idirafter/usr/include", f"-Wl,-rpath,{prefix / 'lib'}"),
        *(*flags, "-x", "c++", "-", "-o", str(program)),
    ]
    subprocess.run(command, input=source, text=True, check=True)


def xeus_cling() -> Path:
    """A prefix that holds xeus-cling."""
    return _installed("xeus-cling", "xeus-cling 0.15.*")


def cppyy() -> tuple[Path, dict[str, str]]:
    """A Python of this one's version that has cppyy, and the environment that it needs."""
    python = f"python {sys.version_info.major}.{sys.version_info.minor}.*"
    # Its Cling reads the compiler's headers, and is too old for the newest.
    prefix = _installed("cppyy", "cppyy 3.5.*", python, "gxx_impl_linux-64 13.*")
    return prefix / "bin/python", {
        **_ENVIRONMENT,
        "CONDA_PREFIX": str(prefix),
        "CONDA_BUILD_SYSROOT": str(prefix / "x86_64-conda-linux-gnu/sysroot"),
        "CXX": str(prefix / "bin/x86_64-conda-linux-gnu-c++"),
        "PATH": f"{prefix / 'bin'}:{_ENVIRONMENT['PATH']}",
    }


def _installed(name: str, *packages: str) -> Path:
    prefix = _CACHE / name
    complete = prefix / ".complete"
    if not complete.exists():
        print(f"Installing {name} in {prefix}", file=sys.stderr)
        install = [sys.executable, "-P", Path(__file__).with_name("install.py")]
        subprocess.run([*install, prefix, *packages], check=True, env=_ENVIRONMENT)
        complete.touch()
    return prefix
