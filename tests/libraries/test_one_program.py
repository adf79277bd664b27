"""Cells and ordinarily built libraries agree on layouts, share variables, and call each other."""

import os
import shutil
import subprocess
import sys

import pytest

from livecxx.executor import native
from livecxx.kernel import bundle


def library(shop, name, source, *flags):
    return shop.shared(name, source, "-std=c++17", "-lstdc++", *flags, language="c++")


# Layouts.

WIDE = """#pragma once
#if defined(__AVX__) || defined(__SSE4_2__)
#define ALIGNMENT 64
#else
#define ALIGNMENT 16
#endif
struct Packet { char tag; alignas(ALIGNMENT) int value; };
Packet *packet();
"""
MAKE_PACKET = '#include "wide.h"\nPacket *packet() { static Packet p{1, 7}; return &p; }'


def test_a_header_sees_the_processor_of_an_ordinary_build_and_a_cell_this_one(run, shop):
    shop.file("wide.h", WIDE)
    library(shop, "libwide.so", MAKE_PACKET, "-I.")
    cell = '#include "wide.h"\n#ifdef __SSE4_2__\nint own = 10;\n#endif\nown + packet()->value'
    assert run(cell).result == "(int) 17"


@pytest.mark.parametrize("flag", ["-march=native", "-msse4.2"])
def test_a_flag_says_how_the_library_was_built(run_alone, shop, flag):
    shop.file("wide.h", WIDE)
    library(shop, "libwide.so", MAKE_PACKET, "-I.", flag)
    assert run_alone(f'%flags {flag}\n#include "wide.h"\npacket()->value').result == "(int) 7"


def test_eigen_keeps_its_wide_vectors_and_an_ordinary_librarys_layouts(run, shop):
    shop.file(
        "e.h",
        "#include <eigen3/Eigen/Core>\nstruct Body { double mass; Eigen::Vector4d q; };\n"
        "const Body &body(); Eigen::MatrixXd ones(int n); void grow(Eigen::VectorXd &v);",
    )
    source = """#include "e.h"
        const Body &body() { static Body b[2]{{9, {1, 2, 3, 4}}, {9, {9, 9, 9, 9}}}; return b[0]; }
        Eigen::MatrixXd ones(int n) { return Eigen::MatrixXd::Ones(n, n); }
        void grow(Eigen::VectorXd &v) { v.setOnes(100); }"""
    library(shop, "libe.so", source, "-I.")
    assert run('#include "e.h"\nbody().q[0]').result == "(double) 1.0"
    assert run("Eigen::VectorXd v(3); grow(v); v.sum()").result == "(double) 100.0"
    # Blocks this large are on the heap, where half of them lie between two wide vectors.
    products = "double s = 0; for (int n = 300; n < 308; ++n) s += (ones(n) * ones(n))(n - 1, 5); s"
    assert run(products).result == f"(double) {sum(range(300, 308))}.0"
    run("bool is_wide = Eigen::internal::packet_traits<double>::size > 2;")
    assert run('is_wide == !!__builtin_cpu_supports("avx")').result == "(bool) true"


# Variables.

SHARED = """#pragma once
#include <cstdio>
#include <string>
inline int plain = 1;
inline std::string greeting = (std::puts("built"), "hello");
inline int &tally() { static int total = std::puts("counted") * 0; return total; }
inline int &mine() { thread_local int own = 5; return own; }
template <class T> struct Tag { static constexpr char id = 0; };
std::string state();
const void *tag();
"""
STATE = """#include "shared.h"
const void *tag() { return &Tag<int>::id; }
std::string state() {
  return greeting + std::to_string(plain) + std::to_string(tally()) + std::to_string(mine());
}
"""
CHANGE = 'plain = 2; greeting += "!"; tally() += 3; mine() += 1; const void *id = &Tag<int>::id;'


@pytest.mark.parametrize(
    "cells",
    [
        ['#include "shared.h"', CHANGE, "state();"],
        ["%load ./libshared.so", '#include "shared.h"', CHANGE],
        [f'#include "shared.h"\n{CHANGE} state();'],
    ],
    ids=["cells-first", "library-first", "together"],
)
def test_a_headers_variables_exist_once(run, shop, cells):
    shop.file("shared.h", SHARED)
    library(shop, "libshared.so", STATE, "-I.")
    assert "".join(run(cell).stdout for cell in cells) == "built\ncounted\n"
    outcome = run("std::cout << state() << (id == tag());")
    assert outcome.stdout == "hello!2361"
    assert (
        run("std::thread([] { mine() += 2; std::cout << state(); }).join();").stdout == "hello!237"
    )


