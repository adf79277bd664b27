"""Starts a frontend on the precompiled prelude, which it builds if the cache lacks it."""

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
from dataclasses import dataclass, field
from pathlib import Path

from livecxx.executor import log
from livecxx.kernel import bundle, cache
from livecxx.kernel.session import flags
from livecxx.kernel.session.build_profile import BuildProfile
from livecxx.kernel.session.compiling.frontend import Frontend, FrontendDied
from livecxx.kernel.session.errors import SetupError, UsageError
from livecxx.kernel.session.language import CXX, C, Language
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.process.processes import Processes

MEMORY_LIMIT = 4 << 30  # bytes, for each frontend

_HEADER = bundle.ROOT / "include/livecxx/prelude.hpp"
_INSTANCES = str(bundle.ROOT / "lib/liblivecxx_instances.so")
_ONE_SOURCE, _ONE_HEADER = "--source", "--header"
_VALIDATE = ("-Xclang", "-fmodules-validate-system-headers")
_MAX_KEPT = 8  # Each takes about 40 MB.
_ROOM_NEEDED = 50 << 20
_MAX_BUILD_SECONDS = 3600
_MEMORY_FOLDER = "/dev/shm"
_SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")


@dataclass(frozen=True)
class Prelude:
    """The precompiled prelude that a frontend has loaded."""

    profile: BuildProfile = field(repr=False)
    path: Path  # Its name stands for the frontend and its arguments.
    checksum: bytes

    def is_on_disk(self) -> bool:
        """False if it was temporary, or has since been pruned or built again."""
        with contextlib.suppress(OSError):
            is_same = self.path.with_suffix(".sum").read_bytes() == self.checksum
            return is_same and self.path.exists()
        return False

    def header_arguments(self, parent: str | None, output: Path) -> list[str]:
        """Starts a frontend that precompiles a header on top of ``parent``, or else of this."""
        # Clang would refuse the result once the prelude, or a header, had merely been touched.
        untimed = ("-Xclang", "-fno-pch-timestamp")
        base = (*_VALIDATE, "-include-pch", parent or str(self.path))
        flags = [*untimed, *base, *_precompiling(self.profile, "-", output)]
        return _arguments(self.profile, flags, _ONE_HEADER)


class Startup:
    """Starts a frontend on a thread, so that the kernel can answer while the prelude is built."""

    def __init__(self, processes: Processes, profile: BuildProfile) -> None:
        self._processes = processes
        self.profile = profile
        self.prelude: Prelude | None = None  # once the frontend has started
        self._begin()

    def wait(self, interrupts: Interrupts, notify: Callable[[str], None]) -> Frontend:
        """The frontend, which lives until ``close``. Raises ``SetupError`` or ``Interrupted``."""
        if self._frontend.done() and self._frontend.exception():  # The cause may be fixed by now.
            self.close()
            self._begin()
        while not self._frontend.done():
            if interrupts.wait([self._notices_reader]):
                notices = os.read(self._notices_reader, 1 << 16).decode(errors="replace")
                for line in notices.splitlines():
                    notify(line)
            interrupts.check()
        return self._frontend.result()

    def close(self) -> None:
        def release(started: Future[Frontend]) -> None:
            os.close(self._notices_reader)
            if not started.exception():
                started.result().close()

        self._frontend.add_done_callback(release)

    def _begin(self) -> None:
        self._frontend: Future[Frontend] = Future()
        self._announced = ""
        self._notices_reader, self._notices_writer = os.pipe()  # It closes when the thread is done.
        threading.Thread(target=self._run, name="livecxx-startup", daemon=True).start()

    def _run(self) -> None:
        writer = self._notices_writer
        try:
            self._frontend.set_result(self._start())
        except Exception as error:
            log.debug("Clang cannot start", exc_info=True)
            compiler = f"The {self.profile.language.name} compiler"
            self._frontend.set_exception(SetupError(f"{compiler} cannot start: {error}"))
        finally:
            os.close(writer)

    def _start(self) -> Frontend:
        try:
            return self._start_from(cache.folder("preludes"), "the first time")
        except (OSError, RuntimeError) as error:  # RuntimeError: a user with no home
            when = f"at each launch, since the cache cannot be used ({error})"
        for parent in (None, _MEMORY_FOLDER):
            with (
                log.suppress(OSError),
                tempfile.TemporaryDirectory(prefix="livecxx-", dir=parent) as folder,
            ):
                return self._start_from(Path(folder), when)
        raise SetupError(
            "there is no room for the precompiled standard headers, "
            "in the cache or in the temporary folder: free 100 MB, and run the cell again"
        )

    def _start_from(self, folder: Path, when: str) -> Frontend:
        path = folder / f"{self._key()}.pch"
        with log.suppress(OSError, SetupError):
            return self._load(path)
        with open(path.with_suffix(".lock"), "a") as lock:
            if when != self._announced:
                self._announced = when
                notice = f"Preparing the standard headers, which takes some seconds {when}\n"
                os.write(self._notices_writer, os.fsencode(notice))
            with log.suppress(OSError):  # Some network disks have no locks.
                fcntl.flock(lock, fcntl.LOCK_EX)
            with log.suppress(OSError, SetupError):  # Another kernel may have built it.
                return self._load(path)
            _prune(folder)
            self._build(path)
            return self._load(path)

    def _build(self, path: Path) -> None:
        with tempfile.TemporaryDirectory(dir=path.parent, suffix=".tmp") as folder:
            draft = Path(folder, path.name)
            with open(draft, "wb") as file:  # A full disk fails here, with a clear error.
                os.posix_fallocate(file.fileno(), 0, _ROOM_NEEDED)
            draft.unlink()
            header = str(_HEADER.with_suffix(self.profile.language.header_suffix))
            build = _precompiling(self.profile, header, draft)
            _launch(self._processes, _arguments(self.profile, build)).close()
            path.with_suffix(".sum").write_bytes(checksum(draft))
            draft.replace(path)

    def _load(self, path: Path) -> Frontend:
        # Clang reads it piece by piece, so damage would show only as a crash in some later cell.
        if (found := checksum(path)) != path.with_suffix(".sum").read_bytes():
            raise SetupError(f"{path} is damaged")
        self.prelude = Prelude(self.profile, path, found)
        with contextlib.suppress(OSError):
            os.utime(path)  # so that it is pruned last
        extra_flags = [*_VALIDATE, "-include-pch", str(path), *_session_input(self.profile)]
        instances = _INSTANCES if self.profile.uses_instances else ""
        return _launch(self._processes, _arguments(self.profile, extra_flags, instances))

    def _key(self) -> str:
        parts = (toolchain_identity(), _arguments(self.profile, ()))
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def toolchain_identity() -> object:
    """All that Clang's output depends on besides its arguments and the files that it reads."""
    program = bundle.FRONTEND.stat()
    with open("/proc/cpuinfo") as lines:
        first = itertools.takewhile(str.strip, lines)
        processor = [line for line in first if line.startswith(("model", "flags"))]
    search = [os.environ.get(name) for name in _SEARCH_VARIABLES]
    return program.st_size, program.st_mtime_ns, processor, search


