"""Libraries' heavy headers, through Jupyter: in the first notebook, and in later ones."""

import statistics
import time
from typing import NamedTuple

from benchmarks.harness import cache
from benchmarks.harness.cells import Cell
from benchmarks.harness.jupyter import Kernel, Kind, launch
from benchmarks.harness.report import milliseconds, options, print_head, print_row


class _Library(NamedTuple):
    name: str
    headers: tuple[str, ...]
    use: Cell


_LIBRARIES = {
    "eigen": _Library(
        "Eigen",
        ("Eigen/Dense",),
        Cell("std::cout << Eigen::Vector3d(2, 3, 6).norm();", "7"),
    ),
    "opencv": _Library(
        "OpenCV",
        ("opencv2/core.hpp",),
        Cell("std::cout << cv::determinant(cv::Mat::eye(3, 3, CV_64F) * 2);", "8"),
    ),
    "cgal": _Library(
        "CGAL",
        ("CGAL/Exact_predicates_inexact_constructions_kernel.h", "CGAL/Delaunay_triangulation_2.h"),
        Cell(
            "CGAL::Delaunay_triangulation_2<CGAL::Epick> mesh;\n"
            "for (int i = 0; i < 6; ++i) mesh.insert({i, i * i});\n"
            "std::cout << mesh.number_of_faces();",
            "4",
        ),
    ),
    "odeint": _Library(
        "Boost.Odeint",
        ("boost/numeric/odeint.hpp",),
        Cell(
            "std::vector<double> x{1};\n"
            "auto decay = [](auto &state, auto &rate, double) { rate[0] = -state[0]; };\n"
            "boost::numeric::odeint::integrate(decay, x, 0.0, 1.0, 0.1);\n"
            'std::printf("%.4f", x[0]);',
            "0.3679",
        ),
    ),
}
_FIRST_CELL = "int started;"  # Launch has rows of its own.
_OTHER_FIRST_CELL = "using namespace std;\nvector<double> samples(3);\nsamples.push_back(1);"


def _include(kernel: Kernel, library: _Library, first_cell: str) -> float:
    kernel.time(first_cell)
    return kernel.time("\n".join(f"#include <{each}>" for each in library.headers))


def _later(library: _Library, first_cell: str) -> float:
    with launch(Kind.LIVECXX, remember_cells=True) as kernel:
        seconds = _include(kernel, library, first_cell)
        kernel.time(*library.use)
    return seconds


def _measure(library: _Library, rounds: int) -> list[float]:
    with launch(Kind.LIVECXX) as kernel:
        first = _include(kernel, library, _FIRST_CELL)
        start = time.perf_counter()
        cache.settle()
        background = time.perf_counter() - start
        kernel.time(*library.use)
    later = [
        statistics.median(_later(library, cell) for _ in range(rounds))
        for cell in (_FIRST_CELL, _OTHER_FIRST_CELL)
    ]
    return [first, background, *later]


def main() -> None:
    chosen = options(__doc__, _LIBRARIES, rounds=3)
    print_head(
        "Include",
        "First notebook",
        "Then in the background",
        "A later notebook",
        "One with `using namespace std`",
    )
    for library in map(_LIBRARIES.__getitem__, chosen.rows):
        print_row(library.name, *map(milliseconds, _measure(library, chosen.rounds)))
