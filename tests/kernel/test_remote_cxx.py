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

from livecxx.kernel import Crash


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
