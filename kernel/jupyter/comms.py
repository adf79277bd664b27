"""Comms, whose other ends are in the executor's Python."""

from collections.abc import Mapping
from typing import Any

from livecxx.kernel.session import Session
from livecxx.kernel.session.display.relay import Notebook

Json = Mapping[str, Any]

REQUESTS = ("comm_open", "comm_msg", "comm_close")


def handle(session: Session, message: Json, notebook: Notebook) -> None:
    """Serve one of ``REQUESTS``. None of them starts Python in a session that has not used it."""
    comm_id = message["content"]["comm_id"]
    is_opening = message["header"]["msg_type"] == "comm_open"
    if session.relay.has_python if is_opening else comm_id in session.relay.comms:
        from livecxx.kernel.magics import python

        python.deliver(session, message, notebook)
    elif is_opening:
        notebook.relay("comm_close", {"comm_id": comm_id, "data": {}})


def info(session: Session, target: str | None) -> dict[str, object]:
    """The content of the reply to a ``comm_info_request``."""
    comms = session.relay.comms.items()
    found = {each: {"target_name": name} for each, name in comms if target in (None, name)}
    return {"status": "ok", "comms": found}
