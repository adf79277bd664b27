"""The signals that Python expects to have its own way, while Python code is the running cell."""

import contextlib
import ctypes
import signal
from collections.abc import Iterator

from livecxx.executor import native

_SIZE_OF_SIGACTION = 152


@contextlib.contextmanager
def as_in_python() -> Iterator[None]:
    # The runtime's handlers are not Python's, so `signal` could not put them back.
    handlers = {signal.SIGINT: signal.default_int_handler, signal.SIGPIPE: signal.SIG_IGN}
    saved = {number: ctypes.create_string_buffer(_SIZE_OF_SIGACTION) for number in handlers}
    for number, action in saved.items():
        native.libc.sigaction(number, None, action)
        signal.signal(number, handlers[number])  # type: ignore[arg-type]
    try:
        yield
    finally:
        for number, action in saved.items():
            native.libc.sigaction(number, action, None)
