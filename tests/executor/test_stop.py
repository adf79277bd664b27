"""A stop at a safe point keeps what ran; anywhere else, the cell is rolled back."""

import re

import pytest

from livecxx.kernel import Interrupted
from livecxx.kernel.session.process import interrupts
from support import Recorder, plain

PRELUDE = """#include <csignal>
#include <poll.h>
#include <unistd.h>
#include <livecxx/display.hpp>
int kept = 1, destroyed = 0, after = 0, pid = getpid();
long endless = 1L << 62;
struct Local { ~Local() { for (volatile int i = 0; i != 3; i = i + 1) ++destroyed; } };
void go() { std::puts("go"); }"""


class Stops(Recorder):
    """Presses the button when the cell prints or asks for input."""

    def __init__(self, session, presses=1):
        super().__init__()
        self.session = session
        self.presses = presses

    def stdout(self, text):
        super().stdout(text)
        self.read_line()

    def read_line(self, *_, **__):
        for _ in range(self.presses):
            self.session.interrupt()
        self.presses = 0


@pytest.fixture
def patient(monkeypatch):
    """However busy the machine is, a safe point comes in time."""
    monkeypatch.setattr(interrupts, "LEAST_PATIENCE", 60)


def stop(run, code, presses=1):
    with pytest.raises(Interrupted) as stopped:
        run.session.execute(code, name="stopped", console=Stops(run.session, presses))
    return plain(stopped.value.report)


SAFE_POINTS = {
    "for": "go(); for (;;) {}",
    "while": "go(); while (endless) --endless, endless ^= endless == 7;",
    "do": "go(); do endless += rand() % 2; while (endless);",
    "counted": "go(); for (long i = 1; i < endless; ++i) sum += 1.0 / i;",
    "counted, with a bound on something else": (
        "go(); for (long i = 1; i < endless && int(sum < 0) < 3; ++i) sum += 1.0 / i;"
    ),
    "counted, with an index": "go(); for (long i = 0; i < endless; ++i) table[i * i % 7] += 0.5;",
    "range": "go(); for (long i : std::views::iota(1L, endless)) sum += 1.0 / i;",
    "nested": "go(); for (long i = 0; i < endless; ++i) for (double& x : table) x += 0.1;",
    "condition variable": "go(); while (auto p = std::make_unique<Local*>()) {}",
    "template": "spin(1.5);",
    "member of a template": "Spinner<int>().spin();",
    "generic lambda": "[](auto) { for (go();;) {} }(1);",
    "constexpr": "go(); sum = halve(endless);",
    "std::function": "std::function<void()>([] { for (go();;) {} })();",
    "swallowed": "for (go();;) try { sleep(1000); } catch (...) {}",
    "std::exception": "try { for (go();;) {} } catch (const std::exception&) {}",
    "around noexcept": "for (go();;) sealed();",
    "around OpenMP": "for (go();;) {\n#pragma omp parallel for num_threads(2)\n"
    "for (int i = 0; i < 2; ++i) some();\n}",
    "around a C library": "for (go();;) { int a[]{2, 1}; "
    "qsort(a, 2, 4, [](const void*, const void*) { some(); return 0; }); }",
    "sleep_for": "go(); std::this_thread::sleep_for(std::chrono::hours(1));",
    "usleep": "go(); usleep(4'000'000'000);",
    "poll": "go(); poll(nullptr, 0, -1);",
    "cin": "std::cin >> after;",
    "getline": "std::string line; std::getline(std::cin, line);",
    "wcin": "std::wcin >> after;",
    "scanf": 'scanf("%d", &after);',
    "getchar": "getchar();",
    "fgets": "char line[9]; fgets(line, 9, stdin);",
    "read": "char byte; read(0, &byte, 1);",
    "system": 'std::system("echo go; exec sleep 1000");',
    "display": "for (go();;) livecxx::display(kept);",
}


def test_it_keeps_what_ran_and_unwinds(run, patient):
    run(f"""{PRELUDE}
        double sum, table[7];
        void some() {{ for (int i = 0; i < kept * 50; ++i) rand(); }}
        void sealed() noexcept {{ some(); }}
        template <class T> void spin(T) {{ for (go();;) {{}} }}
        template <class T> struct Spinner {{ void spin() {{ for (go();;) {{}} }} }};
        constexpr double halve(long n) {{
            double x = 1;
            for (long i = 0; i < n; ++i) x = x / 2 + 1;
            return x;
        }}""")
    for name, code in SAFE_POINTS.items():
        run("kept = 1; destroyed = 0;")
        report = stop(run, f"kept = 2;\n{{ Local local; {code}\nafter = 1; }}\nafter = 2;")
        assert "%undo" in report, f"{name}: {report}"
        state = run('std::printf("%d %d %d %d", kept, destroyed, after, pid == getpid());')
        assert state.stdout == "2 3 0 1", name
    run("static_assert(halve(2) == 1.75);")


