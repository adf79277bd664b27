"""``%project``, on real CMake projects and on databases that other tools would write."""

import json

import pytest


def database(files, *entries):
    commands = [
        {"directory": str(files.folder), "file": name, "command": f"cc {flags} -c {name}"}
        for name, flags in entries
    ]
    files.write("build/compile_commands.json", json.dumps(commands))


def test_cmake_writes_the_database(run_alone, files):
    files.write(
        "p/CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.20)
        project(p C)
        add_executable(check tests/stand_in.c)
        add_library(p src/one.c src/two.c src/unused.c)
        target_include_directories(p PUBLIC include)
        target_compile_definitions(p PUBLIC "NAME=\\"a b\\"")
        target_compile_options(p PRIVATE -Wall -Werror -fconserve-stack)
        """,
    )
    files.write("p/include/p.h", "int one(void);\nint two(void);\nint error(void);")
    files.write("p/src/one.c", '#include "p.h"\nint one(void) { return two() - error(); }')
    files.write(
        "p/src/two.c",
        """
        #define DEFINE(a, b, n) int a##b(void) { return n; }
        DEFINE(t, wo, 2)
        DEFINE(err, or, 1)
        """,
    )
    files.write("p/src/unused.c", "int unused(void) { return 0; }")
    files.write("p/tests/stand_in.c", "int two(void) { return 9; }\nint main(void) {}")
    said = run_alone("%project p").said
    assert "Running cmake" in said
    assert "-fconserve-stack" in said
    assert "-fconserve-stack" not in run_alone("%project p/build").said
    assert run_alone('extern "C" {\n#include <p.h>\n}\nerror()').result == "(int) 1"
    assert run_alone("one() + sizeof NAME").result == "(unsigned long) 5"
    assert run_alone("%project").stdout == "p: 4 sources\n  p/src/one.c\n  p/src/two.c\n"
    assert run_alone('%reset\nextern "C" int one();\none()').result == "(int) 1"


def test_flags_errors_and_a_new_database(run_alone, files):
    run = run_alone
    files.write("f.cpp", "int f() { return N; }")
    files.write("g.cpp", "int g() { return oops; }")
    files.write("h.cpp", "int h() { return 5; }")
    database(files, ("f.cpp", "-DN=1"), ("g.cpp", "-DN=2"))
    run("%project build\nint f(), g(), h();")
    assert run("f()").result == "(int) 1"
    assert "g.cpp:1" in run.fails("g()")
    assert "undefined symbol: h()" in run.fails("h()")
    database(files, ("f.cpp", "-DN=30"), ("h.cpp", ""))
    assert run("f() + h()").result == "(int) 35"


def test_what_the_build_made_serves_where_no_source_can(run_alone, files):
    files.write("nested.c", "int nested(void) { int inner(void) { return 6; } return inner(); }")
    files.write("other.c", "int other(void) { return 70; }")
    database(files, ("nested.c", "-fPIC -o nested.o"))
    files.shell("cc -fPIC -c nested.c; mkdir build/lib; cc -shared other.c -o build/lib/libo.so")
    run_alone("%project build")
    assert run_alone('extern "C" int nested(), other();\nnested() + other()').result == "(int) 76"


def test_what_is_no_project(run, files):
    assert "is not a folder" in run.fails("%project absent")
    assert "has no compile_commands.json" in run.fails("%project .")
    for text, cause in (("{", "cannot read"), ("[1]", "not a list"), ("[]", "lists no C")):
        files.write("build/compile_commands.json", text)
        assert cause in run.fails("%project build")
    files.write("p/CMakeLists.txt", 'message(FATAL_ERROR "not today")')
    outcome = run.attempt("%project p")
    assert "not today" in outcome.said
    assert "CMake ended with status 1" in outcome.error


def test_a_source_that_the_build_has_yet_to_generate(run_alone, files):
    files.write("f.h", "int f();")
    database(files, ("made.cpp", ""))
    assert "yet to generate made.cpp" in run_alone("%project build").said
    assert "undefined symbol: f()" in run_alone.fails('#include "f.h"\nf()')
    files.write("made.cpp", "int f() { return 3; }")
    assert run_alone('#include "f.h"\nf()').result == "(int) 3"


@pytest.mark.parametrize("flags", ["", "-march=native"])
def test_sources_and_cells_agree_on_layouts(run_alone, files, flags):
    files.write(
        "v.h",
        """
        struct V {
        #ifdef __SSE4_2__
            int padding;
        #endif
            int n;
        };
        V make();
        inline int &tally() { static int total; return total; }
        """,
    )
    files.write("v.cpp", '#include "v.h"\nV make() { V v{}; v.n = 7; tally() += 10; return v; }')
    database(files, ("v.cpp", flags))
    assert run_alone('%project build\n#include "v.h"\nmake().n').result == "(int) 7"
    assert run_alone("tally()").result == "(int) 10"


def test_a_layout_that_only_a_source_has_is_refused(run_alone, files):
    files.write("s.h", "struct S {\n#ifdef WIDE\nlong pad;\n#endif\nint x; };\nint get(S);")
    files.write("a,b/config.h", "#define WIDE")
    files.write("s.cpp", '#include "s.h"\nint get(S s) { return s.x + MORE; }')
    database(files, ("s.cpp", "-include a,b/config.h -Wp,-DMORE=1"))
    use = '#include "s.h"\nget(S{.x = 41})'
    assert "S has 16 bytes in s.cpp and 4 in the cells" in run_alone.fails(f"%project build\n{use}")
    assert run_alone(f'%reset\n#include "a,b/config.h"\n{use}').result == "(int) 42"


def test_cells_get_the_macros_that_a_source_ends_up_with(run_alone, files):
    files.write("f.cpp", "int f() { return N; }")
    database(files, ("f.cpp", "-DN=1 -DGONE -DN=2 -UGONE"))
    assert run_alone("%project build\nint f(), GONE = 10;\nGONE * f() + N").result == "(int) 22"