@pytest.mark.parametrize("order", [1, -1])
def test_a_source_file_shares_them_too(run_alone, shop, order):
    shop.file("shared.h", SHARED)
    shop.file("state.cpp", STATE)
    cells = ["%load state.cpp", f'#include "shared.h"\n{CHANGE}'][::order]
    assert "".join(run_alone(cell).stdout for cell in cells) == "built\ncounted\n"
    assert run_alone("std::cout << state() << (id == tag());").stdout == "hello!2361"


def test_an_archive_shares_them_too(run, shop):
    shop.file("n.h", "inline int count = 0; int counted();")
    source = '#include "n.h"\nint counted() { return count; }'
    shop.archive("libn.a", source, flags=["-I.", "-std=c++17"], language="c++")
    run('#include "n.h"\ncount = 4;')
    assert run("counted()").result == "(int) 4"


def test_a_variable_of_another_size_is_not_the_same_variable(run, shop):
    library(shop, "libold.so", "inline int table[1] = {1}; int first() { return table[0]; }")
    shop.file("new.h", "inline int table[64] = {2}; int first();")
    run("%load ./libold.so")
    assert run('#include "new.h"\ntable[63] = 5; first() + table[0]').result == "(int) 3"


# Calls from a library.

HOST = "int hook(int); int twice(int n) { return 2 * n; } int drive() { return hook(10); }"


def test_a_library_calls_a_cells_function_and_follows_its_redefinition(run, shop):
    library(shop, "libhost.so", HOST)
    run("int drive(), twice(int);\nint hook(int n) { return twice(n) + 1; }")
    assert run("drive()").result == "(int) 21"
    run("int hook(int n) { return n; }")
    assert run("drive()").result == "(int) 10"
    run.fails("int hook(int) { return 0; }\nstd::abort();")
    assert run("drive()").result == "(int) 10"


def test_a_function_that_an_installed_header_declares_has_c_linkage(run_alone, shop):
    shop.file("system/host.h", 'extern "C" { int hook(int); int drive(); }')
    shop.shared("libhost.so", HOST)
    run_alone("%flags -isystem system\n#include <host.h>")
    for n in (1, 2):
        run_alone(f"int hook(int n) {{ return n + {n}; }}")
        assert run_alone("drive()").result == f"(int) 1{n}"


def test_the_cell_that_loads_the_library_may_define_the_function(run, shop):
    library(shop, "libhost.so", HOST)
    assert run("int drive();\nint hook(int n) { return -n; }\ndrive()").result == "(int) -10"


@pytest.mark.parametrize("load", ["%load ./libhost.so", "int hook(int), twice(int); twice(1);"])
def test_the_function_may_come_later(run, shop, load):
    library(shop, "libhost.so", HOST)
    run(load)
    assert "libhost.so called hook(int), which no cell has defined" in run.fails(
        "int drive(); drive()"
    )
    assert run("int hook(int n) { return n + 1; }\ndrive()").result == "(int) 11"


def test_a_cell_that_fails_to_link_leaves_no_library_bound_to_it(run, shop):
    library(shop, "libhost.so", HOST, "-Wl,-z,nodelete")
    run("int drive(), absent();\nint hook(int n) { return n; }")
    library(shop, "libother.so", "int lacking(); int absent() { return lacking(); }")
    assert "lacking" in run.fails("drive() + absent()")
    run("int hook(int n) { return 3 * n; }")
    assert run("drive()").result == "(int) 30"


def test_a_librarys_constructor_uses_a_cells_function_and_variable(run, shop):
    source = "extern int level; int note(int); static int at_load = note(level);"
    library(shop, "libplug.so", source + "int seen() { return at_load + level; }")
    assert "level" in run.fails("%load ./libplug.so")
    assert "earlier cell" in run.fails(
        "int level = 1, seen(); int note(int n) { return n; }\nseen()"
    )
    run("int level = 3, seen();\nint note(int n) { return 100 * n; }")
    assert run("level = 4; seen()").result == "(int) 304"


def test_a_cells_function_goes_before_another_librarys(run, shop):
    library(shop, "libhost.so", HOST)
    library(shop, "libhook.so", "int hook(int) { return 1; }")
    run("int hook(int) { return 2; }")
    assert run("int drive(); drive()").result == "(int) 2"


