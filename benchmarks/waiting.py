"""How long a notebook's user waits: through Jupyter, beside xeus-cling and an empty ipykernel."""

import functools
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import cache, cells, peers
from benchmarks.harness.jupyter import Kernel, Kind, launch
from benchmarks.harness.report import Ratio, check, in_turn, options, print_ratios

_RIVALS = (Kind.LIVECXX, Kind.XEUS_CLING)
_SAMPLE = 100  # one-line cells for each median
_LATER_CELLS = 9

_SIEVE_AND_SORT = """
void work(unsigned seed) {
    std::vector<char> composite(30000001);
    int primes = 0;
    for (long i = 2; i <= 30000000; ++i) {
        if (composite[i]) continue;
        ++primes;
        for (long j = i * i; j <= 30000000; j += i) composite[j] = 1;
    }
    std::vector<unsigned> numbers(3000000);
    for (auto &number : numbers) number = seed = seed * 1664525 + 1013904223;
    std::sort(numbers.begin(), numbers.end());
    std::cout << primes << ' ' << std::is_sorted(numbers.begin(), numbers.end()) << std::endl;
}
"""
_EIGEN_NOTEBOOK = (
    cells.Cell("#include <iostream>\n#include <eigen3/Eigen/Dense>"),
    cells.Cell("Eigen::MatrixXd a(3, 3);\na << 4, 1, 0, 1, 4, 1, 0, 1, 4;"),
    cells.Cell("Eigen::VectorXd b = a * Eigen::VectorXd::LinSpaced(3, 1, 3);"),
    cells.Cell("std::cout << a.partialPivLu().solve(b).transpose() << std::endl;", "1 2 3\n"),
    cells.Cell("Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(a);"),
    cells.Cell("std::cout << solver.eigenvalues()(1) << std::endl;", "4\n"),
    cells.Cell("std::cout << (a * a.inverse()).trace() << std::endl;", "3\n"),
)


def _prepare(kernel: Kernel) -> None:
    kernel.time(cells.INCLUDES)
    cache.settle()


def _first_output(kernel: Kernel, kind: Kind) -> None:
    code, output = cells.first_output()
    kernel.time(cells.INCLUDES)
    kernel.time(code, "" if kind is Kind.EMPTY else output)


def _launch(rounds: int) -> Iterator[Ratio]:
    def measure(kind: Kind) -> list[float]:
        with launch(kind) as kernel:
            _first_output(kernel, kind)
            return [time.perf_counter() - kernel.launched]

    (ours,), (cling,), (empty,) = in_turn(tuple(Kind), measure, rounds)
    yield Ratio("Launch, six standard headers, first output", ours, "xeus-cling", cling)
    yield Ratio("The same", ours, Kind.EMPTY.value, empty)


