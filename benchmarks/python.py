"""What `cxx` costs, beside cppyy, ctypes, NumPy and clang++."""

import ctypes
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import cache, peers
from benchmarks.harness.report import check, in_turn, options, print_head, print_row
from livecxx.kernel import Session

_CALLS = 200_000
_NUMBERS = itertools.count()
_TWICE = "double twice(double x) { return 2 * x; }"
_LOOP = """
extern "C" void smooth(const double *in, double *out, long size, int passes) {
  while (passes--)
    for (long i = 1; i + 1 < size; ++i)
      out[i] += 0.25 * in[i - 1] + 0.5 * in[i] + 0.25 * in[i + 1];
}
"""
# It times one round for each line that it reads, so that it can take turns with the others.
_CPPYY = f"""
import sys, timeit, cppyy
cppyy.cppdef({_TWICE!r})
twice = cppyy.gbl.twice
assert twice(1.5) == 3
for _ in sys.stdin:
    print(timeit.timeit("f(1.5)", globals={{"f": twice}}, number={_CALLS}) / {_CALLS}, flush=True)
"""


def _row(work: str, ours: float, basis: str = "", theirs: float = 0) -> None:
    against = f"{basis}, {_duration(theirs)}" if theirs else ""
    print_row(work, _duration(ours), against, f"{ours / theirs:.2f}" if theirs else "")


def _duration(seconds: float) -> str:
    unit, scale = ("ns", 1e9) if seconds < 1e-6 else ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3)
    return f"{seconds * scale:.3g} {unit}"


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - started
    del result  # Freeing it is not timed.
    return seconds


def _per_call(function: Callable[[float], float], calls: int = _CALLS) -> float:
    check(str(function(1.5)), "3.0")
    return timeit.timeit("f(1.5)", globals={"f": function}, number=calls) / calls


def _medians(rounds: int, *measures: Callable[[], float]) -> list[float]:
    return [median for (median,) in in_turn(measures, lambda measure: [measure()], rounds)]


def _native(source: str, name: str, result: Any, *parameters: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "native.so")
        peers.compile_natively(source, library, "-shared", "-fPIC")
        function = ctypes.CDLL(str(library))[name]
    function.restype, function.argtypes = result, parameters
    return function


def _call(rounds: int) -> None:
    foreign = _native(f'extern "C" {_TWICE}', "twice", ctypes.c_double, ctypes.c_double)
    command, environment = peers.cppyy()
    # The first import builds its headers, and says so.
    subprocess.run([command, "-c", "import cppyy"], env=environment, stdout=sys.stderr, check=True)
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        Session(in_process=True) as session,
        subprocess.Popen([command, "-c", _CPPYY], env=environment, **pipes) as peer,
    ):

        def cppyy() -> float:
            assert peer.stdin and peer.stdout
            print(file=peer.stdin, flush=True)
            return float(peer.stdout.readline())

        session.execute(_TWICE)
        twice = session.cxx.twice
        cppyy()
        ours, theirs, plain = _medians(
            rounds, lambda: _per_call(twice), cppyy, lambda: _per_call(foreign)
        )
    _row("a call with one `double`", ours, "cppyy", theirs)
    _row("the same", ours, "ctypes", plain)


