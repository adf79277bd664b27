"""What a failure says. cases/recovery.json has the wording of each kind."""

import time

import psutil
import pytest


def calls(report):
    return [line.strip() for line in report.splitlines() if ", at " in line or ", in " in line]


@pytest.mark.parametrize("level", [0, 2])
def test_the_backtrace_crosses_cells_and_inlining(run, level):
    run.session.optimisation = level
    run("inline int leaf(int* p) {\n  return *p;\n}")
    run("int branch(int* p) {\n  int twice = 2 * leaf(p);\n  return twice;\n}")
    report = run.fails("int* volatile nothing = nullptr;\n\nstd::cout << branch(nothing);")
    places = [
        (call.partition(",")[0].partition("(")[0], call.split()[-1]) for call in calls(report)
    ]
    assert places == [("leaf", "In[1]:2"), ("branch", "In[2]:2"), ("top-level code", "In[3]:3")]
    assert "int twice = 2 * leaf(p);" in report


@pytest.mark.parametrize(
    "code",
    [
        "std::vector v{2, 1};\nstd::ranges::sort(v, [](int, int) { return *bad > 0; });",
        "struct S { S() { *bad = 1; } };\nS s;",
        "template <class T> T get() { return *bad; }\nlong n = get<long>();",
        "#pragma omp parallel\n*bad = 1;",
        "int main() { return *bad; }",
        "void (*volatile call)() = [] { *bad = 1; };\ncall();",
        "1 / (bad != nullptr)",
        "{ struct L {}; throw L{}; }",
        "{ enum E { A }; throw std::vector<E>{A}; }",
        "{ struct L {}; []() noexcept { throw L{}; }(); }",
        "throw [] {};",
        "{ struct {} unnamed; throw unnamed; }",
        "struct { [[gnu::noinline]] void f() { *bad = 1; } } unnamed;\nunnamed.f();",
        "{ struct L { int n; }; std::vector<L>().at(1); }",
    ],
)
def test_no_generated_name_is_shown(run, code):
    run("int* volatile bad = nullptr;")
    report = run.fails(code)
    assert "In[2]:" in report
    assert not any(
        mark in report
        for mark in ("livecxx", "_Z", "__cxx", "lcx", "$_", "omp_", "trap", "invoke", " , ")
    )


def test_a_local_type_goes_by_its_own_name(run):
    report = run.fails("{ struct L { [[gnu::noinline]] void f() { throw *this; } }; L{}.f(); }")
    assert "uncaught L\n" in report
    assert calls(report)[0].startswith("L::f(), at")


def test_a_pure_virtual_call_from_a_constructor(run):
    report = run.fails("""struct Base { Base() { start(); } void start() { go(); }
      virtual void go() = 0; };
    struct Derived : Base { void go() override {} } derived;""")
    assert "pure virtual" in report
    names = [call.partition("(")[0] for call in calls(report)[:-1]]
    assert names == ["Base::start", "Base::Base", "Derived::Derived"]


def test_a_line_of_a_users_header(run, tmp_path):
    (tmp_path / "mine.hpp").write_text("inline void poke(int* p) {\n  *p = 1;\n}\n")
    report = run.fails('#include "mine.hpp"\nint* volatile nothing = nullptr;\npoke(nothing);')
    assert "mine.hpp:2" in report
    assert "*p = 1;" in report


def test_a_crash_between_cells_is_reported_with_the_next(run, tmp_path):
    run("#include <thread>\n#include <unistd.h>\nint kept = 3;")
    pid = int(run("std::cout << getpid();").stdout)
    run("""std::thread([] {
      while (access("go", F_OK)) usleep(1000);
      *(volatile int*)0 = 1;
    }).detach();""")
    run("++kept;")
    run("int settled;")
    run.fails("void absent();\nabsent();")  # By now the checkpoint is there.
    (tmp_path / "go").touch()
    while psutil.pid_exists(pid):
        time.sleep(0.01)
    outcome = run("kept")
    assert outcome.result == "(int) 4"
    assert "in a thread, write through a null pointer" in outcome.said
    assert "In[3]:3" in outcome.said