def test_the_report_and_the_names(run, patient):
    run(f"{PRELUDE}\nint spin() {{\n  for (go();;) ++kept;\n}}")
    report = stop(run, 'int built = kept;\nint unbuilt = spin();\nstd::string later = "x";')
    assert re.match(r"interrupted\n  spin\(\), at In\[1\]:10\n", report)
    assert run("built").result == "(int) 1"
    assert "undeclared" in run.fails("unbuilt")
    assert "undeclared" in run.fails("later")


def test_a_handler_tidies_up_and_cannot_go_on(run, patient):
    run(PRELUDE)
    stop(
        run,
        "try { for (go();;) {} } catch (...) { while (kept < 9) kept += !usleep(1); }\nafter = 1;",
    )
    assert run("kept * 10 + after").result == "(int) 90"


def test_threads_go_on_and_are_not_stopped(run, patient):
    run(f"""{PRELUDE}
        std::atomic<long> ticks;
        std::jthread worker([](std::stop_token s) {{
            while (!s.stop_requested()) ++ticks, usleep(100);
        }});""")
    stop(run, "for (go();;) {}")
    run("for (long seen = ticks; ticks < seen + 3;) usleep(100);")


def test_a_poll_that_may_not_stop_keeps_the_registers(run, patient):
    run(f"""{PRELUDE}
        using Lanes = double __attribute__((vector_size(32)));
        void count(long rounds) {{
            Lanes sums{{}}, step{{1, 2, 3, 4}};
            long made = 0;
            do sums += step; while (++made != rounds);
            kept = sums[0] + sums[1] + sums[2] + sums[3];
        }}""")
    stop(run, "try { for (go();;) {} } catch (...) { count(endless >> 46); }")
    assert run("kept").result == f"(int) {10 << 16}"


def test_it_needs_no_checkpoint(run, patient):
    run(PRELUDE)
    run.session.checkpoints = False
    try:
        assert "%undo" not in stop(run, "for (kept = 2, go();;) {}")
        assert run("kept").result == "(int) 2"
    finally:
        run.session.checkpoints = True


@pytest.mark.parametrize(
    "code",
    [
        "[]() noexcept { for (go();;) {} }();",
        "[]() noexcept { std::cin >> after; }();",
        "std::thread([] { for (go();;) usleep(1000); }).join();",
        "{ std::thread joinable([] { pause(); }); for (go();;) {} }",
    ],
)
def test_without_a_safe_point_it_rolls_back(run, code):
    run(PRELUDE)
    report = stop(run, f"kept = 2;\n{code}")
    assert "was rolled back" in report
    assert "terminate" not in report.partition("\n")[0]
    assert run("kept").result == "(int) 1"


def test_a_second_press_rolls_back(run, patient):
    run(PRELUDE)
    assert "was rolled back" in stop(run, "kept = 2; go(); raise(SIGSTOP);", presses=2)
    assert run("kept").result == "(int) 1"


@pytest.mark.parametrize(
    "body",
    [
        "for (int i = 0; i < n; ++i) a[i] += 2 * a[i];",
        "for (int k = 0; k < n; ++k) for (int i = 0; i < n; ++i) a[i] += k;",
        "for (float& x : v) x *= 3;",
        "int i = 0; while (i < n) { a[i] *= 3; ++i; }",
        "for (std::size_t i = 0; i < v.size(); ++i) v[i] *= 3;",
        "while (n--) *a++ *= 3;",
        "unsigned s = 0; for (unsigned i = 0; i < unsigned(n); ++i) s += i * i ^ i; *a = s;",
        "for (int i = 0; i < n; ++i) for (int k = 0; k < 2; ++k) a[i] *= 3;",
    ],
)
def test_loops_still_vectorise(run, body):
    listing = run(f"%%ir\nvoid f(float* a, int n, std::vector<float>& v) {{ {body} }}")
    assert re.search(r"<\d+ x (float|i32)>", listing.stdout)
