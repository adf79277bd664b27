"""The hooks, as an observer of a session sees them."""

import re

import pytest

from livecxx.kernel import Session
from livecxx.kernel.session.debugging.stops import Breakpoint, Reason, Resume
from livecxx.kernel.session.errors import CellError, CompileError, Crash, Interrupted
from livecxx.valueprint import ValueToString
from support import Notebook

FACT = """int fact(int n) {
  if (n < 2)
    return 1;
  int rest = fact(n - 1);
  return n * rest;
}"""


class Watch:
    """Runs cells under the debugger, and keeps each stop as ``function:line name=value ...``."""

    def __init__(self, run):
        self.run, self.debugger = run, run.session.debugger

    def __call__(self, code, *resumes, breaks=(), visit=lambda stop: None):
        """Stops past ``resumes`` are answered as the last. A break is a line of this cell."""
        self.stops, seen, answers = [], [], list(resumes or [Resume.STEP_IN])
        name = f"In[{self.run._count + 1}]"

        def observer(stop):
            self.stops.append(stop)
            seen.append(self.describe(stop.frames[0]))
            visit(stop)
            return answers.pop(0) if len(answers) > 1 else answers[0]

        first = Resume.CONTINUE if breaks or resumes == (Resume.CONTINUE,) else Resume.STEP_IN
        breakpoints = [b if isinstance(b, Breakpoint) else Breakpoint(name, *b) for b in breaks]
        with self.debugger.observing(observer, first) as observation:
            self.observation, observation.breakpoints = observation, lambda: breakpoints
            self.outcome = self.run.attempt(code)
        return seen

    def describe(self, frame):
        values = (f"{v.name}={self.text(self.debugger.read(v))}" for v in frame.variables)
        return " ".join([f"{frame.table.name}:{frame.line}", *values])

    def text(self, value):
        return ValueToString().body(value).replace(" ", "")

    def evaluate(self, code, line, *expressions):
        """Each expression's value or error, at the first stop on that line."""
        results = []

        def visit(stop):
            for each in expressions[len(results) :]:
                try:
                    value = self.debugger.evaluate(stop.frames[0], each)
                    results.append(value and self.text(value))
                except CellError as error:
                    results.append(error)

        self(code, Resume.CONTINUE, breaks=[(line,)], visit=visit)
        assert self.outcome.error is None
        return results


@pytest.fixture
def watch(run):
    return Watch(run)


@pytest.fixture
def watch_c(run_c):
    return Watch(run_c)


@pytest.fixture(params=["watch", "watch_c"], ids=["c++", "c"])
def watch_either(request):
    return request.getfixturevalue(request.param)


def test_stepping_in_reaches_an_earlier_cell_and_keeps_its_data(watch_either):
    watch = watch_either
    watch.run(f"{FACT}\nint before = fact(4);\nint (*held)(int) = fact;")
    assert watch("int r = held(2);\nbefore + r") == [
        ":1",
        *("fact:2 n=2", "fact:4 n=2", "fact:2 n=1", "fact:3 n=1"),
        *("fact:4 n=2", "fact:5 n=2 rest=1", ":1", ":2"),
    ]
    assert [frame.cell for frame in watch.stops[3].frames] == ["In[1]", "In[1]", "In[2]"]
    assert watch.stops[5].reason is Reason.RETURN
    assert watch.outcome.result == "(int) 26"


def test_over_and_out(watch):
    watch.run(FACT)
    assert watch("fact(3);\nfact(2);", Resume.STEP_OVER) == [":1", ":2"]
    breaks = [Breakpoint("In[1]", 3)]
    assert watch("fact(3);\nfact(2);", Resume.STEP_OUT, breaks=breaks)[:4] == [
        *("fact:3 n=1", "fact:4 n=2", "fact:4 n=3", ":1")
    ]


def test_switching_off_takes_the_hooks_out(watch):
    watch(f"{FACT}\nfact(3);")
    (unit,) = watch.run.session.compiler.preview("int twice(int n) { return 2 * fact(n); }", "x")
    assert b"__livecxx_step" not in unit.bitcode and b"__livecxx_site" not in unit.bitcode
    watch.debugger.answer = lambda _: pytest.fail("a hook was left")
    try:
        assert watch.run("fact(5)").result == "(int) 120"
    finally:
        del watch.debugger.answer


