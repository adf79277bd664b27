"""A topic's command line, and its table."""

import argparse
import os
import platform
import statistics
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import psutil

Subject = TypeVar("Subject")


class WrongOutput(Exception):
    """What was measured did not do its work, so its time means nothing."""


@dataclass(frozen=True)
class Options:
    rows: Sequence[str]
    rounds: int


def options(description: str | None, rows: Collection[str], rounds: int) -> Options:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of: {', '.join(rows)}")
    parser.add_argument("--rounds", type=int, default=rounds, help="samples for each median")
    arguments = parser.parse_args()
    if unknown := [row for row in arguments.rows if row not in rows]:
        parser.error(f"no row is called {unknown[0]}; there are {', '.join(rows)}")
    if arguments.rounds < 1:
        parser.error("a median takes at least one round")
    return Options(arguments.rows or list(rows), arguments.rounds)


def in_turn(
    subjects: Sequence[Subject], measure: Callable[[Subject], Sequence[float]], rounds: int
) -> list[list[float]]:
    """For each subject, the medians of its figures. Taking turns spreads the machine's moods."""
    samples = [[measure(subject) for subject in subjects] for _ in range(rounds)]
    return [
        [statistics.median(figure) for figure in zip(*of_subject, strict=True)]
        for of_subject in zip(*samples, strict=True)
    ]


def check(output: str, expected: str) -> None:
    if output != expected:
        raise WrongOutput(f"expected {expected!r}, and got {output!r}")


def hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return (
        f"{model}, {len(os.sched_getaffinity(0))} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB; Python {platform.python_version()}; "
        f"load {os.getloadavg()[0]:.1f} at the start"
    )


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f} ms"


def print_head(*titles: str) -> None:
    print_row(*titles)
    print("|" + "---|" * len(titles))


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


@dataclass(frozen=True)
class Ratio:
    """One time, held against another."""

    work: str
    seconds: float
    basis: str
    basis_seconds: float


def print_ratios(ratios: Iterable[Ratio]) -> None:
    print_head("Work", "livecxx", "Held against", "Ratio")
    for each in ratios:
        print_row(
            each.work,
            milliseconds(each.seconds),
            f"{each.basis}, {milliseconds(each.basis_seconds)}",
            f"{each.seconds / each.basis_seconds:.2f}",
        )
