"""An exported program is built by its own first line, with the system's compiler."""

import subprocess

import pytest

from support import Recorder


def exported_output(run, folder):
    said = run("%export my session.cpp").said
    source = (folder / "my session.cpp").read_text()
    print(source)
    command = source.partition("\n")[0].removeprefix("// Build with: ")
    output = subprocess.check_output(f"{command} && './my session.out'", shell=True, cwd=folder)
    return output.decode(), said


@pytest.mark.parametrize(
    ("cells", "output"),
    [
        (["struct P { int x; };\nP{1}", "std::cout << 1;"], "1"),
        (
            [
                "struct S { int v; S() : v(1) {} int get() const { return v; }\n"
                "  friend int twice(S s) { return s.v; } };",
                "S::S() : v(2) {}\nint S::get() const { return v + 1; }",
                "int twice(S s) { return 2 * s.v; }\nstd::cout << S().get() << twice(S());",
            ],
            "34",
        ),
        pytest.param(
            [
                "int n;\nn += 3;",
                "std::vector<int> v(n, 2)",
                "v",
                "auto sum = [=] { return std::accumulate(v.begin(), v.end(), n); };",
                "%timeit -n1 sum()\n!true x",
                "int big[10'000'000];",
                'std::printf("%d %.1f", sum() + big[7], M_PI) // done',
            ],
            "9 3.1",
            id="statements-and-variables-keep-their-order",
        ),
        pytest.param(
            [
                "int f(int) { return 1; }\nint f(double) { return 2; }\nint g() { return f(0); }",
                "int helper() { return 3; }",
                "int f(int) { return helper(); }",
                "std::cout << g();",
            ],
            "3",
            id="a-new-definition-goes-before-its-users",
        ),
        pytest.param(
            [
                "bool odd(int) { return false; }\nbool even(int n) { return !n || odd(n - 1); }",
                "bool odd(int n) { return n && even(n - 1); }",
                "std::cout << even(10) << odd(10);",
            ],
            "10",
            id="mutual-recursion",
        ),
        pytest.param(
            [
                "#define K 1\n#include <zlib.h>\nusing namespace std;",
                "#define K 2\nnamespace a::b { struct P { int x; }; }\nenum E { X = 5 } e = X;",
                "template <class T> T twice(T t) { return K * t; }",
                'auto [p, s] = pair{a::b::P{4}, string(R"(a\n b)")};',
                "long sum = 0;\n#pragma omp parallel for reduction(+ : sum)\n"
                "for (int i = 0; i < 9; ++i) sum += i;",
                "cout << twice(p.x) << e << s << sum << crc32(0, nullptr, 0);",
            ],
            "85a\n b360",
            id="macros-namespaces-and-libraries",
        ),
        pytest.param(
            [
                "int bare = 1, unused = 0; int copied = 2; int named = 3;",
                "#define SHOW(f) std::cout << f()\nSHOW([] { return bare; });\n#undef SHOW",
                "std::cout << [copied, &named] { return copied + named + bare; }();",
            ],
            "16",
            id="lambdas-reach-what-they-reached",
        ),
        pytest.param(
            ["int n = 1;", "n = 2;", "int main() { std::cout << n; }", "main();"],
            "2",
            id="the-users-own-main",
        ),
    ],
)
def test_export(run, tmp_path, cells, output):
    for cell in cells:
        run(cell)
    assert exported_output(run, tmp_path)[0] == output


@pytest.mark.parametrize("cell", ['#include "team.h"', "%run team.h"])
def test_openmp_is_found_wherever_it_is_written(run, tmp_path, cell):
    (tmp_path / "team.h").write_text(
        "int team() {\nint n = 0;\n# pragma omp parallel num_threads(2) reduction(+ : n)\n"
        "++n;\nreturn n;\n}\n"
    )
    run(cell)
    assert run("std::cout << team();").stdout == exported_output(run, tmp_path)[0] == "2"


def test_cxx_is_read_as_a_shell_would(run_alone):
    run_alone.session.setenv("CXX", "c++ '-DWORDS=1 + 2'")
    run_alone("%%executable sum\nstd::cout << WORDS;")
    assert run_alone("!./sum").stdout == "3"
    run_alone.session.setenv("CXX", "c++ '")
    assert "$CXX" in run_alone.fails("%export a.cpp")


def test_a_cell_that_ran_twice_is_there_once(run, tmp_path):
    for _ in range(2):
        run("std::vector<int> v;\nv.push_back(1);\nstd::cout << v.size();")
    output, said = exported_output(run, tmp_path)
    assert output == "1"
    assert "Left out statements of In[1]" in said


