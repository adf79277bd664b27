"""How long Tab takes, through Jupyter."""

import statistics
import time

from benchmarks.harness import cache
from benchmarks.harness.jupyter import Kernel, Kind, launch
from benchmarks.harness.report import (
    WrongOutput,
    milliseconds,
    options,
    print_head,
    print_row,
)

# Each row: what was typed, and one of the matches.
_ROWS = {
    "name": ("numb", "numbers"),
    "member": ("numbers.", "push_back"),
    "prefix": ("std::ve", "vector"),
    "namespace": ("std::", "abs"),
}


def _time(kernel: Kernel, code: str, expected: str) -> float:
    start = time.perf_counter()
    matches = kernel.client.complete(code, reply=True)["content"]["matches"]
    seconds = time.perf_counter() - start
    if expected not in matches:
        raise WrongOutput(f"{code} gave no {expected}")
    return seconds


def main() -> None:
    chosen = options(__doc__, _ROWS, rounds=9)
    print_head("Typed", "Time")
    with launch(Kind.LIVECXX) as kernel:
        kernel.time("std::vector<int> numbers;")
        cache.settle()
        for code, expected in map(_ROWS.__getitem__, chosen.rows):
            seconds = statistics.median(_time(kernel, code, expected) for _ in range(chosen.rounds))
            print_row(f"`{code}`", milliseconds(seconds))
