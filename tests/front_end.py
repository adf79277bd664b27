"""A stand-in for JupyterLab's side of widgets."""

from support import Recorder


class FrontEnd:
    """Keeps each widget's state, and what output widgets capture, as JupyterLab would."""

    def __init__(self, kernel):
        self.kernel = kernel
        self.states = {}
        self.captured = Recorder()

    def run(self, code):
        return self._follow(self.kernel.client.execute(code, stop_on_error=False))

    def send(self, kind, content, **extras):
        client = self.kernel.client
        message = client.session.send(client.shell_channel.socket, kind, content, **extras)
        return self._follow(message["header"]["msg_id"])

    def move(self, label, **state):
        """Set a control, and give what its output then shows."""
        comm_id = self.find(label)
        self.states[comm_id] |= state
        uncaptured = self.send(
            "comm_msg", {"comm_id": comm_id, "data": {"method": "update", "state": state}}
        )
        assert uncaptured == Recorder().outcome
        assert not any(state.get("msg_id") for state in self.states.values())
        return self.captured.outcome

    def find(self, label):
        (found,) = [key for key, state in self.states.items() if state.get("description") == label]
        return found

    def _follow(self, request):
        cell = Recorder()
        for kind, content in self.kernel.messages(request):
            if kind == "comm_close":
                self.states.pop(content["comm_id"], None)
            elif kind in ("comm_open", "comm_msg"):
                self.states.setdefault(content["comm_id"], {}).update(
                    content["data"].get("state", content["data"])
                )
            elif all(state.get("msg_id") != request for state in self.states.values()):
                cell.take(kind, content)
            elif kind == "clear_output":
                self.captured = Recorder()
            else:
                self.captured.take(kind, content)
        return cell.outcome
