"""Says what a long wait for the compiler is for."""

import contextlib
import math
import time
from collections.abc import Iterator

from livecxx.kernel.session.console import Console

_PATIENCE = 2.0  # seconds
_INTERVAL = 1.0


class Progress:
    """``Interrupts.wait`` keeps the line up to date."""

    def __init__(self) -> None:
        self.console = Console()  # that of the cell in progress
        self.activity = ""  # empty unless something waits
        self._started = 0.0
        self._due = math.inf
        self._is_shown = False

    @contextlib.contextmanager
    def of(self, activity: str) -> Iterator[None]:
        """If this block takes long, show its activity. The outermost block has the clock."""
        outer, self.activity = self.activity, activity
        if not outer:
            self._started = time.monotonic()
            self._due = self._started + _PATIENCE
        try:
            yield
        finally:
            self.activity = outer
            if not outer:
                self._due, was_shown, self._is_shown = math.inf, self._is_shown, False
                if was_shown:
                    self.console.show_status(None)

    def update(self) -> float:
        """Show the line if it is time, and give the next time to call."""
        if (now := time.monotonic()) >= self._due:
            self._due, self._is_shown = now + _INTERVAL, True
            self.console.show_status(f"{self.activity} ({now - self._started:.0f} s)")
        return self._due