def test_an_initialiser_that_moves_is_named(run):
    run("int n = 1; n = 5; int twice = 2 * n; int get() { return twice; }")
    assert "twice, which is therefore initialised before" in run("%export a.cpp").said


def test_executable(run):
    run('int square(int n) { return n * n; }\nstd::puts("not in the program");')
    run("%%executable square -- -DN=7\nstd::cout << square(N);")
    assert run("!./square").stdout == "49"
    assert "In[4]:2" in run.attempt("%%executable bad\nnothing();").said


def test_what_threw_or_never_ran_is_left_out(run, tmp_path):
    run.fails("int n = 0; n += 1; throw 2; n += 3;")
    run("%export main.cpp")
    assert "int n = 0;\n    n += 1;\n}\n" in (tmp_path / "main.cpp").read_text()


def test_it_replaces_only_what_it_wrote(run, tmp_path):
    file = tmp_path / "my main.cpp"
    run("int first = 1;\n%export my main.cpp")
    run("int second = 2;\n%export my main.cpp")
    edited = file.read_text().replace("second = 2", "second = 3")
    assert "second = 3" in edited
    for force in ("%export -f my main.cpp", "%export 'my main.cpp' -f"):
        file.write_text(edited)
        assert "%export -f" in run.fails("%export my main.cpp")
        assert file.read_text() == edited
        run(force)
        assert "second = 2" in file.read_text()


def edited(run, *cells):
    """Run cells, each of which starts with its id."""
    for number, (cell_id, code) in enumerate(cells):
        run.shell.execute(code, name=f"In[{number}]", console=Recorder(), cell_id=cell_id)


def test_an_edited_cell_is_there_once_and_in_its_place(run, tmp_path):
    edited(
        run,
        ("a", 'int n = 3; int gone = std::puts("gone");'),
        ("b", 'std::cout << "b" << n;'),
        ("c", 'std::cout << "c";'),
        ("b", 'std::cout << "B" << n;'),
        ("c", 'std::cout << "c";'),
        ("d", "std::vector<int> v(n); std::cout << v.size();"),
        ("a", "int n = 4;"),
    )
    output, said = exported_output(run, tmp_path)
    assert (output, said.count("\n")) == ("B4c4", 1)


def test_a_variable_that_was_made_from_a_replaced_one_is_named(run, tmp_path):
    for cell in ("int n = 3;", "std::vector<int> v(n); std::cout << v.size();", "int n = 4;"):
        run(cell)
    output, said = exported_output(run, tmp_path)
    assert output == "4"
    assert "v was made from n" in said


def test_libraries_that_no_cell_has_loaded_are_linked(run, tmp_path):
    run("#include <zlib.h>\n#include <crypt.h>\nauto sum() { return crc32(0, nullptr, 0); }")
    assert " -lz" in exported_output(run, tmp_path)[1]
    run('%%executable z\nstd::cout << sum() << crypt("a", "ab");')
    assert run("!./z").stdout.startswith("0ab")


def test_a_program_in_another_folder_finds_its_headers(run, tmp_path):
    (tmp_path / "out").mkdir()
    run("%%file k.h\ninline int k = 5;")
    run('#include "k.h"\n#include <immintrin.h>\nstd::cout << k + _mm_crc32_u8(0, 0);')
    assert "does not build" not in run("%export out/a.cpp").said
    assert run('!sh -c "$(head -1 out/a.cpp | cut -d: -f2-)" && out/a.out').stdout == "5"


@pytest.mark.parametrize(
    ("cell", "obstacle"),
    [
        ("#include <livecxx/display.hpp>", "works only in a notebook"),
        ("int absent();\nint use() { return absent(); }", "undefined reference to `absent()'"),
        ("#include <cmath>\ndouble y1 = 0;\ndouble get() { return y1; }", "a.cpp:6:"),
    ],
)
def test_what_stands_in_the_way_is_said(run, cell, obstacle):
    run(cell)
    said = run("%export a.cpp").said
    assert "a.cpp does not build" in said
    assert obstacle in said


def test_what_python_did_is_named_as_left_out(run, tmp_path):
    run("int n = 1;")
    run("%%python\ncxx.n")
    assert "Python" not in exported_output(run, tmp_path)[1]
    run("%%python\ncxx.n = 2\ncxx.xs = [1.5]\ncxx.label = 'a'")
    said = exported_output(run, tmp_path)[1]
    assert "Left out xs, label, which Python defined" in said
    assert "Left out the calls and assignments that Python made" in said
