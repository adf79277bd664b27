"""``cxx``: reading, assigning and calling, in a session that runs in this process."""

import copy
import gc
import pickle
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from livecxx.kernel import Session


@pytest.fixture(scope="module")
def local():
    with Session(in_process=True) as session:
        yield session


@pytest.fixture
def cpp(local):
    """``cpp(code)`` runs a cell, and gives the text of its result."""
    local.reset()
    return lambda code: str(local.execute(code)).partition(") ")[2]


@pytest.fixture
def cxx(local, cpp):
    return local.cxx


def raises(error, text=""):
    return pytest.raises(error, match=re.escape(text) or None)


# Reading.


def test_values_become_pythons_own(cpp, cxx):
    cases = {
        "true": True,
        "'x'": "x",
        "~0UL": 2**64 - 1,
        "std::int8_t{-3}": -3,
        "0.5f": 0.5,
        "std::complex<double>(1, 2)": 1 + 2j,
        'std::string("gr\\u00f6\\u00dfe\\0!", 9)': "größe\0!",
        'std::u16string(u"\\U0001F600")': "😀",
        '"literal"': "literal",
        'std::string_view("view")': "view",
        "nullptr": None,
        "(int *)nullptr": None,
        "std::optional<int>()": None,
        'std::variant<int, std::string>("s")': "s",
        'std::pair(1, std::tuple(2.5, std::string("a")))': (1, (2.5, "a")),
        "std::map<std::vector<int>, bool>{{{1, 2}, true}}": {(1, 2): True},
        "std::multimap<int, int>{{1, 2}, {1, 3}}": [(1, 2), (1, 3)],
        "std::set{3, 1}": frozenset({1, 3}),
        "std::vector<bool>{true, false}": [True, False],
        "std::list{1, 2}": [1, 2],
        "std::views::iota(0, 3)": [0, 1, 2],
    }
    cpp("\n".join(f"auto v{index} = {code};" for index, code in enumerate(cases)))
    for index, (code, expected) in enumerate(cases.items()):
        value = getattr(cxx, f"v{index}")
        assert value == expected, code
        assert isinstance(value, type(expected)), code


def test_contiguous_numbers_become_arrays(cpp, cxx):
    cpp("""std::vector<float> v{1, 2}; std::vector<double> empty;
        int grid[2][3]{{1, 2, 3}, {4, 5, 6}};
        std::vector<std::array<long, 2>> pairs{{1, 2}, {3, 4}};""")
    assert (cxx.v.dtype, cxx.v.tolist()) == (np.float32, [1, 2])
    assert cxx.empty.shape == (0,)
    assert cxx.grid.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert cxx.pairs.tolist() == [[1, 2], [3, 4]]


def test_a_change_to_a_copy_is_an_error(cpp, cxx):
    cpp("""struct P { int x; void bump() { ++x; } };
        std::vector<int> v{1}; std::vector<std::string> words{"a"}; std::vector<P> ps{{1}};
        std::map<int, std::vector<int>> m{{1, {2}}}; P &first() { return ps[0]; }""")
    changes = [
        lambda: cxx.v.__setitem__(0, 9),
        lambda: cxx.words.append("b"),
        lambda: cxx.m.update({2: []}),
        lambda: cxx.m[1].__setitem__(0, 9),
        lambda: setattr(cxx.ps[0], "x", 9),
        lambda: cxx.ps[0].bump(),
        lambda: setattr(cxx.first(), "x", 9),
        lambda: cxx.first().bump(),
    ]
    for change in changes:
        with raises((TypeError, ValueError, AttributeError), "read-only"):
            change()
    assert cpp("ps[0].x") == "1"


def test_a_copy_outlives_its_original(cpp, cxx):
    cpp("std::vector<double> v(1000, 1.5);")
    seen = cxx.v
    cpp("v.assign(1000, 0); v = {}; v.shrink_to_fit();")
    assert seen.sum() == 1500


