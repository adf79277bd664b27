"""Running out of memory, under an rlimit or in a control group that is made of plain files."""

import contextlib
import os
import subprocess
import sys
import threading

import psutil
import pytest

from livecxx.executor import memory
from livecxx.kernel import Session
from support import Notebook

MB = 1 << 20
LIMIT = """#include <sys/resource.h>
int kept = 1;
{
    long pages; std::ifstream("/proc/self/statm") >> pages;
    rlimit limit{rlim_t(pages * 4096 + (200 << 20)), RLIM_INFINITY};
    setrlimit(RLIMIT_AS, &limit);
}"""


@pytest.mark.parametrize(
    "cell",
    [
        "for (;;) { volatile char* p = new char[1000]; *p = 1; }",
        "std::list<int> all; for (;;) all.push_back(1);",
        "for (;;) *(volatile char*)malloc(1000) = 1;",
        "std::thread([] { for (;;) { volatile char* p = new char[1000]; *p = 1; } }).join();",
    ],
)
def test_using_up_the_address_space_costs_one_cell(run, cell):
    run(LIMIT)
    outcome = run.attempt(f"kept = 2;\n{cell}")
    assert "out of memory" in outcome.error
    assert "was rolled back" in outcome.error
    assert "Traceback" not in outcome.said
    assert run("std::vector<int> big(20'000'000, kept);\nbig.back()").result == "(int) 1"


def test_one_request_that_is_too_large_is_an_ordinary_exception(run):
    run(LIMIT)
    assert "uncaught std::bad_alloc" in run.fails("kept = 2;\nstd::vector<char> v(1L << 32);")
    assert run("kept").result == "(int) 2"


def test_a_cell_that_catches_bad_alloc_leaves_room_for_the_one_that_frees(run):
    run(LIMIT)
    fill = "std::list<int> all;\ntry { for (;;) all.push_back(1); } catch (std::bad_alloc&) {}"
    assert run(f"{fill}\nall.size() > 1000").result == "(bool) true"
    assert run("all.clear();\nall.size()").result == "(unsigned long) 0"


class Group:
    """Stands in for a control group. It limits nothing."""

    def __init__(self, folder, monkeypatch, membership="0::/pod/box\n", **files):
        self.folder = folder
        (folder / "membership").write_text(membership)
        (folder / "meminfo").write_text("MemTotal: 99000000 kB\nMemAvailable: 90000000 kB\n")
        monkeypatch.setattr(memory, "_HIERARCHY", str(folder))
        monkeypatch.setattr(memory, "_MEMBERSHIP", str(folder / "membership"))
        monkeypatch.setattr(memory, "_MEMINFO", str(folder / "meminfo"))

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        (self.folder / "new").write_text(f"{text}\n")
        (self.folder / "new").replace(path)


def test_the_nearest_limit_counts_and_tmpfs_counts_against_it(tmp_path, monkeypatch):
    group = Group(tmp_path, monkeypatch)
    group.write("pod/box/memory.max", 900 * MB)
    group.write("pod/box/memory.high", "max")
    group.write("pod/box/memory.stat", f"anon {100 * MB}\nfile {700 * MB}\nshmem {200 * MB}")
    assert memory.Limits().room() == memory.Room(600 * MB, 900 * MB)
    group.write("pod/memory.high", 800 * MB)
    group.write("pod/memory.stat", f"anon {300 * MB}")
    assert memory.Limits().room() == memory.Room(500 * MB, 800 * MB)


def test_version_1_and_swap(tmp_path, monkeypatch):
    group = Group(tmp_path, monkeypatch, "5:cpu:/other\n4:memory:/box\n")
    group.write("meminfo", "MemTotal: 99000000 kB\nMemAvailable: 9000000 kB\nSwapFree: 9000000 kB")
    group.write("memory/box/memory.limit_in_bytes", 900 * MB)
    group.write("memory/box/memory.memsw.limit_in_bytes", 1000 * MB)
    group.write("memory/box/memory.stat", f"total_rss {100 * MB}\ntotal_shmem {200 * MB}")
    assert memory.Limits().room().free == 600 * MB
    assert memory.Limits().room(with_swap=True).free == 700 * MB


