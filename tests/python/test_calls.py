"""Calling through ``cxx``."""

import pydoc
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from expecting import raises

from livecxx.kernel import Session


def test_overloads_and_templates(cpp, cxx):
    cpp("""int f(int) { return 1; } int f(double) { return 2; }
        int f(const std::string &) { return 3; }
        int f(bool) { return 4; } int f(const std::vector<int> &) { return 5; }
        int f(const std::vector<std::string> &) { return 6; } int f(long, int = 0) { return 7; }
        template <class T> T twice(T x) { return x + x; }
        template <class T> T last(const std::vector<T> &v) { return v.back(); }
        template <class... T> int count(T...) { return sizeof...(T); }""")
    arguments = [0, 0.5, "a", True, [1], ["a"], 2**40, 0, 0.5]
    assert [cxx.f(each) for each in arguments] == [1, 2, 3, 4, 5, 6, 7, 1, 2]
    assert [cxx.twice(each) for each in (2, 1.5, "ab")] == [4, 3.0, "abab"]
    assert (cxx.last([1, 2.5]), cxx.last(np.arange(3)), cxx.count(1, "a", None)) == (2.5, 2, 3)
    assert (cxx.twice[float](1), cxx.std.max(2, 3), cxx.hypot(3, 4)) == (2.0, 3, 5)
    with raises(TypeError, "ambiguous") as caught:
        cxx.f([])
    assert caught.type is TypeError
    with raises(TypeError, "f cannot be called with (None)\nCandidates:\n  int f(int)\n"):
        cxx.f(None)
    with raises(TypeError, "invalid operands"):
        cxx.twice([1])


def test_no_argument_is_narrowed_unseen(cpp, cxx):
    cpp("""int small(short n) { return n; } void natural(std::size_t) {} void out(int &n) { n = 1; }
        template <class T> T same(T x) { return x; }
        struct Count { Count(int) {} }; void c(Count) {}""")
    assert (cxx.small(5), cxx.same["short"](5), cxx.same["unsigned"](5)) == (5, 5, 5)
    assert list(cxx.std.vector["unsigned char"](2, 7)) == [7, 7]
    cxx.c(1)
    for call, error in [
        (lambda: cxx.small(2**15), OverflowError),
        (lambda: cxx.small(1.5), TypeError),
        (lambda: cxx.natural(-1), OverflowError),
        (lambda: cxx.out(1), TypeError),
        (lambda: cxx.same[int](1.5), TypeError),
        (lambda: cxx.same["unsigned"](-1), OverflowError),
        (lambda: cxx.c(1.5), TypeError),
        (lambda: cxx.small(n=1), TypeError),
    ]:
        with raises(error):
            call()


def test_arrays_pass_in_place_or_are_refused(cpp, cxx):
    cpp("""void scale(std::span<double> v, double k) { for (auto &x : v) x *= k; }
        void first(double *p) { *p = -1; }
        double total(std::span<const double> v) { return std::reduce(v.begin(), v.end()); }
        long where(const double *p) { return long(p); }
        double copied(const std::vector<double> &v) { return v[1]; }
        void grow(std::vector<double> &v) { v.push_back(1); }
        template <class T> void zero(std::span<T> v) { v[0] = 0; }
        void bump(auto &range) { for (auto &x : range) ++x; }
        std::vector<double> ramp(int n) { return std::vector<double>(n, 2); }""")
    a = np.ones(4)
    cxx.scale(a, 3)
    cxx.first(a[1:])
    cxx.zero(a)
    cxx.bump(a)
    assert a.tolist() == [1, 0, 4, 4]
    assert cxx.where(a) == a.ctypes.data
    assert [cxx.total(x) for x in (a[::2], [1, 2], np.arange(3), pd.Series(a))] == [5, 3, 3, 9]
    assert cxx.copied(a[::-1]) == 4
    frozen = np.ones(2)
    frozen.flags.writeable = False
    for argument, why in [
        (a[::2], "not contiguous"),
        (np.arange(2), "holds int64, not float64"),
        (frozen, "read-only"),
        ([1.0], "Candidates"),
    ]:
        with raises(TypeError, why):
            cxx.scale(argument, 2)
    with raises(TypeError, "a change to a copy would be lost"):
        cxx.grow(a)
    result = cxx.ramp(3)
    result[0] = 5
    assert result.tolist() == [5, 2, 2]