def test_scopes_and_loops(watch_either):
    code = """void f(void) {
      int x = 1;
      for (int i = 0; i < 2; i++) {
        int x = 10 + i;
        if (i) break;
      }
      switch (x) {
      case 1:
        x++;
      }
      do x--;
      while (x > 1);
    }
    f();"""
    assert watch_either(code)[1:-1] == [
        *("f:2", "f:3 x=1", "f:4 x=1 i=0", "f:5 i=0 x=10", "f:3 x=1 i=0", "f:4 x=1 i=1"),
        *("f:5 i=1 x=11", "f:5 i=1 x=11", "f:7 x=1", "f:9 x=1", "f:11 x=2", "f:12 x=1", "f:13 x=1"),
    ]


def test_every_kind_of_variable(watch):
    code = """struct P { int a, b; int sum() const {
      return a + b; } };
    template <class T> std::string g(std::string s, const T &r, P p) {
      static int calls = 0; ++calls;
      auto [first, second] = p;
      std::string made = s + "!";
      auto add = [&r, first](auto more) {
        return r[0] + first + more; };
      for (auto &each : r)
        add(p.sum());
      return made;
    }
    g("s", std::vector{7}, P{1, 2})"""
    seen = watch(code, Resume.CONTINUE, breaks=[(2,), (8,), (10,), (11,)])
    common = 's="s" r={7} p={a=1,b=2} calls=1 first=1 second=2 made="s!" add='
    assert seen[0].startswith(f"g:10 {common}") and seen[0].endswith(" each=7")
    assert seen[1:3] == ["P::sum:2 *this={a=1,b=2}", "lambda:8 r={7} first=1 more=3"]
    assert seen[3].startswith(f"g:11 {common}") and "each" not in seen[3]
    assert watch.outcome.result == '(std::string) "s!"'


def test_variable_length_arrays(watch_either):
    code = "void f(int n) {\n  int a[n];\n  a[0] = 4, a[1] = 5;\n}\nf(2);"
    assert watch_either(code, Resume.CONTINUE, breaks=[(4,)]) == ["f:4 n=2 a={4,5}"]
    assert watch_either.evaluate(code, 4, "a[1]") == ["5"]


def test_tables_of_variable_size_and_statics_in_c(watch_c):
    code = """void f(int n, int m[n][n]) {
      static int calls; int a[2][n];
      for (int i = 0; i < 4; i++) a[i / 2][i % 2] = i;
      n = ++calls;
    }
    int m[2][2] = {{1, 2}, {3, 4}};
    f(2, m);"""
    (seen,) = watch_c(code, Resume.CONTINUE, breaks=[(5,)])
    assert re.sub(r"0x\w+", "", seen) == "f:5 n=1 m=->{1,2} calls=1 a={{0,1},{2,3}}"
    assert watch_c.evaluate(code, 5, "m[1][0]", "a[1][1]") == ["3", "3"]


def test_packs_the_variable_of_a_switch_and_a_constructors_arguments(watch):
    code = """int one(int n) { return n; }
    struct S { int x; S(const int &from) : x(one(from)) {} };
    void f(auto... rest) {
      switch (int k = 2; k) { default:
        S(+k); }
    }
    f(1, 'a');"""
    seen = []
    watch(
        code,
        Resume.CONTINUE,
        breaks=[(1,)],
        visit=lambda stop: seen.extend(map(watch.describe, stop.frames[1:3])),
    )
    assert seen[0].endswith("} from=2") and seen[1] == "f:5 rest#0=1 rest#1='a' k=2"


def test_a_macro_is_one_step_and_a_magics_own_code_none(watch):
    watch.run("#define SWAP(a, b) do { int t = a; a = b; b = t; } while (0)\nint p = 1, q = 2;")
    assert watch("SWAP(p, q);\np") == [":1", ":2"]
    assert watch("%timeit -n1 -r1 p++") == []


def test_a_breakpoint_moves_to_a_statement(watch):
    code = """int add(int a,
            int b) {
      int sum = a +
        b;
      return sum;
    }
    if (true) {
      add(1,
          2);
    }
    add(0, 0);"""
    seen = watch(code, Resume.CONTINUE, breaks=[(1,), (4,), (6,), (9,), (10,)])
    assert seen == [":8", "add:3 a=1 b=2", ":11", "add:3 a=0 b=0"]


def test_main_and_a_cell_that_runs_in_parts(watch_either):
    code = "int n = 2;\nn++;\nint a[n];\nint main() {\n  exit(n - 3);\n}"
    assert watch_either(code, Resume.CONTINUE, breaks=[(2,), (5,)]) == [":2", "main:5"]


