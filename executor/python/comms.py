"""Messages from the front end to comms, and so to widgets."""

import contextlib
import json
import sys
from collections.abc import Iterator
from typing import Any

import comm
import traitlets

from livecxx.executor import messages as m


def deliver(request: m.DeliverComm) -> None:
    getattr(comm.get_comm_manager(), request.kind)(None, None, _message(request))


def restore(request: m.RestoreWidgets) -> None:
    """Make widgets and their views agree again, after a rollback that the views had no part in."""
    if "ipywidgets" not in sys.modules:
        return
    from ipywidgets.widgets import widget as widgets

    if request.cause:
        message = _message(request.cause)
        data = message["content"].get("data", {})
        moved = widgets._instances.get(message["content"]["comm_id"])
        if moved is not None and data.get("method") == "update":
            # The control keeps the value that the user gave it, but its observers would only crash
            # again.
            widgets._put_buffers(data["state"], data.get("buffer_paths", []), message["buffers"])
            with _without_observers(moved):
                moved.set_state(data["state"])
    for comm_id in request.comm_ids:
        if (changed := widgets._instances.get(comm_id)) is not None:
            # An output widget's view is the first to know what it shows, such as the crash.
            changed.send_state([key for key in changed.keys if key != "outputs"])


@contextlib.contextmanager
def _without_observers(widget: traitlets.HasTraits) -> Iterator[None]:
    """Only those of the widget's own class stay, such as the one that follows a list's index."""
    everyone = widget._trait_notifiers
    widget._trait_notifiers = {
        name: {
            event: [each for each in observers if isinstance(each, traitlets.EventHandler)]
            for event, observers in events.items()
        }
        for name, events in everyone.items()
    }
    try:
        yield
    finally:
        widget._trait_notifiers = everyone


def _message(request: m.DeliverComm) -> dict[str, Any]:
    return {
        **json.loads(request.message),
        "buffers": [memoryview(each) for each in request.buffers],
    }
