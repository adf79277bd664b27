"""Starts a frontend on the precompiled prelude, which it builds if the cache has none that serves."""

import contextlib
import fcntl
import hashlib
import itertools
import os
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path

from livecxx.kernel import bundle
from livecxx.kernel.session.compiling import flags
from livecxx.kernel.session.compiling.frontend import Frontend, Gone
from livecxx.kernel.session.errors import SetupError, UsageError
from livecxx.kernel.session.processes import Processes
from livecxx.kernel.session.running.waiting import Interrupts

MEMORY_LIMIT = 4 << 30  # bytes, for each frontend

_HEADER = bundle.ROOT / "include/livecxx/prelude.hpp"
_SESSION = ("-xc++", "-")
_MOST_KEPT = 8  # Each takes about 40 MB.


class Startup:
    """Starts a frontend on a thread, so that the kernel can answer while the prelude is built."""

    def __init__(self, processes: Processes, options: Sequence[str]) -> None:
        self._processes = processes
        self._options = tuple(options)
        self._frontend: Future[Frontend] = Future()
        self._is_building = False
        self._news, self._herald = os.pipe()  # a byte when building begins, and its end when done
        threading.Thread(target=self._run, name="livecxx-startup", daemon=True).start()

    def wait(self, interrupts: Interrupts, notify: Callable[[str], None]) -> Frontend:
        """The frontend, which lives until ``close``. Raises ``SetupError`` or ``Interrupted``."""
        while not self._frontend.done():
            if interrupts.wait([self._news]) and os.read(self._news, 1):
                notify("Preparing the standard headers, which takes some seconds the first time")
            interrupts.check()
        return self._frontend.result()

    def close(self) -> None:
        def release(started: Future[Frontend]) -> None:
            os.close(self._news)
            if not started.exception():
                started.result().close()

        self._frontend.add_done_callback(release)

    def _run(self) -> None:
        try:
            self._frontend.set_result(self._start())
        except Exception as error:
            self._frontend.set_exception(SetupError(f"The C++ compiler cannot start: {error}"))
        finally:
            os.close(self._herald)

    def _start(self) -> Frontend:
        with contextlib.suppress(OSError, SetupError):
            return self._start_from(bundle.cache_dir() / "preludes")
        # The cache is unwritable or full. If the fault lies elsewhere, this reports it.
        with tempfile.TemporaryDirectory(prefix="livecxx-") as folder:
            return self._start_from(Path(folder))

    def _start_from(self, folder: Path) -> Frontend:
        path = folder / f"{self._key()}.pch"
        with contextlib.suppress(OSError, SetupError):
            return self._load(path)
        folder.mkdir(mode=0o700, exist_ok=True)
        if not self._is_building:
            self._is_building = True
            os.write(self._herald, b"!")
        with open(path.with_suffix(".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with contextlib.suppress(OSError, SetupError):  # Another kernel may have built it.
                return self._load(path)
            _prune(folder)
            # Clang writes another file, and renames it.
            output = ("-Xclang", "-emit-pch", "-Xclang", "-o", "-Xclang", str(path))
            build = ("-xc++-header", "-fpch-instantiate-templates", str(_HEADER), *output)
            _launch(self._processes, [*self._options, *build]).close()
            return self._load(path)

    def _load(self, path: Path) -> Frontend:
        with contextlib.suppress(PermissionError):
            os.utime(path)  # so that it is pruned last
        validate = ("-Xclang", "-fmodules-validate-system-headers")
        options = [*self._options, *validate, "-include-pch", str(path), *_SESSION]
        return _launch(self._processes, options, flags.instances_library(self._options))

    def _key(self) -> str:
        program = bundle.FRONTEND.stat()
        with open("/proc/cpuinfo") as lines:
            first = itertools.takewhile(str.strip, lines)
            processor = [line for line in first if line.startswith(("model", "flags"))]
        parts = (program.st_size, program.st_mtime_ns, processor, _arguments(self._options))
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def check(processes: Processes, options: Sequence[str]) -> None:
    """Raise ``UsageError`` unless Clang accepts these flags."""
    with Frontend(processes.spawn(_arguments([*options, *_SESSION]))) as frontend:
        if fault := _fault(frontend):
            raise UsageError(fault)


def _arguments(options: Sequence[str], instances: str = "") -> list[str]:
    program = (str(bundle.FRONTEND), str(MEMORY_LIMIT), instances, "clang++")
    return [*program, *flags.COMMON, *bundle.include_flags(), *options]


def _launch(processes: Processes, options: Sequence[str], instances: str = "") -> Frontend:
    frontend = Frontend(processes.spawn(_arguments(options, instances)))
    if (fault := _fault(frontend)) or not frontend.greeting().get("ready"):
        frontend.close()
        raise SetupError(fault or "it cannot load the standard headers")
    return frontend


def _fault(frontend: Frontend) -> str | None:
    try:
        diagnostics = frontend.greeting().get("diagnostics", ())
    except Gone:
        return f"{bundle.FRONTEND.name} ended as it started"
    return next((each["message"] for each in diagnostics if each["is_error"]), None)


def _prune(folder: Path) -> None:
    """Delete the least recently used. A frontend that has loaded one keeps it mapped."""
    with contextlib.suppress(FileNotFoundError):
        files = [*folder.glob("*.pch"), *folder.glob("*.tmp")]
        for old in sorted(files, key=os.path.getmtime)[: 1 - _MOST_KEPT]:
            old.unlink()
            old.with_suffix(".lock").unlink(missing_ok=True)
