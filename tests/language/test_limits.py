"""Each limit of docs/cells.md refuses clearly, and keeps the session."""

import os

import pytest

from livecxx.kernel import CompileError, Session
from livecxx.kernel.session.compiling import prelude

DOUBLINGS = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40))
REFUSED = {
    "size": ("int a;" + " " * 4_000_000, "4,000,000 characters"),
    "nul": ("int a;\nint\0b;", "line 2 holds a NUL"),
    "surrogate": ('\n\n"\ud800"', "line 3 holds half of a surrogate pair"),
    "brackets": ("(" * 5000 + "1" + ")" * 5000, "nesting level exceeded"),
    "blocks": ("{" * 5000 + "}" * 5000, "nesting level exceeded"),
    "templates": ("template <int N> struct R : R<N + 1> {}; R<0> r;", "maximum depth"),
    "constants": ("constexpr int f() { for (;;); } constexpr int k = f();", "step limit"),
    "macros": (f"#define M0 ;\n{DOUBLINGS}M40", "tokens"),
    "device": ('#include "/dev/zero"', "not a regular file"),
    "pipe": ('#include "pipe.h"', "not a regular file"),
    "self-inclusion": ('#include "self.h"', "nested too deeply"),
    "compiler-crash": ("#pragma clang __debug crash", "Clang crashed"),
    "operators": ("!" * 100_000 + "1", "Clang crashed"),
}


@pytest.mark.parametrize("limit", REFUSED)
def test_a_refusal_keeps_the_session(run, tmp_path, limit):
    os.mkfifo(tmp_path / "pipe.h")
    (tmp_path / "self.h").write_text('#include "self.h"\n')
    code, reason = REFUSED[limit]
    run("int kept = 7;")
    error = run.fails(code)
    assert reason in error
    assert len(error) < 20_000
    assert run("kept").result == "(int) 7"


def test_the_compilers_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(prelude, "MEMORY_LIMIT", 1 << 30)
    with Session() as session:
        session.execute("int kept = 7;")
        with pytest.raises(CompileError, match="more than 1 GB of memory"):
            session.execute("std::make_index_sequence<2'000'000'000> all;")
        assert str(session.execute("kept")) == "(int) 7"


def test_a_long_cell_runs(run):
    lines = [f"int f{n}(int x) {{ return x + {n}; }}\nsum += f{n}(1);" for n in range(2000)]
    assert run("long sum = 0;\n" + "\n".join(lines) + "\nsum").result == "(long) 2001000"
