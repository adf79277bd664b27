"""Connects the parts, and carries their questions out of a running cell."""

import ctypes
from collections.abc import Callable

from livecxx.executor import messages as m
from livecxx.executor import native
from livecxx.executor.bridge import c
from livecxx.executor.bridge.clang import Clang, Scope
from livecxx.executor.bridge.hooks import Hooks
from livecxx.executor.bridge.scopes import Namespace
from livecxx.executor.bridge.thunks import Thunks

CANNOT_COMPILE = (
    "cxx cannot compile a call in a forked process, or on a thread while no cell is running: "
    "make the same call once beforehand"
)


class Bridge:
    """``ask`` takes a request to the kernel's ``BridgeService``, and gives its answer."""

    def __init__(self, runtime: native.Runtime, ask: Callable[[bytes], bytes]) -> None:
        self._thunks: Thunks | c.Thunks
        self.cxx: Namespace | c.TopLevel
        if (clang := Clang(ask)).is_c():
            self._thunks = c.Thunks(clang)
            self.cxx = c.TopLevel(self._thunks)
        else:
            self._thunks = Thunks(runtime, clang, Hooks)
            self.cxx = Namespace(self._thunks, Scope())

    def watch_writing(self, listener: Callable[[object], None]) -> None:
        """Have ``listener`` told of each array that passes to a writable parameter."""
        self._thunks.on_writing = listener

    def forget(self) -> None:
        """A C++ cell has been compiled, so any name may mean something else."""
        self._thunks.forget()

    def reset(self) -> None:
        """The session has started afresh or ended, and this process goes on."""
        self._thunks.reset()


def ask_in_cell(runtime: native.Runtime, request: bytes) -> bytes:
    """Ask while a cell runs, from any of its threads."""
    send, reply = runtime.api["__livecxx_send"], runtime.api["__livecxx_reply"]
    send.restype = ctypes.c_size_t
    size = send(ctypes.c_size_t(m.BRIDGE_MESSAGE), ctypes.c_size_t(len(request)), request)
    if not size:
        raise RuntimeError(CANNOT_COMPILE)
    answer = ctypes.create_string_buffer(size)
    reply(answer, ctypes.c_size_t(size))
    return answer.raw
