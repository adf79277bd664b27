"""Heavy templates, through Jupyter: the first use, an edit, and the same after a restart."""

import functools
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.harness import cache, peers
from benchmarks.harness.cells import Cell
from benchmarks.harness.jupyter import Kernel, Kind, launch
from benchmarks.harness.report import Ratio, check, in_turn, options, print_ratios

_EIGEN = Cell("#include <iostream>\n#include <eigen3/Eigen/Dense>")
_DATA = Cell(
    "Eigen::MatrixXd m(3, 3);\nm << 4, 1, 0, 1, 4, 1, 0, 1, 4;\n"
    "Eigen::VectorXd y(3);\ny << 6, 12, 14;"
)
_EIGENVALUES = Cell("std::cout << m.eigenvalues().real().sum() << std::endl;", "12\n")
_QR = Cell("std::cout << m.colPivHouseholderQr().solve(y).transpose() << std::endl;", "1 2 3\n")
_EDITED_QR = Cell(_QR.code.replace("solve(y)", "solve(2 * y)"), "2 4 6\n")
_SVD = Cell(
    "Eigen::BDCSVD<Eigen::MatrixXd> svd(m, Eigen::ComputeThinU | Eigen::ComputeThinV);\n"
    "std::cout << svd.singularValues().sum() << std::endl;",
    "12\n",
)
_SPDLOG = Cell("#include <spdlog/spdlog.h>")
_LOGGING = Cell('spdlog::set_pattern("%l %v");\nspdlog::info("answer {}", 42);', "info answer 42\n")


def _run_all(kernel: Kernel, notebook: Sequence[Cell]) -> float:
    return sum(kernel.time(*cell) for cell in notebook)


def _start(kernel: Kernel) -> None:
    """Launch has rows of its own."""
    kernel.time("int started;")


def _eigen(work: str, cell: Cell, edit: Cell | None, rounds: int) -> Iterator[Ratio]:
    notebook = (_EIGEN, _DATA, cell)

    def measure(kind: Kind) -> list[float]:
        with launch(kind) as kernel:
            _start(kernel)
            first = _run_all(kernel, notebook)
            edited = kernel.time(*edit) if edit else 0.0
            cache.settle()
        if kind is not Kind.LIVECXX:
            return [first, edited]
        with launch(kind, remember_cells=True) as kernel:
            _start(kernel)
            return [first, edited, _run_all(kernel, notebook)]

    ours, cling = in_turn((Kind.LIVECXX, Kind.XEUS_CLING), measure, rounds)
    yield Ratio(f"Include Eigen, and a first {work}", ours[0], "xeus-cling", cling[0])
    yield Ratio("The same after a restart", ours[2], "its first run", ours[0])
    if edit:
        yield Ratio("Edit `solve(y)` to `solve(2 * y)`", ours[1], "xeus-cling", cling[1])


def _against_clang(
    work: str, notebook: Sequence[Cell], flags: Sequence[str], rounds: int
) -> Iterator[Ratio]:
    includes, *statements = (cell.code for cell in notebook)
    source = "\n".join([includes, "int main() {", *statements, "}"])

    def measure(kind: Kind | None) -> list[float]:
        if kind:
            with launch(kind) as kernel:
                _start(kernel)
                return [_run_all(kernel, notebook)]
        cache.settle()
        with tempfile.TemporaryDirectory() as folder:
            program, start = Path(folder, "native"), time.perf_counter()
            # With the processor's own vectors, Eigen would take clang++ longer than is usual.
            peers.compile_natively(source, program, "-march=x86-64", *flags)
            check(subprocess.check_output([program], text=True), notebook[-1].output)
            return [time.perf_counter() - start]

    (ours,), (native,) = in_turn((Kind.LIVECXX, None), measure, rounds)
    yield Ratio(work, ours, "`clang++ -O2` and a run", native)


_ROWS = {
    "eigenvalues": functools.partial(_eigen, "`eigenvalues()`", _EIGENVALUES, None),
    "qr": functools.partial(_eigen, "QR solve", _QR, _EDITED_QR),
    "svd": functools.partial(
        _against_clang, "Include Eigen, and a first `BDCSVD`", (_EIGEN, _DATA, _SVD), ()
    ),
    "spdlog": functools.partial(
        _against_clang,
        "Include spdlog, header-only, and a first `spdlog::info`",
        (_SPDLOG, _LOGGING),
        # Debian's spdlog uses Debian's {fmt}, which was built for the system's own C library.
        ("/usr/lib/x86_64-linux-gnu/libfmt.so", "-Wl,--allow-shlib-undefined"),
    ),
}


def main() -> None:
    chosen = options(__doc__, _ROWS, rounds=2)
    print_ratios(ratio for row in chosen.rows for ratio in _ROWS[row](chosen.rounds))
