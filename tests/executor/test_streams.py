"""Output in bulk, and in order."""

import itertools
import time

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


def test_a_flood_is_whole(session):
    log = Log()
    session.execute(
        "for (int i = 0; i < 200000; ++i) (i % 2 ? std::cerr : std::cout) << i << std::endl;",
        console=log,
    )
    for first, stream in enumerate(("out", "err")):
        text = "".join(text for _, name, text in log.writes if name == stream)
        assert text.split() == list(map(str, range(first, 200000, 2)))


def test_text_with_no_line_end_is_live_too(session, tmp_path):
    class Answers(Recorder):
        def stdout(self, text):
            (tmp_path / text).touch()

    wait = 'while (access("seen", F_OK)) usleep(1000);'
    session.execute(f'#include <unistd.h>\nwrite(1, "seen", 4);\n{wait}', console=Answers())
    assert (tmp_path / "seen").exists()


def test_a_console_that_takes_no_prompts_gets_them_as_output(run):
    outcome = run('int n; std::cout << "a\\nn? "; std::cin >> n; std::cout << n;', stdin=["7"])
    assert outcome.stdout == "a\nn? 7"
