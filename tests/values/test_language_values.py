"""The types of the language itself."""

import re

import pytest

DEFINITIONS = """
#include <limits>
enum Plain { One = 1, Uno = 1 };
enum { Nameless = 4 };
namespace geo { enum class Side : signed char { Left = -1 }; }
struct Point { int x; double y; double norm() const { return y; } };
struct __attribute__((packed)) Packed {
  char tag; long wide; unsigned bits : 13; int : 2; bool on : 1;
};
union Word { unsigned whole; unsigned short halves[2]; };
struct Tagged { int kind; union { int i; unsigned u; }; };
struct Shape { virtual ~Shape() = default; virtual int sides() { return 0; } int id = 1; };
struct Named { virtual ~Named() = default; const char *name = "c"; };
struct Circle : Shape, Named { double radius = 2; };
struct Top { int top = 1; };
struct Left : virtual Top { int side = 2; };
struct Right : virtual Top { int side = 3; };
struct Diamond : Left, Right { int own = 4; };
struct First : Point {};
struct Second : Point {};
struct Both : First, Second {};
struct Third : First { int x; };
struct Node { int v; Node *next; };
struct Holder { int &target; };
struct Shy { int n = 3; void operator&() const = delete; };
struct Row : std::vector<int> { using vector::vector; };
struct Hidden;
namespace { struct Local { int n; }; }
inline namespace v1 { template <class T, int N = 2> struct Box { T item; }; }
using Lanes = float __attribute__((vector_size(16)));
int twice(int n) { return 2 * n; }
int answer = 42;
const volatile long fixed = -5;
Packed packed{'p', -7, 8191, true};
Circle circle;
Diamond diamond;
Node ring{1, &ring};
Lanes lanes{1, 2, 3, 4.5};
"""

CASES = {
    "-9223372036854775807L - 1": "(long) -9223372036854775808",
    "~0ULL": "(unsigned long long) 18446744073709551615",
    "~(unsigned __int128)0": f"(unsigned __int128) {2**128 - 1}",
    "(_BitInt(7))-3": "(_BitInt(7)) -3",
    "(unsigned char)200": "(unsigned char) 200",
    "fixed": "(long) -5",
    "-0.0": "(double) -0.0",
    "1e300 * 1e300": "(double) inf",
    "std::numeric_limits<float>::quiet_NaN()": "(float) nan",
    "std::numeric_limits<float>::max()": "(float) 3.4028235e+38",
    "0.1L": "(long double) 0.1",
    "1.0L / 3": "(long double) 0.33333333333333333334",
    "1e4000L": "(long double) 1e+4000",
    "(_Float16)0.1": "(_Float16) 0.1",
    "(__float128)1 / 3": "(__float128) 0.3333333333333333333333333333333333",
    "__builtin_complex(1.0, -2.0)": "(_Complex double) 1.0 - 2.0i",
    r"'\''": r"(char) '\''",
    r"'\xff'": r"(char) '\xff'",
    "U'😀'": "(char32_t) U'😀'",
    "L'é'": "(wchar_t) L'é'",
    r'"a\"b\\\t\x01\xff é"': r'(char[11]) "a\"b\\\t\x01\xff é"',
    r'+"up to\0here"': '(const char *) "up to"',
    '+u"𝄞Ā"': '(const char16_t *) u"𝄞Ā"',
    "Uno": "(Plain) Plain::One",
    "geo::Side::Left": "(geo::Side) geo::Side::Left",
    "nullptr": "(std::nullptr_t) nullptr",
    "&answer": "(int *) @ -> 42",
    "(void *)&answer": "(void *) @",
    "(Hidden *)&answer": "(Hidden *) @",
    "(const char *)8": "(const char *) 0x8 <unreadable>",
    "(Point *)-8": "(Point *) @ <unreadable>",
    "*(Point *)16": "(Point) <unreadable>",
    "twice": "(int (*)(int)) @ <twice(int)>",
    "&Point::y": "(double Point::*) &Point::y",
    "(int Point::*)nullptr": "(int Point::*) nullptr",
    "&Point::norm": "(double (Point::*)() const) @ <Point::norm() const>",
    "&Shape::sides": "(int (Shape::*)()) <virtual function 2>",
    "lanes[3]": "(float) 4.5",
    "packed": "(Packed) { tag = 'p', wide = -7, bits = 8191, on = true }",
    "packed.wide": "(long) -7",
    "packed.bits": "(unsigned int) 8191",
    "Word{0x20001}": "(Word) { whole = 131073, halves = { 1, 2 } }",
    "Tagged{1, {2}}": "(Tagged) { kind = 1, i = 2, u = 2 }",
    "Holder{answer}": "(Holder) { target = 42 }",
    "Shy{}": "(Shy) { n = 3 }",
    "Row{1, 2}": "(Row) { 1, 2 }",
    "Local{1}": "(Local) { n = 1 }",
    "Box<int>{1}": "(Box<int>) { item = 1 }",
    "[n = 2, &r = answer] { return n + r; }": "((lambda)) { n = 2, r = 42 }",
    "static_cast<Named &>(circle)": '(Circle) { id = 1, name = "c", radius = 2.0 }',
    "(Named *)&circle": '(Named *) @ -> (Circle) { id = 1, name = "c", radius = 2.0 }',
    "(Right &)diamond": "(Diamond) { top = 1, Left::side = 2, Right::side = 3, own = 4 }",
    "Third{}": "(Third) { Point::x = 0, y = 0.0, x = 0 }",
    "Both{}": "(Both) { First::Point::x = 0, First::Point::y = 0.0, Second::Point::x = 0, "
    "Second::Point::y = 0.0 }",
    "ring": "(Node) { v = 1, next = @ <cycle> }",
}


