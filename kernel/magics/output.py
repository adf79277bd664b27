"""Bounds what one cell shows, so that an endless loop cannot freeze the notebook that shows it."""

import collections
import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from dataclasses import dataclass

from livecxx.kernel.session.console import Console

DEFAULT_LINES = 5_000
_BYTES_PER_LINE = 200  # The other bounds grow with that on lines.
_LINES_PER_DISPLAY = 10
_DISPLAY_BYTES_PER_LINE = 10_000
_LAST_LINES = 100
_LAST_CHARACTERS = _LAST_LINES * _BYTES_PER_LINE
_SAVED_PER_CELL = 1_000_000_000  # bytes


class OutputLimit:
    """A notebook's setting, and the folder of its cells' whole outputs, which goes with it."""

    def __init__(self) -> None:
        self.lines: int | None = DEFAULT_LINES
        self._folder: str | None = None

    def new_file(self) -> tuple[int, str]:
        """Make a file that only this user can read, and give its descriptor and its path."""
        if self._folder is None or not os.path.isdir(self._folder):
            self._folder = tempfile.mkdtemp(prefix="livecxx-output-")
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        return tempfile.mkstemp(prefix="", suffix=".txt", dir=self._folder)


class _Transcript:
    """All of a cell's output: in memory until some of it is left out, and then in a file."""

    def __init__(self, limit: OutputLimit) -> None:
        self._limit = limit
        self._held: list[bytes] = []
        self._held_size = 0
        self._descriptor: int | None = None
        self._room = _SAVED_PER_CELL
        self._path = ""
        self.loss = ""  # why the file is not whole

    def write(self, data: bytes) -> None:
        if self._path or self.loss:
            self._append(data)
            return
        self._held.append(data)
        self._held_size += len(data)
        # A cell that keeps clearing its output never reaches the limit.
        if self._held_size > 4 * DEFAULT_LINES * _BYTES_PER_LINE:
            self.save()

    def save(self) -> str:
        """Move to the file, and give its path, or nothing if none can be made."""
        if not self._path and not self.loss:
            try:
                self._descriptor, self._path = self._limit.new_file()
            except OSError as error:
                self.loss = str(error.strerror)
            self._append(b"".join(self._held))
            self._held.clear()
        return self._path

    def close(self, keep: bool) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            if not keep and os.path.exists(self._path):
                os.unlink(self._path)
        self._descriptor = None

    def _append(self, data: bytes) -> None:
        while data and not self.loss and self._descriptor is not None:
            try:
                written = os.write(self._descriptor, data[: self._room])
            except OSError as error:
                self.loss = str(error.strerror)
                return
            data, self._room = data[written:], self._room - written
            if data and not self._room:
                self.loss = f"it keeps {_SAVED_PER_CELL // 10**9} GB at most"


@dataclass
class _Count:
    lines: int = 0
    size: int = 0
    displays: int = 0
    display_size: int = 0


