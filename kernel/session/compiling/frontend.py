"""The kernel's end of a frontend process. frontend/Server/Server.h lists the requests."""

import contextlib
import json
import os
import signal
import socket
import struct
from collections.abc import Callable, Mapping
from typing import Any

from livecxx.executor import log
from livecxx.kernel.session.process.interrupts import Interrupts

_SIZES = struct.Struct("=II")
_CHUNK = 1 << 18

Fields = Mapping[str, Any]


class FrontendDied(Exception):
    """The process ended before it answered, or its answer was corrupt."""

    def __init__(self, message: str = "Clang crashed or was killed, so nothing ran") -> None:
        super().__init__(message)


class TryAgain(Exception):
    """The process has loaded a precompiled header that will not do, and must end."""


class Frontend:
    """One process, which lives until ``close``. Only ``interrupts`` can end a wait for it."""

    def __init__(self, connection: socket.socket, interrupts: Interrupts | None = None) -> None:
        self._socket = connection
        self.interrupts = interrupts
        self._greeting: Fields | None = None
        self._is_busy = False
        self._has_forked = False  # Then the pid in its greeting serves the fork's socket.

    def __enter__(self) -> "Frontend":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_busy(self) -> bool:
        return self._is_busy

    def greeting(self) -> Fields:
        """Wait for the first message of the process."""
        if self._greeting is None:
            self._greeting, _ = self._receive()
        return self._greeting

    def is_alive(self) -> bool:
        """Whether this process, which is idle, could take a request."""
        try:
            self.greeting()
            return bool(self._socket.recv(1, socket.MSG_DONTWAIT | socket.MSG_PEEK))
        except BlockingIOError:
            return True
        except (FrontendDied, OSError):
            return False

    def fork(self, settings: Fields) -> "Frontend":
        """Ask for a copy, and do not wait for it."""
        self._has_forked = True
        ours, theirs = socket.socketpair()
        with theirs:
            self._send("fork", settings, theirs.fileno())
        return Frontend(ours, self.interrupts)

    def ask(
        self, operation: str, request: Fields, on_aside: Callable[[Fields], None] = lambda _: None
    ) -> tuple[Fields, bytes]:
        """Give the answer, and the bytes that follow it. Raises ``FrontendDied``."""
        self.begin(operation, request)
        return self.take_answer(on_aside)

    def begin(self, operation: str, request: Fields) -> None:
        """Ask, and do not wait for the answer."""
        self.greeting()
        self._is_busy = True
        self._send(operation, request)

    def take_answer(
        self, on_aside: Callable[[Fields], None] = lambda _: None
    ) -> tuple[Fields, bytes]:
        answer, data = self._receive()
        while "aside" in answer:
            on_aside(answer)
            answer, data = self._receive()
        self._is_busy = False
        if "fatal" in answer:
            raise FrontendDied(f"the compiler hit an internal error: {answer['fatal']}")
        return answer, data

    def close(self) -> None:
        # One that has forked takes only short requests, and ends when its socket closes.
        if self._is_busy and not self._has_forked:
            self._is_busy = False
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.greeting()["pid"], signal.SIGKILL)
        self._socket.close()

    def _send(self, operation: str, request: Fields, *descriptors: int) -> None:
        text = json.dumps({"op": operation, **request}).encode()
        # If the process has gone, the wait for its answer finds that out.
        with contextlib.suppress(ConnectionError):
            message = _SIZES.pack(len(text), 0) + text
            sent = socket.send_fds(self._socket, [message], descriptors)
            self._socket.sendall(message[sent:])

    def _receive(self) -> tuple[Fields, bytes]:
        while self.interrupts and not self.interrupts.is_pending:
            if self.interrupts.wait([self._socket.fileno()]):
                break
        if self.interrupts:
            self.interrupts.check()
        text_size, data_size = _SIZES.unpack(self._read(_SIZES.size))
        text, data = self._read(text_size), self._read(data_size)
        with log.suppress(ValueError):
            if isinstance(fields := json.loads(text), dict):
                return fields, data
        raise FrontendDied  # Clang has damaged its own memory.

    def _read(self, size: int) -> bytes:
        data = bytearray()
        with contextlib.suppress(ConnectionError):
            while len(data) < size and (more := self._socket.recv(min(size - len(data), _CHUNK))):
                data += more
        if len(data) < size:
            self._is_busy = False
            raise FrontendDied
        return bytes(data)
