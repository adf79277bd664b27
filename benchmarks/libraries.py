"""How quickly the resolver answers, over this machine's libraries and ten times as many."""

import multiprocessing
import os
import shutil
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.harness.report import (
    check,
    in_turn,
    milliseconds,
    options,
    print_head,
    print_row,
)
from livecxx.resolver import LibraryResolver, PathKind, SearchPath, default_search_paths

_EXPECTED = {
    "deflate": "libz",
    "sqlite3_open": "libsqlite3",
    "gsl_sf_bessel_J0": "libgsl",
    "__gmpz_init": "libgmp",
    "crypt": "libcrypt",
    "lgamma": "libm",
}
_WORK = (
    "First answer with no cache",
    "A new process's first answer, after imports",
    "A later answer",
)
_COPIES = 9


def _answer(paths: list[SearchPath], cache: Path) -> tuple[float, float, int, int]:
    """The first answer's time and a later one's, the libraries, and the descriptors left open."""
    descriptors, times = len(os.listdir("/proc/self/fd")), []
    start = time.perf_counter()
    resolver = LibraryResolver(paths, cache_folder=cache)
    for symbol, expected in _EXPECTED.items():
        library = resolver.resolve([symbol]).library(symbol)
        times.append(time.perf_counter() - start)
        check(library.name.partition(".")[0] if library else "", expected)
        start = time.perf_counter()
    held = len(os.listdir("/proc/self/fd")) - descriptors
    return times[0], statistics.median(times[1:]), len(resolver.libraries()), held


def _measure(paths: list[SearchPath]) -> list[float]:
    with (
        tempfile.TemporaryDirectory() as cache,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        cold, warm = (pool.submit(_answer, paths, Path(cache)).result() for _ in range(2))
    return [cold[0], *warm]


def _copy_libraries(folder: Path) -> SearchPath:
    """Copies that have the libraries' headers and tables, and holes where the rest was."""
    from elftools.elf.elffile import ELFFile  # The measured processes must import it themselves.

    folder.mkdir()
    for library in LibraryResolver().libraries():
        if library.is_archive:
            shutil.copy(library.path, folder)
            continue
        with library.path.open("rb") as source, (folder / library.name).open("wb") as copy:
            elf = ELFFile(source)
            sections = map(elf.get_section, range(elf.num_sections()))
            tables = [s for s in sections if s["sh_type"] not in ("SHT_PROGBITS", "SHT_RELA")]
            for offset, size in [(0, 4096), *((s["sh_offset"], s["sh_size"]) for s in tables)]:
                os.pwrite(copy.fileno(), os.pread(source.fileno(), size, offset), offset)
            copy.truncate(library.path.stat().st_size)
    return SearchPath(folder, PathKind.SYSTEM)


def main() -> None:
    rounds = options(__doc__, (), rounds=3).rounds
    real = default_search_paths()
    with tempfile.TemporaryDirectory() as folder:
        copies = [_copy_libraries(Path(folder, str(number))) for number in range(_COPIES)]
        time.sleep(2)  # A folder that changed a moment ago is listed again for each answer.
        few, many = in_turn([real, real + copies], _measure, rounds)
    print_head("Work", f"{few[3]:,.0f} libraries", f"{many[3]:,.0f} libraries", "Growth")
    for work, small, large in zip(_WORK, few, many, strict=False):
        print_row(work, milliseconds(small), milliseconds(large), f"{large / small:.1f}")
    print_row("Descriptors held", f"{few[4]:.0f}", f"{many[4]:.0f}", "")