def source_arguments(extra_flags: Sequence[str], is_c: bool) -> list[str]:
    """Starts a frontend that compiles the one source file which ``extra_flags`` name."""
    return [*_command(C if is_c else CXX, _ONE_SOURCE), *extra_flags]


def check(processes: Processes, profile: BuildProfile) -> None:
    """Raise ``UsageError`` unless Clang accepts the flags of ``profile``."""
    with Frontend(processes.spawn(_arguments(profile, _session_input(profile)))) as frontend:
        if error := _first_error(frontend):
            raise UsageError(error)


def _command(language: Language, mode: str) -> list[str]:
    program = (str(bundle.FRONTEND), str(MEMORY_LIMIT), mode, language.driver)
    cxx_library = f"-isystem{bundle.ROOT}/include/c++"
    search = [
        flag
        for flag in bundle.include_flags()
        if language.has_cxx_library or not flag.startswith(cxx_library)
    ]
    return [*program, *flags.COMMON, *search]


def _arguments(profile: BuildProfile, extra_flags: Sequence[str], mode: str = "") -> list[str]:
    language = profile.language
    return [*_command(language, mode), *language.flags, *profile.flags, *extra_flags]


def _precompiling(profile: BuildProfile, header: str, output: Path) -> list[str]:
    # Clang reads a header again for its literals, and the file may have changed by then.
    embed = ("-Xclang", "-fmodules-embed-all-files")
    emit = ("-Xclang", "-emit-pch", "-Xclang", "-o", "-Xclang", str(output))
    return [*embed, f"-x{profile.language.id}-header", "-fpch-instantiate-templates", header, *emit]


def _session_input(profile: BuildProfile) -> tuple[str, str]:
    """The input file of a frontend that serves cells."""
    return f"-x{profile.language.id}", "-"


def _launch(processes: Processes, arguments: Sequence[str]) -> Frontend:
    frontend = Frontend(processes.spawn(arguments))
    if (error := _first_error(frontend)) or not frontend.greeting().get("ready"):
        frontend.close()
        raise SetupError(error or "it cannot load the standard headers")
    return frontend


def _first_error(frontend: Frontend) -> str | None:
    try:
        diagnostics = frontend.greeting().get("diagnostics", ())
    except FrontendDied:
        return f"{bundle.FRONTEND.name} ended as it started"
    return next((each["message"] for each in diagnostics if each["is_error"]), None)


def checksum(path: Path) -> bytes:
    with open(path, "rb") as file:
        if not os.fstat(file.fileno()).st_size:
            return b"empty"
        with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as contents:
            return b"%08x" % zlib.crc32(contents)


def _prune(folder: Path) -> None:
    """Delete the least recently used. A frontend that has loaded one keeps it mapped."""
    with contextlib.suppress(FileNotFoundError):
        for old in sorted(folder.glob("*.pch"), key=os.path.getmtime)[: 1 - _MAX_KEPT]:
            for part in folder.glob(f"{old.stem}.*"):
                part.unlink()
        for draft in folder.glob("*.tmp"):  # of a kernel that was killed as it built
            if draft.stat().st_mtime < time.time() - _MAX_BUILD_SECONDS:
                shutil.rmtree(draft, ignore_errors=True)
