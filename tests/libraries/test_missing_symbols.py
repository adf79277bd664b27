"""The error for a symbol that nothing provides."""

import pytest

from livecxx.kernel.session.mangling import demangle, qualified_name


def test_it_says_what_where_and_where_we_looked(run, shop):
    run("\nnamespace far { double away(int); }")
    run("double near() { return far::away(1); }")
    error = run.fails("near()")
    assert "undefined symbol: far::away(int)\n  declared at In[1]:2\n  used by near()\n" in error
    assert "Looked in earlier cells" in error
    assert error.endswith(str(shop.root))


@pytest.mark.parametrize(
    ("source", "language", "cell", "hint"),
    [
        (["area"], "c", "int area(); area()", 'is extern "C" missing'),
        ("int area() {}", "c++", 'extern "C" int area(); area()', 'without extern "C"'),
        ("int area(long) {}", "c++", "int area(int); area(1)", "defines area(long)"),
        (
            "#define _GLIBCXX_USE_CXX11_ABI 0\n#include <string>\nint area(std::string) {}",
            "c++",
            'int area(std::string); area("")',
            "-D_GLIBCXX_USE_CXX11_ABI=1",
        ),
    ],
)
def test_near_misses_in_a_library(run, shop, source, language, cell, hint):
    shop.shared("libshapes.so", source, language=language)
    assert hint in run.fails(cell)


@pytest.mark.parametrize(
    ("cell", "hint"),
    [
        ("int f(int); int f(long) { return 1; } f(1)", "the session defines f(long)"),
        ("struct S { int get(); }; int get() { return 1; } S{}.get()", "is S:: missing"),
        ("struct S { virtual void draw(); }; S s; s.draw();", "S::draw"),
        ("struct S { virtual void draw(); }; auto s = new S;", "define S::draw, or make it pure"),
        ("struct S { static int count; }; S::count", "undefined symbol: S::count"),
    ],
)
def test_a_learners_slips(run, cell, hint):
    assert hint in run.fails(cell)


def test_another_classes_member_is_no_near_miss(run):
    run("struct A { int get(); }; int A::get() { return 1; }")
    assert "A::get" not in run.fails("struct B { int get(); }; B{}.get()")


def test_a_member_that_was_defined_for_the_class_as_it_was(run):
    run("struct S { S(); };")
    run("S::S() {}")
    run("struct S { S(); int added; };")
    assert "define it again" in run.fails("S s;")


def test_a_library_that_was_built_for_the_class_as_it_was(run, shop):
    shop.shared("libs.so", "struct S { S(); }; S::S() {}", language="c++")
    run("struct S { S(); };")
    run("struct S { S(); int added; };")
    assert "build the library again, and %reset" in run.fails("S s;")


def test_a_file_that_others_can_write_is_named_but_not_loaded(run, shop):
    library = shop.shared("libshared.so", ["answer"])
    library.chmod(0o666)
    assert f"use %load {library}" in run.fails('extern "C" int answer(); answer()')


def test_files_that_no_search_can_take_are_named_with_the_reason(run, shop):
    shop.program("answer.o", ["answer"], "-c")
    shop.run("ar", "rcsT", "libthin.a", "answer.o")
    shop.file("libcut.so", shop.shared("whole/libcut.so", ["answer"]).read_bytes()[:4096])
    shop.file("libunrelated.so", "text")
    error = run.fails('extern "C" int answer(); answer()')
    assert "answer.o mentions it, but was skipped: an object file" in error
    assert "libthin.a mentions it, but was skipped: a thin archive" in error
    assert "libcut.so mentions it, but was skipped: truncated" in error
    assert "libunrelated" not in error


def test_an_installed_archive_is_the_last_resort(run_alone, shop):
    archive = shop.archive("env/lib/libparts.a", ["answer"])
    run_alone.session.setenv("CONDA_PREFIX", str(shop.root / "env"))
    cell = 'extern "C" int answer(); answer()'
    assert run_alone(cell).said == f"Linked {archive} for answer\n"
    assert run_alone(f"%reset\n%load parts\n{cell}").result == "(int) 1"


@pytest.mark.parametrize(
    ("symbol", "name", "parts"),
    [
        ("deflate.3", "deflate", ("deflate",)),
        ("_ZN1SB4lcx13getEv", "S::get()", ("S", "get")),
        ("_ZN1a1fIiEET_S1_", "int a::f<int>(int)", ("a", "f")),
        ("_ZN1SltERKS_", "S::operator<(S const&)", ("S", "operator<")),
        ("_Z4nameB5cxx11v", "name()", ("name",)),
        ("_Zbroken", "_Zbroken", ("_Zbroken",)),
    ],
)
def test_names(symbol, name, parts):
    assert demangle(symbol) == name
    assert qualified_name(name) == parts
