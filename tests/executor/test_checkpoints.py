"""Sessions that cannot have all of their processes."""

import psutil

from livecxx.kernel import Session
from support import Notebook

SCARCE_MEMORY = """from livecxx.executor import memory
memory.Limits.room = lambda *_: memory.Room(150 << 20, 1 << 30)
"""


def test_no_checkpoint_is_taken_that_memory_could_not_hold(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(SCARCE_MEMORY)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Session() as session:
        run = Notebook(session)
        run("int kept = 1;\nstd::vector<char> large(200 << 20, 1);")
        assert "memory could not hold" in run("kept").said
        assert not run("std::vector<char>().swap(large);").said
        run.fails("kept = 2;\nstd::abort();")
        assert run("kept").result == "(int) 1"


def test_the_session_outlives_its_supervisor():
    others = set(psutil.Process().children())
    with Session() as session:
        (supervisor,) = set(psutil.Process().children()) - others
        run = Notebook(session)
        run("int kept = 1;")
        supervisor.kill()
        run.fails("kept = 2;\nstd::abort();")
        assert run("kept").result == "(int) 1"
        session.reset()
        assert run("6 * 7").result == "(int) 42"
