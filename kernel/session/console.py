"""Where a cell's output goes, and where its input comes from."""

import sys
from collections.abc import Mapping


class Console:
    """Prints to this process's streams. Subclass it to send a cell's output elsewhere.

    A session calls these methods in the order of events, on the thread that called ``execute``.
    """

    @property
    def _outermost(self) -> "Console":
        """The console that output reaches in the end, if this one only passes it on."""
        return self

    def stdout(self, text: str) -> None:
        """Take text that the cell wrote to descriptor 1."""
        print(text, end="", flush=True)

    def stderr(self, text: str) -> None:
        """Take text that the cell wrote to descriptor 2."""
        print(text, end="", file=sys.stderr, flush=True)

    def warning(self, text: str) -> None:
        """Take Clang's warnings about a cell that compiled; they may hold ANSI colours."""
        self.stderr(text)

    def notice(self, line: str) -> None:
        """Take one quiet line from the session: a library was loaded, or code is stale."""
        self.stderr(line + "\n")

    def show_status(self, line: str | None) -> None:
        """Take what a long wait is for, in place of the last such line. None ends the wait."""

    def display(
        self, bundle: Mapping[str, object], display_id: str | None = None, update: bool = False
    ) -> None:
        """Show a MIME bundle, or replace the one that was shown under ``display_id``."""
        self.stdout(f"{bundle.get('text/plain', '')}\n")

    def clear(self, wait: bool) -> None:
        """Clear the cell's output: at once, or with ``wait`` when the next output comes."""

    def ask(self, prompt: str) -> str | None:
        """As ``read_line``. ``prompt`` is what the cell has just printed with no line end."""
        if prompt:
            self.stdout(prompt)
        return self.read_line()

    def read_line(self) -> str | None:
        """Give one line of input without its line end, or None for end-of-file."""
        return None


class SilentConsole(Console):
    def stdout(self, text: str) -> None:
        pass

    def stderr(self, text: str) -> None:
        pass
