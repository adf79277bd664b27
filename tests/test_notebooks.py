"""Runs notebooks/*.ipynb. A cell's expectations are its "livecxx" metadata, as in test_cases.py."""

import nbformat
import pytest
from nbclient import NotebookClient

from support import PATIENCE, ROOT, Recorder, check

FIRST_TIME_ONLY = ("says", "silent")  # A library loads once, for instance.

each_notebook = pytest.mark.parametrize(
    "path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem
)


def outcome_of(cell):
    recorder = Recorder()
    for output in cell.outputs:
        recorder.take(output.output_type, output)
    return recorder.outcome


def expected_again(expected, first):
    """A cell that runs again shows what it showed, unless it names only pieces of that."""
    same = {
        key: getattr(first, key) for key in ("stdout", "result") if f"{key}_has" not in expected
    }
    return same | {key: expected[key] for key in expected if key not in FIRST_TIME_ONLY}


@each_notebook
def test_each_cell_twice_and_then_all_again(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    indexes = [index for index, cell in enumerate(notebook.cells) if cell.cell_type == "code"]
    client = NotebookClient(notebook, timeout=PATIENCE, startup_timeout=PATIENCE, allow_errors=True)
    first = {}
    with client.setup_kernel(cwd=tmp_path):
        for index in [*sorted(indexes * 2), *indexes]:
            cell = notebook.cells[index]
            print(f"--- {cell.source}")
            expected = cell.metadata.get("livecxx", {})
            client.clear_display_id_mapping(index)
            outcome = outcome_of(client.execute_cell(cell, index))
            # IPython says so if an extension is loaded already.
            repeats = index in first and "%load_ext" not in cell.source
            check(expected_again(expected, first[index]) if repeats else expected, outcome)
            first.setdefault(index, outcome)


@each_notebook
def test_as_stored(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    # nbconvert highlights by it.
    assert notebook.metadata.language_info.name == notebook.metadata.kernelspec.language
    assert any(cell.metadata.get("livecxx") for cell in cells)
    for cell in cells:
        expected = cell.metadata.get("livecxx", {})
        if cell.execution_count:
            check(expected, outcome_of(cell))
        fails = "error_has" in expected  # Without the tag, Run All stops there.
        assert fails == ("raises-exception" in cell.metadata.get("tags", ())), cell.source
