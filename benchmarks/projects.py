"""What working on one's own project costs, through Jupyter."""

import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.harness import cache, cells
from benchmarks.harness.jupyter import Kind, launch
from benchmarks.harness.peers import toolchain
from benchmarks.harness.report import (
    Ratio,
    milliseconds,
    options,
    print_head,
    print_ratios,
    print_row,
)

_EDITED = {
    "words.cpp": """
#include <algorithm>
#include <map>
#include <sstream>
#include <string>
#include <vector>
extern "C" int answer() {{
    std::istringstream text("to be or not to be");
    std::map<std::string, int> counts;
    for (std::string word; text >> word;) ++counts[word];
    std::vector<int> sorted;
    for (const auto &entry : counts) sorted.push_back(entry.second);
    std::sort(sorted.begin(), sorted.end());
    return sorted.back() - 2 + {number};
}}
""",
    "small.c": """
#include <stdio.h>
#include <stdlib.h>
int answer(void) {{
    char text[32];
    snprintf(text, sizeof text, "%d", {number});
    return atoi(text);
}}
""",
}
_FILES = 1000
_CELLS = 60


def _describe(folder: Path, sources: list[str]) -> None:
    commands = [
        {"directory": str(folder), "file": name, "command": f"cc -O2 -I. -c {name}"}
        for name in sources
    ]
    (folder / "compile_commands.json").write_text(json.dumps(commands))


def _edit(name: str, rounds: int) -> Ratio:
    followed, compiled = [], []
    with tempfile.TemporaryDirectory() as folder, launch(Kind.LIVECXX) as kernel:
        source = Path(folder, name)
        source.write_text(_EDITED[name].format(number=0))
        _describe(Path(folder), [name])
        kernel.time(f'%project {folder}\nextern "C" int answer();\nanswer()', "(int) 0")
        cache.settle()
        clang = toolchain() / ("bin/clang" if name.endswith(".c") else "bin/clang++")
        for _ in range(rounds):
            number = cells.new_number()
            source.write_text(_EDITED[name].format(number=number))
            followed.append(kernel.time("answer()", f"(int) {number}"))
            time.sleep(0.1)  # The kernel takes its checkpoint after it has answered.
            started = time.perf_counter()
            subprocess.run([clang, "-O2", "-c", name], cwd=folder, check=True)
            compiled.append(time.perf_counter() - started)
    work = f"From saving a one-line edit of `{name}` to the new result"
    basis = "`clang -O2 -c` of that file"
    return Ratio(work, statistics.median(followed), basis, statistics.median(compiled))


def _unchanged() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "parts.h").write_text("".join(f"int part{n}(void);\n" for n in range(_FILES)))
        for n in range(_FILES):
            rest = " + ".join(f"part{each}()" for each in range(10 * n + 1, _FILES)[:10]) or "0"
            code = f'#include "parts.h"\nint part{n}(void) {{ return 1 + {rest}; }}\n'
            Path(folder, f"part{n}.c").write_text(code)
        _describe(Path(folder), [f"part{n}.c" for n in range(_FILES)])
        with launch(Kind.LIVECXX) as plain, launch(Kind.LIVECXX) as kernel:
            kernel.time(f'%project {folder}\nextern "C" int part0();')
            print_head("A project of 1,000 files, unchanged", "Added to a cell")
            for state in ("open", "all linked"):
                if state != "open":
                    kernel.time("part0()", f"(int) {_FILES}")
                cache.settle()
                samples = [
                    [each.time(*cells.first_output()) for each in (plain, kernel)]
                    for _ in range(_CELLS)
                ]
                without, within = map(statistics.median, zip(*samples, strict=True))
                added = within - without
                print_row(state, f"{milliseconds(added)} (to {milliseconds(without)})")


def main() -> None:
    chosen = options(__doc__, ("edit", "unchanged"), rounds=7)
    if "edit" in chosen.rows:
        print_ratios([_edit(name, chosen.rounds) for name in _EDITED])
        print()
    if "unchanged" in chosen.rows:
        _unchanged()
