"""Two presses of the stop button, at each thing that a cell can be doing."""

import psutil
import pytest

from livecxx.kernel import Interrupted, Session
from support import Recorder


class StopsAtOutput(Recorder):
    def __init__(self, session):
        super().__init__()
        self.session = session

    def stdout(self, text):
        super().stdout(text)
        self.read_line()

    def read_line(self):
        self.session.interrupt()
        self.session.interrupt()


@pytest.mark.parametrize(
    "code",
    [
        'std::puts("go");\nfor (;;) {}',
        'std::puts("go");\nsleep(1000);',
        'for (;;) std::puts("go");',
        "for (int n; ; ) std::cin >> n;",
        'std::puts("go");\nraise(SIGSTOP);',
        'sigset_t all;\nsigfillset(&all);\nsigprocmask(SIG_BLOCK, &all, 0);\nputs("go");\npause();',
        """struct Slow {};
        std::ostream& operator<<(std::ostream& out, Slow) { for (std::puts("go");;) {} }
        Slow{}""",
    ],
)
def test_the_session_is_as_before(run, code):
    run("#include <csignal>\n#include <unistd.h>\nint kept = 1;")
    with pytest.raises(Interrupted) as stopped:
        run.session.execute("kept = 2;\n" + code, console=StopsAtOutput(run.session))
    assert "was rolled back" in stopped.value.report
    assert run("kept").result == "(int) 1"


def test_it_says_where_the_cell_was(run):
    run('void spin() {\n  for (std::puts("go");;) {}\n}')
    with pytest.raises(Interrupted) as stopped:
        run.session.execute("spin();", console=StopsAtOutput(run.session))
    assert "In[1]:" in stopped.value.report


def test_it_ends_the_children_of_that_cell_alone(run):
    start = 'std::system("setsid sleep 1000 & echo $!{}");'
    earlier = psutil.Process(int(run(start.format("")).stdout))
    console = StopsAtOutput(run.session)
    with pytest.raises(Interrupted):
        run.session.execute(start.format("; wait"), console=console)
    if psutil.pid_exists(pid := int(console.outcome.stdout)):
        psutil.wait_procs([psutil.Process(pid)])
    assert earlier.status() != psutil.STATUS_ZOMBIE


def test_after_the_end_it_does_nothing():
    with Session() as session:
        pass
    assert session.interrupt() is None


def test_when_idle_it_does_nothing(run):
    run("#include <unistd.h>\nint before = getpid();")
    run.session.interrupt()
    assert run("before == getpid()").result == "(bool) true"
