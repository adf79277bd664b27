"""Checks an install, and names the remedy for each fault."""

import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import start_new_kernel

from livecxx.kernel import bundle, cache
from livecxx.kernel.session import Session
from livecxx.kernel.session.errors import CellError, LivecxxError

_CELL = "std::vector<int>{6, 7}[0] * 7"
_ANSWER = "(int) 42"
_TIMEOUT = 120  # seconds; the first cell ever waits for the standard headers
_REINSTALL = "Reinstall livecxx from its checkout or wheel, with pip install --force-reinstall."


class _Fault(Exception):
    def __init__(self, symptom: str, remedy: str) -> None:
        super().__init__(f"{symptom.strip()}\n{remedy}")


def examine() -> bool:
    """Print a line for each check, up to the first that fails, and say whether all passed."""
    checks: list[Callable[[], str]] = [_platform, _frontend, _cache, _session, _jupyter]
    for check in checks:
        try:
            print(f"ok      {check()}", flush=True)
        except _Fault as fault:
            print("FAILED ", str(fault).replace("\n", "\n        "))
            return False
    if importlib.util.find_spec("matplotlib") is None:
        print("note    Plots need matplotlib: pip install matplotlib")
    if importlib.util.find_spec("pygraphviz") is None:
        print("note    %draw and %%trace need Graphviz: pip install pygraphviz")
    if shutil.which("pkg-config") is None:
        print("note    %pkg needs pkg-config, which is not installed")
    return True


def _platform() -> str:
    machine = f"{platform.system()} on {platform.machine()}"
    if (sys.platform, platform.machine()) != ("linux", bundle.TRIPLE.partition("-")[0]):
        raise _Fault(f"This is {machine}.", "livecxx needs Linux on x86-64.")
    return f"livecxx {bundle.VERSION}, Python {platform.python_version()}, {machine}"


def _frontend() -> str:
    if not bundle.FRONTEND.is_file():
        raise _Fault(f"{bundle.FRONTEND} is missing.", _REINSTALL)
    if not os.access(bundle.FRONTEND, os.X_OK):
        raise _Fault(
            f"{bundle.FRONTEND} may not be executed.",
            "Give it the permission with chmod +x, or install on a disk not mounted noexec.",
        )
    return f"The compiler is {bundle.FRONTEND}"


def _cache() -> str:
    try:
        with tempfile.TemporaryFile(dir=cache.root(), buffering=0) as probe:
            probe.write(b"probe")
    except OSError as error:
        raise _Fault(
            f"Cannot write to the cache, {cache.path()}: {error.strerror or error}.",
            "Make room there, or set XDG_CACHE_HOME to a folder of your own.",
        ) from error
    return f"The cache is {cache.path()}"


def _session() -> str:
    try:
        with Session() as session:
            answer = str(session.execute(_CELL))
    except LivecxxError as error:
        answer = error.report if isinstance(error, CellError) else str(error)
    if answer != _ANSWER:
        remedy = f"Run `livecxx cache clear`. If that does not help: {_REINSTALL}"
        raise _Fault(f"The cell `{_CELL}` gave: {answer}", remedy)
    return "A session runs a cell"


def _is_ours(argv: list[str]) -> bool:
    return "livecxx.kernel" in argv or any(word.endswith("/bin/livecxx") for word in argv[:1])


def _jupyter() -> str:
    specs = KernelSpecManager().get_all_specs()
    ours = sorted(name for name in specs if _is_ours(specs[name]["spec"]["argv"]))
    if not ours:
        raise _Fault("Jupyter knows no livecxx kernel.", "Run `livecxx install --user`.")
    name = ours[0]
    try:
        manager, client = start_new_kernel(kernel_name=name, stderr=subprocess.DEVNULL)
        try:
            reply = client.execute(_CELL, store_history=False, reply=True, timeout=_TIMEOUT)
        finally:
            client.stop_channels()
            manager.shutdown_kernel()
        failure = "\n".join(reply["content"].get("traceback", []))
    except (OSError, RuntimeError) as error:
        failure = str(error) or "no answer"
    if failure:
        raise _Fault(
            f"The kernel in {Path(specs[name]['resource_dir'])} does not run a cell: {failure}",
            f"Register it again with `livecxx install --name {name}`.",
        )
    return f"Jupyter runs a cell in the kernel {name}; it knows {', '.join(ours)}"
