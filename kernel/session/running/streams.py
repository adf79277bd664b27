"""Descriptors 1 and 2 of a session's executors, on their way to a console."""

import codecs
import collections
import contextlib
import fcntl
import math
import os
import select
import tempfile
import time
from dataclasses import dataclass

from livecxx.executor import log
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.process.interrupts import Interrupts

SHOWN_PER_CELL = 10_000_000  # bytes
_SAVED_PER_CELL = 1_000_000_000
_PIPE_SIZE = 1 << 20
_BATCH_SECONDS = 0.05
# Jupyter drops output past 1,000 messages a second, so a batch that switches between the
# streams more often than this is sorted by stream.
_SWITCHES_PER_BATCH = 40
_RATE_WINDOW = 3.1  # seconds; Jupyter's is 3
_MESSAGE_OVERHEAD = 600  # bytes


@dataclass
class _Piece:
    is_error: bool
    texts: list[str]


class _Pipe:
    def __init__(self, is_error: bool) -> None:
        self.is_error = is_error
        self.reader, self.writer = os.pipe()
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        os.set_blocking(self.reader, False)
        # Room for what a thread prints between cells, when nobody reads.
        with log.suppress(OSError):
            fcntl.fcntl(self.reader, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)


class _Overflow:
    """The file that takes a cell's output past the limit. Only its owner can read it."""

    def __init__(self) -> None:
        self._room = _SAVED_PER_CELL
        self._descriptor, self.path = tempfile.mkstemp(prefix="livecxx-output-", suffix=".txt")

    @property
    def is_full(self) -> bool:
        return self._room < 0

    def write(self, data: bytes) -> None:
        if not self.is_full:
            try:
                written = os.write(self._descriptor, data[: self._room])
            except OSError as error:
                log.debug("cannot write to %s: %s", self.path, error)
                written = 0
            self._room = self._room - written if written == len(data) else -1

    def close(self) -> None:
        os.close(self._descriptor)


