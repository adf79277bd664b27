"""What showing a value adds to its cell, through Jupyter."""

import itertools
from functools import partial

from benchmarks.harness import cache
from benchmarks.harness.jupyter import Kernel, Kind, launch
from benchmarks.harness.report import (
    check,
    in_turn,
    milliseconds,
    options,
    print_head,
    print_row,
)

_SIZES = (10, 10_000_000)
_NUMBERS = itertools.count()
# Each row: its title, the code that makes `shown`, and how its text begins.
_ROWS = {
    "vector": (
        "`std::vector<int>`",
        "std::vector<int> shown({size}); std::iota(shown.begin(), shown.end(), 0);",
        "(std::vector<int>) { 0, 1, 2,",
    ),
    "map": (
        "`std::map<std::string, int>`",
        # The keys come in a scrambled order, so that neighbours in the map lie far apart in memory.
        """std::map<std::string, int> shown;
           for (long i = 0; i < {size}; ++i) shown[std::to_string(i * 7777777 % {size})] = 1;""",
        '(std::map<std::string, int>) { "0" => 1, "1" => 1,',
    ),
    "struct": (
        "a struct that holds a string and a `std::vector<double>`",
        """struct Series {{ int id; std::string name; std::vector<double> values; }};
           Series shown{{7, "tide", std::vector<double>({size}, 0.1)}};""",
        '(Series) { id = 7, name = "tide", values = { 0.1, 0.1,',
    ),
}


def _cell(kernel: Kernel, start: str, variant: tuple[bool, bool]) -> list[float]:
    # After a new class, the kernel asks the frontend about the shown type again.
    has_class, is_shown = variant
    definition = f"struct Other{next(_NUMBERS)} {{}};\n" * has_class
    seconds, output = kernel.run(definition + "++cells;\n" + "shown" * is_shown)
    check(" ".join(output.split())[: len(start)], start * is_shown)
    return [seconds]


def main() -> None:
    chosen = options(__doc__, _ROWS, rounds=31)
    print_head("Value", "Elements", "Cell without it", "Showing adds", "After a new class")
    for row in chosen.rows:
        title, code, start = _ROWS[row]
        for size in _SIZES:
            with launch(Kind.LIVECXX) as kernel:
                kernel.time("int cells;\n" + code.format(size=size))
                cache.settle()
                measure = partial(_cell, kernel, start)
                (quiet,), (loud,) = in_turn([(False, False), (False, True)], measure, chosen.rounds)
                (without,), (anew,) = in_turn([(True, False), (True, True)], measure, chosen.rounds)
            added = (loud - quiet, anew - without)
            figures = map(milliseconds, (quiet, *added))
            print_row(title, f"{size:,}", *figures)
