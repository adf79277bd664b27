"""A kill or an interrupt at any moment leaves the session before the cell, or after it."""

import contextlib
import itertools
import random
import sqlite3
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
        if "was not rolled back" in (outcome.error or ""):  # It stopped at a safe point.
            run("%undo")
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


FILES = """#include <sqlite3.h>
#include <unistd.h>
std::ifstream stream_reader("numbers");
FILE* c_reader = fopen("numbers", "r");
std::ofstream stream_writer("stream_writer"), stream_appender("stream_appender", std::ios::app);
FILE *c_writer = fopen("c_writer", "w"), *c_appender = fopen("c_appender", "a");
sqlite3* db;
int numbers_read = 0;
std::vector<int> done;
void sql(std::string text) { assert(sqlite3_exec(db, text.c_str(), 0, 0, 0) == SQLITE_OK); }
void connect() {
    sqlite3_close(db);
    sqlite3_open("rows.db", &db);
    sql("pragma journal_mode = JOURNAL; pragma synchronous = off; pragma cache_size = 2;"
        "create table if not exists rows(cell, data unique)");
}
void work(int cell, int last_step) {
    auto step = [&] { usleep(500); if (!last_step--) abort(); };
    for (int i = 0, a, b; i < 1500; ++i, ++numbers_read)
        assert(stream_reader >> a && fscanf(c_reader, "%d", &b) && a == numbers_read && b == a);
    step();
    stream_writer << cell << '\\n', stream_appender << cell << '\\n';
    fprintf(c_writer, "%d\\n", cell), fprintf(c_appender, "%d\\n", cell);
    step();
    if (cell % 2) stream_writer.flush(), stream_appender.flush(), fflush(nullptr);
    step();
    sql("begin");
    for (int part = 0; part < 2; ++part, step())
        for (int i = 0; i < 20; ++i)
            sql("insert into rows values(" + std::to_string(cell) + ", randomblob(900))");
    sql("commit");
    step();
    done.push_back(cell);
}
connect();"""
WRITERS = ("stream_writer", "stream_appender", "c_writer", "c_appender")


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_files_agree_with_memory(family, tmp_path, journal):
    """A cell that stays has read on from the last such, and written once. One that is lost has
    written once or not at all, and has committed all of its rows or none."""
    session, supervisor = family
    session.chdir(tmp_path)
    session.reset()
    run, rng = Notebook(session), random.Random(journal)
    cells = 40 * FUZZ_ROUNDS
    (tmp_path / "numbers").write_text("".join(f"{n}\n" for n in range(1500 * (cells + 1))))
    run(FILES.replace("JOURNAL", journal))
    with at_call(None, None) as calls:
        run("work(0, -1);")
    length, kept, reconnections = next(calls), [0], 0

    for number in range(1, cells + 1):
        fault = rng.choice(("none", "crash", "kill", "undo"))
        code = f"work({number}, {rng.randrange(6) if fault == 'crash' else -1});"
        moment = rng.randrange(length) if fault == "kill" else None
        with at_call(moment, lambda: kill_one(supervisor, rng, frontend=False)):
            outcome = run.attempt(code)
        assert "assertion" not in (outcome.error or "")
        assert fault == "kill" or (outcome.error is None) == (fault != "crash")
        said = outcome.said + (run("%undo").said if fault == "undo" else "")
        state = settled(run, "for (int cell : done) std::cout << cell << ' ';")
        said += state.said
        if outcome.error is None and fault != "undo" and "undone too" not in said:
            kept.append(number)
        assert list(map(int, state.stdout.split())) == kept
        if "rows.db" in said:
            reconnections += 1
            run("connect();")
            run("numbers_read += 0;")  # A kill may undo the last cell too.

        for name in WRITERS:
            written = list(map(int, (tmp_path / name).read_text().split()))
            assert written == sorted(set(written))
            assert set(written) >= set(kept)
        with contextlib.closing(sqlite3.connect(tmp_path / "rows.db")) as database:
            assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
            rows = dict(database.execute("select cell, count(*) from rows group by cell"))
        assert rows.keys() >= set(kept)
        assert set(rows.values()) == {40}
    assert reconnections > 5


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
