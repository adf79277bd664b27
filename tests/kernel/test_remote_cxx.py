"""``Session().cxx``, whose C++ is in another process. The conversions have tests of their own."""

import collections
import copy
import fractions
import gc
import math
import pydoc
import weakref

import numpy as np
import pandas as pd
import pytest
from forking import in_a_fork

from livecxx.kernel import Console, Crash, Interrupted


@pytest.fixture
def cxx(session):
    return session.cxx


def test_values_and_names(session, cxx):
    session.execute(
        'int n = 1; std::map<std::string, int> m{{"a", 1}};\n'
        "namespace geo { /// Twice as much.\ntemplate <class T> T twice(T x) { return x + x; } }"
    )
    cxx.n = 5
    assert session.execute("n").to_python() == 5
    assert cxx.m == {"a": 1}
    with pytest.raises(TypeError, match="read-only"):
        cxx.m["b"] = 2
    cxx.m = collections.OrderedDict(z=26)
    assert cxx.m == {"z": 26}
    assert (cxx.geo.twice(2), cxx.geo.twice[float](2), cxx.geo.twice(1j)) == (4, 4.0, 2j)
    assert cxx.geo.twice(fractions.Fraction(1, 4)) == cxx.geo.twice(np.float64(0.25)) == 0.5
    assert {"n", "m", "geo"} <= set(dir(cxx))
    assert "Twice as much" in pydoc.render_doc(cxx.geo.twice)
    assert not hasattr(cxx, "nothing")
    with pytest.raises(TypeError, match="object"):
        cxx.geo.twice(object())


def test_a_held_function_follows_its_redefinition(session, cxx):
    session.execute("int f() { return 1; }")
    held = cxx.f
    assert held() == 1
    session.execute("int f() { return 2; }")
    assert held() == 2
    session.execute("int f = 3;")
    assert cxx.f == 3


def test_objects_live_as_long_as_their_proxies(session, cxx):
    session.execute(
        "int alive = 0;\n"
        "class Sum { public: int n; Sum(int n) : n(n) { ++alive; } ~Sum() { --alive; }\n"
        "  Sum(const Sum& other) : Sum(other.n) {}\n"
        "  Sum operator+(const Sum& other) const { return n + other.n; }\n"
        "  int add(int k) { return n += k; } };"
    )
    first = cxx.Sum(1)
    first.n += 1
    both = first + copy.copy(first)
    assert (both.add(1), cxx.alive, isinstance(both, cxx.Sum)) == (5, 2, True)
    del first, both
    assert cxx.alive == 0


def test_records_and_enumerators_keep_their_types(session, cxx):
    session.execute(
        "enum class Sky { clear, wet };\n"
        "struct Row { std::string city; Sky sky; int size() const { return city.size(); } };\n"
        'std::vector<Row> rows{{"Oslo", Sky::wet}};\n'
        "bool is_wet(Sky s) { return s == Sky::wet; }\n"
        "std::string city(const Row& row) { return row.city; }"
    )
    (row,) = cxx.rows
    assert (cxx.is_wet(row.sky), cxx.city(row), row.size()) == (True, "Oslo", 4)
    assert list(pd.DataFrame(cxx.rows).columns) == ["city", "sky"]


@pytest.mark.parametrize("size", [0, 5, 1_000_000])
def test_arrays_go_both_ways(session, cxx, size):
    session.execute(
        "void scale(std::span<double> v, double k) { for (auto& x : v) x *= k; }\n"
        "std::vector<double> kept;"
    )
    numbers = np.arange(size, dtype=float)
    cxx.scale(numbers, 2)
    assert np.array_equal(numbers, 2 * np.arange(size))
    cxx.kept = numbers[::-1]
    first = cxx.kept
    session.execute("kept.assign(kept.size(), -1);")
    assert (cxx.kept == -1).all()
    assert np.array_equal(first, numbers[::-1])
    assert not first.flags.writeable


def test_a_bytearray_is_written_in_place(session, cxx):
    session.execute("void mark(std::span<unsigned char> text) { for (auto &c : text) c = 'x'; }")
    for size in (2, 0):
        cxx.mark(text := bytearray(size))
        assert text == b"x" * size
        text.append(0)  # It is no longer lent.