def test_structs_in_a_range_are_rows(cpp, cxx):
    cpp("""struct Row { std::string city; double rain; double twice() const { return 2 * rain; } };
        std::vector<Row> rows{{"Oslo", 1.5}, {"Lima", 0.25}};
        struct Built { int n; Built(int half) : n(2 * half) {} }; std::list<Built> built{3};
        double total(const std::vector<Row> &all) { return all[0].rain + all[1].rain; }
        int n_of(const Built &b) { return b.n; }""")
    table = pd.DataFrame(cxx.rows)
    assert table.to_dict("list") == {"city": ["Oslo", "Lima"], "rain": [1.5, 0.25]}
    assert (cxx.rows[0].twice(), cxx.total(cxx.rows)) == (3, 1.75)
    assert cxx.n_of(cxx.built[0]) == 6
    assert repr(pickle.loads(pickle.dumps(cxx.rows))[1]) == "Row(city='Lima', rain=0.25)"
    cxx.rows = [("Rome", 2), {"city": "Bern", "rain": 3}]
    assert cpp("total(rows)") == "5.0"
    cxx.rows = table
    assert cpp("rows[1].city") == '"Lima"'


def test_enumerations_constants_and_namespaces(cpp, cxx):
    cpp("""enum class Colour { red, green }; Colour c = Colour::green;
        #define LIMIT 7
        namespace a::b { constexpr int k = 3;
          int is_red(Colour c) { return c == Colour::red; } }""")
    assert (repr(cxx.c), cxx.c, cxx.LIMIT, cxx.a.b.k) == ("Colour::green", 1, 7, 3)
    assert cxx.a.b.is_red(cxx.Colour.red) == 1
    with raises(TypeError):
        cxx.a.b.is_red(0)
    with raises(AttributeError, "C++ has no a::nothing"):
        cxx.a.nothing  # noqa: B018


# Objects.


def test_a_proxy_has_fields_and_methods(cpp, cxx):
    cpp("""struct Base { int id = 1; virtual int sides() const { return 0; } virtual ~Base() {} };
        struct Inner { double x = 0; unsigned bits : 3 = 0; };
        class Shape : public Base { int secret = 0; public:
          Inner inner; static inline int count = 4;
          int sides() const override { return 4; }
          Shape &grow(double by = 1) { inner.x += by; return *this; }
          Inner &part() { return inner; }
          template <class T> T as() const { return T(inner.x); } };
        Shape shape; int sides_of(const Base *b) { return b->sides(); }""")
    shape = cxx.shape
    shape.inner.x = 1.5
    assert shape.grow().grow(2) is shape
    shape.part().bits = 5
    assert cpp("shape.inner") == "{ x = 4.5, bits = 5 }"
    assert (shape.id, cxx.sides_of(shape), cxx.Shape.count) == (1, 4, 4)
    assert getattr(shape, "as")[int]() == 4
    assert isinstance(shape, cxx.Base)
    assert not isinstance(shape, cxx.Inner)
    assert repr(shape.inner) == "Inner(x=4.5, bits=5)"
    with raises(OverflowError):
        shape.inner.bits = 8
    for name in ("secret", "missing"):
        with raises(AttributeError, name):
            getattr(shape, name)
        with raises(AttributeError, name):
            setattr(shape, name, 1)


def test_python_owns_what_it_makes(cpp, cxx):
    cpp("""int alive = 0;
        struct Life { int n; explicit Life(int n) : n(n) { ++alive; }
                      Life(const Life &o) : n(o.n) { ++alive; } ~Life() { --alive; } };
        struct Holder { Life life{7}; };
        std::unique_ptr<Life> make() { return std::make_unique<Life>(3); }
        int peek(const Life &l) { return l.n; } void sink(std::unique_ptr<Life>) {}""")
    part, pointer = cxx.Holder().life, cxx.make()
    twin = copy.copy(part)
    twin.n = 8
    gc.collect()
    assert (cxx.alive, part.n, pointer.n, cxx.peek(pointer)) == (3, 7, 3, 3)
    cxx.sink(pointer)
    with raises(ReferenceError, "null"):
        pointer.n  # noqa: B018
    with raises(ValueError, "null"):
        cxx.peek(pointer)
    del part, twin
    assert cxx.alive == 0


