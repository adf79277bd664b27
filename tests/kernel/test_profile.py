"""%profile. The work is measured in CPU time, which is what is sampled, so load changes nothing."""

import re

SPIN = """#define ID CLOCK_THREAD_CPUTIME_ID
double used(timespec t = {}) { clock_gettime(ID, &t); return t.tv_sec + t.tv_nsec / 1e9; }
volatile double sink;
[[gnu::noinline]] void heavy(double seconds) {
  for (double end = used() + seconds; used() < end;)
    for (int i = 0; i < 100000; ++i) sink = sink + 1; // <b>$
}
[[gnu::noinline]] void light(double seconds) {
  for (double end = used() + seconds; used() < end;)
    for (int i = 0; i < 100000; ++i) sink = sink - 1;
}
int both() { heavy(0.45); light(0.15); return 7; }
"""


def share(text, row):
    return float(re.search(rf"([\d.]+)%  {row}", text)[1])


def test_hot_functions_and_lines_as_text_and_html(run):
    run(SPIN)
    outcome = run("%profile both()")
    assert outcome.result == "(int) 7"
    (shown,) = outcome.displays
    text, html = shown["text/plain"], shown["text/html"]
    assert share(text, "heavy") > 55 > 45 > share(text, "light") > 5
    assert share(text, "both") > 95
    assert share(text, r"In\[1\]:6 ") > share(text, r"In\[1\]:10")
    assert "python" not in text.lower()
    assert 'title="heavy: ' in html
    assert "// &lt;b&gt;$" in html


def test_threads_and_libraries_are_sampled(run):
    run(SPIN)
    cell = """%%profile
        std::thread other(light, 0.3);
        for (double end = used() + 0.3; used() < end;)
          for (int i = 0; i < 10000; ++i) sink = std::sin(sink + i);
        other.join();"""
    text = run(cell).said
    assert re.search(r"on \d threads", text)
    assert share(text, "light") > 15
    assert share(text, r"In\[2\]:4") > 15
    assert share(text, "sin\n") > 10


def test_code_that_throws_allocates_and_displays_is_not_disturbed(run):
    run(SPIN + "#include <livecxx/display.hpp>\nstruct P {};")
    run('std::ostream &operator<<(std::ostream &out, P) { return out << "shown"; }')
    cell = """%%profile
        for (double end = used() + 0.3; used() < end;)
          try { throw std::runtime_error(std::string(99, 'x')); } catch (std::exception &) {}
        livecxx::display(P{});
        light(0.1);"""
    said = run(cell).said
    assert "shown" in said
    assert "light" in said


def test_failures_and_idle_code(run):
    run(SPIN)
    assert "Usage" in run.fails("%profile")
    assert "In[3]:1" in run.fails("%profile nothing()")
    assert "abort" in run.fails("%profile light(0.05); std::abort();")
    assert (
        "light"
        not in run("%profile std::this_thread::sleep_for(std::chrono::milliseconds(50));").said
    )
    assert run("light(0.05);").said == ""
