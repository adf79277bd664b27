"""A cache in which headers and libraries are warm, and no cell has been seen."""

import atexit
import contextlib
import functools
import os
import shutil
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.harness.cells import Transcript
from livecxx.kernel import Session
from livecxx.resolver import LibraryResolver

_GLANCE = 0.15  # seconds
_LONGEST_WAIT = 180


@functools.cache
def _warm_files() -> frozenset[Path]:
    root = Path(tempfile.mkdtemp(prefix="livecxx-benchmark-"))
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    os.environ["XDG_CACHE_HOME"] = os.environ["XDG_STATE_HOME"] = str(root)
    LibraryResolver().libraries()
    with Session(console=Transcript()) as session:
        session.execute("int warm;")
        settle()
    return frozenset(root.rglob("*"))


def forget_cells() -> None:
    """Leave the sessions that start from now on only what a first launch puts in the cache."""
    warm = _warm_files()
    for path in Path(os.environ["XDG_CACHE_HOME"]).rglob("*"):
        if path not in warm and path.is_file():
            path.unlink()


def processes() -> list[psutil.Process]:
    """All that this benchmark has started since it made its cache, wherever they were adopted."""
    cache = os.environ["XDG_CACHE_HOME"]
    return [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get("XDG_CACHE_HOME") == cache
    ]


def settle() -> None:
    """Wait until work in the background is over, as it is while a user reads and types."""
    before, deadline = _processor_times(), time.monotonic() + _LONGEST_WAIT
    while time.monotonic() < deadline:
        time.sleep(_GLANCE)
        now = _processor_times()
        if now == before:
            return
        before = now


def _processor_times() -> dict[int, float]:
    times = {}
    for process in processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            # One that waits for a processor is busy, though its time stands still.
            waiting = process.status() == psutil.STATUS_RUNNING
            times[process.pid] = time.monotonic() if waiting else sum(process.cpu_times())
    return times
