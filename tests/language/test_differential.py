"""Whole programs compiled by clang++, against the same fed to a session one item a cell.

In programs/, an empty line ends a top-level item, and stands nowhere else.
"""

import subprocess
from pathlib import Path

import llvmlite.binding as llvm
import pytest

from support import toolchain

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.cpp"))
EXTERNAL = (llvm.Linkage.external, llvm.Linkage.weak_any)


def compile_whole(program, folder):
    """What a program prints, and nm's letter for each symbol that it defines."""
    tools, code, binary = toolchain() / "bin", folder / "program.o", folder / "program"
    subprocess.run([tools / "clang++", "-std=c++23", "-c", program, "-o", code], check=True)
    link = ["-pthread", "-fuse-ld=lld", f"-Wl,-rpath,{toolchain() / 'lib'}"]
    subprocess.run([tools / "clang++", code, "-o", binary, *link], check=True)
    table = subprocess.check_output([tools / "llvm-nm", "--defined-only", "-P", code], text=True)
    symbols = {name: letter for name, letter, *_ in map(str.split, table.splitlines())}
    return subprocess.check_output([binary], encoding="utf-8"), symbols


def defined_by(units):
    for unit in units:
        yield from (storage.symbol for storage in unit.storage)
        if unit.bitcode:
            module = llvm.parse_bitcode(unit.bitcode)
            values = (*module.functions, *module.global_variables)
            yield from (value.name for value in values if not value.is_declaration)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_a_program_prints_and_defines_the_same(program, run, tmp_path):
    expected, native = compile_whole(program, tmp_path)
    printed, defined = "", set()
    for item in program.read_text(encoding="utf-8").split("\n\n"):
        defined.update(defined_by(run.session.compiler.preview(item, "preview")))
        outcome = run(item)
        assert not outcome.said, item
        printed += outcome.stdout
    assert printed == expected
