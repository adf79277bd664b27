"""Choosing a level, and that a session is as good with all checks as without."""

import json
import subprocess
import sys

import pytest

from livecxx.kernel import Session, UsageError
from support import ROOT, Notebook

PROGRAMS = sorted(ROOT.glob("tests/language/programs/*.cpp"))


def test_off_and_on_apply_at_once_and_to_earlier_code(run_alone):
    run = run_alone
    run("std::vector<int> v(3); v.reserve(9);\nint put(int at) { return v[at] = 1; }\nput(0);")
    run("auto held = &put;")
    run("%check off")
    assert run("%check").stdout == "Checks are off.\n"
    assert run("put(4) + held(5)").result == "(int) 2"
    run("%check on")
    assert "index 4" in run.fails("put(4)")
    assert "index 5" in run.fails("held(5)")


def test_all_checks_wait_for_a_reset_if_anything_is_defined(run_alone):
    run = run_alone
    run("%%python\nkept = 1")
    assert "%reset" in run("%check full").said
    assert run("%check on\n%reset\n1 + 1").result == "(int) 2"
    assert not run("%check full").said
    assert run.session.check == "full"
    run("%check on\n%reset\nint kept = 1;")
    assert "%reset" in run("%check full").said
    assert (run.session.check, run("kept").result) == ("on", "(int) 1")
    run("%reset")
    assert run.session.check == "full"
    run("int far = 40; int* gone = new int; delete gone;")
    assert "shift" in run.fails("1 << far")
    assert not run("%check on").said
    run("1 << far;")
    assert "freed" in run.fails("*gone")
    assert not run("%check full").said
    assert "shift" in run.fails("1 << far")


def test_sanitizer_flags_ask_for_all_checks():
    with Session(flags=["-fsanitize=address,undefined"]) as session:
        assert session.check == "full"
        assert "shift" in Notebook(session).fails("int far = 40; 1 << far")


def test_bad_levels_are_refused():
    with pytest.raises(UsageError, match="off, on or full"):
        Session(check="some")
    with pytest.raises(UsageError, match="in_process"):
        Session(check="full", in_process=True)


def test_a_kernel_can_be_installed_with_all_checks(tmp_path):
    command = [sys.executable, "-m", "livecxx.kernel", "install", "--check", "full"]
    subprocess.run([*command, "--prefix", tmp_path], check=True)
    spec = json.loads((tmp_path / "share/jupyter/kernels/livecxx-checked/kernel.json").read_text())
    assert "--check=full" in spec["argv"]
    assert spec["display_name"].startswith("C++23, all checks")


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_a_correct_program_gets_no_report(program, run, run_full):
    code = program.read_text(encoding="utf-8")
    outcome = run_full(code)
    assert (outcome.stdout, outcome.said) == (run(code).stdout, "")


def test_redefinition_rollback_and_values(run_checked):
    run = run_checked
    run("struct P { int x; }; std::vector<P> all{{1}}; int a[2]{1, 2}; const int c[]{1, 2};")
    run("int get() { return all[0].x + a[1] + c[1]; }\nauto held = &get;")
    run("std::vector<P> all{{10}, {20}}; int a[2]{3, 4}; const int c[]{5, 6};")
    run("int get() { return all[1].x + a[1] + c[1]; }")
    assert "null pointer" in run.fails("all.clear(); *(volatile int*)nullptr = 1;")
    assert run("held()").result == "(int) 30"
    run("all.push_back({30});")
    run("%undo")
    assert run("all").result == "(std::vector<P>) { { x = 10 }, { x = 20 } }"
    for number in range(20):  # Old code is packed away.
        run(f'std::string name{number} = "{number}";')
    assert run("name0 + name19").result == '(std::string) "019"'


def test_threads_forks_and_libraries(run_full):
    outcome = run_full("""#include <sys/wait.h>
        #include <zlib.h>
        std::vector<long> parts(1000);
        #pragma omp parallel for
        for (int i = 0; i < 1000; ++i) parts[i] = std::to_string(i).size();
        int status = -1;
        if (fork() == 0) _exit(3);
        wait(&status);
        std::cout << std::ranges::fold_left(parts, 0, std::plus()) << WEXITSTATUS(status);
        crc32(0, (const Bytef*)"abc", 3)""")
    assert (outcome.stdout, outcome.result) == ("28903", "(unsigned long) 891568578")
    assert "warning" not in outcome.said
    assert "interrupted" in run_full.fails("for (;;) {}", interrupt=1)
    assert "stack overflow" in run_full.fails("void down() { down(); }\ndown();")
