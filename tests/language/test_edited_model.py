"""Notebooks that are edited at random, held against their last version compiled by clang++.

After each edit the user does only what the notices ask: no other cell is run again.
"""

import random
import re
import subprocess
from dataclasses import dataclass

import pytest

from support import FUZZ_ROUNDS, toolchain

CELLS, EDITS = 8, 40
HEADERS = ("atomic", "cstdio", "fstream", "mutex", "numeric", "string", "thread", "vector")
GROUNDWORK = """
struct Counted {
    static inline int live;
    int *value;
    explicit Counted(int value) : value(new int(value)) { ++live; }
    ~Counted() { --live; delete value; }
};
std::mutex mutexes[20];
int sum_of(const char *file) {
    std::ifstream in(file);
    int sum = 0;
    for (int n; in >> n;) sum += n;
    return sum;
}
"""


@dataclass(frozen=True)
class Kind:
    """@ is the cell's index, # a number, TYPE a type, and EARLIER the value of a cell above."""

    definitions: str
    value: str
    statements: str = ""


KINDS = (
    Kind("TYPE f@(TYPE x) { return x / 2 + # + EARLIER; }", "f@(5)"),
    Kind("template <class T> TYPE f@(T x, TYPE y) { return x + y / 2 + # + EARLIER; }", "f@(1, 5)"),
    Kind(
        "struct S@ { static inline TYPE seen = 1;\n"
        "            static int next() { static int n; return ++n; } };",
        "S@::seen",
        "S@::seen += S@::next() * # + S@::next();",
    ),
    Kind(
        "template <class T> struct S@ { static inline std::vector<T> all{1}; };",
        "S@<int>::all.size()",
        "S@<int>::all.resize(S@<int>::all.size() + #);",
    ),
    Kind("Counted a@(#), b@(1); int *p@ = a@.value;", "*p@"),
    Kind(
        'std::ofstream out@("@.txt"); std::lock_guard held@(mutexes[@]);',
        '(out@.flush(), sum_of("@.txt"))',
        'for (int i = 0; i < #; ++i) out@ << 1 << " ";',
    ),
    Kind(
        "std::vector<TYPE> data@(50, #); std::atomic<long> sum@;\n"
        "std::jthread worker@([](std::stop_token stop) { while (!stop.stop_requested()) {\n"
        "    sum@ = std::accumulate(data@.begin(), data@.end(), 0);\n"
        "    std::this_thread::sleep_for(std::chrono::milliseconds(5)); } });",
        "sum@.load()",
        "while (!sum@) std::this_thread::yield();",
    ),
)


class Notebook:
    def __init__(self, run, seed):
        self.run, self.random = run, random.Random(seed)
        self.kinds = [*self.random.sample(KINDS, len(KINDS)), *KINDS[: CELLS - len(KINDS)]]
        self.versions = {}
        self.cell_of = {"In[1]": None}
        run(GROUNDWORK)
        for index in range(CELLS):
            self.edit(index)

    def value(self, index):
        return self.kinds[index].value.replace("@", str(index))

    def edit(self, index):
        kind = self.kinds[index]
        choices = {
            "EARLIER": self.value(self.random.randrange(index)) if index else "0",
            "TYPE": self.random.choice(("int", "int", "long", "double")),
            "#": str(self.random.randint(1, 9)),
            "@": str(index),
        }
        self.versions[index] = [
            re.sub("|".join(choices), lambda word: choices[word[0]], part)
            for part in (kind.definitions, kind.statements)
        ]
        self.run_again(index)

    def run_again(self, index):
        said = self.attempt(index, "\n".join(self.versions[index]), self.run).said
        assert not said or "still use" in said, said
        for stale in sorted({self.cell_of[name] for name in re.findall(r"In\[\d+\]", said)}):
            assert stale > index, said
            self.run_again(stale)

    def mistype(self, index):
        self.attempt(index, "\n".join(self.versions[index]) + "\nundeclared;", self.run.fails)

    def attempt(self, index, code, how):
        print(code, end="\n\n")  # A failed test then shows the edits that led to it.
        self.cell_of[f"In[{len(self.cell_of) + 1}]"] = index
        return how(code, cell_id=str(index))

    def report(self):
        terms = ["Counted::live", *map(self.value, range(CELLS))]
        return "".join(f'std::printf("%g ", double({term}));\n' for term in terms)

    def as_program(self):
        parts = [*(f"#include <{header}>" for header in HEADERS), GROUNDWORK]
        for index, (definitions, statements) in sorted(self.versions.items()):
            parts += [definitions, f"bool ran{index} = ([] {{ {statements} }}(), true);"]
        return "\n".join([*parts, f"int main() {{ {self.report()} }}"])


def output_of(program, folder):
    folder.mkdir()
    flags = ["-std=c++20", "-pthread", "-fuse-ld=lld", f"-Wl,-rpath,{toolchain() / 'lib'}"]
    command = [toolchain() / "bin/clang++", *flags, "-xc++", "-", "-o", folder / "program"]
    subprocess.run(command, input=program, text=True, check=True)
    return subprocess.check_output([folder / "program"], cwd=folder, text=True)


@pytest.mark.parametrize("seed", range(3 * FUZZ_ROUNDS))
def test_an_edited_notebook_agrees_with_the_edited_program(run, seed, tmp_path):
    notebook = Notebook(run, seed)
    acts = [notebook.edit, notebook.run_again, notebook.mistype]
    for act in notebook.random.choices(acts, [6, 3, 1], k=EDITS):
        act(notebook.random.randrange(CELLS))
    assert run(notebook.report()).stdout == output_of(notebook.as_program(), tmp_path / "native")
