"""A page of shared memory, through which a loop of short calls reaches the executor.

Waking a process costs several times what such a call does. So after a plain call the executor spins
briefly for the next, and the caller spins for its answer. The mailbox is only a short cut: a caller
that gets no answer in time sends the same call, under the same number, on the channel. The executor
runs each number once. Questions, long results, crashes and interrupts thus all take the usual way.

Each word has one writer, and x86 keeps a process's stores in order, so nothing needs a lock.
"""

import os
import select
import time
from collections.abc import Callable

from livecxx.executor import messages as m
from livecxx.executor.channel import Channel
from livecxx.executor.python import wire

SIZE = 4096
_HALF = SIZE // 2  # The caller writes the first half, and the executor the second.
_HEADER = 64
_ROOM = _HALF - _HEADER
_NUMBER, _LENGTH, _IS_LISTENING = range(3)  # the words of a header
_NOT_HERE = -1  # the length of an answer that has to come on the channel
_SPIN_SECONDS = 300e-6  # enough for a caller that slept to wake and call again
_LONGEST_BACKOFF = 63


def _halves(path: str) -> list[tuple[memoryview, memoryview]]:
    """The words and the data of each half."""
    page = memoryview(wire.map_file(path, is_shared=True)).cast("B")
    return [
        (page[at : at + _HEADER].cast("q"), page[at + _HEADER : at + _HALF]) for at in (0, _HALF)
    ]


class Caller:
    """``path`` is that of a file of ``SIZE`` zeros."""

    def __init__(self, path: str) -> None:
        self._path = path
        (self._ours, self._request), (self._theirs, self._answer) = _halves(path)
        self._number = 0

    def exchange(self, data: bytes) -> bytes | None:
        """The result of a call; or None, and then ``message`` must be sent."""
        number = self._number = self._number + 1
        theirs, size = self._theirs, len(data)
        if not theirs[_IS_LISTENING] or size > _ROOM:
            return None
        self._request[:size] = data
        self._ours[_LENGTH] = size
        self._ours[_NUMBER] = number
        until = time.monotonic() + _SPIN_SECONDS
        while theirs[_NUMBER] != number:
            if time.monotonic() > until:
                return None
            os.sched_yield()  # The executor may be waiting for this very core.
        size = theirs[_LENGTH]
        return None if size == _NOT_HERE else self._answer[:size].tobytes()

    def message(self, data: bytes) -> m.PlainCall:
        """The call that ``exchange`` was last given."""
        return m.PlainCall(data, self._number, self._path)


class Listener:
    """``run`` performs a call."""

    def __init__(
        self, path: str, channel: Channel, run: Callable[[bytes], bytes | m.CxxResult]
    ) -> None:
        (self._theirs, self._request), (self._ours, self._answer) = _halves(path)
        self._channel = channel
        self._poll = select.poll()
        self._poll.register(channel.fileno(), select.POLLIN)
        self._run = run
        self._number = 0  # of the last call that was begun
        self._result: bytes | m.CxxResult | None = None  # its result, once it has one
        self._is_wanted = False  # whether that call has come on the channel
        self._spins_to_skip = self._backoff = 0

    def serve(self, call: m.PlainCall) -> None:
        """Answer a call from the channel, and then all that follow it at once."""
        self._is_wanted = True
        if call.number > self._number:
            self._perform(call.number, call.data)
        elif self._result is None:
            return  # The call has asked a question, and is waiting further up this stack.
        else:
            self._channel.send(self._result)
        while self._listen():
            self._is_wanted = False
            self._perform(self._theirs[_NUMBER], self._request[: self._theirs[_LENGTH]].tobytes())

    def _perform(self, number: int, data: bytes) -> None:
        self._number, self._result = number, None
        result = self._result = self._run(data)
        if self._is_wanted:
            self._channel.send(result)
            return
        if type(result) is bytes and len(result) <= _ROOM:
            self._answer[: len(result)] = result
            self._ours[_LENGTH] = len(result)
        else:
            self._ours[_LENGTH] = _NOT_HERE
        self._ours[_NUMBER] = number

    def _listen(self) -> bool:
        """Spin for a call. On a busy machine that only delays the caller, so it backs off."""
        if self._spins_to_skip:
            self._spins_to_skip -= 1
            self._ours[_IS_LISTENING] = False
            return False
        self._ours[_IS_LISTENING] = True
        until = time.monotonic() + _SPIN_SECONDS
        while time.monotonic() < until:
            if self._theirs[_NUMBER] > self._number:
                self._backoff = 0
                return True
            if self._poll.poll(0):
                break
            os.sched_yield()
        else:
            self._spins_to_skip = self._backoff
            self._backoff = min(2 * self._backoff + 1, _LONGEST_BACKOFF)
        self._ours[_IS_LISTENING] = False
        return False
