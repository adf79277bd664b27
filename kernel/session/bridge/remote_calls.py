"""Runs the requests of a ``cxx`` that is used from this process, between cells."""

from collections.abc import Callable

from livecxx.executor import messages as m
from livecxx.executor.python import mailbox
from livecxx.kernel.python.remote import RemoteCxx
from livecxx.kernel.python.sharing import MemoryFile
from livecxx.kernel.session.display.publisher import DisplayPublisher
from livecxx.kernel.session.errors import CellError
from livecxx.kernel.session.journal import Journal, Loss
from livecxx.kernel.session.running.runner import Runner


class RemoteCalls:
    """A checkpoint takes longer than a hundred calls, so they stay uncommitted until the next cell.

    ``begin`` gets the session ready to run C++.
    """

    def __init__(
        self, runner: Runner, journal: Journal, display: DisplayPublisher, begin: Callable[[], None]
    ) -> None:
        self._runner = runner
        self._journal = journal
        self._display = display
        self._begin = begin
        self._changes = 0  # the calls and assignments that are not committed
        self._mailbox_file = MemoryFile(mailbox.SIZE)
        self._mailbox = mailbox.Caller(self._mailbox_file.path)
        self.client = RemoteCxx(self._send)

    def close(self) -> None:
        self.client.close()
        self._mailbox_file.close()

    def _send(self, request: m.UseCxx | bytes, may_change: bool) -> object:
        if self._runner.is_answering:  # A callback uses cxx, within a cell or another call.
            return self._runner.run_python(_as_message(request))
        follows_call = self._journal.has_uncommitted
        if not (follows_call and isinstance(request, bytes)):
            self._begin()
        if not (follows_call and self._journal.has_uncommitted):
            self._journal.has_uncommitted, self._changes = True, 0
            self.client.note_checkpoint()
        try:
            if follows_call and isinstance(request, bytes):
                answer = self._runner.call_again(request, self._mailbox)
            else:
                answer = self._runner.run_python(_as_message(request))
        except BaseException as error:
            self.client.forget()
            _explain(error, self._how_far(self._journal.rollback()))
            raise
        self._changes += may_change
        self._display.finish_figure()
        return answer

    def _how_far(self, loss: Loss) -> str:
        if loss is Loss.EVERYTHING:
            return "C++ has started afresh, with nothing defined"
        point = "before the last cell" if loss is Loss.LAST_CELL else "at the end of the last cell"
        count = self._changes
        earlier = "1 call or assignment" if count == 1 else f"{count:,} calls or assignments"
        return f"C++ is back as it was {point}" + f", which undoes {earlier} since" * bool(count)


def _as_message(request: m.UseCxx | bytes) -> m.CxxRequest:
    return m.PlainCall(request) if isinstance(request, bytes) else request


def _explain(error: BaseException, how_far: str) -> None:
    if not isinstance(error, CellError):
        error.add_note(how_far)
        return
    if calls := error.report.partition("\n")[2]:
        error.add_note(calls)
    error.summary, error.report = f"{error.summary}. {how_far}", f"{error.report}\n{how_far}"
    error.args = (error.summary,)