def test_a_proxy_follows_its_name_and_never_dangles(cpp, cxx):
    cpp("""struct A { std::string s; }; A a{"old"};
        std::vector<std::unique_ptr<A>> all; all.push_back(std::make_unique<A>("first"));
        A *raw() { return all[0].get(); } std::string text(A *p) { return p->s; }""")
    a, element, raw = cxx.a, cxx.all[0], cxx.raw()
    assert (element.s, cxx.text(raw), [each.s for each in cxx.all]) == ("first", "first", ["first"])
    with raises(AttributeError, "does not follow"):
        raw.s  # noqa: B018
    cpp('A a{"new"}; all.clear();')
    assert a.s == "new"
    with raises(IndexError):
        element.s  # noqa: B018
    cpp("struct B { int n = 2; }; B a;")
    assert a.n == 2
    cpp("int a = 1;")
    with raises(ReferenceError):
        a.n  # noqa: B018


def test_an_object_keeps_what_it_may_point_into(cpp, cxx):
    cpp("""struct Kept { const std::vector<double> &v; double last() { return v.back(); } };
        struct View { std::span<const double> v; double last() { return v.back(); } };
        View view(std::span<const double> v) { return {v}; }""")
    # Blocks this large go back to the system when they are freed.
    size = 5_000_000
    made = [cxx.Kept(np.ones(size)), cxx.View(np.ones(size, int)), cxx.view(np.ones(size))]
    made.append(cxx.view(cxx.std.vector[float](size, 1.0)))
    gc.collect()
    assert [each.last() for each in made] == [1, 1, 1, 1]


def test_a_function_of_cxx_passes_as_a_pointer(cpp, cxx):
    cpp("""double square(double x) { return x * x; } template <class T> T same(T x) { return x; }
        double at3(double (*f)(double)) { return f(3); }
        double at2(std::function<double(double)> f) { return f(2); }
        void mark(void *p, char *q) { *(int *)p = 7; *q = 'x'; }""")
    assert (cxx.at3(cxx.square), cxx.at2(cxx.square), cxx.at2(cxx.same)) == (9, 4, 2)
    numbers, text = np.zeros(1, np.int32), bytearray(1)
    cxx.mark(numbers, text)
    assert (numbers[0], text) == (7, b"x")


def test_an_object_does_not_survive_a_reset(local, cpp, cxx):
    cpp("struct S { std::string s; };")
    made = cxx.S("text")
    local.reset()
    with raises(ReferenceError, "reset"):
        made.s  # noqa: B018


def test_operators(cpp, cxx):
    cpp("""struct V { double x, y;
          V operator+(V o) const { return {x + o.x, y + o.y}; }
          V operator-() const { return {-x, -y}; }
          V &operator+=(V o) { return *this = *this + o; }
          double &operator[](int i) { return i ? y : x; }
          double operator()(double k) const { return k * x; }
          auto operator<=>(const V &) const = default;
          friend V operator*(int k, V v) { return {k * v.x, k * v.y}; } };
        std::ostream &operator<<(std::ostream &out, V v) { return out << v.x << "|" << v.y; }
        auto square = [](auto x) { return x * x; }; double (*root)(double) = std::sqrt;""")
    v = same = cxx.V(1, y=2)
    v += 2 * -v + (5, 5)
    v[1] = 7
    assert (v is same, str(v), v(0.5), v[0]) == (True, "4|7", 2, 4)
    assert (v == cxx.V(4, 7), v != v, v < cxx.V(5, 0), v == "text") == (True, False, True, False)
    assert (cxx.square(3), cxx.root(9)) == (9, 3)
    with raises(TypeError, "operator*"):
        2.5 * v


