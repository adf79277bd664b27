"""Starts a frontend on the precompiled prelude, and builds that if the cache has none to serve."""

import contextlib
import fcntl
import hashlib
import itertools
import mmap
import os
import shutil
import tempfile
import threading
import time
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path

from livecxx.kernel import bundle
from livecxx.kernel.session.compiling import flags
from livecxx.kernel.session.compiling.frontend import Frontend, Gone
from livecxx.kernel.session.errors import SetupError, UsageError
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.process.processes import Processes

MEMORY_LIMIT = 4 << 30  # bytes, for each frontend

_HEADER = bundle.ROOT / "include/livecxx/prelude.hpp"
_SESSION = ("-xc++", "-")
_MOST_KEPT = 8  # Each takes about 40 MB.
_ROOM_NEEDED = 50 << 20
_LONGEST_BUILD = 3600  # seconds
_MEMORY_FOLDER = "/dev/shm"
_SEARCH_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")


class Startup:
    """Starts a frontend on a thread, so that the kernel can answer while the prelude is built."""

    def __init__(self, processes: Processes, options: Sequence[str]) -> None:
        self._processes = processes
        self._options = tuple(options)
        self._begin()

    def wait(self, interrupts: Interrupts, notify: Callable[[str], None]) -> Frontend:
        """The frontend, which lives until ``close``. Raises ``SetupError`` or ``Interrupted``."""
        if self._frontend.done() and self._frontend.exception():  # Its cause may have gone.
            self.close()
            self._begin()
        while not self._frontend.done():
            if interrupts.wait([self._news]):
                for line in os.read(self._news, 1 << 16).decode(errors="replace").splitlines():
                    notify(line)
            interrupts.check()
        return self._frontend.result()

    def close(self) -> None:
        def release(started: Future[Frontend]) -> None:
            os.close(self._news)
            if not started.exception():
                started.result().close()

        self._frontend.add_done_callback(release)

    def _begin(self) -> None:
        self._frontend: Future[Frontend] = Future()
        self._announced = ""
        self._news, self._herald = os.pipe()  # notices, and then its end when all is done
        threading.Thread(target=self._run, name="livecxx-startup", daemon=True).start()

    def _run(self) -> None:
        herald = self._herald
        try:
            self._frontend.set_result(self._start())
        except Exception as error:
            self._frontend.set_exception(SetupError(f"The C++ compiler cannot start: {error}"))
        finally:
            os.close(herald)

    def _start(self) -> Frontend:
        try:
            return self._start_from(bundle.cache_dir() / "preludes", "the first time")
        except (OSError, RuntimeError) as error:  # RuntimeError: a user with no home
            when = f"at each launch, since the cache cannot be used ({error})"
        for parent in (None, _MEMORY_FOLDER):
            with (
                contextlib.suppress(OSError),
                tempfile.TemporaryDirectory(prefix="livecxx-", dir=parent) as folder,
            ):
                return self._start_from(Path(folder, "preludes"), when)
        raise SetupError(
            "there is no room for the precompiled standard headers, "
            "in the cache or in the temporary folder: free 100 MB, and run the cell again"
        )

    def _start_from(self, folder: Path, when: str) -> Frontend:
        folder.mkdir(mode=0o700, exist_ok=True)
        for each in (folder, folder.parent):
            # What is there becomes code that runs.
            if (status := each.stat()).st_uid != os.geteuid() or status.st_mode & 0o022:
                raise PermissionError(f"others can write to {each}")
        path = folder / f"{self._key()}.pch"
        with contextlib.suppress(OSError, SetupError):
            return self._load(path)
        with open(path.with_suffix(".lock"), "a") as lock:
            if when != self._announced:
                self._announced = when
                notice = f"Preparing the standard headers, which takes some seconds {when}\n"
                os.write(self._herald, os.fsencode(notice))
            with contextlib.suppress(OSError):  # Some network disks have no locks.
                fcntl.flock(lock, fcntl.LOCK_EX)
            with contextlib.suppress(OSError, SetupError):  # Another kernel may have built it.
                return self._load(path)
            _prune(folder)
            self._build(path)
            return self._load(path)

    def _build(self, path: Path) -> None:
        with tempfile.TemporaryDirectory(dir=path.parent, suffix=".tmp") as folder:
            draft = Path(folder, path.name)
            with open(draft, "wb") as file:  # A full disk is known now, and by its name.
                os.posix_fallocate(file.fileno(), 0, _ROOM_NEEDED)
            draft.unlink()
            output = ("-Xclang", "-emit-pch", "-Xclang", "-o", "-Xclang", str(draft))
            build = ("-xc++-header", "-fpch-instantiate-templates", str(_HEADER), *output)
            # Clang goes back to a header for its literals, and it may have changed by then.
            embed = ("-Xclang", "-fmodules-embed-all-files")
            _launch(self._processes, [*self._options, *embed, *build]).close()
            path.with_suffix(".sum").write_bytes(_checksum(draft))
            draft.replace(path)

    def _load(self, path: Path) -> Frontend:
        # Clang reads it piece by piece, so damage would show only as a crash in some later cell.
        if _checksum(path) != path.with_suffix(".sum").read_bytes():
            raise SetupError(f"{path} is damaged")
        with contextlib.suppress(OSError):
            os.utime(path)  # so that it is pruned last
        validate = ("-Xclang", "-fmodules-validate-system-headers")
        options = [*self._options, *validate, "-include-pch", str(path), *_SESSION]
        return _launch(self._processes, options, flags.instances_library(self._options))

    def _key(self) -> str:
        program = bundle.FRONTEND.stat()
        with open("/proc/cpuinfo") as lines:
            first = itertools.takewhile(str.strip, lines)
            processor = [line for line in first if line.startswith(("model", "flags"))]
        search = [os.environ.get(name) for name in _SEARCH_VARIABLES]
        parts = (program.st_size, program.st_mtime_ns, processor, search, _arguments(self._options))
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


def _checksum(path: Path) -> bytes:
    with open(path, "rb") as file:
        if not os.fstat(file.fileno()).st_size:
            return b"empty"
        with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as contents:
            return b"%08x" % zlib.crc32(contents)


def _prune(folder: Path) -> None:
    """Delete the least recently used. A frontend that has loaded one keeps it mapped."""
    with contextlib.suppress(FileNotFoundError):
        for old in sorted(folder.glob("*.pch"), key=os.path.getmtime)[: 1 - _MOST_KEPT]:
            for part in folder.glob(f"{old.stem}.*"):
                part.unlink()
        for draft in folder.glob("*.tmp"):  # of a kernel that was killed as it built
            if draft.stat().st_mtime < time.time() - _LONGEST_BUILD:
                shutil.rmtree(draft, ignore_errors=True)
