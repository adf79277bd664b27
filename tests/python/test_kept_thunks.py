"""What ``cxx`` has compiled outlasts a C++ cell, unless that cell can have changed it."""

import pytest
from expecting import raises

from livecxx.executor.bridge.clang import Clang


@pytest.fixture
def builds(monkeypatch):
    """The code that ``cxx`` has had compiled."""
    built, build = [], Clang.build

    def counted(self, code, *rest):
        built.append(code)
        return build(self, code, *rest)

    monkeypatch.setattr(Clang, "build", counted)
    return built


def test_other_cells_compile_nothing_again(local, cpp, cxx, builds):
    cpp("""int k = 2; int times(int x) { return k * x; } int other() { return 1; }
        struct Box { int get() { return k; } } box;""")

    def use():
        builds.clear()
        return cxx.times(3), cxx.k, cxx.box.get()

    assert use() == (6, 2, 2)
    for cell in ("k = 5;", "std::vector<int> fresh{1};", "struct New { int n; };", "other()"):
        cpp(cell)
        assert (use(), builds) == ((15, 5, 5), []), cell
    cpp("int other() { return 2; } int another() { return 3; }")
    assert (cxx.times(3), builds) == (15, [])
    local.optimisation = 1
    try:
        cpp("0")
        assert (cxx.times(3), len(builds)) == (15, 1)
    finally:
        local.optimisation = 2


# A cell, a use of cxx that then gives 1, and a second cell after which it gives 2.
CHANGES = {
    "callee": ("int g() { return 1; } int f() { return g(); }", "f()", "int g() { return 2; }"),
    "overload": ("int f(double) { return 1; }", "f(0)", "int f(int) { return 2; }"),
    "default": (
        "int g() { return 1; } int f(int n = g()) { return n; }",
        "f()",
        "int g() { return 2; }",
    ),
    "constant": ("constexpr int k = 1;", "k", "constexpr int k = 2;"),
    "moved": (
        "std::vector v{1}; int f() { return v[0]; }",
        "f()",
        "std::vector v{2};",
    ),
    "macro": ("#define A 1\n#define B A", "B", "#undef A\n#define A 2"),
    "library": ("", "ilogb(2.0)", "int ilogb(double) { return 2; }"),
    "using": (
        "namespace a { int f(double) { return 1; } } using namespace a;"
        "namespace b { int f(int) { return 2; } }",
        "f(0)",
        "using namespace b;",
    ),
    "template": (
        "template <class T> int f(T) { return 1; }",
        "f(0)",
        "template <class T> int f(T) { return 2; }",
    ),
    "specialisation": (
        "template <class T> int f(T) { return 1; }",
        "f(0)",
        "template <> int f(int) { return 2; }",
    ),
    "argument-dependent": (
        "struct S {} s; int f(...) { return 1; }"
        "template <class T> auto f(T x) -> decltype(later(x)) { return later(x); }",
        "f(cxx.s)",
        "int later(S) { return 2; }",
    ),
    "pointer": (
        "int g() { return 1; } int (*p)(); p = g; int f() { return p(); }",
        "f()",
        "int g() { return 2; }",
    ),
    "virtual": (
        "struct B { virtual int n(); }; int B::n() { return 1; } B *b = new B;"
        "int f() { return b->n(); }",
        "f()",
        "int B::n() { return 2; }",
    ),
    "class": ("struct S { int n = 1; };", "S().n", "struct S { long m = 0, n = 2; };"),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_followed(cpp, cxx, name):
    first, use, second = CHANGES[name]
    cpp(first)
    assert eval(f"cxx.{use}") == 1
    cpp(second)
    cpp("int unrelated;")
    assert eval(f"cxx.{use}") == 2


def test_an_overload_that_an_edit_drops_is_gone(local, cpp, cxx):
    cpp("int f(double) { return 1; }")
    local.execute("int f(int) { return 2; } int g() { return 0; }", cell_id="edited")
    held = cxx.g
    assert (cxx.f(0), held()) == (2, 0)
    local.execute("int f(char *) { return 3; } int g(int) { return 0; }", cell_id="edited")
    assert cxx.f(0) == 1
    with raises(TypeError):
        held()