@pytest.mark.parametrize("code", CASES)
def test_text(text_of, code):
    assert text_of(code) == CASES[code]


def test_simd_vector(execute):
    assert execute("lanes * 2").to_python() == [2, 4, 6, 9]


def test_anonymous_enumerator(text_of):
    assert text_of("Nameless").endswith(") Nameless")


def test_a_result_is_evaluated_once(execute):
    execute("int calls = 0; std::string make() { ++calls; return std::string(40, 'x'); }")
    assert execute("make()").to_python() == "x" * 40
    assert execute("calls").to_python() == 1


def test_a_class_that_is_completed_later(text_of):
    assert text_of("struct Late; auto *late = (Late *)&answer;\nlate") == "(Late *) @"
    assert text_of("struct Late { int n; };\nlate") == "(Late *) @ -> { n = 42 }"


def test_each_definition_of_a_class_keeps_its_own_members(text_of):
    text_of("std::vector<Shape *> shapes;")
    for member in "abc":
        text_of(f"struct Blob : Shape {{ int {member} = 2; }};\nshapes.push_back(new Blob);")
    assert re.findall(r"\(Blob\) { id = 1, (.) = 2 }", text_of("shapes")) == ["a", "b", "c"]


def test_a_lopsided_tree_ends_at_the_depth_limit(text_of):
    text = text_of("""
        struct Twig { int v; Twig *left, *right; } *twig;
        for (int i = 0; i < 999; ++i) twig = new Twig{i, twig};
        twig""")
    assert "v = 979" in text
    assert "v = 978" not in text
    assert "{ ... 3 more }" in text


def test_a_long_chain_with_no_braces_ends_too(text_of):
    text = text_of("""
        struct Link : std::optional<Link *> {} links[5000];
        for (int i = 1; i < 5000; ++i) links[i - 1].emplace(&links[i]);
        links[0]""")
    assert text == "(Link) " + "@ -> " * 39 + "@ ..."


def test_a_large_tree_and_a_long_name_are_cut(text_of):
    tree = text_of("""
        struct Fork { Fork *left, *right; };
        Fork *grow(int n) { return n ? new Fork{grow(n - 1), grow(n - 1)} : nullptr; }
        grow(14)""")
    assert 500 < tree.count("->") < 1100
    assert text_of("std::make_index_sequence<1000>{}").endswith("...) {}")


def test_a_dense_graph_shows_each_node_once(text_of):
    text = text_of("""
        struct Vertex { int id; Vertex *to[6]; } graph[6];
        for (int i = 0; i < 36; ++i)
          graph[i / 6].id = i / 6, graph[i / 6].to[i % 6] = &graph[i % 6];
        graph[0]""")
    assert text.count("id = ") == 6
    assert "<shown above>" in text


def test_value_is_an_immutable_tree(execute):
    value = execute('std::map<std::string, std::vector<Point>>{{"k", {{1, 2.5}, {3, 4}}}}')
    assert value["k"][-1]["x"].to_python() == 3
    assert value["k"][0].names == ("x", "y")
    assert [point.type for point in value["k"]] == ["Point", "Point"]
    assert execute("&ring")["v"].to_python() == 1
    with pytest.raises(KeyError):
        value["absent"]
    with pytest.raises(AttributeError):
        value.type = "int"
