"""Whole programs compiled by Clang, against the same fed to a session one item a cell.

In programs/, an empty line ends a top-level item, and stands nowhere else.
"""

import functools
import re
import subprocess
from pathlib import Path

import llvmlite.binding as llvm
import pytest

from livecxx.kernel.session.compiling import compiler
from livecxx.kernel.session.compiling.compiled import Source
from livecxx.kernel.session.config import SessionConfig
from support import toolchain

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("[!.]*"))
# As in a session, so that CodeGen makes the same choices.
FLAGS = ("-O2", "-Xclang", "-disable-llvm-passes", "-Xclang=-mno-constructor-aliases")

LANGUAGE_FLAGS = {
    ".cpp": ("-std=c++23",),
    ".c": ("-xc", "-std=gnu17", "-D_GNU_SOURCE"),
}

# What is the library's or the compiler's, or has a name that CodeGen makes by counting.
NOT_THE_PROGRAMS = re.compile(r"S[taoisd]|__|\$|^_GLOBAL|^_ZT[HW]|^(llvm|constinit|)$")
# A preview builds each function of its cell, also one that only constant evaluation calls.
ONLY_IN_A_SESSION = {"_Z8is_primei"}
# In a session an alias is its target, and an inline function that nothing calls is never built.
ONLY_IN_A_PROGRAM = {"other_name", "_ZN4Kept12never_calledEv"}


@functools.cache
def compile_whole(program, folder):
    """What a program prints, and the symbols that it defines."""
    tools, code, binary = toolchain() / "bin", folder / "program.bc", folder / "program"
    flags = (*LANGUAGE_FLAGS[program.suffix], *FLAGS)
    subprocess.run([tools / "clang++", *flags, "-c", "-emit-llvm", program, "-o", code], check=True)
    link = ["-pthread", "-fuse-ld=lld", f"-Wl,-rpath,{toolchain() / 'lib'}"]
    subprocess.run([tools / "clang++", code, "-o", binary, *link], check=True)
    symbols = subprocess.check_output([tools / "llvm-nm", "--defined-only", "-j", code], text=True)
    return subprocess.check_output([binary], encoding="utf-8"), symbols.split()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("programs")


@pytest.fixture
def fine_partitions(monkeypatch):
    """Divide all hot code as if it were large, and the machine too."""
    monkeypatch.setattr(compiler, "_PARTITION_SIZE", 1)
    monkeypatch.setattr(SessionConfig, "jobs", 5)


def defined_by(units):
    for unit in units:
        yield from (storage.symbol for storage in unit.storage)
        if unit.bitcode:
            module = llvm.parse_bitcode(unit.bitcode)
            values = (*module.functions, *module.global_variables)
            yield from (value.name for value in values if not value.is_declaration)


def own(symbols):
    names = (each.removeprefix("__livecxx_data.").partition(".")[0] for each in symbols)
    return {re.sub(r"B\d+lcx\d+", "", name) for name in names if not NOT_THE_PROGRAMS.search(name)}


def in_language(suffix):
    programs = [each for each in PROGRAMS if each.suffix == suffix]
    return pytest.mark.parametrize("program", programs, ids=lambda path: path.stem)


@in_language(".c")
def test_a_c_program_prints_the_same_by_items_and_whole(program, run_c, folder):
    expected, _ = compile_whole(program, folder)
    text = program.read_text(encoding="utf-8")
    outcomes = [run_c(item, cell_id=f"item {n}") for n, item in enumerate(text.split("\n\n"))]
    assert [each.said for each in outcomes if each.said] == []
    assert "".join(each.stdout for each in outcomes) == expected
    for _ in range(2):  # Each time, all that it has is defined again.
        assert run_c(text, cell_id="whole").stdout == expected


@in_language(".cpp")
def test_a_program_prints_and_defines_the_same(program, run, folder):
    expected, native = compile_whole(program, folder)
    printed, defined = "", set()
    for number, item in enumerate(program.read_text(encoding="utf-8").split("\n\n")):
        defined.update(defined_by(run.session.compiler.preview(item, "preview")))
        outcome = run(item, cell_id=f"item {number}")
        assert not outcome.said, item
        printed += outcome.stdout
    assert printed == expected
    assert own(defined) - ONLY_IN_A_SESSION == own(native) - ONLY_IN_A_PROGRAM


@in_language(".cpp")
def test_a_program_prints_the_same_when_divided(program, run, folder, fine_partitions):
    expected, _ = compile_whole(program, folder)
    assert run(program.read_text(encoding="utf-8")).stdout == expected


def test_partitions_define_each_function_once(session, fine_partitions):
    code = """
        int inner(int n) { int sum = 0; while (n) sum += n--; return sum; }
        int middle(int n) { int sum = 0; while (n) sum += inner(n--); return sum; }
        int outer(int n) { int sum = 0; while (n) sum += middle(n--); return sum; }
        int total = outer(3);
    """
    session.compiler.wait()
    *hot, _ = session.compiler.compile(Source(code, "cell")).units
    session.compiler.drop_last()
    modules = [llvm.parse_bitcode(unit.bitcode) for unit in hot]
    assert [
        [f.name for f in module.functions if not f.is_declaration and f.linkage.name == "external"]
        for module in modules
    ] == [["_Z5inneri"], ["_Z6middlei"], ["_Z5outeri"]]
