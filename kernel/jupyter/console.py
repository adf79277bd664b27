"""Turns what a cell prints and shows into Jupyter's messages."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from livecxx.kernel.jupyter.colours import for_any_theme
from livecxx.kernel.jupyter.pacing import Pacer
from livecxx.kernel.jupyter.status import StatusLine, notice_bundle
from livecxx.kernel.session.display.relay import Json, Notebook

# JupyterLab's input box has no key for end-of-file, so it is typed as a terminal would echo it.
_END_OF_FILE = "^D"


class Publish(Protocol):
    def __call__(
        self, kind: str, content: Json, metadata: Json | None = None, buffers: Sequence[bytes] = ()
    ) -> None: ...


class JupyterConsole(Notebook):
    """Serves one request. ``ask`` takes a prompt and whether to hide what is typed.

    It is None where no input is allowed. Only a console that has all of a cell's outputs, and
    so ``owns_cell``, can show a status line and take it back.
    """

    def __init__(
        self,
        publish: Publish,
        ask: Callable[[str, bool], str | None] | None = None,
        is_interrupted: Callable[[], bool] = lambda: False,
        request_id: str = "",
        owns_cell: bool = False,
    ) -> None:
        self._publish = publish
        self._ask = ask
        self._pacer = Pacer(is_interrupted)
        self._prompts: set[str] = set()
        self._request_id = request_id
        self._status = StatusLine(self._publish_paced) if owns_cell else None

    @property
    def request_id(self) -> str:
        return self._request_id

    def stdout(self, text: str) -> None:
        self._stream("stdout", text)

    def stderr(self, text: str) -> None:
        self._stream("stderr", text)

    def warning(self, text: str) -> None:
        self.stderr(for_any_theme(text))

    def notice(self, line: str) -> None:
        if self._status:
            self._status.notice(line)
        else:
            self.display(notice_bundle(line))

    def show_status(self, line: str | None) -> None:
        if self._status:
            self._status.show(line)

    def display(
        self, bundle: Mapping[str, object], display_id: str | None = None, update: bool = False
    ) -> None:
        transient = {} if display_id is None else {"display_id": display_id}
        self.relay(
            "update_display_data" if update and transient else "display_data",
            {"data": dict(bundle), "metadata": {}, "transient": transient},
        )

    def clear(self, wait: bool) -> None:
        self.relay("clear_output", {"wait": wait})

    def relay(
        self, kind: str, content: Json, metadata: Json | None = None, buffers: Sequence[bytes] = ()
    ) -> None:
        self._make_way()
        self._pacer.wait()
        self._publish(kind, content, metadata, buffers)

    def ask_secretly(self, prompt: str) -> str | None:
        self._make_way()
        return self._ask(prompt, True) if self._ask else None

    def ask(self, prompt: str) -> str | None:
        if self._ask is None:
            return super().ask(prompt)
        # A prompt that comes again, perhaps with another number in it, is that of a loop.
        wording = re.sub(r"\d+", "", prompt)
        if wording in self._prompts or (self._prompts and not prompt):
            prompt += f"[{_END_OF_FILE} ends the input] "
        self._prompts.add(wording)
        self._make_way()
        line = self._ask(prompt, False)
        return None if line == _END_OF_FILE else line

    def finish(self) -> None:
        """End the request's output."""
        size, self._pacer.dropped = self._pacer.dropped, 0
        if size:
            self.notice(f"The interrupt kept {size:,} characters from being shown")
        if self._status:
            self._status.close()

    def _make_way(self) -> None:
        if self._status:
            self._status.make_way()

    def _publish_paced(self, kind: str, content: Json) -> None:
        self._pacer.wait()
        self._publish(kind, content)

    def _stream(self, name: str, text: str) -> None:
        self._make_way()
        for portion in self._pacer.portions(text):
            self._publish("stream", {"name": name, "text": portion})


def discard(
    kind: str, content: Json, metadata: Json | None = None, buffers: Sequence[bytes] = ()
) -> None:
    """Publish nothing."""
