"""A kill or an interrupt at any moment leaves the session before the cell, or after it."""

import contextlib
import itertools
import random
import sys
import time

import psutil
import pytest

from livecxx.kernel import Session
from livecxx.kernel.session.process.supervisor import descendants
from support import FUZZ_ROUNDS, Notebook

START = """#include <unistd.h>
std::vector<int> done{0};
int newest() { return 0; }
int ask() { return newest(); }
struct Shown {};
std::ostream& operator<<(std::ostream& out, Shown) { return out << "shown"; }"""


def cell(number):
    """It defines a name, defines one again, changes memory, prints, and shows through a helper."""
    return f"""int name{number} = {number};
    int newest() {{ return {number}; }}
    done.push_back({number});
    std::puts("running");
    usleep(2000);
    {"Shown{}" if number % 4 == 0 else "done.back()"}"""


@contextlib.contextmanager
def at_call(moment, action):
    """Act as the kernel makes its call of that number. The machine's load does not move that."""
    calls = itertools.count()

    def count(frame, event, _):
        is_ours = event == "call" and frame.f_globals.get("__name__", "").startswith("livecxx.")
        if is_ours and next(calls) == moment:
            action()

    sys.setprofile(count)
    try:
        yield calls
    finally:
        sys.setprofile(None)


@pytest.fixture(scope="module")
def family():
    """A session, and the process that all of its others are below."""
    before = set(psutil.Process().children())
    with Session() as session:
        (supervisor,) = set(psutil.Process().children()) - before
        yield session, supervisor


def of_kind(supervisor, frontend):
    """The other processes are the executor, its copies, the optimiser and the launcher."""
    found = []
    for entry in descendants(supervisor.pid):
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(entry.pid)
            if process.name().startswith("livecxx-front") == frontend:
                found.append(process)
    return found


def kill_one(supervisor, rng, frontend):
    # A look at the process table can miss the children of a process that ends meanwhile.
    victims = of_kind(supervisor, frontend) or of_kind(supervisor, frontend)
    with contextlib.suppress(psutil.Error):
        at_work = [each for each in victims if each.status() == psutil.STATUS_RUNNING]
        rng.choice(rng.choice((at_work or victims, victims))).kill()


@pytest.mark.parametrize("fault", ["interrupt", "frontend", "executor"])
def test_the_session_is_before_the_cell_or_after_it(family, fault):
    session, supervisor = family
    session.reset()
    run, rng = Notebook(session), random.Random(fault)

    strikes = []

    def strike():
        strikes.append(fault)
        time.sleep(rng.choice((0, 0, rng.uniform(0, 0.01))))
        if fault == "interrupt":
            session.interrupt()
        else:
            kill_one(supervisor, rng, frontend=fault == "frontend")
        time.sleep(rng.choice((0, 0.005)))

    run(START)
    lengths, done = {}, [0]
    for number in range(1, 9):
        with at_call(None, None) as calls:
            run(cell(number))
        lengths[number % 4] = next(calls)
        done.append(number)

    for number in range(9, 9 + 60 * FUZZ_ROUNDS):
        with at_call(rng.randrange(lengths[number % 4]), strike):
            outcome = run.attempt(cell(number))
        named = settled(run, f"name{number}")
        if outcome.error is None and not named.error:
            done.append(number)
        elif outcome.error is None:
            assert "last cell" in named.said, "a cell was taken back in silence"
        assert bool(named.error) == (done[-1] != number)
        assert not named.error or "undeclared" in named.error
        state = run('std::printf("%zu %d %d %d", done.size(), done.back(), newest(), ask());')
        assert state.stdout.split() == list(map(str, (len(done), *[done[-1]] * 3)))
    assert len(strikes) > 40 * FUZZ_ROUNDS


@pytest.mark.parametrize("frontend", [True, False])
def test_with_all_of_one_kind_killed_it_starts_afresh_and_says_so(family, frontend):
    session, supervisor = family
    session.reset()
    run = Notebook(session)
    run("int lost = 1;")
    run("int also_lost = 2;")
    while victims := of_kind(supervisor, frontend):
        for victim in victims:
            with contextlib.suppress(psutil.Error):
                victim.kill()
    outcome = run.attempt("lost")
    assert "undeclared" in outcome.error
    assert "afresh" in outcome.said or "restarted" in outcome.said
    assert run("int lost = 3;\nlost").result == "(int) 3"


def settled(run, code):
    """A process that was killed may take a moment to die, and so fail the next cell instead."""
    first = run.attempt(code)
    if first.error is None or "undeclared" in first.error:
        return first
    second = run.attempt(code)
    second.said += first.said
    return second
