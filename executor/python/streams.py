"""Python's standard streams and prompts, on those that C++ cells have."""

import builtins
import ctypes
import getpass
import io
import os
import sys
from typing import TYPE_CHECKING

from livecxx.executor import messages as m
from livecxx.executor import native
from livecxx.executor.python.link import Link

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

_Write = ctypes.CFUNCTYPE(
    ctypes.c_ssize_t, ctypes.c_int, ctypes.c_char_p, ctypes.c_size_t, use_errno=True
)


class _Output(io.RawIOBase):
    """Writes as a cell's ``write`` does, which keeps both streams and both languages in order."""

    def __init__(self, runtime: native.Runtime, descriptor: int) -> None:
        self._write = _Write(runtime.find("write") or 0)
        self._descriptor = descriptor

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def write(self, data: "ReadableBuffer") -> int:
        whole = rest = bytes(data)
        while rest:
            if (written := self._write(self._descriptor, rest, len(rest))) < 0:
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
            rest = rest[written:]
        return len(whole)


class _Input(io.RawIOBase):
    def __init__(self, link: Link) -> None:
        self._link = link
        self._unread = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        room = memoryview(buffer)
        line = self._unread or _read_line(self._link, m.Prompt())
        taken, self._unread = line[: len(room)], line[len(room) :]
        room[: len(taken)] = taken
        return len(taken)


def install(runtime: native.Runtime, link: Link) -> None:
    def prompt(text: object, is_secret: bool) -> str:
        if not (line := _read_line(link, m.Prompt(str(text), is_secret))):
            raise EOFError("EOF when reading a line")
        return line.decode().removesuffix("\n")

    def ask_openly(text: object = "", /) -> str:
        return prompt(text, False) if sys.stdin is stdin else plain_input(text)

    def ask_secretly(prompt_text: str = "Password: ", stream: object = None, **named: str) -> str:
        return prompt(named.get("prompt", prompt_text), True)

    sys.stdout, sys.stderr = (
        io.TextIOWrapper(
            _Output(runtime, descriptor),  # type: ignore[type-var]  # It has no name.
            "utf-8",
            "backslashreplace",
            write_through=True,
        )
        for descriptor in (1, 2)
    )
    sys.stdin = stdin = io.TextIOWrapper(io.BufferedReader(_Input(link)), "utf-8")
    plain_input = builtins.input
    vars(builtins)["input"], vars(getpass)["getpass"] = ask_openly, ask_secretly


def _read_line(link: Link, prompt: m.Prompt) -> bytes:
    line = link.ask(prompt) or b""
    if line == m.STOPPED:
        raise KeyboardInterrupt
    return line
