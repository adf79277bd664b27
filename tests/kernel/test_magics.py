import re

import pytest

from livecxx.kernel.magics.registry import magics
from livecxx.kernel.magics.timing import duration
from support import ROOT


def test_help_and_the_manual_list_every_magic(run):
    listing, manual = run("%help").stdout, (ROOT / "docs/magics.md").read_text()
    for magic in magics().values():
        assert magic.summary.endswith(".")
        assert f"{magic.usage} " in listing
        assert f"`{magic.name}" in manual
    assert "%%writefile" in run("%help file").stdout


@pytest.mark.parametrize(
    ("cell", "piece"),
    [
        ("%hwo", "%who?"),
        ("%asm", "Usage: %asm NAME"),
        ("%executable", "%%executable?"),
        ("%matplotlib inline", "%help"),
        ("%ls", "Use !ls"),
        ("%who me", "no argument"),
        ("%opt 9", "Usage: %opt"),
        ("%checkpoint maybe", "Usage"),
        ("%cd nowhere", "not a folder"),
        ("%cd a\0b", "NUL"),
        ("%env NO_SUCH_VARIABLE", "not set"),
        ('%flags "-DA', "quotation"),
        ("%run missing.cpp", "missing.cpp: No such file"),
        ("%run /dev/zero", "not a file"),
        ("%%file\ntext", "Usage"),
        ("%%file .\ntext", "Is a directory"),
        ("%timeit", "Usage"),
        ("%timeit -r 0 1", "RUNS"),
        ("%type nothing", "In[1]:1:7"),
        ("%layout void", "no size"),
        ("%%asm\n1 + 1", "defines none"),
    ],
)
def test_misuse_is_explained(run, cell, piece):
    assert piece in run.fails(cell)


def test_magics_and_code_share_a_cell(run):
    cell = "int n = 1;\r\n!echo two\r\nstd::cout << n + 2;\r\n\xa0%opt\xa00\r\nn\xa0+ 3"
    outcome = run(cell)
    assert (outcome.stdout, outcome.result, outcome.said) == ("two\n3", "(int) 4", "")
    assert "In[2]:4:1" in run.fails("%opt 2 // again\nint m = 2;\n%who;\nnothing")
    assert run("m").result == "(int) 2"


def test_negation_or_command(run):
    assert run("!echo").stdout == "\n"
    assert run("bool echo = false;\n%opt 2\n!echo").result == "(bool) true"
    assert run("!echo still a command").stdout == "still a command\n"


def test_shell(run):
    assert run("""!printf '%s' "a\\\\b" '??/' é""").stdout == "a\\b??/é"
    assert "status 3" in run("!exit 3").said
    assert run("!cat").stdout == ""
    assert "Interrupted" in run.fails("!sleep 100\n!touch late", interrupt=1)
    assert run("!ls").stdout == ""


def test_folder_environment_and_flags(run_alone, tmp_path):
    run = run_alone
    run("%%file 我的 folder/answer.h\nint answer = ANSWER;")
    run("%cd 我的 folder\n%env GREETING=two words\n%env API_TOKEN=hunter2\n%flags -DANSWER=42")
    assert run('#include "answer.h"\nanswer').result == "(int) 42"
    assert run('!echo "$GREETING"; pwd').stdout == f"two words\n{tmp_path}/我的 folder\n"
    run("%env DB_PASSWD=hunter2\n%env MYSQL_PWD=hunter2\n%env Basic_Auth=hunter2")
    assert "hunter2" not in run("%env").stdout
    assert "%reset" in run("%flags -funsigned-char").said
    run("%reset")
    assert run("char(-1) > 0 && ANSWER == 42").result == "(bool) true"


def test_file_is_written_as_given(run, tmp_path):
    run('%%writefile "a b.txt"\n%who\n\xa0')
    run("%%file a b.txt -a\nlast\n")
    assert (tmp_path / "a b.txt").read_text() == "%who\n\xa0\nlast\n"


def test_run(run, tmp_path):
    (tmp_path / "my src").mkdir()
    (tmp_path / "my src/near.h").write_text("inline int near() { return 5; }")
    source = tmp_path / "my src/main.cpp"
    source.write_bytes(b'\xef\xbb\xbf#include "near.h"\r\nint main() { std::cout << near(); }\r\n')
    assert run("%run my src/main.cpp").stdout == "5"
    assert run("%run 'my src/main.cpp'\nnear()").result == "(int) 5"
    source.write_text("\nint broken = nothing;")
    assert "my src/main.cpp:2:14" in run.fails("%run my src/main.cpp")
    source.write_text("int n;", encoding="utf-16")
    assert "UTF-8" in run.fails("%run my src/main.cpp")


def test_clings_spellings(run):
    run("int n = 1;")
    run("n = 2;")
    assert run(".undo\nn").result == "(int) 1"
    run("#pragma cling optimize(3)")
    assert run.session.optimisation == 3


