"""Running a cell that is then taken back, whether or not it succeeds."""

import contextlib
from collections.abc import Callable, Iterator

from livecxx.kernel import bundle
from livecxx.kernel.session.display.publisher import DisplayPublisher
from livecxx.kernel.session.errors import UsageError
from livecxx.kernel.session.journal import Journal
from livecxx.kernel.session.running.runner import Runner
from livecxx.valueprint import ValueToString

_RUNNER = str(bundle.ROOT / "lib/liblivecxx_doctest.so")
# The messages of <livecxx/test_runner.hpp> and <livecxx/testing.hpp>.
_RECORD, _VALUE = 90, 91
_LONGEST_VALUE = 240


@contextlib.contextmanager
def trial(
    runner: Runner, journal: Journal, display: DisplayPublisher, listen: Callable[[bytes], None]
) -> Iterator[None]:
    """The block's cell can use doctest's runner, whose records go to ``listen``."""
    had_checkpoints, serve = runner.checkpoints, runner.on_send

    def on_send(message: int, number: int, address: int) -> bytes | None:
        if message == _RECORD:
            listen(runner.read([(address, number)])[0])
            return None
        if message == _VALUE:
            text = ValueToString().body(display.read(number, address))
            return (text[:_LONGEST_VALUE] + "..." * (len(text) > _LONGEST_VALUE)).encode()
        return serve(message, number, address)

    journal.amend()
    runner.checkpoints, runner.on_send = True, on_send
    try:
        if not runner.can_roll_back:
            raise UsageError("a test is taken back by a checkpoint, and this session has none")
        with journal.discarding():
            runner.load(_RUNNER)
            yield
    finally:
        runner.checkpoints, runner.on_send = had_checkpoints, serve
