"""The kernel for C: its standards, its checks, its editing help and its page of the manual."""

import json
import re

import pytest

from livecxx.kernel import Session
from livecxx.kernel.cli import main
from support import ROOT, Kernel, Notebook


def test_the_examples_of_the_manual(run_c):
    cells = re.findall(r"```c\n(.*?)\n```", (ROOT / "docs/c.md").read_text(), re.DOTALL)
    assert cells
    for cell in cells:
        code, _, comment = cell.rpartition("\n// ")
        kind, _, expected = comment.partition(": ")
        if kind == "error":
            assert expected in run_c.fails(code)
        else:
            assert getattr(run_c(code), {"prints": "stdout"}.get(kind, kind)) == expected


def test_c99():
    with Session(std="c99") as session:
        run = Notebook(session)
        run("typedef struct s { int v; } S; int typeof = rand() % 1;")
        assert not run("typedef struct s S; S one = {typeof + 1};").said
        assert run("__STDC_VERSION__ + one.v").result == "(long) 199902"
        assert "per loop" in run("%timeit -n 1 one.v + 1").stdout


def test_c23_with_all_checks():
    with Session(std="c23", check="full") as session:
        run = Notebook(session)
        run("constexpr int n = 2; auto half = rand() % 1 + 0.5; struct s { bool b; } one = {};")
        run("typedef struct s { bool b; int a[n]; } S; enum e : char { A, B };")
        run("typedef enum e : char { B, A } E; [[maybe_unused]] S *p = calloc(1, sizeof *p);")
        assert run("p->a[1] + half + A").result == "(double) 1.5"
        run("int peek(int *a, int i) { return a[i]; }")
        assert "local" in run.fails("int f(void) { int local[2] = {}; return peek(local, 2); } f()")
        assert "shift" in run.fails("int by = 40; 1 << by")


@pytest.mark.parametrize(
    ("options", "name", "std"),
    [(["--std", "c99"], "livecxx-c99", "c99"), (["--name", "c"], "c", "gnu17")],
)
def test_install(tmp_path, options, name, std):
    assert main(["install", "--prefix", str(tmp_path), *options]) == 0
    spec = json.loads((tmp_path / "share/jupyter/kernels" / name / "kernel.json").read_text())
    assert f"--std={std}" in spec["argv"]
    assert spec["language"] == "c"
    assert spec["display_name"].startswith(f"C{std[-2:]} ")


def test_through_jupyter(tmp_path):
    with Kernel("livecxx-c", cwd=tmp_path) as kernel:
        language = kernel.ask("kernel_info")["language_info"]
        assert (language["name"], language["file_extension"]) == ("c", ".c")
        kernel("struct print_job { int pages; } job;\n/// Counts.\nint count(int new);")
        assert kernel.ask("complete", "job.p")["matches"] == ["pages"]
        assert kernel.ask("complete", "struct pri")["matches"] == ["print_job"]
        assert kernel.ask("complete", "int n = strle")["matches"] == ["strlen"]
        assert "Counts." in kernel.ask("inspect", "count(")["data"]["text/plain"]