@pytest.fixture
def contained(tmp_path, monkeypatch):
    """A session in a group of 1,000 MB. ``used`` says how much the group's files show in use."""
    group = Group(tmp_path, monkeypatch)
    group.write("pod/memory.max", 1000 * MB)
    group.write("pod/memory.stat", f"anon {700 * MB}")
    monkeypatch.chdir(tmp_path)
    with Session() as session:
        yield Notebook(session), group


@contextlib.contextmanager
def charging(group, used):
    """Keep the group's files up to date with a function."""
    done = threading.Event()

    def update():
        while not done.wait(0.002):
            with contextlib.suppress(psutil.Error):
                group.write("pod/memory.stat", f"anon {used()}")

    thread = threading.Thread(target=update)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        group.write("pod/memory.stat", f"anon {700 * MB}")


# It takes 400 MB at most, slowly enough for a busy machine, and then waits to be ended.
GROW = """#include <unistd.h>
int kept = 1;
void grow() {
    for (int i = 0; i < 400; ++i) {
        char* volatile block = new char[1 << 20];
        memset(block, 1, 1 << 20);
        usleep(2000);
    }
    sleep(60);
}"""


def test_a_cell_is_ended_before_its_container_is_full(contained):
    run, group = contained
    run(GROW)
    for cell in (
        "grow();",
        "sigset_t all; sigfillset(&all); sigprocmask(SIG_BLOCK, &all, 0); grow();",
    ):
        executor = psutil.Process(run.session.execute("getpid()").to_python())
        base = 700 * MB - executor.memory_info().rss
        with charging(group, lambda: max(base + executor.memory_info().rss, 700 * MB)):  # noqa: B023
            error = run.fails(f"#include <csignal>\nkept = 2;\n{cell}")
        assert "out of memory" in error
        assert "was rolled back" in error
        assert run("kept").result == "(int) 1"


def test_a_thread_that_grows_between_cells_is_ended(contained):
    run, group = contained
    run(GROW)
    executor = psutil.Process(run.session.execute("getpid()").to_python())
    base = 700 * MB - executor.memory_info().rss
    with charging(group, lambda: base + executor.memory_info().rss):
        run("std::thread(grow).detach();")
        executor.wait(50)
    outcome = run("kept")
    assert outcome.result == "(int) 1"
    assert "out of memory" in outcome.said


def test_a_command_that_fills_tmpfs_is_ended_and_later_cells_still_run(contained):
    run, _ = contained
    run("int kept = 1;")
    fill = f"echo shmem {990 * MB} > next; mv next pod/memory.stat; sleep 60"
    assert "out of memory" in run.fails(f"!sleep 0.5; {fill}")
    assert (
        run("std::this_thread::sleep_for(std::chrono::milliseconds(50));\nkept").result == "(int) 1"
    )


def test_a_cell_is_not_ended_because_others_fill_the_machine(contained):
    run, _ = contained
    fill = "printf 'MemTotal: 99000000 kB\\nMemAvailable: 1000 kB\\n' > next; mv next meminfo"
    assert run(f"!sleep 0.2; {fill}; sleep 0.3; echo done").stdout == "done\n"


@pytest.mark.parametrize(("inherited", "expected"), [(100, 500), (900, 900)])
def test_the_executor_offers_itself_to_the_oom_killer(inherited, expected):
    script = f"""
open("/proc/self/oom_score_adj", "w").write("{inherited}")
from livecxx.executor import memory
memory.volunteer_for_oom_kill()
print(open("/proc/self/oom_score_adj").read())"""
    assert int(subprocess.check_output([sys.executable, "-c", script], env=os.environ)) == expected