class Streams:
    """Two pipes that outlast every executor, so that no output is lost with one."""

    def __init__(self, interrupts: Interrupts) -> None:
        self.console = Console()
        self._interrupts = interrupts
        self._pipes = {pipe.reader: pipe for pipe in (_Pipe(False), _Pipe(True))}
        # Edge-triggered, epoll lists the pipes in the order in which they were first written.
        self._epoll = select.epoll()
        for reader in self._pipes:
            self._epoll.register(reader, select.EPOLLIN | select.EPOLLET)
        self._buffer = memoryview(bytearray(_PIPE_SIZE))
        self._pieces: collections.deque[_Piece] = collections.deque()
        self._sent: collections.deque[tuple[float, int]] = collections.deque()
        self._next_batch = 0.0
        self._room = SHOWN_PER_CELL
        self._overflow: _Overflow | None = None
        self._overflow_notice = ""
        self._files: list[str] = []

    @property
    def writers(self) -> list[int]:
        return [pipe.writer for pipe in self._pipes.values()]

    @property
    def due(self) -> float:
        """When ``pump`` has something to deliver."""
        return self._next_batch if self._pieces else math.inf

    def fileno(self) -> int:
        return self._epoll.fileno()

    def begin(self, console: Console) -> None:
        self._close_overflow()
        self.console = console
        self._room = SHOWN_PER_CELL
        self._sent.clear()

    def pump(self) -> None:
        """Read what there is, and deliver it if a batch is due."""
        self._read()
        if time.monotonic() >= self.due:
            self._deliver()

    def drain(self) -> None:
        """Deliver all that has been written so far."""
        self._read()
        self._deliver()
        while self._pieces and not self._interrupts.is_pending:
            self._interrupts.wait((), self.due)
            self._deliver()
        if self._pieces:
            size = sum(len(text) for piece in self._pieces for text in piece.texts)
            self._pieces.clear()
            self.console.notice(f"The last {size:,} characters were not shown")
        self._report_overflow()

    def finish(self) -> None:
        """End a cell's output, and flush any incomplete UTF-8 sequence."""
        self._read()
        for pipe in self._pipes.values():
            self._queue(pipe, pipe.decoder.decode(b"", final=True))
        self.drain()
        if self._overflow and self._overflow.is_full:
            self.console.notice("The file could not take it all, and the rest is lost")
        self._close_overflow()

    def close(self) -> None:
        self._close_overflow()
        self._epoll.close()
        for pipe in self._pipes.values():
            os.close(pipe.reader)
            os.close(pipe.writer)
        for path in self._files:
            with log.suppress(OSError):
                os.unlink(path)

    def _read(self) -> None:
        for reader, _ in self._epoll.poll(0):
            with contextlib.suppress(BlockingIOError):
                data = self._buffer[: os.readv(reader, [self._buffer])].tobytes()
                self._take(self._pipes[reader], data)

    def _take(self, pipe: _Pipe, data: bytes) -> None:
        if self._room >= 0:
            shown, data = data[: self._room], data[self._room :]
            self._queue(pipe, pipe.decoder.decode(shown))
            self._room -= len(shown)
            if data:
                # A character that the limit splits goes whole into the file.
                data = pipe.decoder.getstate()[0] + data
                pipe.decoder.reset()
                self._open_overflow()
        if self._overflow:
            self._overflow.write(data)

    def _queue(self, pipe: _Pipe, text: str) -> None:
        if not text:
            return
        if self._pieces and self._pieces[-1].is_error == pipe.is_error:
            self._pieces[-1].texts.append(text)
        else:
            self._pieces.append(_Piece(pipe.is_error, [text]))

    def _deliver(self) -> None:
        if not self._pieces:
            return
        now = time.monotonic()
        self._next_batch = now + _BATCH_SECONDS
        if len(self._pieces) > _SWITCHES_PER_BATCH:
            self._sort_by_stream()
        while self._pieces and (allowance := self._allowance(now)) > 0:
            piece = self._pieces.popleft()
            text, rest = _split("".join(piece.texts), allowance)
            if rest:
                self._pieces.appendleft(_Piece(piece.is_error, [rest]))
            if self.console.bytes_per_second:
                self._sent.append((now, _json_size(text) + _MESSAGE_OVERHEAD))
            (self.console.stderr if piece.is_error else self.console.stdout)(text)
        if not self._pieces:
            self._report_overflow()

    def _sort_by_stream(self) -> None:
        texts: dict[bool, list[str]] = {}
        for piece in self._pieces:
            texts.setdefault(piece.is_error, []).extend(piece.texts)
        self._pieces = collections.deque(_Piece(*item) for item in texts.items())

    def _allowance(self, now: float) -> float:
        """How many more bytes the console takes at this moment."""
        if not (rate := self.console.bytes_per_second):
            return math.inf
        while self._sent and self._sent[0][0] < now - _RATE_WINDOW:
            self._sent.popleft()
        return rate * _RATE_WINDOW - sum(size for _, size in self._sent)

    def _open_overflow(self) -> None:
        self._room = -1
        self._overflow_notice = f"This cell has printed over {SHOWN_PER_CELL // 10**6} MB, so "
        try:
            self._overflow = _Overflow()
        except OSError as error:
            self._overflow_notice += f"the rest is lost: no file could take it ({error.strerror})"
        else:
            self._files.append(self._overflow.path)
            self._overflow_notice += f"the rest is in {self._overflow.path} until the kernel ends"

    def _report_overflow(self) -> None:
        notice, self._overflow_notice = self._overflow_notice, ""
        if notice:
            self.console.notice(notice)

    def _close_overflow(self) -> None:
        if self._overflow:
            self._overflow.close()
        self._overflow = None


def _json_size(text: str) -> int:
    """The size of ``text`` in JSON."""
    from json.encoder import encode_basestring

    return len(encode_basestring(text).encode())


def _split(text: str, allowance: float) -> tuple[str, str]:
    """Cut off as much as fits in ``allowance`` bytes of JSON, and at least one character."""
    if allowance == math.inf:
        return text, ""
    length = max(min(len(text), int(allowance)), 1)
    while length > 1 and (size := _json_size(text[:length])) > allowance:
        length = max(int(length * allowance / size), 1)
    return text[:length], text[length:]
