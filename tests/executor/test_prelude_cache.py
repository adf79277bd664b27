"""Whatever state the cache is in, a session gives right results or says what is wrong."""

import errno
import os
import shutil
import stat
import subprocess
import sys

import pytest

from livecxx.kernel import Session, SetupError
from livecxx.kernel.session.compiling import prelude
from support import Notebook, Recorder

CELL = "3 * FROM_THE_SYSTEM"
PREPARING = "Preparing the standard headers"
COUNTING_BUILDS = """
import sys
from pathlib import Path
from livecxx.kernel import Session
from livecxx.kernel.session.compiling import prelude
prelude._HEADER, build = Path(sys.argv[2]), prelude.Startup._build
prelude.Startup._build = lambda *arguments: (print("built"), build(*arguments))
with Session() as session:
    print(session.execute(sys.argv[1]))
"""


class Machine:
    """A cache, and a system header that the prelude includes."""

    def __init__(self, root):
        self.cache = root / "cache" / "livecxx"
        self.header = root / "prefix" / "include" / "assert.h"
        self.header.parent.mkdir(parents=True)
        self.define(2)
        self.source = root / "prelude.hpp"  # The real one takes seconds to build.
        self.source.write_text("#include <cassert>\n#include <livecxx/capture.hpp>\n")

    def define(self, value):
        self.header.write_text(f"#include_next <assert.h>\n#define FROM_THE_SYSTEM {value}\n")

    @property
    def prelude(self):
        (path,) = self.cache.glob("preludes/*.pch")
        return path


def first_cell():
    with Session() as session:
        return Notebook(session)(CELL)


def start_kernels(machine, count):
    """The output of each."""
    command = [sys.executable, "-P", "-c", COUNTING_BUILDS, CELL, machine.source]
    kernels = [
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True, umask=0) for _ in range(count)
    ]
    return [kernel.communicate()[0] for kernel in kernels]


@pytest.fixture(scope="module")
def started_together(tmp_path_factory):
    """The machine, and the output of twelve kernels that began at once on its empty cache."""
    machine = Machine(tmp_path_factory.mktemp("machine"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(machine.cache.parent))
        patch.setenv("CONDA_PREFIX", str(machine.header.parent.parent))
        patch.setattr(prelude, "_HEADER", machine.source)
        yield machine, start_kernels(machine, 12)


@pytest.fixture
def machine(started_together):
    """With a warm cache, which is put back afterwards."""
    machine, _ = started_together
    saved, header = machine.cache.with_name("saved"), machine.header.stat()
    shutil.copytree(machine.cache, saved)
    yield machine
    machine.cache.unlink() if machine.cache.is_file() else shutil.rmtree(machine.cache)
    saved.rename(machine.cache)
    machine.define(2)
    os.utime(machine.header, ns=(header.st_atime_ns, header.st_mtime_ns))


def test_twelve_kernels_build_it_once(started_together):
    _, outputs = started_together
    assert sorted(outputs) == [*["(int) 6\n"] * 11, "built\n(int) 6\n"]


def test_it_is_private_and_then_used(machine):
    for folder in (machine.cache, *filter(os.path.isdir, machine.cache.iterdir())):
        assert not stat.S_IMODE(folder.stat().st_mode) & 0o077
    assert PREPARING not in first_cell().said


def zero_the_middle(path):
    with open(path, "r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(1 << 16))


@pytest.mark.parametrize("harm", [lambda path: os.truncate(path, 1 << 20), zero_the_middle])
def test_a_damaged_prelude_is_built_again(machine, harm):
    harm(machine.prelude)
    outcome = first_cell()
    assert (outcome.result, PREPARING in outcome.said) == ("(int) 6", True)


def test_a_changed_system_header(machine):
    with Session() as session:
        running = Notebook(session)
        running("int kept = 1;")
        machine.define(100)
        assert first_cell().result == "(int) 300"
        assert running("kept * FROM_THE_SYSTEM").result == "(int) 2"


def test_a_cache_that_others_could_write_is_built_again_once(machine):
    subprocess.run(["chmod", "-R", "g+rwXs", machine.cache.parent], check=True)  # as fsGroup does
    assert sorted(start_kernels(machine, 3)) == [*["(int) 6\n"] * 2, "built\n(int) 6\n"]
    assert not machine.prelude.parent.stat().st_mode & 0o077
    assert first_cell().said == ""


def test_a_cache_that_cannot_be_made(machine):
    shutil.rmtree(machine.cache)
    machine.cache.touch()
    outcome = first_cell()
    assert outcome.result == "(int) 6"
    assert "the cache cannot be used" in outcome.said


def test_with_every_disk_full_it_says_so_and_tries_again(machine, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    machine.prelude.unlink()
    with monkeypatch.context() as patch:
        patch.setattr(os, "posix_fallocate", full)
        with Session() as session:
            with pytest.raises(SetupError, match="no room"):
                session.execute(CELL, console=Recorder())
            assert not list(machine.cache.glob("preludes/*.tmp"))
            patch.undo()
            assert Notebook(session)(CELL).result == "(int) 6"
