"""Notices, and a passing line under a cell which leaves nothing in the notebook.

Jupyter can take back only all of a cell's outputs at once. So the line is an output of its own only
while the cell has no other. Otherwise it is added to the cell's last notice, which is then put back
as it was, and a cell that has printed but has no notice goes without.
"""

import html
import uuid
from collections.abc import Callable, Mapping

ID_PREFIX = "livecxx-status-"
_STYLE = "opacity: 0.65; font-size: 90%; white-space: pre-wrap"

Json = Mapping[str, object]


class StatusLine:
    """Serves one request."""

    def __init__(self, publish: Callable[[str, Json], None]) -> None:
        self._publish = publish
        self._has_output = False
        self._notice: str | None = None  # the last, which has the display id
        self._id = ""
        self._is_shown = False

    def make_way(self) -> None:
        """Call this before any other output."""
        self.show(None)
        self._has_output = True

    def close(self) -> None:
        """Show no more lines."""
        self.make_way()
        self._notice = None

    def notice(self, line: str) -> None:
        """Show a line that stays."""
        self.make_way()
        self._notice, self._id = line, _new_id()
        self._send("display_data", notice_bundle(line))

    def show(self, line: str | None) -> None:
        """Show ``line`` in place of the last, or nothing."""
        if (line is None and not self._is_shown) or (self._has_output and self._notice is None):
            return
        was_shown, self._is_shown = self._is_shown, line is not None
        if self._notice is not None:
            self._send("update_display_data", notice_bundle(self._notice, line))
        elif line is None:
            self._publish("clear_output", {"wait": False})
        else:
            self._id = self._id if was_shown else _new_id()
            # It has no plain text, which a terminal would print and could not take back.
            kind = "update_display_data" if was_shown else "display_data"
            self._send(kind, {"text/html": _markup(line)})

    def _send(self, kind: str, bundle: Json) -> None:
        self._publish(kind, {"data": bundle, "metadata": {}, "transient": {"display_id": self._id}})


def notice_bundle(notice: str, status: str | None = None) -> Json:
    """Not a stream: front ends paint stderr red, and a notice is no cause for alarm."""
    markup = _markup(notice) + (_markup(status) if status else "")
    return {"text/plain": notice, "text/html": markup}


def _new_id() -> str:
    return ID_PREFIX + uuid.uuid4().hex


def _markup(line: str) -> str:
    return f'<div class="tex2jax_ignore" style="{_STYLE}">{html.escape(line)}</div>'