def test_arrays_are_refused_and_overlap_as_in_one_process(session, cxx):
    session.execute(
        "void spread(std::span<const int> a, std::span<int> b) {\n"
        "  for (std::size_t i = 0; i < b.size(); ++i) b[i] = a[i]; }"
    )
    numbers = np.arange(6, dtype=np.int32)
    with pytest.raises(TypeError, match="contiguous"):
        cxx.spread(numbers, numbers[::2])
    cxx.spread(numbers[1:-1], numbers[2:])
    assert numbers.tolist() == [0, 1, 1, 1, 1, 1]


def test_an_array_that_cxx_keeps_stays_in_step(session, cxx):
    session.execute(
        "struct View { std::span<double> v; View(std::span<double> v) : v(v) {}\n"
        "  void grow() { v[0] += v[1]; } };\n"
        "double first(std::span<const double> v) { return v[0]; }"
    )
    numbers = np.ones(2)
    view = cxx.View(numbers)
    assert cxx.first(np.full(2, 7.0)) == 7
    numbers[1] = 10
    view.grow()
    assert numbers[0] == 11
    watched = weakref.ref(numbers)
    del view, numbers
    cxx.first(np.ones(1))
    assert watched() is None


def test_callbacks_and_exceptions_cross(session, cxx):
    session.execute(
        "double apply(std::function<double(double)> f) { return f(4); }\n"
        "double root(double x) {\n"
        '  if (x < 0) throw std::domain_error("negative");\n'
        "  return sqrt(x); }\n"
        "std::function<double(double)> held;"
    )
    assert cxx.apply(math.sqrt) == cxx.apply(lambda x: cxx.root(x)) == cxx.apply(cxx.root) == 2
    with pytest.raises(ValueError, match="negative"):
        cxx.apply(lambda x: cxx.root(-x))

    class Mine(Exception):
        pass

    def fail(_):
        raise Mine

    with pytest.raises(Mine):
        cxx.apply(fail)
    watched = weakref.ref(fail)
    del fail
    cxx.held = lambda x: x + cxx.root(x)
    assert session.execute("held(9)").to_python() == 12
    gc.collect()
    assert watched() is None


def test_a_crash_says_how_far_back_it_went(session, cxx):
    session.execute(
        "int n = 0; struct Box { int k = 1; }; void boom(std::span<int> v) { v[0] = 9; abort(); }"
    )
    cxx.n = 1
    older = cxx.Box()
    session.execute("int later;", name="setup")
    cxx.n = 2
    newer, boom, numbers = cxx.Box(), cxx.boom, np.zeros(1, np.int32)
    with pytest.raises(Crash, match=r"abort.*2 calls or assignments") as crash:
        boom(numbers)
    assert "v[0] = 9; abort();" in crash.value.report
    assert (cxx.n, older.k, numbers[0]) == (1, 1, 0)
    with pytest.raises(ReferenceError):
        _ = newer.k
    with pytest.raises(Crash):
        boom(numbers)


def test_a_failing_cell_does_not_undo_the_calls_before_it(session, cxx):
    session.execute("int n = 0;")
    cxx.n = 1
    with pytest.raises(Crash):
        session.execute("n = 2; abort();")
    assert cxx.n == 1


def test_a_crash_below_a_callback_is_one_crash(session, cxx):
    session.execute(
        "int n = 1; void boom() { abort(); } void run(std::function<void()> f) { f(); }"
    )
    with pytest.raises(Crash, match="abort"):
        cxx.run(lambda: cxx.boom())
    assert cxx.n == 1


def test_each_call_of_a_loop_runs_once(session, cxx):
    """Short ones go by the mailbox, and the others leave it at every stage."""
    session.execute("""int calls = 0; std::function<int()> ask;
        std::string step(int n) {
          ++calls;
          if (n % 7 == 0) std::this_thread::sleep_for(std::chrono::microseconds(n % 500));
          if (n % 31 == 0) throw std::out_of_range("no");
          return std::string(n % 13 ? 1 : 3000, 'x') + std::to_string(n % 17 ? n : ask() + n); }
        int zero() { return 0; }""")
    cxx.ask = lambda: cxx.zero()
    step = cxx.step
    for n in range(2000):
        if n % 31:
            assert step(n) == "x" * (1 if n % 13 else 3000) + str(n)
        else:
            with pytest.raises(IndexError):
                step(n)
    assert cxx.calls == 2000


