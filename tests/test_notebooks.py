"""Runs notebooks/*.ipynb. A cell's expectations are its "livecxx" metadata, as in test_cases.py."""

import nbformat
import pytest
from nbclient import NotebookClient

from support import PATIENCE, ROOT, Recorder, check

NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
FIRST_TIME_ONLY = ("says", "silent")  # A library loads once, for instance.


def outcome_of(cell):
    recorder = Recorder()
    for output in cell.outputs:
        recorder.take(output.output_type, output)
    return recorder.outcome


def play(path, folder, schedule):
    """Run the code cells in the order that ``schedule`` makes of their indexes."""
    notebook = nbformat.read(path, as_version=4)
    indexes = [index for index, cell in enumerate(notebook.cells) if cell.cell_type == "code"]
    client = NotebookClient(notebook, timeout=PATIENCE, startup_timeout=PATIENCE, allow_errors=True)
    first = {}
    with client.setup_kernel(cwd=folder):
        for index in schedule(indexes):
            cell = notebook.cells[index]
            print(f"--- {cell.source}")
            expected = cell.metadata.get("livecxx", {})
            client.clear_display_id_mapping(index)
            outcome = outcome_of(client.execute_cell(cell, index))
            if first.setdefault(index, outcome) is not outcome:
                expected = {key: expected[key] for key in expected if key not in FIRST_TIME_ONLY}
            check(expected, outcome)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
class TestNotebook:
    def test_twice_from_the_top(self, path, tmp_path):
        play(path, tmp_path, lambda indexes: indexes * 2)

    def test_each_cell_twice(self, path, tmp_path):
        play(path, tmp_path, lambda indexes: sorted(indexes * 2))

    def test_as_stored(self, path):
        notebook = nbformat.read(path, as_version=4)
        nbformat.validate(notebook)
        cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
        assert notebook.metadata.language_info.name == "c++"  # nbconvert highlights by it.
        assert any(cell.metadata.get("livecxx") for cell in cells)
        for cell in cells:
            expected = cell.metadata.get("livecxx", {})
            if cell.execution_count:
                check(expected, outcome_of(cell))
            fails = "error_has" in expected  # Without the tag, Run All stops there.
            assert fails == ("raises-exception" in cell.metadata.get("tags", ())), cell.source