def test_time_keeps_definitions_and_results(run):
    outcome = run("%%time\nint n = 6;\nn * 7")
    assert (outcome.result, outcome.stdout[:10]) == ("(int) 42", "Wall time:")
    assert "In[2]:1:11" in run.fails("%time n + nothing")


def test_timeit_runs_each_loop(run):
    run("int calls = 0;")
    assert "of 3 runs, 1,000 loops each" in run("%timeit -n 1000 -r3 ++calls").stdout
    assert "of 1 run, 2 loops" in run("%%timeit -n2 -r1\nint step = 10;\ncalls += step;").stdout
    assert run("calls").result == "(int) 3020"
    assert "2 loops" in run("%%timeit -n2\n#include <syslog.h>\n+LOG_ERR").stdout


@pytest.mark.parametrize(
    "code",
    [
        "(void)peek(0)",
        "*wild + 1",
        "std::as_const(*wild);",
        "int n = *wild;",
        "for (int i = 0; i < 3; ++i) peek(i);",
    ],
)
def test_timeit_computes_what_is_discarded(run, code):
    """A read that the optimiser had dropped would not fault."""
    run("int *wild = reinterpret_cast<int *>(64); int peek(int i) { return wild[i]; }")
    assert "SIGSEGV" in run.fails(f"%timeit -n1 {code}")


def test_timeit_shows_errors_as_written(run):
    error = run.fails("%opt 2\n%timeit 1 + nothing")
    assert "In[1]:2:13" in error
    assert "livecxx" not in error
    error = run.fails("%%timeit\nint n = 0;\n1 + (n ? n : throw 7);")
    assert "In[2]:3" in error
    assert "3 | 1 + (n ? n : throw 7);" in error
    assert "livecxx" not in error


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0, "0 ns"), (1.234e-9, "1.23 ns"), (999.7e-6, "1 ms"), (12.34, "12.3 s"), (61, "1 min 1 s")],
)
def test_duration(seconds, text):
    assert duration(seconds) == text


def test_who_and_whos(run):
    assert "No cell" in run("%who").stdout
    run("#define N 3\nint n = 1; struct P { int x; }; namespace a { void f(int) {} }\n!true x")
    run('std::string n = "new"; n += "!";')
    assert run("%who").stdout.split() == ["N", "P", "a", "a::f", "n"]
    assert re.search(r'n +variable +std::string +In\[3\] +"new!"', run("%whos").stdout)


def test_type(run):
    run("std::vector<std::string> v; using Count = unsigned; int calls = 0;")
    types = run("%type v[0]\n%type Count\n%type ++calls + 1.0f;\n%type v").stdout
    assert types == "std::string &\nunsigned int\nfloat\nstd::vector<std::string>\n"
    assert run("calls").result == "(int) 0"


def test_layout(run):
    run("struct B { virtual ~B(); char c; }; struct D : B { int n; unsigned flag : 3; double d; };")
    assert run("%layout D").stdout == (
        "D: 32 bytes, aligned to 8\n"
        "Offset     Size  Member\n"
        "     0           B (base)\n"
        "     0        8    (vtable pointer)\n"
        "     8        1    char c\n"
        "     9        3  (padding)\n"
        "    12        4  int n\n"
        "  16:0   3 bits  unsigned int flag\n"
        "  16:3  61 bits  (padding)\n"
        "    24        8  double d\n"
    )


def test_listings_show_only_the_cells_functions(run):
    run("int earlier(int n) { return n * 3; } int offset;")
    code = "int square(int n) { return n * n + offset; }\n"
    code += "void grow(std::vector<int> &v) { v.resize(9); }"
    assembly, ir = run(f"%%asm\n{code}\nstd::abort();").stdout, run(f"%%ir\n{code}").stdout
    assert re.findall(r"^(\w+)\(.*:$", assembly, re.MULTILINE) == ["square", "grow"]
    assert re.findall(r"^define .*?@(\w+)\(", ir, re.MULTILINE) == ["square", "grow"]
    assert "imul" in assembly
    assert "mul nsw" in ir
    assert not re.search(r"_Z|\.cfi|dbg|livecxx", assembly + ir)
    assert "undeclared" in run.fails("square(2)")


def test_whos_lists_no_helper_and_no_reference_as_a_value(run):
    run("struct I {}; auto &operator<<(std::ostream &o, I) { return o << 1; }\nI{}")
    listed = run("int g = 3; int &r = g;\n%whos").stdout
    assert "livecxx" not in listed
    assert "refers to g" in listed


def test_asm_shows_functions_that_are_written_in_a_class(run):
    cell = "%%asm\nstruct B { int n; int twice() const { return 2 * n; } };"
    assert "B::twice() const:" in run(cell).stdout