class LimitedConsole(Console):
    """Passes on the start of a cell's output as it comes, and its end at ``close``."""

    def __init__(self, console: Console, limit: OutputLimit) -> None:
        self._limit = limit
        self._console = console
        self._transcript = _Transcript(limit)
        self._has_named_file = False
        self._last_display: tuple[Mapping[str, object], str | None] | None
        self._start_again()

    @property
    def _outermost(self) -> Console:
        return self._console._outermost

    def stdout(self, text: str) -> None:
        self._write(text, is_error=False)

    def stderr(self, text: str) -> None:
        self._write(text, is_error=True)

    def warning(self, text: str) -> None:
        self._console.warning(text)

    def notice(self, line: str) -> None:
        self._console.notice(line)

    def show_status(self, line: str | None) -> None:
        self._console.show_status(line)

    def display(
        self, bundle: Mapping[str, object], display_id: str | None = None, update: bool = False
    ) -> None:
        if update and self._last_display and self._last_display[1] == display_id:
            self._last_display = (bundle, display_id)
            return
        if update or self._limit.lines is None:  # An update takes no more room.
            self._console.display(bundle, display_id, update)
            return
        self._transcript.write(_encode(f"{bundle.get('text/plain', '')}\n"))
        if (
            self._shown.displays < max(self._limit.lines // _LINES_PER_DISPLAY, 1)
            and self._shown.display_size < self._limit.lines * _DISPLAY_BYTES_PER_LINE
        ):
            self._shown.displays += 1
            self._shown.display_size += sum(len(str(each)) for each in bundle.values())
            self._console.display(bundle, display_id)
            return
        if not self._hidden.displays:
            self._say_limit(f"shown {self._shown.displays:,} displays")
        self._hidden.displays += 1
        self._last_display = (bundle, display_id)

    def clear(self, wait: bool) -> None:
        self._start_again()
        self._console.clear(wait)

    def ask(self, prompt: str) -> str | None:
        self._transcript.write(_encode(prompt))
        return self._console.ask(prompt[-_LAST_CHARACTERS:])

    def close(self) -> None:
        """Show the end of what was held back."""
        self._transcript.close(keep=self._has_named_file)
        if self._hidden.size:
            self._show_last_lines()
        if self._last_display:
            if left_out := self._hidden.displays - 1:
                self._console.notice(f"{_count(left_out, 'display')} left out. The last one:")
            self._console.display(*self._last_display)
        if self._has_named_file and self._transcript.loss:
            self._console.notice(f"The file of this output is cut short: {self._transcript.loss}")

    def _start_again(self) -> None:
        self._shown, self._hidden = _Count(), _Count()
        self._last_text: collections.deque[tuple[str, bool]] = collections.deque()
        self._last_size = 0
        self._last_display = None

    def _write(self, text: str, is_error: bool) -> None:
        if self._limit.lines is None:
            self._pass_on(text, is_error)
            return
        self._transcript.write(data := _encode(text))
        if not self._hidden.size:
            fitting = data[: max(self._limit.lines * _BYTES_PER_LINE - self._shown.size, 0)]
            lines = max(self._limit.lines - self._shown.lines, 0)
            if fitting.count(b"\n") >= lines:
                fitting = fitting.removesuffix(fitting.split(b"\n", lines)[-1])
            shown = fitting.decode(errors="ignore")  # The bound may split a character.
            self._shown.lines += shown.count("\n")
            self._shown.size += len(fitting)
            self._pass_on(shown, is_error)
            if not (text := text[len(shown) :]):
                return
            is_long = self._shown.lines < self._limit.lines
            amount = f"{self._shown.size:,} bytes" if is_long else f"{self._shown.lines:,} lines"
            self._say_limit(f"printed {amount}")
        self._hold_back(text, is_error)

    def _hold_back(self, text: str, is_error: bool) -> None:
        self._hidden.lines += text.count("\n")
        self._hidden.size += len(text)
        self._last_text.append((text[-_LAST_CHARACTERS:], is_error))
        self._last_size += len(self._last_text[-1][0])
        while self._last_size - len(self._last_text[0][0]) >= _LAST_CHARACTERS:
            self._last_size -= len(self._last_text.popleft()[0])

    def _show_last_lines(self) -> None:
        whole = "".join(text for text, _ in self._last_text)
        lines = whole[-_LAST_CHARACTERS:].removesuffix("\n").split("\n")[-_LAST_LINES:]
        size = len("\n".join(lines)) + whole.endswith("\n")
        if size < self._hidden.size:
            left_out = self._hidden.lines - whole[-size:].count("\n")
            what = _count(left_out, "line") if left_out else "Part of a line is"
            self._console.notice(f"{what} left out. The output ends:")
        skip = len(whole) - size
        for text, is_error in self._last_text:
            self._pass_on(text[skip:], is_error)
            skip = max(skip - len(text), 0)

    def _pass_on(self, text: str, is_error: bool) -> None:
        if text:
            (self._console.stderr if is_error else self._console.stdout)(text)

    def _say_limit(self, done: str) -> None:
        path = self._transcript.save()
        self._has_named_file = bool(path)
        rest = (
            f"All of its text is in {path} until the kernel ends"
            if path
            else f"No file could take the rest ({self._transcript.loss})"
        )
        self._console.notice(
            f"This cell has {done}, so only the end of the rest will be shown. {rest}; "
            "%output raises the limit"
        )


def _count(number: int, noun: str) -> str:
    return f"1 {noun} is" if number == 1 else f"{number:,} {noun}s are"


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")
