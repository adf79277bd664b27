"""Reading and assigning through ``cxx``."""

import pickle

import numpy as np
import pandas as pd
from expecting import raises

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
        std::map<int, std::vector<int>> m{{1, {2}}}; P &first() { return ps[0]; }
        std::pair<std::span<int>, int> both() { return {v, 1}; }
        auto some() { return words | std::views::take(1); } std::span<P> all() { return ps; }""")
    changes = [
        lambda: cxx.both()[0].fill(9),
        lambda: cxx.some().append("b"),
        lambda: cxx.all()["x"].fill(9),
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


def test_a_range_of_structs_is_a_table(cpp, cxx):
    cpp("""enum class Sky { clear, wet };
        struct Day { bool hot; std::string city; short n; Sky sky; unsigned bits : 3; double rain;
                     std::vector<int> more; };
        std::deque<Day> days{{true, "Oslo", -1, Sky::wet, 5, 1.5, {1, 2}}, {}};
        struct P { float x; long n; }; P fixed[2]{{1, 2}, {3, 4}}; std::vector<P> none;
        std::vector<P> many(int n) { return std::vector<P>(n, {0.5, 7}); }
        long sum(const std::vector<P> &all) { return all.front().n + all.back().n; }""")
    days = cxx.days
    assert days[0][:6] == (True, "Oslo", -1, cxx.Sky.wet, 5, 1.5)
    assert (days[0].more.tolist(), days[-1].city, type(days[0].rain)) == ([1, 2], "", float)
    frame = pd.DataFrame(days)
    assert (frame["n"].dtype, frame["city"].tolist()) == (np.int16, ["Oslo", ""])
    assert [day.city for day in days[days["rain"] > 1]] == ["Oslo"]
    for change in (lambda: days["rain"].fill(0), lambda: days.__setitem__(0, days[1])):
        with raises(ValueError, "read-only"):
            change()
    assert (cxx.fixed == [(1, 2), (3, 4)], (3, 4) in cxx.fixed, bool(cxx.none)) == (1, 1, 0)
    assert list(pd.DataFrame(cxx.none).columns) == ["x", "n"]
    assert cxx.fixed.reshape(2, 1).tolist() == [[(1, 2)], [(3, 4)]]
    many = cxx.many(10_000)
    many["n"][0] = 1
    assert (cxx.sum(many), len(list(many)), repr(many).count("P(")) == (8, 10_000, 6)
    cxx.again = cxx.fixed[::-1]
    assert cpp("sum(again) * again[0].x") == "18.0"
