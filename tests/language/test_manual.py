"""The examples of docs/cells.md do what their comments say. Each section is a session."""

import re

import pytest

from support import ROOT

SECTIONS = {
    section.partition("\n")[0]: cells
    for section in (ROOT / "docs/cells.md").read_text().split("\n## ")
    if (cells := re.findall(r"```cpp\n(.*?)\n```", section, re.DOTALL))
}


@pytest.mark.parametrize("section", SECTIONS)
def test_the_examples(run, section):
    for cell in SECTIONS[section]:
        code, _, comment = cell.partition("\n// ")
        kind, _, expected = comment.partition(": ")
        outcome = run.attempt(code)
        assert (outcome.error is not None) == (kind == "error"), outcome.error
        assert outcome.result == (expected if kind == "result" else "")
        if kind == "prints":
            assert outcome.stdout == expected
        elif kind in ("error", "notice"):
            assert expected in (outcome.error or outcome.said)
