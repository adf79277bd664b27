"""What changes on disk is taken up before the next cell, whole or not at all."""

import pytest

SHAPE = """
    #pragma once
    struct Shape { int width, height; virtual int sides() const; int area() const; };
    Shape make();
    int version();
"""
SHAPE_CODE = """
    #include "shape.h"
    int Shape::sides() const { return 4; }
    int Shape::area() const { return width * height; }
    Shape make() { Shape s{}; s.width = 2; s.height = 3; return s; }
    int version() { return 1; }
"""


def test_earlier_code_pointers_and_vtables_follow(run, files):
    files.write("shape.h", SHAPE)
    files.write("shape.cpp", SHAPE_CODE)
    run('%load shape.cpp\n#include "shape.h"')
    run("Shape *s = new Shape(make()); auto held = &version; int mine() { return version(); }")
    assert run("mine() + held() + s->sides()").result == "(int) 6"
    for number in (20, 300):
        files.write(
            "shape.cpp", SHAPE_CODE.replace("return 1", f"return {number}").replace("4", "5")
        )
        outcome = run("mine() + held() + s->sides()")
        assert outcome.result == f"(int) {2 * number + 5}"
        assert outcome.said == "Took up the new shape.cpp\n"
    outcome = run("held == &version")
    assert (outcome.result, outcome.said) == ("(bool) true", "")


def test_variables_keep_their_values_unless_edited(run, files):
    files.write(
        "a.cpp",
        """
        #include <vector>
        static std::vector<int> seen;
        int limit = 10;
        static int twice() { return 2; }
        static int factor = twice();
        int note(int n) { static int calls; seen.push_back(n); return seen.size() * 10 + ++calls; }
        int get() { return factor; }
        """,
    )
    files.write("b.cpp", "extern int limit; int there() { return limit; }")
    run("%load a.cpp b.cpp\nint note(int), get(), there(); extern int limit;")
    run("int here() { return limit; }\nnote(1); limit = 11; here();")
    files.edit("a.cpp", "* 10", "* 100")
    assert run("note(1) + limit * 1000").result == "(int) 11202"
    files.edit("a.cpp", "limit = 10", "limit = 20")
    files.edit("a.cpp", "return 2", "return 3")
    outcome = run("here() + there() + get()")
    assert outcome.result == "(int) 43"
    assert "limit and factor start afresh" in outcome.said
    assert run("note(1)").result == "(int) 303"


def test_static_initialisers_in_functions_and_tables(run, files):
    files.write(
        "a.cpp",
        """
        int id(int n) { return n; }
        static const int table[] = {1, 2};
        static int (*closure)() = [] { return 100; };
        int f(int i) { static int once = id(10); return once + table[i] + closure(); }
        """,
    )
    assert run("%load a.cpp\nint f(int);\nf(1)").result == "(int) 112"
    for old, new in (("id(10)", "id(30)"), ("{1, 2}", "{1, 4}"), ("100", "500")):
        files.edit("a.cpp", old, new)
    assert run("f(1)").result == "(int) 534"


def test_a_broken_file_leaves_the_old_code(run, files):
    files.write("k.h", "inline int k() { return 1; }")
    files.write("a.cpp", '#include "k.h"\nint a() { return k(); }')
    files.write("b.cpp", "int b() { return 10; }")
    run('%load a.cpp b.cpp\n#include "k.h"\nint a(), b();')
    files.edit("k.h", "1", "2")
    files.edit("a.cpp", "k();", "oops;")
    files.edit("b.cpp", "10", "20")
    first, second = run("a() + k() + b()"), run("a() + k() + b()")
    assert first.result == second.result == "(int) 22"
    assert "a.cpp:2" in first.said
    assert "a.cpp:2" not in second.said
    assert "The old a.cpp and k.h" in second.said
    files.edit("a.cpp", "oops", "k()")
    assert run("a() + k() + b()").result == "(int) 24"


def test_an_initialiser_that_crashes_leaves_the_old_code(run, files):
    files.write("a.cpp", "int a() { return 1; }")
    run("%load a.cpp\nint a(); int kept = a();")
    files.write("a.cpp", "int a() { return 2; } int *p; int bad = *(volatile int *)p;")
    outcome = run("a() + kept")
    assert outcome.result == "(int) 2"
    assert "stays in force" in outcome.said


def test_old_objects_keep_the_code_for_their_layout(run, files):
    files.write("shape.h", SHAPE)
    files.write("shape.cpp", SHAPE_CODE)
    run('%load shape.cpp\n#include "shape.h"')
    run("Shape old = make(); int not_run_yet() { return old.area(); }")
    files.edit("shape.h", "int width", "long id = 9; int width")
    files.edit("shape.cpp", "s.width = 2", "s.width = 5")
    outcome = run("make().area()")
    assert outcome.result == "(int) 15"
    assert "the layout of Shape is new" in outcome.said
    assert run("not_run_yet() * 100 + old.area()").result == "(int) 606"


