"""The log that ``LIVECXX_LOG=FILE`` turns on, which the kernel and all its workers append to.

Executors import ``logging`` only when the log is on, since that would slow every launch. The
resolver logs through ``logging`` directly, and its records reach the same file.
"""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from types import TracebackType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logging import Logger

VARIABLE = "LIVECXX_LOG"
_FORMAT = "%(asctime)s %(process)d %(filename)s:%(lineno)d %(message)s"
_UNTIMED = contextlib.nullcontext()

_logger: Logger | None = None


def start() -> None:
    """Turn the log on for this process, if the variable is set. Raises ``OSError``."""
    global _logger
    if _logger or not (path := os.environ.get(VARIABLE)):
        return
    import logging

    handler = logging.StreamHandler(_File(path))
    handler.setFormatter(logging.Formatter(_FORMAT))
    _logger = logging.getLogger("livecxx")
    _logger.addHandler(handler)
    _logger.setLevel(logging.DEBUG)
    _logger.propagate = False  # A program that embeds a session has not asked for these records.


def is_on() -> bool:
    return _logger is not None


def debug(message: str, *arguments: object, exc_info: bool = False) -> None:
    """As ``logging.debug``."""
    if _logger:
        _logger.debug(message, *arguments, exc_info=exc_info, stacklevel=2)


def timed(phase: str) -> contextlib.AbstractContextManager[None]:
    """Log how long a ``with`` block takes, also if it fails."""
    return _timed(_logger, phase) if _logger else _UNTIMED


class suppress:
    """As ``contextlib.suppress``, but logs the error. It is for those that could hide a fault."""

    def __init__(self, *kinds: type[BaseException]) -> None:
        self._kinds = kinds

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> bool:
        if not isinstance(error, self._kinds):
            return False
        if _logger:
            _logger.debug("ignored %s: %s", type(error).__name__, error, stacklevel=2)
        return True


@contextlib.contextmanager
def _timed(logger: Logger, phase: str) -> Iterator[None]:
    started = time.perf_counter()
    try:
        yield
    finally:
        milliseconds = (time.perf_counter() - started) * 1000
        logger.debug("%s took %.1f ms", phase, milliseconds, stacklevel=3)


class _File:
    """A stream that opens its file for each record: a cell could close one that stayed open."""

    def __init__(self, path: str) -> None:
        self._path = os.path.abspath(path)  # An executor follows its cells from folder to folder.
        self._append("")

    def write(self, text: str) -> None:
        # logging would report the failure on stderr, which in an executor is the cell's.
        with contextlib.suppress(OSError):
            self._append(text)

    def _append(self, text: str) -> None:
        # Only its owner may read it, since it quotes names from cells.
        descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        with open(descriptor, "wb") as file:
            file.write(text.encode(errors="backslashreplace"))
