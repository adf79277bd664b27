"""With all checks, a report has each frame's arguments and locals."""

import re

import pytest

from livecxx.kernel.session.debugging.stops import Resume

AT = """int at(const std::vector<int>& v, int where) {
  int doubled = 2 * where;
  return v[doubled];
}"""


def values(report):
    return re.findall(r"^ {10}(\S+ = .*)$", report, re.MULTILINE)


def test_each_frame_has_its_own(run_full):
    run_full(AT)
    report = run_full.fails(
        "for (int i = 0; i < 9; i += 4) {\n  at({1, 2, 3}, i);\n  int later;\n}"
    )
    assert values(report) == ["v = { 1, 2, 3 }", "where = 4", "doubled = 8", "i = 4"]
    assert report.index("return v[doubled]") < report.index("where = 4") < report.index("top-level")


@pytest.mark.parametrize(
    "mistake",
    [
        "sum += *(int *)nullptr;",
        "sum /= i - 70;",
        "sum += (new int[2])[i / 35];",
        "sum <<= i;",
        'throw std::runtime_error("no");',
    ],
)
def test_values_are_current_in_an_optimised_loop(run_full, mistake):
    report = run_full.fails(f"""int total(int n) {{
      int sum = 0, pair[] = {{n, 1}};
      for (int i = 0; i < n; i++) {{
        sum += i;
        if (i == 70) {{ {mistake} }}
      }}
      return sum;
    }}
    total(100)""")
    assert values(report) == ["n = 100", "sum = 2485", "pair = { 100, 1 }", "i = 70"]


def test_a_long_value_and_a_deep_recursion_stay_short(run_full):
    report = run_full.fails("""int down(int n, const std::string &text) {
      return n ? down(n - 1, text) + 1 : 1 / n;
    }
    down(200, std::string(5000, 'x'))""")
    assert values(report)[0] == "n = 0" and len(report) < 1500


def test_a_constructors_initialisers_have_its_arguments(run_full):
    report = run_full.fails("struct S { int x; S(const int &n) : x(1 / n) {} };\nS s(0);")
    assert "n = 0" in values(report)


def test_the_debugger_can_evaluate_in_a_signals_handler(run_full):
    debugger, results = run_full.session.debugger, []

    def observer(stop):
        results.append(debugger.evaluate(stop.frames[0], "n + 1").to_python())
        return Resume.CONTINUE

    with debugger.observing(observer, Resume.CONTINUE):
        assert "abort" in run_full.fails("void f(int n) { abort(); }\nf(1);")
    assert results == [2]


def test_default_checks_have_none(run):
    run(AT)
    assert values(run.fails("at({1, 2, 3}, 4)")) == []
