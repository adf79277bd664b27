"""Turns what a cell prints and shows into Jupyter's messages."""

import html
from collections.abc import Callable, Mapping

from livecxx.kernel.session.console import Console

Publish = Callable[[str, Mapping[str, object]], None]

_NOTICE_STYLE = "opacity: 0.65; font-size: 90%; white-space: pre-wrap"


class JupyterConsole(Console):
    bytes_per_second = 900_000  # By default the server drops what comes faster than 1 MB/s.

    def __init__(self, publish: Publish, ask: Callable[[], str | None] | None = None) -> None:
        self._publish = publish
        self._ask = ask

    def stdout(self, text: str) -> None:
        self._publish("stream", {"name": "stdout", "text": text})

    def stderr(self, text: str) -> None:
        self._publish("stream", {"name": "stderr", "text": text})

    def notice(self, line: str) -> None:
        # Not a stream: front ends paint stderr red, and a notice is no cause for alarm.
        markup = f'<div class="tex2jax_ignore" style="{_NOTICE_STYLE}">{html.escape(line)}</div>'
        self.display({"text/plain": line, "text/html": markup})

    def display(
        self, bundle: Mapping[str, object], display_id: str | None = None, update: bool = False
    ) -> None:
        transient = {} if display_id is None else {"display_id": display_id}
        self._publish(
            "update_display_data" if update and transient else "display_data",
            {"data": dict(bundle), "metadata": {}, "transient": transient},
        )

    def clear(self, wait: bool) -> None:
        self._publish("clear_output", {"wait": wait})

    def read_line(self) -> str | None:
        return self._ask() if self._ask else None


def discard(kind: str, content: Mapping[str, object]) -> None:
    """Publish nothing."""
