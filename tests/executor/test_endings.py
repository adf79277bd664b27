"""However a session ends, files are flushed if they can be, and no process is left."""

import subprocess
import sys

import psutil
import pytest

from livecxx.kernel import Session
from support import PATIENCE, Kernel

OPEN_FILES = """#include <fstream>
#include <future>
#include <thread>
#include <unistd.h>
std::ofstream stream("stream.txt");
stream << "kept";
FILE* file = fopen("file.txt", "w");
fputs("kept", file);
std::atexit([] { std::ofstream("atexit.txt") << "kept"; });
"""
BUSY = 'std::system("setsid sleep 1000 &");\nstd::puts("go");\nfor (;;) {}'


@pytest.mark.parametrize(
    "trouble",
    [
        "",
        "std::thread unjoined([] { pause(); });",
        "auto endless = std::async(std::launch::async, [] { for (;;) pause(); });",
        "struct Bad { ~Bad() { *(volatile int*)0 = 1; } } bad;",
    ],
)
def test_destructors_run_at_the_end(session, tmp_path, trouble):
    session.execute(OPEN_FILES + trouble)
    session.reset()
    assert {path.name: path.read_text() for path in tmp_path.glob("*.txt")} == dict.fromkeys(
        ("stream.txt", "file.txt", "atexit.txt"), "kept"
    )


def test_exit_in_a_cell_destroys_nothing(run, tmp_path):
    run(OPEN_FILES)
    run.fails("std::exit(0);")
    assert not (tmp_path / "atexit.txt").exists()


def test_closing_leaves_nothing():
    me = psutil.Process()
    before, descriptors = set(me.children()), me.num_fds()
    with Session() as session:
        (supervisor,) = set(me.children()) - before
        session.execute('std::system("setsid sleep 1000 &");')
        ours = [supervisor, *supervisor.children(recursive=True)]
    assert not any(process.is_running() for process in ours)
    assert me.num_fds() <= descriptors


@pytest.mark.parametrize("end", ["kill", "restart"])
def test_a_busy_kernel_leaves_nothing(end, tmp_path):
    with Kernel(cwd=tmp_path) as kernel:
        request = kernel.client.execute(BUSY)
        next(kind for kind, _ in kernel.messages(request) if kind == "stream")
        process = psutil.Process(kernel.manager.provisioner.pid)
        family = process.children(recursive=True)
        if end == "kill":
            process.kill()
        else:
            kernel.manager.restart_kernel()
        assert not psutil.wait_procs(family, PATIENCE)[1]


@pytest.mark.parametrize(
    "first",
    ["", "import ctypes; ctypes.CDLL('libstdc++.so.6')"],
    ids=["alone", "after-another-libstdc++"],
)
def test_in_process(first):
    script = f"""{first}
import os
from livecxx.kernel import Session, UncaughtException
with Session(in_process=True) as session:
    session.execute('struct Loud {{ ~Loud() {{ std::puts("gone"); }} }} loud;')
    assert str(session.execute('#include <unistd.h>\\ngetpid()')) == f"(int) {{os.getpid()}}"
    try:
        session.execute('std::cout << 1.5 << std::endl; std::stoi("x");')
    except UncaughtException as error:
        print(error.summary, flush=True)
print("after")
"""
    output = subprocess.check_output([sys.executable, "-P", "-c", script], text=True)
    assert output == "1.5\nstd::invalid_argument: stoi\ngone\nafter\n"