def _across(rounds: int) -> None:
    with Session() as session:
        session.execute(_TWICE)
        twice = session.cxx.twice
        (ours,) = _medians(rounds, lambda: _per_call(twice, _CALLS // 100))
    _row("a call with one `double`, across processes", ours)


def _first(rounds: int) -> None:
    def first_call(session: Session) -> float:
        name = f"f{next(_NUMBERS)}"
        session.execute(_TWICE.replace("twice", name))
        time.sleep(0.05)  # as a user would, while the next fork is made
        return _seconds(lambda: check(str(getattr(session.cxx, name)(1.5)), "3.0"))

    def after_a_cell(session: Session) -> float:
        session.execute(f"int v{next(_NUMBERS)} = 1;")
        time.sleep(0.05)
        return _seconds(lambda: check(str(session.cxx.twice(1.5)), "3.0"))

    for in_process in (True, False):
        cache.forget_cells()
        with Session(in_process=in_process) as session:
            session.execute(_TWICE)
            time.sleep(1)  # for the optimisers to start
            very_first = first_call(session)
            later = statistics.median(first_call(session) for _ in range(rounds))
            session.cxx.twice(1.5)
            kept = statistics.median(after_a_cell(session) for _ in range(rounds))
        _row("the first call of a function" + ", across processes" * (not in_process), later)
        _row("the same, as the first use of `cxx`", very_first)
        _row("an earlier function's call, after another C++ cell", kept)


def _table(rounds: int) -> None:
    with Session(in_process=True) as session:
        session.execute(
            "struct Point { double x, y; int id; }; std::vector<Point> points(1'000'000);"
            "struct City { std::string name; double rain; };"
            "std::vector<City> cities(1'000'000, {\"Oslo\", 1.5});"
        )
        cxx = session.cxx
        frame = pd.DataFrame(cxx.points)
        check(str((frame.shape, cxx.cities[-1].name)), str(((1_000_000, 3), "Oslo")))
        numbers, theirs, texts = _medians(
            rounds,
            lambda: _seconds(lambda: pd.DataFrame(cxx.points)),
            lambda: _seconds(frame.copy),
            lambda: _seconds(lambda: pd.DataFrame(cxx.cities)),
        )
    _row("a million structs of three numbers to a `DataFrame`", numbers, "its `copy()`", theirs)
    _row("the same, of a string and a number", texts)


def _lend(rounds: int) -> None:
    array, spare = np.ones(10_000_000), np.ones(10_000_000)
    with Session() as session:
        session.execute(
            "double look(std::span<const double> v) { return v[0]; }"
            "void write(std::span<double> v) { v[0] = 2; }"
        )
        cxx = session.cxx
        cxx.write(array)
        check(str(cxx.look(array)), "2.0")
        looking, writing, theirs = _medians(
            rounds,
            lambda: _seconds(lambda: cxx.look(array)),
            lambda: _seconds(lambda: cxx.write(array)),
            lambda: _seconds(lambda: np.copyto(spare, array)),
        )
    _row("80 MB to a `const` parameter, across processes", looking, "NumPy's `copyto`", theirs)
    _row("the same, to a writable one", writing, "NumPy's `copyto`", theirs)


def _read(rounds: int) -> None:
    count = (1 << 30) // 8
    with Session(in_process=True) as session:
        session.execute(f"std::vector<double> v({count}, 0.5);")
        array = session.cxx.v
        check(str((array.size, float(array[-1]))), str((count, 0.5)))
        ours, theirs = _medians(
            rounds, lambda: _seconds(lambda: session.cxx.v), lambda: _seconds(array.copy)
        )
    _row("reading a 1 GB vector", ours, "NumPy's copy", theirs)


def _loop(rounds: int) -> None:
    pointer = np.ctypeslib.ndpointer(np.float64)
    native = _native(_LOOP, "smooth", None, pointer, pointer, ctypes.c_long, ctypes.c_int)
    source, target = np.ones(10_000), np.zeros(10_000)

    def measure(smooth: Callable[..., None]) -> float:
        target[:] = 0
        seconds = _seconds(lambda: smooth(source, target, source.size, 10_000))
        check(str(target[1]), "10000.0")
        return seconds

    with Session(in_process=True) as session:
        session.execute(_LOOP)
        measure(session.cxx.smooth)
        ours, theirs = _medians(
            rounds, lambda: measure(session.cxx.smooth), lambda: measure(native)
        )
    _row("a numeric loop over an array", ours, "clang++", theirs)


_ROWS = {
    "call": _call,
    "across": _across,
    "first": _first,
    "read": _read,
    "table": _table,
    "lend": _lend,
    "loop": _loop,
}


def main() -> None:
    chosen = options(__doc__, _ROWS, rounds=11)
    print_head("Work", "livecxx", "Held against", "Ratio")
    for row in chosen.rows:
        _ROWS[row](chosen.rounds)
