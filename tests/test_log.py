"""What ``LIVECXX_LOG`` records. Each test has a process of its own, as the log is a process's."""

import os
import re
import subprocess
import sys

from livecxx.kernel.cache import folder as cache_folder

PREAMBLE = """
import contextlib, os
from livecxx.kernel import CellError, Session, SetupError
"""


def run_python(program, folder, log):
    """All that the program prints."""
    return subprocess.check_output(
        [sys.executable, "-P", "-c", program],
        cwd=folder,
        env=os.environ | {"LIVECXX_LOG": log},
        stderr=subprocess.STDOUT,
        text=True,
    )


def test_it_has_retries_link_plans_times_and_hidden_errors(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "libbroken.so").write_text("no library")
    program = r"""
with Session() as session:
    session.add_library_path(".")
    session.chdir("elsewhere")
    session.setenv("SECRET", "hunter2")
    session.execute("int twice(int n) { return 2 * n; }", name="first")
    session.execute("long twice(int n) { return n + n; }\nlong four = twice(2);", name="second")
    session.execute("#include <fcntl.h>\n#include <unistd.h>\nint file = open(\"/\", O_RDONLY);")
    print(session.execute("file"))
    with contextlib.suppress(CellError):
        session.execute("int nowhere(); nowhere();")
    with contextlib.suppress(CellError):
        session.execute("abort();")
    print(session.execute("four"))
"""
    # The log holds no descriptor that a cell could see, and writes nothing to the cell's streams.
    assert run_python(PREAMBLE + program, tmp_path, "log") == "(int) 3\n(long) 4\n"
    log = (tmp_path / "log").read_text()
    first, second = (re.search(rf"(?s)cell {n}\n(.*?) cell ", log)[1] for n in ("first", "second"))
    for phase in ("frontend: parsing", "compile", "optimise", "link", "run"):
        assert re.search(rf" {phase} took \d+\.\d ms", second), phase
    assert "retry" not in first
    assert re.search(r"retry 1, with the fixups \[.+\]", second)
    assert "frontend: link plan" in second
    assert re.search(r"unit 0: \d+ bytes of bitcode", second)
    assert re.search(r"skipping .*libbroken\.so", log)
    assert "hunter2" not in log
    assert (tmp_path / "log").stat().st_mode & 0o077 == 0


def test_workers_log_the_errors_that_they_ignore(tmp_path, monkeypatch):
    cache = tmp_path / "cache/livecxx"
    cache.mkdir(mode=0o700, parents=True)
    (cache / "preludes").symlink_to(cache_folder("preludes"))
    (cache / "objects").write_text("not a folder")
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache.parent))
    program = 'with Session() as session:\n    print(os.getpid(), session.execute("6 * 7"))'
    kernel, result = run_python(PREAMBLE + program, tmp_path, "log").split(" ", 1)
    assert result == "(int) 42\n"
    writers = re.findall(r"(\d+) \S+ cannot read a cached object", (tmp_path / "log").read_text())
    assert writers
    assert kernel not in writers


def test_a_file_that_cannot_be_written_is_named(tmp_path):
    program = "try:\n    Session()\nexcept SetupError as error:\n    print(error)"
    said = run_python(PREAMBLE + program, tmp_path, "no/such/log")
    assert "LIVECXX_LOG" in said
    assert "no/such/log" in said


def test_while_it_is_off_an_executor_does_not_import_logging(tmp_path):
    program = """
import sys
from livecxx.executor import __main__, log
log.start()
with log.timed("nothing"), log.suppress(KeyError):
    {}[0]
print(log.is_on(), "logging" in sys.modules)
"""
    assert run_python(program, tmp_path, "") == "False False\n"
    assert not list(tmp_path.iterdir())
