"""The environment in which a launcher starts, so that its executors have the cells' allocator."""

import functools
import os
from collections.abc import Mapping

from livecxx.kernel import bundle

RUNTIME_FOLDER = str(bundle.ROOT / "lib")

_SANITIZER_OPTIONS = {
    # The runtime handles signals, finds leaks, and decides which errors end the process.
    **{f"handle_{name}": 0 for name in ("segv", "sigbus", "sigfpe", "sigill", "abort")},
    "use_sigaltstack": 0,
    "detect_leaks": 0,
    "halt_on_error": 0,
    "suppress_equal_pcs": 0,
    # The kernel finds the lines, and nobody reads the dump.
    "symbolize": 0,
    "print_legend": 0,
    "malloc_context_size": 20,
    "allocator_may_return_null": 1,
    "detect_odr_violation": 0,
    "verify_asan_link_order": 0,
}


def variables(is_sanitized: bool) -> Mapping[str, str]:
    """What to set. The launcher puts back what was there, for the programs that cells start."""
    if is_sanitized:
        from livecxx.executor.native import cxx_libraries

        # The sanitizer needs libstdc++ as it starts, and would otherwise bring in the system's.
        libraries = [f"{RUNTIME_FOLDER}/libclang_rt.asan-x86_64.so", *cxx_libraries(RUNTIME_FOLDER)]
        options = {"ASAN_OPTIONS": ":".join(f"{k}={v}" for k, v in _SANITIZER_OPTIONS.items())}
    else:
        libraries, options = [f"{RUNTIME_FOLDER}/liblivecxx_heap.so"], {}
    libraries.append(f"{RUNTIME_FOLDER}/liblivecxx_threads.so")
    preloaded = [*map(_for_the_loader, libraries), os.environ.get("LD_PRELOAD", "")]
    return {"LD_PRELOAD": " ".join(preloaded).strip(), **options}


def symbol_versions() -> str:
    """The file that lists the symbols of the bundled C headers, if cells use those; or ""."""
    sysroot = bundle.ROOT / "sysroot"
    return str(sysroot / "symbols.txt") if sysroot / "include" in bundle.include_folders() else ""


def _for_the_loader(path: str) -> str:
    """The loader cuts its list at spaces and colons, and has no way to quote them."""
    if " " not in path and ":" not in path:
        return path
    folder, name = os.path.split(path)
    return f"/proc/{os.getpid()}/fd/{_descriptor_of(folder)}/{name}"


@functools.cache
def _descriptor_of(folder: str) -> int:
    return os.open(folder, os.O_PATH)
