"""``%run`` keeps each file's ``static`` names, and its unnamed namespaces, to that file."""

import pytest

HELPERS = {
    "function": "static int own() {{ return {n}; }}",
    "declared first": "static int own();\nstatic int own() {{ return {n}; }}",
    "variable": "static int value = {n}; static int own() {{ return value; }}",
    "constant": "constexpr int value = {n}; static int own() {{ return value; }}",
    "unnamed": "namespace {{ struct S {{ int n = {n}; }}; int own() {{ return S().n; }} }}",
}


@pytest.mark.parametrize("kind", HELPERS)
def test_two_files(run, files, kind):
    for name, n in (("a", 1), ("b", 20)):
        files.write(f"{name}.cpp", f"{HELPERS[kind].format(n=n)}\nint {name}() {{ return own(); }}")
    for _ in range(2):
        assert not run("%run a.cpp").said + run("%run b.cpp").said
        assert run("a() + b()").result == "(int) 21"


def test_an_overload_of_another_file_is_not_found(run, files):
    files.write("a.cpp", "static int f(int) { return 1; } int a() { return f(0); }")
    files.write("b.cpp", "static int f(double) { return 20; } int b() { return f(0); }")
    assert run("%run a.cpp\n%run b.cpp\na() + b()").result == "(int) 21"


def test_a_file_leaves_the_cells_names_alone(run, files):
    run("std::vector<int> data{1, 2}; int f() { return 1; } int mine() { return f(); }")
    files.write(
        "a.cpp",
        "static std::vector<int> data{7}; static int f() { return 20; }\n"
        "int a() { return f() + data[0]; }",
    )
    for _ in range(2):
        assert not run("%run a.cpp").said
        assert run("a() * 1000 + mine() * 100 + f() * 10 + data[1]").result == "(int) 27112"


def test_a_cell_leaves_the_files_names_alone(run, files):
    files.write("a.cpp", "static int f() { return 1; } int a() { return f(); }")
    run("%run a.cpp")
    assert run("f()").result == "(int) 1"
    assert run("int f() { return 20; }\na() + f()").result == "(int) 21"
