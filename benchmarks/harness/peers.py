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


def compile_natively(source: str, program: Path) -> None:
    """Have the toolchain's clang++ make a program that is as fast as a cell should be."""
    prefix = toolchain()
    command = [
        *(str(prefix / "bin/clang++"), "-std=c++23", "-O2", "-march=native", "-fopenmp"),
        *("-idirafter/usr/include", f"-Wl,-rpath,{prefix / 'lib'}"),
        *("-x", "c++", "-", "-o", str(program)),
    ]
    subprocess.run(command, input=source, text=True, check=True)


def xeus_cling() -> Path:
    """A prefix that holds xeus-cling."""
    prefix = _CACHE / "xeus-cling"
    complete = prefix / ".complete"
    if not complete.exists():
        print(f"Installing xeus-cling in {prefix}", file=sys.stderr)
        install = [sys.executable, "-P", Path(__file__).with_name("install.py")]
        subprocess.run([*install, prefix, "xeus-cling 0.15.*"], check=True, env=_ENVIRONMENT)
        complete.touch()
    return prefix