def test_marks_change_no_meaning(watch):
    watch.run("""constexpr int total(int n) {
      int s = 0; for (int i = 0; i <= n; ++i) s += i; return s; }
    int odd(int n) try {
      switch (n) { int unset; case 0: [[fallthrough]]; [[likely]] case 1: unset = 3; return unset; }
      if (n > 5) [[unlikely]] throw n; else if (int half = n / 2) return half;
      again: if (--n < -3) return n; goto again;
    } catch (int thrown) { return -thrown; }
    int tail(int n) { if (!n) return 7; [[clang::musttail]] return tail(n - 1); }""")
    code = "static_assert(total(4) == 10);\nstd::vector{odd(1), odd(4), odd(9), odd(-1), tail(3)}"
    watch(code)
    assert watch.outcome.result == watch.run(code).result
    assert watch.outcome.result == "(std::vector<int>) { 3, 2, -9, -4, 7 }"


def test_library_code_is_stepped_over_and_its_callbacks_are_not(watch):
    code = "std::vector v{2, 1};\nstd::ranges::for_each(v, [](int x) {\n  x++;\n});"
    assert watch(code)[:5] == [":1", ":2", "lambda:3 x=2", "lambda:4 x=3", ":2"]


def test_frames_are_unlinked_by_exceptions_and_longjmp(watch):
    code = """#include <csetjmp>
    std::jmp_buf back;
    void here() {
    }
    void dive(int n, bool jumps) {
      if (n) dive(n - 1, jumps); else if (jumps) std::longjmp(back, 1); else throw 1; }
    void picky() { try { dive(3, false); } catch (const char *) {} }
    struct Guard { ~Guard() { here(); } };
    void outer() {
      try { Guard guard; picky(); } catch (int) { here(); }
      if (!setjmp(back)) dive(3, true);
      here();
    }
    outer();"""
    watch(code, Resume.CONTINUE, breaks=[(4,)])
    assert [[frame.table.name for frame in stop.frames] for stop in watch.stops] == [
        ["here", "Guard::~Guard", "outer", ""],
        *[["here", "outer", ""]] * 2,
    ]


def test_threads_stop_one_at_a_time_and_do_not_disturb_a_step(watch):
    watch.run("""std::atomic<long> spins; std::atomic<bool> done;
    void work(int id) {
      spins += id;
    }""")
    code = "{ std::jthread a(work, 1), b(work, 2), c(work, 3); }"
    seen = watch(code, Resume.CONTINUE, breaks=[Breakpoint("In[1]", 3)])
    assert sorted(seen) == ["work:3 id=1", "work:3 id=2", "work:3 id=3"]
    watch("std::thread spinner([] { while (!done) work(1); });", Resume.CONTINUE)
    assert watch("int a = 1;\na++;\ndone = true;\nspinner.join();") == [":1", ":2", ":3", ":4"]


def test_globals_appear_as_they_are_defined(watch_either):
    watch, names = watch_either, []
    watch.run("int old = 1;")

    def visit(stop):
        names.append(" ".join(each.name for each in watch.debugger.globals(stop)))

    watch("int a = 2;\nint b = old + a;\nb++;", visit=visit)
    assert names == ["old", "old a", "old a b"]


def test_a_repeated_definition_stops_at_its_new_lines(watch):
    watch.run("struct S { int get() { return 1; } };")
    code = "// moved\nstruct S {\n  int get() {\n    return 1;\n  }\n};\nS().get()"
    assert watch(code, Resume.CONTINUE, breaks=[(4,)]) == ["S::get:4 *this={}"]
    assert watch.stops[0].frames[0].cell == "In[2]"


def test_breakpoints_on_a_header_and_on_lines_with_no_code(watch, tmp_path):
    (tmp_path / "own.h").write_text("inline int one(int n) {\n  // why\n  return n;\n}\n")
    breaks = [Breakpoint(str(tmp_path / "own.h"), 2), (2,)]
    assert watch('#include "own.h"\n\none(1)', Resume.CONTINUE, breaks=breaks) == ["one:3 n=1"]


LOOP = "int sum = 0;\nfor (int i = 0; i < 100000; i++) {\n  int *p = i ? &sum : 0;\n  sum ^= i;\n}"


