"""The bounds on what a cell shows, and the pace at which Jupyter is given it."""

import gc
import json
import random
import re
import stat
from pathlib import Path

import pytest

from livecxx.kernel.jupyter import pacing
from livecxx.kernel.jupyter.console import JupyterConsole
from livecxx.kernel.magics import output
from livecxx.kernel.magics.output import LimitedConsole, OutputLimit
from support import Recorder

COUNT = "for (int i = 0; i < {}; ++i) std::cout << i << '\\n';"
DISPLAY = "#include <livecxx/display.hpp>\n"


def numbers(*bounds):
    return "".join(f"{n}\n" for n in range(*bounds))


def saved(outcome):
    return Path(re.search(r"text is in (\S+)", outcome.said)[1])


def test_a_cell_shows_its_start_and_its_end_and_a_private_file_has_it_all(run):
    outcome = run(COUNT.format(20_000))
    assert outcome.stdout == numbers(5_000) + numbers(19_900, 20_000)
    assert "14,900 lines are left out" in outcome.said
    assert saved(outcome).read_text() == numbers(20_000)
    assert not stat.S_IMODE(saved(outcome).stat().st_mode) & 0o077
    assert not run(COUNT.format(5_000)).said


def test_the_end_comes_before_a_crash_and_the_pieces_of_a_cell_share_the_limit(run):
    outcome = run.attempt(f"{COUNT.format(5_000)}\n!seq 5000 9999\nstd::abort();")
    assert outcome.stdout == numbers(5_000) + numbers(9_900, 10_000)
    assert "abort" in outcome.error


def test_one_endless_line_is_bounded_too(run):
    outcome = run("for (int i = 0; i < 1'000'000; ++i) std::cout << \"€\";")
    assert set(outcome.stdout) == {"€"}
    assert len(outcome.stdout.encode()) < 1_100_000
    assert saved(outcome).read_text() == "€" * 1_000_000


def test_the_magic(run):
    assert "5,000" in run("%output").stdout
    assert run(f"%output 3\n{COUNT.format(200)}").stdout == numbers(3) + numbers(100, 200)
    for limit in ("9,000", "all"):
        assert run(f"%output {limit}\n{COUNT.format(9_000)}").stdout == numbers(9_000)
    for limit in ("0", "-1", "many"):
        assert "Usage" in run.fails(f"%output {limit}")


def test_displays_are_bounded_but_an_animation_is_not(run):
    loop = DISPLAY + "for (int i = 0; i < 30; ++i) {{ {} livecxx::display(i); }}"
    outcome = run("%output 50\n" + loop.format(""))
    shown = [each["text/plain"].split()[-1] for each in outcome.displays]
    assert shown == ["0", "1", "2", "3", "4", "29"]
    assert "24 displays are left out" in outcome.said
    assert len(run(loop.format("livecxx::clear_output();")).displays) == 30


@pytest.mark.parametrize("seed", range(20))
def test_what_is_shown_does_not_depend_on_how_it_arrives(seed):
    rng, limit, recorder = random.Random(seed), OutputLimit(), Recorder()
    limit.lines = 10
    text = numbers(rng.choice((9, 10, 11, 110, 111, 9000))) + rng.choice(("", "end"))
    console, at = LimitedConsole(recorder, limit), 0
    while at < len(text):
        console.stdout(text[at : (at := at + rng.choice((1, 7, 30_000)))])
    console.close()
    lines = text.splitlines(keepends=True)
    assert recorder.outcome.stdout == "".join(lines[:10] + lines[10:][-100:])
    assert ("left out" in recorder.outcome.said) == (len(lines) > 110)


def test_the_file_is_bounded_and_goes_with_its_notebook(monkeypatch):
    monkeypatch.setattr(output, "_SAVED_PER_CELL", 100_000)
    recorder = Recorder()
    console = LimitedConsole(recorder, OutputLimit())
    console.stdout(numbers(50_000))
    console.close()
    assert "cut short" in recorder.outcome.said
    assert saved(recorder.outcome).read_text() == numbers(50_000)[:100_000]
    del console
    gc.collect()
    assert not saved(recorder.outcome).parent.exists()


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.mark.parametrize("text", ["a\n", "\x01€" * 200_000], ids=["short", "long"])
def test_jupyter_gets_no_more_than_its_server_allows(monkeypatch, text):
    monkeypatch.setattr(pacing, "time", clock := Clock())
    sent = []
    console = JupyterConsole(lambda _, content: sent.append((clock.now, content["text"])))
    for _ in range(count := 4000 if len(text) < 10 else 5):
        console.stdout(text)
    assert "".join(each for _, each in sent) == text * count
    for start in {when for when, _ in sent}:
        window = [each for when, each in sent if start <= when <= start + 3]
        assert len(window) < 3_000
        assert sum(len(json.dumps(each, ensure_ascii=False).encode()) for each in window) < 3e6


def test_an_interrupt_does_not_wait_for_the_pace():
    recorder = Recorder()
    console = JupyterConsole(recorder.take, is_interrupted=lambda: True)
    console.stdout("x" * 9_000_000)
    console.finish()
    assert f"{9_000_000 - len(recorder.outcome.stdout):,} characters" in recorder.outcome.said