def test_a_function_moves_to_another_file_or_goes(run, files):
    files.write("a.cpp", "int f() { return 1; } int g() { return 7; }")
    files.write("b.cpp", "")
    run("%load a.cpp b.cpp\nint f(), g(); int mine() { return f(); }\nmine()")
    files.write("a.cpp", "")
    files.write("b.cpp", "int f() { return 2; }")
    outcome = run("mine()")
    assert outcome.result == "(int) 2"
    assert "g() is gone" in outcome.said
    assert "undefined symbol: g()" in run.fails("g()")


def test_a_header_keeps_what_the_edit_spares(run, files):
    files.write("inner.h", "inline int k() { return 1; }")
    files.write("outer.h", '#pragma once\n#include "inner.h"\ninline std::vector<int> data;')
    run('namespace mine {\n#include "outer.h"\n}\nmine::data = {1, 2, 3};')
    files.edit("inner.h", "1", "20")
    outcome = run("mine::k() + mine::data.size()")
    assert (outcome.result, outcome.said) == ("(unsigned long) 23", "Took up the new inner.h\n")


@pytest.mark.parametrize("wrapped", ["header", "cell"])
def test_a_c_header_keeps_its_types(run, files, wrapped):
    opening, closing = '#ifdef __cplusplus\nextern "C" {\n#endif', "#ifdef __cplusplus\n}\n#endif"
    text = "typedef struct Pair { int a, b; } Pair;\nint sum(const Pair *p);\n// more"
    include = '#include "pair.h"'
    files.write("pair.h", f"{opening}\n{text}\n{closing}" if wrapped == "header" else text)
    files.write("pair.c", f"{include}\nint sum(const Pair *p) {{ return p->a + p->b; }}\n// more")
    run("%load pair.c")
    run(include if wrapped == "header" else f'extern "C" {{\n{include}\n}}')
    run("Pair p{3, 4};")
    files.edit("pair.h", "// more", "int product(const Pair *p);")
    files.edit("pair.c", "// more", "int product(const Pair *p) { return p->a * p->b; }")
    assert run("sum(&p) * 100 + product(&p)").result == "(int) 712"


def test_no_edit_runs_statements_or_splits_a_definition(run, files):
    files.write("script.h", "++runs;")
    files.write("rows.inc", "1, 2")
    run('int runs = 0;\n#include "script.h"')
    files.write("script.h", "runs += 10;")
    outcome = run("runs")
    assert outcome.result == "(int) 1"
    assert "it has statements" in outcome.said
    assert run('#include "script.h"\nruns').result == "(int) 11"
    cell = 'std::vector<int> rows{\n#include "rows.inc"\n};\nrows.size()'
    run(cell)
    files.write("rows.inc", "1, 2, 3")
    assert "rows.inc was included inside a definition" in run("rows.size()").said
    assert run(cell).result == "(unsigned long) 3"
    assert not run("1").said


def test_a_rebuilt_object_file(run, files):
    files.write(
        "o.cpp", "int base = 1; inline int k() { return 5; } int f() { return k() + base; }"
    )
    files.shell("c++ -c -fPIC o.cpp")
    run("%load o.o\nint f(); auto held = &f; int mine() { return f(); }\nmine()")
    files.edit("o.cpp", "5", "50")
    files.edit("o.cpp", "= 1", "= 2")
    files.shell("c++ -c -fPIC o.cpp")
    assert run("mine() + held()").result == "(int) 104"


def test_a_rebuilt_library_and_one_that_needs_it(run, files):
    files.write("core.c", "int level = 1; int core(int n) { return n + 1; }")
    files.write("app.c", "extern int level; int core(int); int app(void) { return core(level); }")
    build = "cc -O2 -shared -fPIC core.c -o libcore.so"
    files.shell(f"{build} && cc -shared -fPIC app.c -L. -lcore -Wl,-rpath,'$ORIGIN' -o libapp.so")
    run('extern "C" { int app(); int core(int); extern int level; }\napp()')
    run("auto held = &core; int mine() { return level; }\nmine()")
    for level in (10, 20):
        files.write("core.c", f"int level = {level}; int core(int n) {{ return n + {level}; }}")
        files.shell(build)
        outcome = run("std::vector{app(), held(0), mine()}")
        assert outcome.result.endswith(f"{{ {2 * level}, {level}, {level} }}")
        assert "libcore.so" in outcome.said


def test_a_library_that_no_longer_loads_stays(run, files):
    files.write("l.c", "int f(void) { return 1; }")
    files.shell("cc -shared -fPIC l.c -o libl.so")
    run('extern "C" int f();\nf()')
    files.write("l.c", "int lacking(void); int f(void) { return lacking(); }")
    files.shell("cc -shared -fPIC l.c -o libl.so")
    outcome = run("f()")
    assert outcome.result == "(int) 1"
    assert "lacking" in outcome.said


def test_a_library_with_an_edited_class(run, files):
    files.write("shape.h", SHAPE)
    files.write("shape.cpp", SHAPE_CODE)
    build = "c++ -shared -fPIC shape.cpp -o libshape.so"
    files.shell(build)
    run('#include "shape.h"\nShape old = make(); int mine() { return old.area(); }\nmine()')
    files.edit("shape.h", "int width", "long id = 9; int width")
    files.edit("shape.cpp", "s.width = 2", "s.width = 5")
    files.shell(build)
    assert run("make().area() * 100 + mine()").result == "(int) 1506"