def test_conditions(watch_either):
    watch = watch_either
    assert watch(LOOP, Resume.CONTINUE, breaks=[(3, "i == 99998")]) == [":3 i=99998"]
    assert watch(LOOP, Resume.CONTINUE, breaks=[(2, "i == 7")]) == [":2 i=7"]
    assert len(watch(LOOP, Resume.CONTINUE, breaks=[(4, "*p < 0")])) == 1
    assert "crashed" in watch.stops[0].message and watch.outcome.error is None
    watch("for (int i = 0; i < 1; i++)\n  sum++;", Resume.CONTINUE, breaks=[(2, "i = 5")])
    assert "condition is wrong" in watch.stops[0].message


def test_pause(watch):
    def visit(stop):
        watch.observation.wants_pause = len(watch.stops) == 1
        if len(watch.stops) == 2:
            raise Interrupted("interrupted")

    watch("int kept = 1;\nfor (;;)\n  kept++;", Resume.CONTINUE, breaks=[(1,)], visit=visit)
    assert watch.stops[1].reason is Reason.PAUSE
    assert "rolled back" in watch.outcome.error


def test_expressions(watch):
    code = """namespace shop { int tax(int n) { return n / 10; }
    class Cart { std::vector<int> prices{10, 20}; public: int count() { return prices.size(); }
      int total(int extra) {
        int *none = nullptr;
        return prices[0] + prices[1] + extra;
    } }; }
    shop::Cart().total(5)"""
    good = ("prices[1] + extra", "this->count() + count()", "tax(70)", "extra = 9", "extra")
    bad = ("nothing", "*none + 1", "prices.at(9)", "1 +")
    results = watch.evaluate(code, 5, *good, *bad, "prices.clear();", "prices")
    assert results[:5] == ["25", "4", "7", "9", "5"]
    assert isinstance(results[5], CompileError) and "nothing" in results[5].summary
    assert isinstance(results[6], Crash) and "null" in results[6].summary
    assert "out_of_range" in results[7].summary and isinstance(results[8], CompileError)
    assert results[9:] == [None, "{10,20}"]
    assert watch.outcome.result == "(int) 35"


def test_expressions_see_what_their_function_sees(watch):
    code = """template <class T, int N> struct Ring final {
      T first = 1; static inline int made = 9;
      static int room() {
        return N; }
      T get() { using Wide = long; enum { Two = 2 };
        return first + room(); }
    };
    Ring<short, 3>().get()"""
    names = ("this->first + N", "sizeof(T) + sizeof(Wide)", "Two + 0", "for (T i : {1}) i++;")
    assert watch.evaluate(code, 6, *names) == ["4", "10", "2", None]
    assert watch.evaluate(code, 4, "made + room()") == ["12"]


def test_expressions_in_c(watch_c):
    code = """struct node { int n; struct node *next; };
    int f(int n) {
      struct node node = {n + 1, 0}, *p = &node; int row[] = {1, 2}; enum { K = 7 };
      return p->n;
    }
    f(1)"""
    good = ("p->n + node.n + n", "p == &node", "row", 'strlen("n")', "sizeof(struct node)", "n = K")
    *values, crash = watch_c.evaluate(code, 4, *good, "p->next->n")
    assert values == ["5", "1", "{1,2}", "1", "16", "7"] and isinstance(crash, Crash)
    assert watch_c.outcome.result == "(int) 2"


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("*(volatile int *)nullptr = n;", "null pointer"),
        ("std::vector<int>(2)[n];", "index 3"),
        ("assert(n == 4);", "assertion failed"),
        ('throw std::runtime_error("no");', "uncaught std::runtime_error: no"),
        ("std::rethrow_exception(std::make_exception_ptr(n));", "uncaught int: 3"),
        ("f(n);", "stack overflow"),
    ],
)
def test_a_failure_is_a_last_stop(watch, statement, message):
    doubled = []

    def visit(stop):
        doubled.append(watch.debugger.evaluate(stop.frames[-2], "n * 2").to_python())

    watch.run("int kept = 5;")
    watch(f"void f(int n) {{\n{statement}\n}}\nf(3);", Resume.CONTINUE, visit=visit)
    (stop,) = watch.stops
    assert stop.reason is Reason.FAILURE and message in stop.message and doubled == [6]
    assert message in watch.outcome.error and "n = 3" in watch.outcome.error
    assert watch.run("kept").result == "(int) 5"


def test_in_process():
    with Session(in_process=True) as session:
        assert Watch(Notebook(session))(f"{FACT}\nfact(1);") == [
            *(":7", "fact:2 n=1", "fact:3 n=1", ":7")
        ]