def test_an_archive_calls_a_function_that_no_cell_has_run(run, shop):
    shop.archive("libhost.a", HOST, language="c++")
    run("int drive();\nint hook(int n) { return n; }")
    assert run("drive()").result == "(int) 10"
    assert run("int hook(int n) { return n + 5; }\ndrive()").result == "(int) 15"


def test_a_source_file_calls_a_cells_function_and_is_exported_with_it(run_alone, shop):
    shop.file("host.cpp", HOST)
    shop.file("unit.c", "int unit(void) { int new = 1; return new; }")
    run_alone('int drive(); extern "C" int unit();\nint hook(int n) { return n + unit(); }')
    run_alone("%load host.cpp unit.c")
    assert run_alone("std::cout << drive();").stdout == "11"
    assert run_alone("int hook(int n) { return n; }\ndrive()").result == "(int) 10"
    run_alone("%%executable whole\nstd::cout << drive() + unit();")
    assert run_alone("!./whole").stdout == "11"


# The loader's rules.


@pytest.mark.parametrize(
    "before", ["", '#include <dlfcn.h>\ndlopen("libz.so.1", RTLD_NOW | RTLD_GLOBAL);']
)
def test_a_runpath_beats_what_python_loaded(run, shop, before):
    shop.file("versions", "NEWER { *; };")
    versions = "-Wl,-soname,libz.so.1,--version-script=versions"
    shop.shared("app/libz.so.1", 'char *zlibVersion(void) { return "mine"; }', versions)
    source = "char *zlibVersion(void); char *which(void) { return zlibVersion(); }"
    shop.shared("app/libapp.so", source, "app/libz.so.1", "-Wl,-rpath,$ORIGIN")
    run(f"{before}\n%load ./app/libapp.so")
    assert run('extern "C" char *which();\nstd::cout << which();').stdout == "mine"


@pytest.mark.parametrize("load", ["%load ./view/libtop.so", "%library_path view"])
@pytest.mark.parametrize(("beside_link", "expected"), [(True, 2), (False, 1)])
def test_origin_is_the_folder_of_the_link(run_alone, shop, load, beside_link, expected):
    shop.shared("store/private/liblow.so", "int low(void) { return 1; }")
    source = "int low(void); int top(void) { return low(); }"
    top = shop.shared(
        "store/libtop.so", source, "-Lstore/private", "-llow", "-Wl,-rpath,$ORIGIN/private"
    )
    shop.link("view/libtop.so", top)
    if beside_link:
        shop.shared("view/private/liblow.so", "int low(void) { return 2; }")
    assert run_alone(f'{load}\nextern "C" int top();\ntop()').result == f"(int) {expected}"


@pytest.mark.parametrize(("variable", "folder"), [("LD_LIBRARY_PATH", "lib"), ("CONDA_PREFIX", "")])
def test_a_newer_libstdcxx_is_used(tmp_path, variable, folder):
    newer = tmp_path / f"lib/libstdc++.so.6.0.{native.BUNDLED_LIBSTDCXX + 20}"
    newer.parent.mkdir()
    shutil.copy(bundle.ROOT / "lib/libstdc++.so.6", newer)
    (tmp_path / "lib/libstdc++.so.6").symlink_to(newer.name)
    script = (
        "import sys; from livecxx.executor import native; native.runtime(sys.argv[1]); "
        "print(open('/proc/self/maps').read())"
    )
    maps = subprocess.check_output(
        [sys.executable, "-c", script, bundle.ROOT / "lib"],
        env={**os.environ, variable: str(tmp_path / folder)},
        text=True,
    )
    assert {line.split()[-1] for line in maps.splitlines() if "libstdc++" in line} == {str(newer)}


def test_an_archives_finalisers_run_in_their_order(run, shop):
    source = """#include <cstdio>
        void note(const char *s) { auto f = fopen("ends", "a"); fputs(s, f); fclose(f); }
        [[gnu::destructor(101)]] void last() { note("3"); }
        [[gnu::destructor]] void second() { note("2"); }
        struct First { ~First() { note("1"); } } first;
        int answer() { return 1; }"""
    shop.archive("libends.a", source, language="c++")
    run("int answer(); answer();")
    assert not (shop.root / "ends").exists()
    run("%reset")
    assert (shop.root / "ends").read_text() == "123"
