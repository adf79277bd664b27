"""The check that `make lint` runs on the frontend's includes can fail."""

import subprocess
import sys

import pytest

from support import ROOT


@pytest.mark.parametrize(
    ("folder", "header", "is_allowed"),
    [
        ("Parse", "Redefine/Reruns.h", True),
        ("Redefine", "Parse/CellParser.h", False),
        ("Redefine", "CodeGen/Emitter.h", False),
        ("CodeGen", "Redefine/Uses.h", False),
        ("Basic", "../Server/Wire.h", False),
        ("Unlisted", "Basic/Cell.h", False),
    ],
)
def test_includes_run_one_way(tmp_path, folder, header, is_allowed):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "File.cpp").write_text(f'#include "{header}"\n')
    command = [sys.executable, ROOT / "frontend/check_layers.py", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode == 0) == is_allowed
    assert (header in result.stderr) != is_allowed
