"""A static archive of the user's that is built again is taken up, as its object files would be."""

import pytest

BUILD = "c++ -O2 -c -fPIC *.cpp && rm -f {0} && ar rcs {0} *.o && rm *.o"


@pytest.mark.parametrize("folder", [".", "elsewhere"], ids=["found", "loaded"])
def test_earlier_code_calls_the_new_members(run, files, folder):
    build = f"mkdir -p {folder} && " + BUILD.format(f"{folder}/libmine.a")
    files.write("core.cpp", "int level = 1; int core(int n) { return n + level; }")
    files.write("app.cpp", "int core(int); int app() { return core(100); }")
    files.write("later.cpp", "extern int level; int later() { return -level; }")
    files.write("unused.cpp", "int nowhere(); int unused() { return nowhere(); }")
    files.shell(f"{build} && chmod 644 {folder}/libmine.a")
    if folder != ".":
        run(f"%load {folder}/libmine.a")
    run("int app(), core(int), later(); extern int level; auto held = &core;")
    assert run("int mine() { return app() + level; }\nmine()").result == "(int) 102"
    for level in (10, 20):
        files.write("core.cpp", f"int level = {level}; int core(int n) {{ return 2 * n + level; }}")
        files.shell(build)
        outcome = run("std::vector{mine(), held(1), later()}")
        assert outcome.result.endswith(f"{{ {200 + 2 * level}, {2 + level}, {-level} }}")
        assert outcome.said.endswith("libmine.a; level starts afresh\n")
        assert outcome.said.count("\n") == 1
    assert not run("mine()").said


def test_members_come_and_go(run, files):
    build = BUILD.format("libmine.a")
    files.write("a.cpp", "int f() { return 1; } int g() { return 7; }")
    files.write("count.cpp", "int count() { static int n; return ++n; }")
    files.shell(build)
    run("%load ./libmine.a\nint f(), g(), count(); int mine() { return f(); }\nmine() + count()")
    files.write("b.cpp", "int h(); int f() { return h(); }")
    files.write("c.cpp", "int h() { return 20; }")
    files.shell(f"rm a.cpp && {build}")
    outcome = run("mine() + count()")
    assert outcome.result == "(int) 22"
    assert "g() is gone" in outcome.said
    assert "undefined symbol: g()" in run.fails("g()")


def test_a_build_that_does_not_link_leaves_the_old_one(run, files):
    build = BUILD.format("libmine.a")
    files.write("a.cpp", "int f() { return 1; }")
    files.write("b.cpp", "int f(); int g() { return 10 * f(); }")
    files.shell(build)
    run("%load ./libmine.a\nint f(), g();\nf()")
    files.write("a.cpp", "int lacking(); int f() { return lacking(); }")
    files.shell(build)
    outcome = run("f()")
    assert outcome.result == "(int) 1"
    assert "The old libmine.a stays in force" in outcome.said
    assert "undefined symbol: g()" in run.fails("g()")
    files.write("a.cpp", "int f() { return 2; }")
    files.shell(build)
    assert run("f() + g()").result == "(int) 22"


def test_an_archive_with_an_edited_class(run, files):
    build = BUILD.format("libmine.a")
    files.write("box.h", "#pragma once\nstruct Box { int w, h; int area() const; };\nBox make();")
    files.write(
        "box.cpp",
        """
        #include "box.h"
        int Box::area() const { return w * h; }
        Box make() { Box b{}; b.w = 2; b.h = 3; return b; }
        """,
    )
    files.shell(build)
    run('%load ./libmine.a\n#include "box.h"')
    run("Box old = make(); int mine() { return old.area(); }\nmine()")
    files.edit("box.h", "int w", "long id = 9; int w")
    files.edit("box.cpp", "w = 2", "w = 5")
    files.shell(build)
    assert run("make().area() * 100 + mine()").result == "(int) 1506"