def test_eigen(cpp, cxx):
    cpp("""#include <eigen3/Eigen/Core>
        Eigen::Matrix<double, 2, 3> m{{1, 2, 3}, {4, 5, 6}};
        void negate(Eigen::Ref<Eigen::MatrixXd> a) { a(0, 1) = -a(0, 1); }
        double corner(const Eigen::Ref<const Eigen::MatrixXd> &a) { return a(0, 1); }
        Eigen::Vector2d flip(const Eigen::Vector2d &v) { return {v[1], v[0]}; }
        template <class D> double at(const Eigen::MatrixBase<D> &a) { return a(0, 1); }
        auto top(Eigen::Ref<Eigen::MatrixXd> a) { return a.row(0); }
        auto doubled() { return 2 * m; }
        void edit(std::function<void(Eigen::Ref<Eigen::MatrixXd>, Eigen::Vector2d &)> f) {
          Eigen::Vector2d v{1, 2}; f(m.rightCols(2), v); m(0, 0) = v[1]; }""")
    assert cxx.m.tolist() == [[1, 2, 3], [4, 5, 6]]
    a = np.asfortranarray(cxx.m).copy("F")
    cxx.negate(a[1:, 1:])
    assert a.tolist() == [[1, 2, 3], [4, 5, -6]]
    cxx.m = rows = np.ascontiguousarray(a)
    assert (cpp("m(1, 2)"), cxx.corner(rows), cxx.at(rows)) == ("-6.0", 2, 2)
    assert cxx.flip([1, 2]).tolist() == [2, 1]
    with raises(TypeError, "asfortranarray"):
        cxx.negate(rows)
    with raises(ValueError, "shape (2)"):
        cxx.flip(np.ones(3))
    assert (cxx.top(a).flags.writeable, cxx.doubled().flags.writeable) == (False, True)
    cxx.edit(lambda block, v: (block[0].fill(0), v.fill(8)))
    assert cxx.m.tolist() == [[8, 0, 0], [4, 5, -6]]


def test_callables_and_exceptions_cross_both_ways(cpp, cxx):
    cpp("""double apply(std::function<double(double)> f) { return f(2); }
        template <class F> double sum(F f) { return f(1) + f(2); }
        std::string guarded(std::function<void()> f) {
          try { f(); } catch (const std::exception &e) { return e.what(); } return ""; }
        int on_thread(std::function<int()> f) {
          int r; std::thread([&] { r = f(); }).join(); return r; }
        void fail(int how) { if (how) throw how; throw std::invalid_argument("negative"); }
        std::function<std::string(std::vector<int>)> kept;""")
    assert (cxx.apply(lambda x: x**3), cxx.sum(lambda x: x / 2)) == (8, 1.5)
    assert cxx.on_thread(lambda: cxx.guarded(lambda: None) == "") == 1
    assert cxx.guarded(lambda: 1 / 0) == "ZeroDivisionError: division by zero"
    error = KeyError("mine")

    def throw(_):
        raise error

    with pytest.raises(KeyError) as caught:
        cxx.apply(throw)
    assert caught.value is error
    with raises(TypeError, "double cannot take"):
        cxx.apply(str)
    with raises(ValueError, "negative"):
        cxx.fail(0)
    with raises(RuntimeError, "int"):
        cxx.fail(1)
    cxx.kept = lambda v: cxx.std.to_string(int(v.sum()))
    assert cpp("kept({1, 2})") == '"3"'


def test_a_list_passes_to_a_template_as_it_would_to_its_instance(cpp, cxx):
    cpp("""template <class T> T last(std::span<const T> v) { return v.back(); }
        template <int N> double at(std::array<double, N> a) { return a[N - 1]; }""")
    assert (cxx.last([1, 2.5]), cxx.last(range(3)), cxx.at[2]([1, 2])) == (2.5, 2, 2)
    with raises(TypeError, "Candidates"):
        cxx.at[2]("text")


def test_a_held_function_follows_its_redefinition(cpp, cxx):
    cpp("int inner() { return 1; } double f(double x) { return x + inner(); }")
    f = cxx.f
    assert (f(1.0), f(1.0)) == (2, 2)
    cpp("int inner() { return 2; }")
    assert f(1.0) == 3
    cpp('std::string f(double) { return "new"; }')
    assert (f(1.0), f(1)) == ("new", "new")
    cpp("int f(int) { return 0; }")
    assert f(1) == 0
    cpp("int missing(); int inner() { return missing(); } int g() { return inner(); }")
    with raises(RuntimeError, "undefined symbol: missing()"):
        cxx.g()
    cpp("int missing() { return 9; }")
    assert cxx.g() == 9


def test_dir_and_help(cpp, cxx):
    cpp("""/// The area of a square.
        double area(double side) { return side * side; }
        namespace geo {
          struct Point { int x; /** Its length. */ int norm(); private: int y; } p; }""")
    assert (dir(cxx), dir(cxx.geo), dir(cxx.geo.p)) == (
        ["area", "geo"],
        ["Point", "p"],
        ["norm", "x"],
    )
    page = pydoc.plain(pydoc.render_doc(cxx.area))
    assert "double area(double side)" in page
    assert "The area of a square." in page
    assert "Its length." in pydoc.render_doc(cxx.geo.Point)


def test_macros_of_the_users_break_nothing(cpp, cxx):
    cpp("""std::vector<int> f(std::span<const int> v) { return {v[0]}; }
        #define N 3
        #define T 4
        #define size 5
        #define ref 6""")
    assert cxx.f([7]).tolist() == [7]


def test_cxx17():
    with Session(in_process=True, std="c++17") as session:
        session.execute("""struct Row { int n; }; std::vector<Row> rows{{1}};
            template <class R> void bump(R &range) { for (auto &x : range) ++x; }""")
        a = np.zeros(2)
        session.cxx.bump(a)
        assert (a.tolist(), session.cxx.rows) == ([1, 1], [(1,)])


def test_only_arrays_need_numpy():
    script = Path(__file__).with_name("without_numpy.py")
    output = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert output.stdout == "False\n3\narrays need NumPy: pip install 'livecxx[python]'\n"
