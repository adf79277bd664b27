"""``Session`` beside clang-repl, with no Jupyter between either and the stopwatch."""

import contextlib
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator

from benchmarks.harness import cache, cells, peers
from benchmarks.harness.report import Ratio, check, in_turn, options, print_ratios
from livecxx.kernel import Session

Run = Callable[[cells.Cell], None]

_WORK = (
    "Start, six standard headers, first output",
    "One-line cell that prints",
    "First cell with a `map<string, vector<int>>`, a `sort` and `cout`",
    "A later cell that pushes to that map and prints",
)


@contextlib.contextmanager
def _livecxx() -> Iterator[Run]:
    def run(cell: cells.Cell) -> None:
        transcript = cells.Transcript()
        session.execute(cell.code, console=transcript)
        check(transcript.text, cell.output)

    with Session() as session:
        run(cells.Cell(cells.INCLUDES))
        yield run


@contextlib.contextmanager
def _clang_repl() -> Iterator[Run]:
    def run(cell: cells.Cell) -> None:
        # It takes one line at a time, and only a line of output shows that it has finished.
        assert repl.stdin and repl.stdout
        print(cell.code.replace("\n", " "), file=repl.stdin, flush=True)
        check(repl.stdout.readline().replace("clang-repl> ", ""), cell.output)

    command = [peers.toolchain() / "bin/clang-repl", "--Xcc=-std=c++23"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True
    ) as repl:
        assert repl.stdin
        repl.stdin.write(cells.INCLUDES)
        yield run


def _measure(start: Callable[[], contextlib.AbstractContextManager[Run]]) -> list[float]:
    def timed(cell: cells.Cell) -> float:
        before = time.perf_counter()
        run(cell)
        return time.perf_counter() - before

    cache.forget_cells()
    started = time.perf_counter()
    with start() as run:
        run(cells.first_output())
        launch = time.perf_counter() - started
        cache.settle()
        return [
            launch,
            statistics.median(timed(cells.first_output()) for _ in range(50)),
            timed(cells.first_map()),
            statistics.median(timed(cells.later_map()) for _ in range(9)),
        ]


def main() -> None:
    rounds = options(__doc__, (), rounds=3).rounds
    peers.toolchain()
    times = zip(_WORK, *in_turn([_livecxx, _clang_repl], _measure, rounds), strict=True)
    print_ratios(Ratio(work, ours, "clang-repl", theirs) for work, ours, theirs in times)
