"""What a long wait for the compiler shows, and that none of it stays."""

import contextlib
import re

import nbformat
import psutil
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from livecxx.kernel import Console
from livecxx.kernel.session.process import progress
from support import PATIENCE

# Each of these functions keeps Clang busy, for about a second in all.
SLOW = """
constexpr long spin(long n) { long s = 0; for (long i = 0; i < 50'000; ++i) s += n ^ i; return s; }
template <int N> long step() { constexpr long s = spin(N); return s; }
template <int... N> long all(std::integer_sequence<int, N...>) { return (step<N>() + ...); }
"""


class Statuses(Console):
    def __init__(self):
        self.lines = []

    def show_status(self, line):
        self.lines.append(line)


def status_lines(run, code):
    console = Statuses()
    run.shell.execute(code, name="cell", console=console)
    return console.lines


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE", 0.0)
    monkeypatch.setattr(progress, "_INTERVAL", 0.001)


def test_it_names_the_template_and_then_the_optimiser(run, impatient):
    run(f"namespace slow {{ {SLOW} }}")
    *lines, last = status_lines(run, "slow::all(std::make_integer_sequence<int, 20>());")
    activities = [re.fullmatch(r"(.*) \(\d+ s\)", line)[1] for line in lines]
    assert activities.index("Compiling slow::all") < activities.index("Making machine code")
    assert last is None


def test_it_names_the_header(run_alone, impatient, tmp_path):
    (tmp_path / "system").mkdir()
    checks = "".join(f"static_assert(spin({n}));" for n in range(20))
    (tmp_path / "system/inner.h").write_text(SLOW + checks)
    (tmp_path / "system/outer.h").write_text("#include <inner.h>\n")
    lines = status_lines(run_alone, "%flags -isystem system\n#include <outer.h>")
    assert any(line.startswith("Compiling <outer.h> (") for line in filter(None, lines))


def test_it_names_the_source_file(run, impatient, tmp_path):
    (tmp_path / "mine.cpp").write_text("int mine() { return 1; }\n")
    lines = status_lines(run, "%load mine.cpp")
    assert lines[0].startswith("Compiling mine.cpp (")
    assert lines[-1] is None


def test_it_ends_before_the_cell_runs(run, impatient):
    code = "std::cout << std::endl; std::this_thread::sleep_for(std::chrono::milliseconds(50));"
    console = Statuses()
    console.stdout = console.lines.append
    run.shell.execute(code, name="cell", console=console)
    assert console.lines[-2:] == [None, "\n"]


@pytest.mark.parametrize("has_notice", [False, True])
def test_nothing_of_it_stays_in_a_notebook(tmp_path, has_notice):
    """Clang is held until the line shows."""
    shown, frontends = [], []

    class Client(NotebookClient):
        def process_message(self, msg, cell, cell_index):
            if "Compiling" in msg["content"].get("data", {}).get("text/html", ""):
                shown.append(msg["msg_type"])
                while frontends:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        frontends.pop().resume()
            return super().process_message(msg, cell, cell_index)

    def hold(cell, cell_index):
        if cell_index:
            kernel = psutil.Process(client.km.provisioner.pid)
            for each in kernel.children(recursive=True):
                with contextlib.suppress(psutil.NoSuchProcess):
                    if each.name().startswith("livecxx-front"):
                        each.suspend()
                        frontends.append(each)

    code = "%flags -fwrapv\n" * has_notice + 'std::cout << "out"; 7'
    notebook = new_notebook(cells=[new_code_cell("int first;"), new_code_cell(code)])
    client = Client(notebook, kernel_name="livecxx", timeout=PATIENCE, on_cell_execute=hold)
    client.execute(cwd=tmp_path)
    assert shown[0] == ("update_display_data" if has_notice else "display_data")
    kinds = [each.output_type for each in notebook.cells[1].outputs]
    assert kinds == ["display_data"] * has_notice + ["stream", "execute_result"]
    assert "Compiling" not in nbformat.writes(notebook)
