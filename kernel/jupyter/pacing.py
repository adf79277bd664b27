"""Keeps output under the Jupyter server's rate limits, past which the server drops it."""

import collections
import time
from collections.abc import Callable, Iterator

# By default the server allows 1,000 messages and 1 MB of streams a second, averaged over three.
_WINDOW = 3.1
_MESSAGES_PER_WINDOW = 2_700
_BYTES_PER_WINDOW = 2_700_000
_LONGEST_MESSAGE = 50_000  # characters, each of which may take six bytes in JSON
_MESSAGE_OVERHEAD = 600  # bytes; the server counts the headers too
_NAP = 0.02


class Pacer:
    """Makes the sender wait, and so the cell too once its pipe is full.

    It serves one request: the server starts counting again whenever the kernel is idle.
    """

    def __init__(self, is_interrupted: Callable[[], bool]) -> None:
        self._is_interrupted = is_interrupted
        self._sent: collections.deque[tuple[float, int]] = collections.deque()
        self._size = 0
        self.dropped = 0  # characters

    def portions(self, text: str) -> Iterator[str]:
        """A stream's text, in messages, each when it may be sent. An interrupt ends the waiting."""
        from json.encoder import encode_basestring

        for start in range(0, len(text), _LONGEST_MESSAGE):
            portion = text[start : start + _LONGEST_MESSAGE]
            size = len(encode_basestring(portion).encode(errors="replace")) + _MESSAGE_OVERHEAD
            if not self.wait(size):
                self.dropped += len(text) - start
                return
            yield portion

    def wait(self, size: int = 0) -> bool:
        """Wait until one more message may be sent. False if an interrupt came first."""
        while True:
            now = time.monotonic()
            while self._sent and self._sent[0][0] < now - _WINDOW:
                self._size -= self._sent.popleft()[1]
            if len(self._sent) < _MESSAGES_PER_WINDOW and self._size + size <= _BYTES_PER_WINDOW:
                self._sent.append((now, size))
                self._size += size
                return True
            if self._is_interrupted():
                return False
            time.sleep(_NAP)
