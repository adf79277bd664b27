"""Output in bulk, and in order."""

import itertools
import re
import stat
import time
from pathlib import Path

from livecxx.kernel.session.running.streams import SHOWN_PER_CELL
from support import Recorder


class Log(Recorder):
    def __init__(self):
        super().__init__()
        self.writes = []

    def stdout(self, text):
        self.writes.append((time.monotonic(), "out", text))

    def stderr(self, text):
        self.writes.append((time.monotonic(), "err", text))


def test_the_two_streams_keep_their_order(session):
    log = Log()
    session.execute(
        "for (int i = 0; i < 6; ++i) (i % 2 ? std::cerr : std::cout) << i;", console=log
    )
    assert [write[1:] for write in log.writes] == [
        (name, str(i)) for i, name in zip(range(6), itertools.cycle(("out", "err")))
    ]


def test_every_way_of_writing_keeps_the_order(session):
    log = Log()
    session.execute(
        """#include <unistd.h>
        printf("a"); write(1, "b", 1); std::cout << "c"; std::system("printf d");
        fprintf(stderr, "%c", 'e'); puts("f"); std::cerr << "g"; puts("h"); fputs("i", stderr);""",
        console=log,
    )
    assert "".join(text for *_, text in log.writes) == "abcdef\ngh\ni"


def test_output_is_live(session, tmp_path):
    class Answers(Recorder):
        def stdout(self, text):
            (tmp_path / text.strip()).touch()

    code = (
        '#include <unistd.h>\nstd::cout << "seen\\n";\nwhile (access("seen", F_OK)) usleep(1000);'
    )
    session.execute(code, console=Answers())
    assert (tmp_path / "seen").exists()


def test_a_flood_is_whole_and_within_the_consoles_rates(session):
    log = Log()
    log.bytes_per_second = 300_000
    started = time.monotonic()
    session.execute(
        "for (int i = 0; i < 200000; ++i) (i % 2 ? std::cerr : std::cout) << i << std::endl;",
        console=log,
    )
    for first, stream in enumerate(("out", "err")):
        text = "".join(text for _, name, text in log.writes if name == stream)
        assert text.split() == list(map(str, range(first, 200000, 2)))
    # Load can only delay a write, so these bounds hold on any machine.
    size = 0
    for count, (when, _, text) in enumerate(log.writes, 1):
        size += len(text)
        windows = 1 + (when - started) // 3
        assert count < 3000 * windows
        assert size < 3.1 * log.bytes_per_second * windows


def test_past_the_limit_output_goes_to_a_private_file(run):
    outcome = run(
        "std::string line;\nfor (int i = 0; i < 3'500'000; ++i) line += \"€\";\nputs(line.data());"
    )
    path = Path(re.search(r"the rest is in (\S+)", outcome.said)[1])
    assert len(outcome.stdout.encode()) <= SHOWN_PER_CELL
    assert outcome.stdout + path.read_text() == "€" * 3_500_000 + "\n"
    assert not stat.S_IMODE(path.stat().st_mode) & 0o077
    assert run('puts("next");').stdout == "next\n"
