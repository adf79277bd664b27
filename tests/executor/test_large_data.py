"""Data that cells rewrite is copied between cells, and rolls back as exactly as any other."""

import pytest

from livecxx.kernel.session.running import checkpoint_store

PAGES = 96 * 256  # of the data: a piece, and part of another
HELPERS = """#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
long faults() { rusage use; getrusage(RUSAGE_SELF, &use); return use.ru_minflt; }
long rewrite() { long before = faults(); for (long& each : data) ++each; return faults() - before; }
long value() { return std::ranges::count(data, data[0]) == std::ssize(data) ? data[0] : -1; }
long resident() { long all, n; std::ifstream("/proc/self/statm") >> all >> n; return n; }"""
VECTOR = f"std::vector<long> data({PAGES * 512}, 1);"
ARRAY = f"long data[{PAGES * 512}];\nstd::ranges::fill(data, 1);"


def number(run, code):
    return int(run(code).result.split()[-1])


def warm(run, data=VECTOR):
    """Leaves each element at 2."""
    run(f"{data}\n{HELPERS}")
    assert number(run, "rewrite()") > PAGES / 2


@pytest.mark.parametrize("checks", ["on", "off"])
@pytest.mark.parametrize("data", [VECTOR, ARRAY], ids=["vector", "array"])
def test_rewriting_takes_no_faults_and_rolls_back(run_alone, data, checks):
    run = run_alone
    if checks == "off":
        run("%check off")
    warm(run, data)
    for _ in range(3):
        assert number(run, "rewrite()") < PAGES / 10
    run.fails("rewrite(); std::abort();")
    assert number(run, "value()") == 5
    run("rewrite();")
    run("rewrite();")
    run("%undo")
    assert number(run, "value()") == 6


def test_a_small_change_is_in_the_checkpoint(run):
    warm(run)
    run("data[5'000'001] = 9;")
    run.fails("rewrite(); std::abort();")
    assert number(run, "data[5'000'001] * 10 + data[5'000'002]") == 92


def test_data_that_is_only_read_is_shared(run):
    run(f"{VECTOR}\n{HELPERS}")
    alone = number(run, "value(); resident()")
    assert number(run, "value(); resident()") < alone + PAGES / 4
    for _ in range(3):
        run("rewrite();")
    assert number(run, "resident()") < alone + PAGES * 2.25
    for _ in range(3):
        run("value();")
    assert number(run, "resident()") < alone + PAGES / 4


def test_a_fork_of_the_cells_has_the_data(run):
    warm(run)
    assert number(run, "int status; if (!fork()) _exit(value()); wait(&status); status >> 8") == 2


def test_freed_and_protected_data(run):
    warm(run)
    run(
        "void* middle = (void*)(long(&data[5'000'000]) & -4096); mprotect(middle, 4096, PROT_NONE);"
    )
    run("mprotect(middle, 4096, PROT_READ | PROT_WRITE); rewrite();")
    run("data = std::vector<long>();")
    run("%undo")
    assert number(run, "value()") == 3


def test_a_thread_that_writes_is_caught_at_one_moment(run):
    warm(run)
    run("""std::jthread writer([](std::stop_token token) {
            volatile long *first = &data[1'000'000], *last = &data[data.size() - 1'000'000];
            for (long n = 3; !token.stop_requested(); ++n) *first = n, *last = n;
        });""")
    run.fails("std::abort();")
    assert number(run, "data[1'000'000] - data[data.size() - 1'000'000]") in (0, 1)


def test_time_says_what_the_checkpoint_took(run, monkeypatch):
    monkeypatch.setattr(checkpoint_store, "_COSTLY_MILLISECONDS", 0)
    monkeypatch.setattr(checkpoint_store, "_COSTLY_SHARE", 0)
    monkeypatch.setattr(checkpoint_store, "_COSTLY_BYTES", PAGES * 2048)
    run(f"{VECTOR}\n{HELPERS}")
    assert "the checkpoint's" in run("%time rewrite();").stdout
    assert "the checkpoint's" not in run("%time rewrite();").stdout
