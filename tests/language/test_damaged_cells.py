"""Real cells with tokens dropped, doubled or swapped either compile or are refused, cleanly."""

import json
import random
import re

import pytest

from livecxx.kernel import CompileError
from support import FUZZ_ROUNDS, ROOT

CASES = [
    [cell["code"] for cell in case["cells"]]
    for name in ("language", "codegen", "redefinition", "defining-again")
    for case in json.loads((ROOT / f"tests/cases/{name}.json").read_text())
    if not any("error_has" in cell or cell["code"].startswith("%") for cell in case["cells"])
]


def damage(code, chance):
    pieces = re.findall(r"\s*(?:\w+|\S)", code)
    for _ in range(chance.randint(1, 2)):
        a, b = chance.randrange(len(pieces)), chance.randrange(len(pieces))
        pieces[a], pieces[b] = chance.choice(
            [(" ", pieces[b]), (pieces[a] * 2, pieces[b]), (pieces[b], pieces[a])]
        )
    return "".join(pieces)


@pytest.mark.parametrize("seed", range(12 * FUZZ_ROUNDS))
def test_a_damaged_cell_leaves_no_trace(run, seed):
    chance = random.Random(seed)
    for code in chance.choice(CASES):
        for _ in range(5):
            damaged = damage(code, chance)
            try:
                # Not run: such code may loop for ever.
                run.session.compiler.preview(damaged, "damaged")
            except CompileError as error:
                assert "error: " in error.report, f"{error}\n{damaged}"
        run(code)
