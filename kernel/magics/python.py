"""What a notebook asks of the executor's Python: cells, Tab, and the messages of widgets."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from livecxx.executor import log
from livecxx.executor import messages as m
from livecxx.kernel.magics.registry import Call, magic
from livecxx.kernel.session.console import SilentConsole
from livecxx.kernel.session.errors import CellError, Crash, Interrupted, PythonError

if TYPE_CHECKING:
    from livecxx.kernel.session import Session
    from livecxx.kernel.session.console import Console
    from livecxx.valueprint import Value


@magic("%%python")
def python(call: Call) -> Value | None:
    """Run the rest of the cell as Python, in which cxx has the names of the C++.

    It runs as in IPython, in the kernel's environment. Its variables last from cell to cell, and a
    crash or %undo takes them back with those of the C++.
    """
    # IPython drops blank first lines, which would put its line numbers out; but a cell magic of
    # its own has to come first.
    above = "" if call.body.lstrip().startswith("%%") else "#\n" * (call.line - 1) + "#%%python\n"
    return _run(call.session, above + call.body, call.cell, call.console)


def _run(session: Session, code: str, name: str, console: Console) -> Value | None:
    """Run a Python cell. A notebook is given the result at once, and any other console here."""
    number = re.fullmatch(r"In\[(\d+)\]", name)
    try:
        answer = session.run_python(m.RunPython(code, int(number[1]) if number else 0), console)
    except (Crash, Interrupted):
        _restore_widgets(session, console, None)
        raise
    if isinstance(answer, m.PythonFailed):
        raise PythonError(answer.name, answer.summary, "\n".join(answer.traceback))
    return session.relay.result


def complete(session: Session, code: str, position: int) -> m.Completions:
    answer = session.run_python(m.CompletePython(code, position), SilentConsole(), amend=True)
    return answer if isinstance(answer, m.Completions) else m.Completions((), position, position)


def inspect(session: Session, code: str, position: int, detailed: bool) -> str:
    task = m.InspectPython(code, position, detailed)
    answer = session.run_python(task, SilentConsole(), amend=True)
    return answer.text if isinstance(answer, m.Page) else ""


def deliver(session: Session, message: Mapping[str, Any], console: Console) -> None:
    """Give a comm its message. What that does counts as part of the last cell, for ``%undo``."""
    kind, content = message["header"]["msg_type"], message["content"]
    text = json.dumps({key: message[key] for key in ("header", "metadata", "content")}, default=str)
    task = m.DeliverComm(kind, text, tuple(map(bytes, message.get("buffers") or ())))
    if kind == "comm_open":
        session.relay.comms[content["comm_id"]] = content["target_name"]
    elif kind == "comm_close":
        del session.relay.comms[content["comm_id"]]
    try:
        session.run_python(task, console, amend=True)
    except CellError as error:
        # An output widget that was capturing has not been told to stop, so this shows there.
        session.relay.show_error(error)
        _restore_widgets(session, console, task if kind == "comm_msg" else None)


def _restore_widgets(session: Session, console: Console, cause: m.DeliverComm | None) -> None:
    changed = tuple(session.relay.changed & session.relay.comms.keys())
    if session.relay.comms and (changed or cause):
        with log.suppress(CellError):
            answer = session.run_python(m.RestoreWidgets(changed, cause), console, amend=True)
            log.debug("restored the widgets: %s", answer)