def test_class_templates_and_containers(cpp, cxx):
    cpp("""template <class T, int N = 1> struct Box { T value; T scaled() { return value * N; } };
        void fill(std::vector<int> &v) { v.assign(3, 7); }""")
    assert (cxx.Box[float, 3](1.5).scaled(), cxx.Box(2).scaled()) == (4.5, 2)
    v = cxx.std.vector[int]()
    cxx.fill(v)
    v.push_back(1)
    v[0] = 5
    assert (list(v), v[-1], np.asarray(v).sum()) == ([5, 7, 7, 1], 1, 20)
    m = cxx.std.map[str, "unsigned char"]({"a": 1})
    m["b"] = 2
    with raises(OverflowError):
        m["c"] = 256
    with raises(IndexError):
        m["d"]
    assert {key: m[key] for key in m} == {"a": 1, "b": 2}


# Assigning.


def test_assignment_checks_ranges_and_changes_nothing_if_it_fails(cpp, cxx):
    cpp("""int n = 1; unsigned u = 1; float f = 1; const int k = 1; char name[4] = "abc";
        std::vector<short> v{1}; std::array<int, 2> two{}; std::string_view view;
        std::atomic<bool> flag;""")
    refused = [
        ("n", 2**31, OverflowError),
        ("n", 1.5, TypeError),
        ("n", "1", TypeError),
        ("u", -1, OverflowError),
        ("f", 1e39, OverflowError),
        ("k", 2, AttributeError),
        ("name", "abcd", ValueError),
        ("v", [2, 2**15], OverflowError),
        ("v", np.array([2, 2**15]), OverflowError),
        ("v", np.array([0.5]), TypeError),
        ("two", [1, 2, 3], ValueError),
        ("view", "gone", TypeError),
    ]
    for name, value, error in refused:
        with raises(error):
            setattr(cxx, name, value)
    assert cpp("n + u + f + v[0] + v.size()") == "5.0"
    cxx.flag = True
    assert cxx.flag.load()
    cxx.n, cxx.v, cxx.name = np.int64(-(2**31)), np.arange(6)[::2], "hi"
    assert (cpp("n"), cpp("v"), cxx.name) == ("-2147483648", "{ 0, 2, 4 }", "hi")


def test_a_new_name_defines_a_variable(local, cpp, cxx):
    cpp("struct P { int x; }; int f() { return 0; }")
    values = {
        "int": 1,
        "long": 2**40,
        "std::string": "text",
        "std::vector<double>": np.arange(3.0),
        "std::vector<std::optional<double>>": [1, 2.5, None],
        "std::map<std::string, std::vector<int>>": {"a": [1], "b": []},
        "std::tuple<int, bool>": (1, True),
        "P": cxx.P(3),
    }
    for index, (name, value) in enumerate(values.items()):
        setattr(cxx, f"v{index}", value)
        assert local.execute(f"v{index}").type == name
    cxx.grid = np.arange(6).reshape(3, 2).T
    assert cpp("grid.shape(1) * 100 + grid(1, 2) * 10 + grid.data()[1]") == "352"
    assert cxx.grid.tolist() == [[0, 2, 4], [1, 3, 5]]
    cxx.y1 = cxx.time = 2.5  # The C library has these names.
    assert (cpp("y1 + time"), cxx.y1) == ("5.0", 2.5)
    for name, value, error in [
        ("f", 1, AttributeError),
        ("a; b", 1, AttributeError),
        ("bad", [], TypeError),
        ("bad", object(), TypeError),
        ("bad", 2**64, OverflowError),
        ("class", 1, TypeError),
    ]:
        with raises(error):
            setattr(cxx, name, value)
    assert not hasattr(cxx, "bad")


# Calling.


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
        template <class D> double at(const Eigen::MatrixBase<D> &a) { return a(0, 1); }""")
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