class _Chain:
    """One-line cells that each add to the last, so that the final value shows that all ran."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._length = self._sum = 0
        kernel.time("long v0 = 0;")

    def extend(self, count: int) -> float:
        times = []
        for _ in range(count):
            step = cells.new_number()
            times.append(self._kernel.time(f"long v{self._length + 1} = v{self._length} + {step};"))
            self._length, self._sum = self._length + 1, self._sum + step
        return statistics.median(times)

    def check(self) -> None:
        self._kernel.time(f"std::cout << v{self._length} << std::endl;", f"{self._sum}\n")


def _one_line(rounds: int) -> Iterator[Ratio]:
    def measure(kind: Kind) -> list[float]:
        with launch(kind) as kernel:
            _prepare(kernel)
            chain = _Chain(kernel)
            seconds = chain.extend(_SAMPLE)
            if kind is not Kind.EMPTY:
                chain.check()
            return [seconds]

    (ours,), (cling,), (empty,) = in_turn(tuple(Kind), measure, rounds)
    yield Ratio("One-line cell", ours, Kind.EMPTY.value, empty)
    yield Ratio("The same", ours, "xeus-cling", cling)


def _after_others(others: int, _rounds: int) -> Iterator[Ratio]:
    with launch(Kind.LIVECXX) as kernel:
        _prepare(kernel)
        chain = _Chain(kernel)
        first = chain.extend(_SAMPLE)
        chain.extend(others - _SAMPLE)
        last = chain.extend(_SAMPLE)
        chain.check()
    yield Ratio(f"One-line cell after {others:,} others", last, "the first", first)


@functools.cache
def _map_times(rounds: int) -> list[list[float]]:
    def measure(kind: Kind) -> list[float]:
        with launch(kind) as kernel:
            _prepare(kernel)
            first = kernel.time(*cells.first_map())
            later = [kernel.time(*cells.later_map()) for _ in range(_LATER_CELLS)]
            return [first, later[0], statistics.median(later)]

    return in_turn(_RIVALS, measure, rounds)


def _map(rounds: int) -> Iterator[Ratio]:
    ours, cling = _map_times(rounds)
    work = "First cell with a `map<string, vector<int>>`, a `sort` and `cout`"
    yield Ratio(work, ours[0], "xeus-cling", cling[0])
    yield Ratio("The next, which pushes to that map and prints", ours[1], "xeus-cling", cling[1])
    yield Ratio("Such later cells, the median of nine", ours[2], "xeus-cling", cling[2])


def _sieve(rounds: int) -> Iterator[Ratio]:
    call, output = f"work({cells.new_number()});", "1857859 1\n"

    def measure(kind: Kind | None) -> list[float]:
        if kind is None:
            start = time.perf_counter()
            check(subprocess.check_output([program], text=True), output)
            return [time.perf_counter() - start]
        with launch(kind) as kernel:
            _prepare(kernel)
            return [kernel.time(_SIEVE_AND_SORT) + kernel.time(call, output)]

    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "native")
        peers.compile_natively(f"{cells.INCLUDES}{_SIEVE_AND_SORT}int main() {{ {call} }}", program)
        (ours,), (cling,), (native,) = in_turn([*_RIVALS, None], measure, rounds)
    work = "Define and run a sieve to 30 million and a sort of 3 million"
    yield Ratio(work, ours, "xeus-cling", cling)
    yield Ratio("The same", ours, "only running clang++'s build", native)


def _println(rounds: int) -> Iterator[Ratio]:
    def cell() -> cells.Cell:
        number = cells.new_number()
        code = f'std::println("{{}} {{:.1f}} {{}}", {number}, 0.5, "text");'
        return cells.Cell(code, f"{number} 0.5 text\n")

    def measure(kind: Kind) -> list[float]:
        with launch(kind) as kernel:
            _prepare(kernel)
            code, output = cell()
            first = kernel.time(f"#include <print>\n{code}", output)
            return [first, statistics.median(kernel.time(*cell()) for _ in range(_LATER_CELLS))]

    ((first, later),) = in_turn([Kind.LIVECXX], measure, rounds)
    basis = "xeus-cling's first map cell", _map_times(rounds)[1][0]
    yield Ratio("First `std::println`, with its `#include`", first, *basis)
    yield Ratio("Later ones", later, *basis)


def _test(rounds: int) -> Iterator[Ratio]:
    def cell(checks: int) -> cells.Cell:
        numbers = [cells.new_number() for _ in range(checks)]
        code = "".join(f"CHECK(half({2 * each}) == {each});\n" for each in numbers)
        return cells.Cell(f"%%test\n{code}", f"{checks} checks passed.\n")

    def measure(kind: Kind) -> list[float]:
        with launch(kind) as kernel:
            _prepare(kernel)
            kernel.time("int half(int n) { return n / 2; }")
            return [kernel.time(*cell(2)), kernel.time(*cell(20))]

    ((first, longer),) = in_turn([Kind.LIVECXX], measure, rounds)
    basis = "xeus-cling's first map cell", _map_times(rounds)[1][0]
    yield Ratio("First `%%test`, of two checks", first, *basis)
    yield Ratio("The next, of twenty", longer, *basis)


def _restart(rounds: int) -> Iterator[Ratio]:
    def run_all(remember_cells: bool) -> float:
        with launch(Kind.LIVECXX, remember_cells) as kernel:
            for cell in _EIGEN_NOTEBOOK:
                kernel.time(*cell)
            seconds = time.perf_counter() - kernel.launched
            cache.settle()
            return seconds

    first = run_all(remember_cells=False)
    again = statistics.median(run_all(remember_cells=True) for _ in range(rounds))
    work = "Restart and run all of a notebook that uses Eigen"
    yield Ratio(work, again, "its first run", first)


def _print_memory() -> None:
    def measure(kind: Kind) -> float:
        with launch(kind) as kernel:
            _first_output(kernel, kind)
            cache.settle()
            return sum(each.memory_full_info().pss for each in cache.processes()) / 1e6

    ours, cling, empty = map(measure, Kind)
    print(
        f"\nAn idle kernel holds {ours:.0f} MB, as the PSS of all its processes; "
        f"xeus-cling holds {cling:.0f} MB, and the empty ipykernel {empty:.0f} MB."
    )


_ROWS = {
    "launch": _launch,
    "one-line": _one_line,
    "after-1000": functools.partial(_after_others, 1_000),
    "after-10000": functools.partial(_after_others, 10_000),
    "map": _map,
    "sieve": _sieve,
    "println": _println,
    "test": _test,
    "restart": _restart,
}


def main() -> None:
    chosen = options(__doc__, [*_ROWS, "memory"], rounds=3)
    if timed := [_ROWS[row] for row in chosen.rows if row in _ROWS]:
        print_ratios(ratio for row in timed for ratio in row(chosen.rounds))
    if "memory" in chosen.rows:
        _print_memory()
