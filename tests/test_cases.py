"""Runs cases/*.json, each case in an empty session and an empty folder.

A case is {"name", "cells", "setup"?}, where "setup" is a shell command to run in the folder first.
A cell is {"code"} and any of these:

    stdout       all that it prints to standard output
    stdout_has   pieces of that output
    result       the text of its result; "" where it must have none
    result_has   pieces of that text
    says         pieces of its standard error and displayed text, where notices and warnings go
    silent       true where it must give no notice or warning
    mime         a MIME type that its result or one of its displays carries
    error_has    it fails, and its error holds these pieces; without this, it must succeed
    stdin        lines that answer its requests for input
    interrupt    seconds after which it is interrupted
"""

import json
import subprocess

import pytest

from support import ROOT, Kernel, check

CASES = {
    f"{file.stem}:{case['name']}": case
    for file in sorted(ROOT.glob("tests/cases/*.json"))
    for case in json.loads(file.read_text())
}
LASTING_SETTINGS = ("%pkg", "%flags", "%env", "_path", ".I ")  # A reset does not undo these.


def play(case, cells):
    for cell in case["cells"]:
        print(f"--- {cell['code']}")
        options = {key: cell[key] for key in ("stdin", "interrupt") if key in cell}
        check(cell, cells.attempt(cell["code"], **options))


@pytest.mark.parametrize("name", CASES)
def test_case(name, request, tmp_path):
    case = CASES[name]
    if "setup" in case:
        subprocess.run(case["setup"], shell=True, check=True, cwd=tmp_path)
    lasts = any(setting in cell["code"] for cell in case["cells"] for setting in LASTING_SETTINGS)
    play(case, request.getfixturevalue("run_alone" if lasts or "setup" in case else "run"))


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("main-job:")])
def test_case_through_jupyter(name, tmp_path):
    with Kernel(cwd=tmp_path) as kernel:
        play(CASES[name], kernel)
