"""Graphviz, in a process of its own: its crash, or a layout with no end, must not cost a session.

It is given only sizes, and none of the user's text.
"""

import functools
import json
import os
import select
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

POINTS_PER_INCH = 72
_PATIENCE = 30  # seconds


class LayoutError(Exception):
    """The message is for users."""


@dataclass(frozen=True)
class Placement:
    """In points, with y growing upwards."""

    centres: dict[str, complex]
    splines: dict[str, list[complex]]
    """The control points of each edge, by the name of its tail."""


class Graphviz:
    """The process starts when it is first needed, and again after a failure or ``close``."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self.place = functools.lru_cache(maxsize=64)(self._place)  # Most steps of a trace repeat.

    def require(self) -> None:
        """Raise ``LayoutError`` unless it is installed."""
        self.place("digraph {}", "dot")

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with process:
                process.kill()

    def _place(self, graph: str, engine: str) -> Placement:
        try:
            plain = self._ask(json.dumps([graph, engine]).encode() + b"\n")
        except BaseException:
            self.close()
            raise
        placement = Placement({}, {})
        for words in map(str.split, plain.replace("\\\n", "").splitlines()):
            if words[0] == "node":
                placement.centres[words[1]] = _points(words[2:4])[0]
            elif words[0] == "edge":
                placement.splines[words[1]] = _points(words[4 : 4 + 2 * int(words[3])])
        return placement

    def _ask(self, request: bytes) -> str:
        if not self._process or self._process.poll() is not None:
            self.close()
            self._process = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("graphviz_server.py")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # The stop button is not for it.
            )
        assert self._process.stdin and self._process.stdout
        os.write(self._process.stdin.fileno(), request)
        if not select.select([self._process.stdout], [], [], _PATIENCE)[0]:
            raise LayoutError(f"Graphviz found no layout for this diagram in {_PATIENCE} s")
        if not (line := self._process.stdout.readline()):
            raise LayoutError("Graphviz failed on this diagram")
        if (answer := json.loads(line)) is None:
            install = f"{sys.executable} -m pip install 'livecxx[draw]'"
            raise LayoutError(f"diagrams need Graphviz: {install}")
        return str(answer)


def _points(numbers: list[str]) -> list[complex]:
    pairs = zip(numbers[::2], numbers[1::2], strict=True)
    return [complex(float(x), float(y)) * POINTS_PER_INCH for x, y in pairs]
