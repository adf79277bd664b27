"""What a long session costs, through Jupyter."""

import statistics

from benchmarks.harness import cache, cells
from benchmarks.harness.jupyter import Kernel, Kind, launch
from benchmarks.harness.report import milliseconds, options, print_head, print_row

_EDITS = 200
_CELLS = 3000
_SAMPLE = 100  # cells for each median

_CLASS = """
struct Item {{
  int id; std::string name; long field{n} = {n};
  bool operator<(const Item &other) const {{ return id < other.id; }}
}};
std::vector<Item> items;
std::map<int, Item> by_id;
items.push_back({{2, "b"}}); items.push_back({{1, "a"}});
std::sort(items.begin(), items.end());
by_id[7] = items.front();
std::cout << by_id[7].name << by_id[7].field{n} << std::endl;
"""
_STL = """
std::vector<int> v{i}{{3, {n}, 1}};
std::map<std::string, int> m{i};
m{i}["a"] = 2;
v{i}.push_back(m{i}.at("a"));
std::sort(v{i}.begin(), v{i}.end());
std::cout << v{i}.back() << std::endl;
"""


def _megabytes() -> tuple[float, float]:
    """The memory of the kernel's processes, and the files with no name that they map."""
    cache.settle()
    processes = cache.processes()
    files = {
        each.path: each.size
        for process in processes
        for each in process.memory_maps(grouped=False)
        if "/#" in each.path
    }
    return sum(each.memory_full_info().pss for each in processes) / 1e6, sum(files.values()) / 1e6


def _edit(kernel: Kernel, count: int) -> None:
    first = cells.new_number()
    for n in range(first, first + count):
        kernel.time(_CLASS.format(n=n), f"a{n}\n")


def _edits() -> None:
    with launch(Kind.LIVECXX) as kernel:
        _edit(kernel, 1)
        before = _megabytes()
        _edit(kernel, _EDITS - 1)
        after = _megabytes()
    for what, first, last in zip(("Memory", "Temporary files"), before, after, strict=True):
        print_row(
            f"{what}, with {_EDITS} edits of a class that a vector, a map and a sort use",
            f"{first:,.0f} MB",
            f"{last:,.0f} MB",
            f"{(last - first) / (_EDITS - 1):.2f} MB for each",
        )


def _stl() -> None:
    with launch(Kind.LIVECXX) as kernel:
        kernel.time(cells.INCLUDES)
        cache.settle()
        numbers = enumerate(cells.new_number() for _ in range(_CELLS))
        times = [kernel.time(_STL.format(i=i, n=n), f"{n}\n") for i, n in numbers]
    first, last = statistics.median(times[:_SAMPLE]), statistics.median(times[-_SAMPLE:])
    print_row(
        f"Time of a cell, in {_CELLS:,} that each define and use a vector and a map",
        milliseconds(first),
        milliseconds(last),
        f"{last / first:.2f} times",
    )


_ROWS = {"edits": _edits, "stl": _stl}


def main() -> None:
    chosen = options(__doc__, _ROWS, rounds=1)
    print_head("Work", "At first", "At the end", "Growth")
    for row in chosen.rows:
        for _ in range(chosen.rounds):
            _ROWS[row]()
