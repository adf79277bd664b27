"""How Python code that runs as a cell speaks to the kernel."""

import collections
import contextlib
import ctypes
import itertools
import json
import numbers
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date

from livecxx.executor import messages as m
from livecxx.executor import native

_MOST_UNSENT = 1000


class Link:
    """Any thread may ask. ``send`` takes a question on the thread whose turn it is."""

    def __init__(self, runtime: native.Runtime, send: Callable[[m.Question], bytes]) -> None:
        self._wait_for_turn = runtime.api["__livecxx_send"]
        self._wait_for_turn.argtypes = (ctypes.c_uint64,) * 3
        self._api = runtime.api
        self._api.livecxx_yield_turn.restype = ctypes.c_void_p
        self._send = send
        self._numbers = itertools.count()
        self._questions: dict[int, m.Question] = {}
        self._answers: dict[int, bytes] = {}
        # What threads published between cells, when the kernel does not listen.
        self._unsent: collections.deque[m.Published] = collections.deque(maxlen=_MOST_UNSENT)

    def ask(self, question: m.Question) -> bytes | None:
        """The kernel's answer, or None if no cell is running."""
        number = next(self._numbers)
        self._questions[number] = question
        try:
            # The runtime shares the channel among threads, and comes back through ``forward``.
            self._wait_for_turn(m.PYTHON_MESSAGE, number, 0)
        finally:
            del self._questions[number]
        return self._answers.pop(number, None)

    def forward(self, number: int) -> None:
        self._answers[number] = self._send(self._questions[number])

    @contextlib.contextmanager
    def yielding_turn(self) -> Iterator[None]:
        """While a cell's message is being served, let it and other threads ask meanwhile."""
        awaited = ctypes.c_void_p(self._api.livecxx_yield_turn())
        try:
            yield
        finally:
            self._api.livecxx_take_turn(awaited)

    def publish(
        self,
        kind: str,
        content: Mapping[str, object],
        metadata: Mapping[str, object] | None = None,
        buffers: Iterable[bytes | memoryview] = (),
    ) -> None:
        """Send one of Jupyter's messages to the front end."""
        message = m.Published(
            kind, to_json(content), to_json(metadata or {}), tuple(map(bytes, buffers))
        )
        if self.ask(message) is None:
            self._unsent.append(message)

    def catch_up(self) -> None:
        while self._unsent:
            self.ask(self._unsent.popleft())


def to_json(value: object) -> str:
    return json.dumps(value, default=_plain)


def _plain(value: object) -> object:
    """What Jupyter's own encoder makes of a value that JSON lacks."""
    match value:
        case bytes():
            return b64encode(value).decode()
        case date():
            return value.isoformat()
        case numbers.Integral():
            return int(value)
        case numbers.Real():
            return float(value)
        case Iterable():
            return list(value)
    raise TypeError(f"{type(value).__name__} cannot be sent to the notebook as JSON")
