"""ipykernel's application, less all that it sets up for Python."""

from collections.abc import Sequence
from typing import Any

from ipykernel.kernelapp import IPKernelApp

from livecxx.kernel.jupyter.kernel import LivecxxKernel
from livecxx.kernel.session import Session


def serve(session: Session, argv: Sequence[str]) -> None:
    """Answer Jupyter's requests until it asks for a shutdown. ``argv`` is ipykernel's."""
    # The session captures its cells' output. This process's own belongs in the server's log.
    app = LivecxxApp.instance(kernel_class=LivecxxKernel, outstream_class=None, profile_dir=None)
    app.initialize(list(argv))
    app.kernel.attach(session)
    app.start()


class LivecxxApp(IPKernelApp):
    name = "livecxx"

    def init_control(self, context: Any) -> None:
        super().init_control(context)
        # A session does one thing at a time, so there are no subshells, and no thread between the
        # socket and the kernel to route requests to them.
        self.shell_channel_thread = None

    def _skip(self, *_: object, **__: object) -> None:
        pass

    # IPython's profile configures Python kernels. And with the notebook's folder on sys.path, a
    # user's json.py would be imported in place of Python's.
    init_profile_dir = init_config_files = load_config_file = init_pdb = init_path = _skip
