"""How fast a cell's code runs, beside the same code compiled whole by clang++ -O2 -march=native.

Cells have the default checks, except in the last column. The program has none.

A file in workloads/ has three parts, with a line of dashes between them: definitions, which are
set apart by empty lines; variables; and statements, which leave their result in ``checksum``.
"""

import enum
import math
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import cells, peers
from benchmarks.harness.jupyter import Kind, launch
from benchmarks.harness.report import (
    WrongOutput,
    in_turn,
    milliseconds,
    options,
    print_head,
    print_row,
)

_IN_THE_MEAN = (
    *("matrix", "n-body", "sort", "hash-map", "strings", "virtual-calls", "eigen", "openmp"),
    *("nodes", "integer-sum"),
)
_OTHERS = ("numeric-function", "small-call")
_PREAMBLE = """
#include <chrono>
#include <cstdio>
const unsigned seed = {seed};
double now() {{
    using namespace std::chrono;
    return duration<double>(steady_clock::now().time_since_epoch()).count();
}}
"""
_TIMED = """
double checksum = 0;
double started = now();
{statements}
double elapsed = now() - started;
std::printf("%.17g %.9f\\n", checksum, elapsed);
"""


class Form(enum.Enum):
    FUNCTION = "In a function"
    ACROSS_CELLS = "Across cells"
    TOP_LEVEL = "At the top level"
    UNCHECKED = "In a function, `%check off`"


@dataclass(frozen=True)
class Workload:
    definitions: list[str]
    variables: str
    statements: str

    @classmethod
    def read(cls, name: str) -> "Workload":
        text = Path(__file__).with_name("workloads").joinpath(f"{name}.cpp").read_text()
        definitions, variables, statements = text.split("// ----\n")
        return cls(
            [_PREAMBLE.format(seed=cells.new_number()), *definitions.strip().split("\n\n")],
            variables,
            _TIMED.format(statements=statements),
        )

    def cells(self, form: Form) -> list[str]:
        function = f"void run() {{\n{self.variables}{self.statements}}}"
        if form is Form.FUNCTION:
            return ["\n".join([*self.definitions, function, "run();"])]
        if form is Form.UNCHECKED:
            return ["%check off", *self.cells(Form.FUNCTION)]
        if form is Form.ACROSS_CELLS:
            return [*self.definitions, function, "run();"]
        return ["\n".join(self.definitions), self.variables, self.statements]

    def compile(self, program: Path) -> None:
        source = self.cells(Form.FUNCTION)[0].removesuffix("run();") + "int main() { run(); }"
        peers.compile_natively(source, program)


def _times(workload: Workload, rounds: int) -> list[float]:
    """The native time, and then that of each form."""
    checksums = []

    def measure(form: Form | None) -> list[float]:
        if form is None:
            output = subprocess.check_output([program], text=True)
        else:
            with launch(Kind.LIVECXX) as kernel:
                output = "".join(kernel.run(cell)[1] for cell in workload.cells(form))
        checksum, seconds = map(float, output.split())
        checksums.append(checksum)
        if not math.isclose(checksum, checksums[0], rel_tol=1e-9):
            raise WrongOutput(f"{form} gave {checksum}, and clang++ {checksums[0]}")
        return [seconds]

    with tempfile.TemporaryDirectory() as folder:
        workload.compile(program := Path(folder, "native"))
        return [seconds for (seconds,) in in_turn([None, *Form], measure, rounds)]


def main() -> None:
    chosen = options(__doc__, [*_IN_THE_MEAN, *_OTHERS], rounds=3)
    print_head("Workload", "clang++", *(form.value for form in Form))
    for_the_mean = []
    for name in chosen.rows:
        native, *ours = _times(Workload.read(name), chosen.rounds)
        ratios = [seconds / native for seconds in ours]
        print_row(name, milliseconds(native), *(f"{ratio:.2f}" for ratio in ratios))
        if name in _IN_THE_MEAN:
            for_the_mean.append(ratios)
    if len(for_the_mean) == len(_IN_THE_MEAN):
        means = [statistics.geometric_mean(form) for form in zip(*for_the_mean, strict=True)]
        print_row("Geometric mean of the first ten", "", *(f"{m:.2f}" for m in means))
