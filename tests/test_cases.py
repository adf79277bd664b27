"""Runs cases/*.json, each case in an empty session and an empty folder.

A case is {"name", "cells", "setup"?, "kernel"?}. "setup" is a shell command to run in the folder
first, and "kernel" names the kernelspec to run the case in, such as "livecxx17".
A cell is {"code"} and any of these:

    stdout       all that it prints to standard output
    stdout_has   pieces of that output
    result       the text of its result; "" where it must have none
    result_has   pieces of that text
    says         pieces of its standard error and displayed text, where notices and warnings go
    silent       true where it must give no notice or warning
    mime         a MIME type that its result or one of its displays carries
    error_has    it fails, and its error holds these pieces; without this, it must succeed
    lacks        pieces that none of its output, notices, result or error may hold
    id           the notebook cell that it is run from, sent as JupyterLab sends it
    stdin        lines that answer its requests for input
    interrupt    seconds after which it is interrupted
"""

import json
import subprocess

import pytest

from support import ROOT, Kernel, Outcome, check

CASES = {
    f"{file.stem}:{case['name']}": case
    for file in sorted(ROOT.glob("tests/cases/*.json"))
    for case in json.loads(file.read_text())
}
CASE_KEYS = {"name", "cells", "setup", "kernel"}
OPTIONS = {"stdin": "stdin", "interrupt": "interrupt", "id": "cell_id"}
LASTING_SETTINGS = (
    "%pkg",
    "%flags",
    "flags:-l",
    "%check ",
    "%env",
    "_path",
    ".I ",
)  # A reset does not undo these.
THROUGH_JUPYTER = [
    *(name for name in CASES if name.startswith("main-job:")),
    "edited-cells:edited-signature-replaces-its-own-cells-function",
]


def play(case, cells):
    if unknown := case.keys() - CASE_KEYS:
        raise ValueError(f"unknown keys: {sorted(unknown)}")
    for cell in case["cells"]:
        print(f"--- {cell['code']}")
        options = {option: cell[key] for key, option in OPTIONS.items() if key in cell}
        check(cell, cells.attempt(cell["code"], **options))


@pytest.mark.parametrize("name", CASES)
def test_case(name, request, tmp_path):
    case = CASES[name]
    if "setup" in case:
        subprocess.run(case["setup"], shell=True, check=True, cwd=tmp_path)
    lasts = any(setting in cell["code"] for cell in case["cells"] for setting in LASTING_SETTINGS)
    if case.get("kernel") == "livecxx-c" and not lasts:
        play(case, request.getfixturevalue("run_c"))
    elif "kernel" in case:
        with Kernel(case["kernel"], cwd=tmp_path) as kernel:
            play(case, kernel)
    else:
        play(case, request.getfixturevalue("run_alone" if lasts or "setup" in case else "run"))


@pytest.mark.parametrize("name", THROUGH_JUPYTER)
def test_case_through_jupyter(name, tmp_path):
    with Kernel(cwd=tmp_path) as kernel:
        play(CASES[name], kernel)


@pytest.mark.parametrize(
    "cell", [{"error_has": []}, {"error_has": [""]}, {"error_has": "oops"}, {"eror_has": ["oops"]}]
)
def test_an_expectation_that_checks_nothing_is_refused(cell):
    with pytest.raises(ValueError, match="ror_has"):
        check(cell, Outcome(error="oops"))


def test_a_case_with_an_unknown_key_is_refused():
    with pytest.raises(ValueError, match="kernal"):
        play({"name": "typo", "cells": [], "kernal": "livecxx17"}, None)


@pytest.mark.parametrize(
    "outcome", [Outcome(stdout="a secret"), Outcome(said="a secret"), Outcome(error="a secret")]
)
def test_lacks_looks_everywhere(outcome):
    expected = {"error_has": ["a"]} if outcome.error else {}
    check(expected | {"lacks": ["password"]}, outcome)
    with pytest.raises(AssertionError):
        check(expected | {"lacks": ["secret"]}, outcome)
