"""Descriptors 1 and 2 of a session's executors, on their way to a console."""

import codecs
import contextlib
import fcntl
import math
import os
import select
import time
from dataclasses import dataclass

from livecxx.executor import log
from livecxx.kernel.session.console import Console

_PIPE_SIZE = 1 << 20
_BATCH_SECONDS = 0.05
# Each switch between the streams is a call of the console, and in a notebook an output of its own.
# So a batch that switches more often than this is sorted by stream.
_SWITCHES_PER_BATCH = 40
# Text with no line end is held back so long, in case the cell goes on to ask for input.
_PROMPT_SECONDS = 0.1
_LONGEST_PROMPT = 200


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


class Streams:
    """Two pipes that outlast every executor, so that no output is lost with one."""

    def __init__(self) -> None:
        self.console = Console()
        self._pipes = {pipe.reader: pipe for pipe in (_Pipe(False), _Pipe(True))}
        # Edge-triggered, epoll lists the pipes in the order in which they were first written.
        self._epoll = select.epoll()
        for reader in self._pipes:
            self._epoll.register(reader, select.EPOLLIN | select.EPOLLET)
        self._buffer = memoryview(bytearray(_PIPE_SIZE))
        self._pieces: list[_Piece] = []
        self._next_batch = 0.0
        # What may be a prompt: the text after the last line end, which follows the pieces.
        self._open_line = ""
        self._open_line_is_error = False
        self._open_line_due = math.inf

    @property
    def writers(self) -> list[int]:
        return [pipe.writer for pipe in self._pipes.values()]

    @property
    def due(self) -> float:
        """When ``pump`` has something to deliver."""
        return self._next_batch if self._pieces else self._open_line_due

    def fileno(self) -> int:
        return self._epoll.fileno()

    def begin(self, console: Console) -> None:
        self.console = console

    def pump(self) -> None:
        """Read what there is, and deliver it if a batch is due."""
        self._read()
        if (now := time.monotonic()) >= self._open_line_due:
            self._queue_open_line()
        if now >= self.due:
            self._deliver()

    def drain(self) -> None:
        """Deliver all that has been written so far."""
        self._read()
        self._queue_open_line()
        self._deliver()

    def take_prompt(self) -> str:
        """As ``drain``, but give the text after the last line end in place of delivering it."""
        self._read()
        prompt = ""
        # A prompt is plain text, so colours and cursor movements stay in the output.
        if self._open_line.replace("\t", "").isprintable():
            prompt, self._open_line = self._open_line, ""
        self._queue_open_line()
        self._deliver()
        return prompt

    def finish(self) -> None:
        """End a cell's output, and flush any incomplete UTF-8 sequence."""
        self._read()
        for pipe in self._pipes.values():
            self._take(pipe.is_error, pipe.decoder.decode(b"", final=True))
        self.drain()

    def close(self) -> None:
        self._epoll.close()
        for pipe in self._pipes.values():
            os.close(pipe.reader)
            os.close(pipe.writer)

    def _read(self) -> None:
        for reader, _ in self._epoll.poll(0):
            with contextlib.suppress(BlockingIOError):
                pipe, data = self._pipes[reader], self._buffer[: os.readv(reader, [self._buffer])]
                self._take(pipe.is_error, pipe.decoder.decode(data))

    def _take(self, is_error: bool, text: str) -> None:
        if not text:
            return
        lines, line_end, rest = text.rpartition("\n")
        if line_end or is_error != self._open_line_is_error:
            self._queue_open_line()
            self._queue(is_error, lines + line_end)
        if rest:
            self._open_line += rest
            self._open_line_is_error = is_error
            self._open_line_due = min(self._open_line_due, time.monotonic() + _PROMPT_SECONDS)
        if len(self._open_line) > _LONGEST_PROMPT:
            self._queue_open_line()

    def _queue_open_line(self) -> None:
        self._queue(self._open_line_is_error, self._open_line)
        self._open_line, self._open_line_due = "", math.inf

    def _queue(self, is_error: bool, text: str) -> None:
        if not text:
            return
        if self._pieces and self._pieces[-1].is_error == is_error:
            self._pieces[-1].texts.append(text)
        else:
            self._pieces.append(_Piece(is_error, [text]))

    def _deliver(self) -> None:
        pieces, self._pieces = self._pieces, []
        if not pieces:
            return
        self._next_batch = time.monotonic() + _BATCH_SECONDS
        for piece in _by_stream(pieces) if len(pieces) > _SWITCHES_PER_BATCH else pieces:
            (self.console.stderr if piece.is_error else self.console.stdout)("".join(piece.texts))


def _by_stream(pieces: list[_Piece]) -> list[_Piece]:
    texts: dict[bool, list[str]] = {}
    for piece in pieces:
        texts.setdefault(piece.is_error, []).extend(piece.texts)
    return [_Piece(*item) for item in texts.items()]
