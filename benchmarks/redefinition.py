"""What defining a name again costs, through Jupyter."""

import statistics

from benchmarks.harness import cache, cells
from benchmarks.harness.jupyter import Kind, launch
from benchmarks.harness.report import Ratio, in_turn, options, print_ratios

_FIVE_DEFINITIONS = """
struct Point{n} {{ double x, y; double sum() const {{ return x + y; }} }};
template <class T> T twice{n}(T value) {{ return value + value; }}
int scale{n} = {number};
std::vector<int> values{n} = {{1, 2, 3}};
int total{n}() {{ return twice{n}(scale{n}) + values{n}[2] + Point{n}{{1, 2}}.sum(); }}
"""
_NEIGHBOURS = 9  # A single cell's time is too noisy to stand for its place in the series.


def _twenty_definitions(kind: Kind) -> list[float]:
    def run(first_suffix: int, number: int) -> float:
        suffixes = range(first_suffix, first_suffix + 4)
        code = "".join(_FIVE_DEFINITIONS.format(n=n, number=number) for n in suffixes)
        code += f"std::cout << {' + '.join(f'total{n}()' for n in suffixes)} << std::endl;"
        return kernel.time(code, f"{4 * (2 * number + 6)}\n")

    with launch(kind) as kernel:
        # The library's templates are compiled first, or they would make the first run look slow.
        run(0, cells.new_number())
        cache.settle()
        number = cells.new_number()
        return [run(4, number), run(4, number), run(4, number + 1)]


def _series(kind: Kind) -> list[float]:
    with launch(kind) as kernel:
        kernel.time("int step() { return 0; }")
        kernel.time("int caller() { return step() + 1; }\ncaller()", "(int) 1")
        cache.settle()
        first = cells.new_number()
        times = [
            kernel.time(f"int step() {{ return {n}; }}\ncaller()", f"(int) {n + 1}")
            for n in range(first, first + 200 + _NEIGHBOURS - 1)
        ]
    return [statistics.median(times[place - 1 :][:_NEIGHBOURS]) for place in (2, 200)]


def main() -> None:
    chosen = options(__doc__, ("cell", "series"), rounds=3)
    ratios = []
    if "cell" in chosen.rows:
        ((first, same, edited),) = in_turn([Kind.LIVECXX], _twenty_definitions, chosen.rounds)
        ratios += [
            Ratio("A cell with 20 definitions, run again", same, "its first run", first),
            Ratio("That cell edited, and run again", edited, "its first run", first),
        ]
    if "series" in chosen.rows:
        ((early, late),) = in_turn([Kind.LIVECXX], _series, chosen.rounds)
        ratios.append(Ratio("The 200th redefinition of a function", late, "the 2nd", early))
    print_ratios(ratios)
