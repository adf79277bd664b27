"""How soon a session is back after a failure, and what its checkpoints cost. With no Jupyter."""

import statistics
import threading
import time

from benchmarks.harness.report import check, milliseconds, options, print_head, print_row
from livecxx.kernel import CellError, Console, Session

_SIZES = {"10 MB": 10**7, "1 GB": 10**9, "4 GB": 4 * 10**9}
# Each cell says when it is about to fail, by the clock that time.monotonic reads.
_PRELUDE = """#include <chrono>
#include <csignal>
#include <unistd.h>
double now() {
    return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::duration<double>(1);
}
void mark() { std::printf("%f\\n", now()); }
long deep(long n) { volatile char pad[64]{}; return n < 0 ? 0 : deep(n + 1) + pad[0]; }
long fibonacci(long n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
int kept = 1;
long rounds;
double total;
"""
_CRASHES = {
    "Null pointer": "*(volatile int*)0 = 1;",
    "Stack overflow": "deep(0);",
    "`abort`": "std::abort();",
    "`exit`": "std::exit(1);",
    "SIGKILL": "raise(SIGKILL);",
}
_BUSY = {
    "compiling": """template <int N, int M>
        constexpr long blow = blow<N - 1, 2 * M> + blow<N - 1, 2 * M + 1>;
        template <int M> constexpr long blow<0, M> = 1;
        blow<28, 1>""",
    "optimising": """#define TEN(x) x x x x x x x x x x
        void huge(int* p) {
            for (int i = 0; i < *p; ++i) { TEN(TEN(TEN(TEN(if (p[i]) p[p[i]] /= i;)))) }
        }
        huge(&kept);""",
    "in an endless loop": "for (;;) ++rounds;",
    "in a counted loop": "for (long i = 1; i < 1L << 62; ++i) total += 1.0 / i;",
    "sleeping": "sleep(100);",
    "waiting for a child": 'std::system("sleep 100");',
    "in recursion, with no loop": "rounds = fibonacci(70);",
    "showing a value": """struct Slow {};
        std::ostream& operator<<(std::ostream& out, Slow) { for (;;) {} }
        Slow{}""",
}
_SECONDS_BEFORE_INTERRUPT = 1.5


class _Output(Console):
    def __init__(self) -> None:
        self.text = ""

    def stdout(self, text: str) -> None:
        self.text += text

    def stderr(self, text: str) -> None:
        pass


def _fail(session: Session, code: str, output: _Output) -> float:
    """Give the time at which the session was back, and check that it was."""
    try:
        session.execute(code, console=output)
    except CellError:
        back = time.monotonic()
    else:
        check("success", "failure")
    check(str(session.execute("kept")), "(int) 1")
    return back


def _recovery(session: Session, code: str) -> float:
    output = _Output()
    return _fail(session, f"kept = 2; mark(); {code}", output) - float(output.text)


def _interrupt(session: Session, code: str) -> tuple[float, bool]:
    """Give the seconds until the report, and whether what the cell had done was kept."""
    asked = []

    def stop() -> None:
        asked.append(time.monotonic())
        session.interrupt()

    session.execute("bool began = false;")
    threading.Timer(_SECONDS_BEFORE_INTERRUPT, stop).start()
    seconds = _fail(session, f"began = true;\n{code}", _Output()) - asked[0]
    return seconds, str(session.execute("began")) == "(bool) true"


def _print_times(title: str, times: list[float], *facts: str) -> None:
    print_row(title, *facts, *map(milliseconds, (statistics.median(times), max(times))))


def _cell_seconds(session: Session, code: str, rounds: int, pause: float) -> float:
    times = []
    for _ in range(rounds):
        time.sleep(pause)
        start = time.monotonic()
        session.execute(code, console=_Output())
        times.append(time.monotonic() - start)
    return statistics.median(times)


def _print_costs(title: str, size: int, rounds: int) -> None:
    count, pause = size // 8, 0.05 + size / 1e10
    with Session() as session:
        session.execute(f"""{_PRELUDE}std::vector<long> data({count}, 1); long sum;
            void read_all() {{ sum = std::accumulate(data.begin(), data.end(), 0L); }}
            void rewrite() {{ for (long& each : data) ++each; }}""")
        for session.checkpoints in (True, False):
            times = [
                _cell_seconds(session, "++sum;", rounds, pause),
                _cell_seconds(session, "++sum;", rounds, 0),
                _cell_seconds(session, "read_all();", rounds, pause),
                _cell_seconds(session, "rewrite();", 1, pause),
            ]
            # The two buffers that take turns are allocated after the first two rewrites.
            _cell_seconds(session, "rewrite();", 2, 0)
            times += [_cell_seconds(session, "rewrite();", rounds, each) for each in (1, 0)]
            back = milliseconds(_recovery(session, "std::abort();")) if session.checkpoints else ""
            print_row(
                title, "on" if session.checkpoints else "off", *map(milliseconds, times), back
            )
        check(str(session.execute("read_all(); sum")), f"(long) {count * (7 + 4 * rounds)}")


def main() -> None:
    chosen = options(__doc__, ("crashes", "interrupts", "checkpoints"), rounds=3)
    with Session() as session:
        session.execute(_PRELUDE)
        if "crashes" in chosen.rows:
            print_head("From the failure to its report", "Median", "Slowest")
            for title, code in _CRASHES.items():
                times = [_recovery(session, code) for _ in range(chosen.rounds)]
                _print_times(title, times)
            print()
        if "interrupts" in chosen.rows:
            heads = ("What ran stays", "Median", "Slowest")
            print_head("From an interrupt to its report", *heads)
            for title, code in _BUSY.items():
                stops = [_interrupt(session, code) for _ in range(chosen.rounds)]
                stays = "yes" if all(was_kept for _, was_kept in stops) else "no"
                times = [seconds for seconds, _ in stops]
                _print_times(f"While {title}", times, stays)
            print()
    if "checkpoints" in chosen.rows:
        cells = ("Small cell", "The same, with no pause before it", "Read it all")
        rewrites = ("First rewrite", "Later ones, after 1 s", "Later ones, back to back")
        print_head("Data", "Checkpoints", *cells, *rewrites, "Recovery")
        for title, size in _SIZES.items():
            _print_costs(title, size, chosen.rounds)