def test_a_call_in_a_loop_prints_crashes_and_is_stopped(session, cxx, capsys):
    session.execute("""int calls = 0;
        int step(int n) {
          if (n == 1) std::cout << "one";
          if (n == 2) abort();
          if (n == 3) { std::cout << "stop" << std::endl; for (volatile bool b = true; b;); }
          return ++calls; }""")

    def after_a_loop(n):
        for _ in range(200):
            cxx.step(0)
        return cxx.step(n)

    assert (after_a_loop(1), capsys.readouterr().out) == (201, "one")
    with pytest.raises(Crash, match="401 calls"):
        after_a_loop(2)
    assert after_a_loop(0) == 201
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Console, "stdout", lambda *_: session.interrupt())
        with pytest.raises(Interrupted):
            after_a_loop(3)
    assert after_a_loop(0) == 201


def test_a_callback_shares_the_arrays_of_its_call(session, cxx):
    session.execute("""
        void solve(std::span<double> x, std::span<const double> by, std::function<void()> step) {
          for (int i = 0; i < 3; ++i) { x[0] += by[0]; step(); } }
        void poke(std::span<double> x) { x[1] += 1; }
        double *kept; void keep(double *p, std::function<void()> f) { kept = p; f(); }
        void behind() { kept[0] = 5; }""")
    x, by, history = np.zeros(2), np.ones(1), []

    def step():
        history.append(x[0])
        x[0] *= 2
        by[0] += 1
        cxx.poke(x)

    cxx.solve(x, by, step)
    assert (history, x.tolist()) == ([1, 4, 11], [22, 3])
    cxx.keep(x, lambda: cxx.behind())
    assert x[0] == 5


def test_what_a_thread_writes_during_a_callback_stays(session, cxx):
    session.execute("""void work(std::span<int> v, std::function<void()> tick) {
          std::jthread filler([&] { for (auto &x : v.subspan(1)) { x = 1; usleep(50); } });
          for (int i = 0; i < 50; ++i) tick(); }""")
    numbers = np.zeros(300, np.int32)
    cxx.work(numbers, lambda: np.add.at(numbers, 0, 1))
    assert numbers.tolist() == [50] + [1] * 299


def test_an_array_that_cxx_only_reads_is_not_copied_back(session, cxx, capsys):
    session.execute('void look(std::span<const int>) { std::cout << "now" << std::endl; }')
    numbers = np.zeros(3, np.int32)
    with pytest.MonkeyPatch.context() as patch:  # as another thread might, during the call
        patch.setattr(Console, "stdout", lambda *_: numbers.fill(7))
        cxx.look(numbers)
    assert numbers.tolist() == [7, 7, 7]


def test_a_crash_leaves_a_kept_array_as_it_was(session, cxx):
    session.execute("""struct View { std::span<double> v;
        void set(double x) { v[0] = x; if (x < 0) abort(); } double get() { return v[0]; } };""")
    numbers = np.zeros(1)
    view = cxx.View(numbers)
    view.set(1.0)
    session.commit()
    with pytest.raises(Crash):
        view.set(-1.0)
    assert (view.get(), numbers[0]) == (1, 1)


def test_a_table_goes_both_ways(session, cxx):
    session.execute("""struct Row { int n; std::string s; int twice() const { return 2 * n; } };
        std::vector<Row> rows(100000, {3, "a"});
        int count(const std::vector<Row> &all) { return all.size(); }""")
    rows = cxx.rows
    assert (rows["n"].sum(), rows[-1].s, rows[0].twice(), cxx.count(rows[:5])) == (3e5, "a", 6, 5)
    assert not rows.flags.writeable


def test_a_callback_fills_its_writable_parameters(session, cxx):
    session.execute("""using State = std::vector<double>;
        State step(std::function<void(const State &, State &, std::span<int>)> f) {
          State y{1, 2}, slope(2); int count[1]{5};
          f(y, slope, count);
          slope.push_back(count[0]);
          return slope; }""")
    kept = []

    def system(y, slope, count):
        assert not y.flags.writeable
        slope[:] = -y
        count += 1
        kept.append(slope)

    assert cxx.step(system).tolist() == [-1, -2, 6]
    with pytest.raises(ValueError, match="read-only"):
        kept[0][0] = 1


def test_a_fork_is_refused_and_costs_nothing(session, cxx):
    session.execute("int n = 0; int next() { return ++n; }")
    step = cxx.next
    assert step() == 1
    assert all("forked process" in in_a_fork(use) for use in (step, lambda: cxx.n))
    assert step() == 2
