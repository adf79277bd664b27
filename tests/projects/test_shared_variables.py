"""A header's variable that changes its type never gets its old storage in a new build."""

import pytest

HEADER = """
    #pragma once
    #include <string>
    inline int v = 1;
    inline int same = 3;
    inline std::string text = "a";
    inline auto &local() { static int s = 2; return s; }
    inline auto &own() { thread_local int t = 4; return t; }
    double get(int which);
"""
CODE = """
    #include "s.h"
    double get(int which) {
      const double all[] = {1. * v, 1. * local(), 1. * same, 1. * text.size(), 1. * own()};
      return all[which];
    }
"""
SHARED = "c++ -std=c++17 -shared -fPIC s.cpp -o libs.so"
IN_LIBRARY = "std::vector{get(0), get(1), get(2), get(3), get(4)}"


def edit_types(files):
    files.edit("s.h", "int v = 1", "float v = 1.5")
    files.edit("s.h", "int s = 2", "double s = 2.5")
    files.edit("s.h", 'std::string text = "a"', 'std::wstring text = L"abc"')
    files.edit("s.h", "int t = 4", "float t = 4.5")


@pytest.fixture
def built(run, files):
    files.write("s.h", HEADER)
    files.write("s.cpp", CODE)
    files.shell(SHARED)
    run('#include "s.h"')


@pytest.mark.usefixtures("built")
@pytest.mark.parametrize("first", ["cells", "library", "library-alone"])
def test_new_types_get_new_storage_which_cells_share(run, files, first):
    if first != "cells":
        run("%load ./libs.so")
    kept = 3.0
    if first != "library-alone":
        run("v = 5; local() = 6; same = 7; own() = 8;")
        kept = 7.0
    run("get(0)")
    edit_types(files)
    files.shell(SHARED)
    assert run(IN_LIBRARY).result.endswith(f"{{ 1.5, 2.5, {kept}, 3.0, 4.5 }}")
    run('v = 8; local() = 9; same = 10; text += L"d"; own() = 11;')
    assert run(IN_LIBRARY).result.endswith("{ 8.0, 9.0, 10.0, 4.0, 11.0 }")
    files.edit("s.cpp", "all[which]", "-all[which]")
    files.shell(SHARED)
    assert run(IN_LIBRARY).result.endswith("{ -8.0, -9.0, -10.0, -4.0, -4.5 }")
    assert run("own() = 12; get(4)").result == "(double) -12.0"


@pytest.mark.usefixtures("built")
def test_the_library_is_built_after_cells_took_the_edit(run, files):
    run("v = 5; local() = 6; get(0);")
    edit_types(files)
    assert run("v = 8; local() = 9; get(0)").result == "(double) 5.0"
    files.shell(SHARED)
    assert run("std::vector{get(0), get(1), get(3)}").result.endswith("{ 8.0, 9.0, 3.0 }")


def test_libraries_that_share_a_variable_are_taken_up_together(run, files):
    files.write("n.h", "inline int n = 1;")
    build = "c++ -std=c++17 -shared -fPIC {0}.cpp -o lib{0}.so"
    for name in "ab":
        files.write(f"{name}.cpp", f'#include "n.h"\ndouble {name}() {{ return ++n; }}')
        files.shell(build.format(name))
    run("%load ./liba.so\n%load ./libb.so\ndouble a(), b();\na();")
    files.edit("n.h", "int n = 1", "double n = 0.5")
    files.shell(build.format("b"))
    outcome = run("b()")
    assert outcome.result == "(double) 3.0"
    assert "liba.so still has the old type of the variable n" in outcome.said
    files.shell(build.format("a"))
    assert run("std::vector{a(), b()}").result.endswith("{ 1.5, 2.5 }")


def test_cells_find_a_variable_that_an_archive_has_started_afresh(run, files):
    build = "c++ -std=c++17 -c -fPIC n.cpp && ar rcs libn.a n.o"
    files.write("n.h", "inline int n = 1; int get();")
    files.write("n.cpp", '#include "n.h"\nint get() { return n; }')
    files.shell(build)
    run('%load ./libn.a\n#include "n.h"\nget()')
    for sign, cell in (("-", "n = 5; get()"), ("-2 * ", "get() / 2")):
        files.write("n.cpp", f'#include "n.h"\nint get() {{ return {sign}n; }}')
        files.shell(build)
        assert run(cell).result == "(int) -5"


@pytest.mark.parametrize("file", ["./libs.a", "s.o", "s.cpp"])
def test_other_files_get_new_storage_too(run, files, file):
    build = "c++ -std=c++17 -c -fPIC s.cpp && ar rcs libs.a s.o"
    files.write("s.h", HEADER.replace("thread_local", "static"))
    files.write("s.cpp", CODE)
    files.shell(build)
    run(f'%load {file}\n#include "s.h"')
    run("v = 5; same = 7; get(0);")
    edit_types(files)
    files.shell(build)
    assert run(IN_LIBRARY).result.endswith("{ 1.5, 2.5, 7.0, 3.0, 4.5 }")
    run('v = 8; local() = 9; same = 10; text += L"d"; own() = 11;')
    assert run(IN_LIBRARY).result.endswith("{ 8.0, 9.0, 10.0, 4.0, 11.0 }")
    files.edit("s.cpp", "all[which]", "-all[which]")
    files.shell(build)
    assert run("v = 1; local() = 2; same = 3; own() = 5;").error is None
    assert run(IN_LIBRARY).result.endswith("{ -1.0, -2.0, -3.0, -4.0, -5.0 }")


@pytest.mark.usefixtures("built")
def test_an_edit_of_another_header_does_not_part_them(run, files):
    files.write("other.h", "inline int other = 1;")
    run('#include "other.h"\nv = 5; local() = 6; get(0);')
    edit_types(files)
    files.shell(SHARED)
    run("get(0)")
    files.edit("other.h", "int other = 1", "long other = 2")
    run("other")
    assert run("v = 8; local() = 9; get(0) + get(1)").result == "(double) 17.0"


@pytest.mark.usefixtures("built")
def test_a_second_edit_never_takes_the_storage_of_the_first(run, files):
    run("v = 5; local() = 6; get(0);")
    edit_types(files)
    files.shell(SHARED)
    run("get(0)")
    files.edit("s.h", "float v = 1.5", "unsigned v = 2")
    files.edit("s.h", "double s = 2.5", "long s = 3")
    assert run("v * 10 + local()").result == "(long) 23"
    assert run("get(0) + get(1)").result == "(double) 4.0"
