"""Runs the user's Python as a cell of an executor that has its own process."""

import _thread
import atexit
import ctypes
import functools
import signal
import sys
import traceback
from collections.abc import Callable
from types import FrameType
from typing import TYPE_CHECKING

from livecxx.executor import messages as m
from livecxx.executor import native
from livecxx.executor.channel import Channel
from livecxx.executor.executor import Executor
from livecxx.executor.python import signals
from livecxx.executor.python.link import Link

if TYPE_CHECKING:
    from livecxx.executor.python.exports import Exports
    from livecxx.executor.python.mailbox import Listener
    from livecxx.executor.python.shell import Shell


class PythonHost:
    """``ask`` takes a question to the kernel, on the thread whose turn it is."""

    def __init__(
        self, runtime: native.Runtime, executor: Executor, ask: Callable[[m.Question], bytes]
    ) -> None:
        self._runtime = runtime
        self._executor = executor
        self._link = Link(runtime, ask)
        self._is_stoppable = False
        self._listener: Listener | None = None
        signal.signal(m.STOP_PYTHON_SIGNAL, self._on_stop)

    @functools.cached_property
    def _shell(self) -> "Shell":
        from livecxx.executor.python import streams
        from livecxx.executor.python.shell import Shell

        streams.install(self._runtime, self._link)
        return Shell.start(self._link, {"cxx": self._executor.bridge.cxx})

    @functools.cached_property
    def _exports(self) -> "Exports":
        from livecxx.executor.python.exports import Exports

        # A new bridge asks the kernel for the language, which only a running cell can do.
        bridge = self._executor.run_python(lambda executor: executor.bridge, self._executor)
        return Exports(bridge, self._link)

    def serve_cxx(self, request: m.CxxRequest, channel: Channel) -> None:
        """Answer a request, and any plain calls that follow it at once."""
        exports, run = self._exports, self._executor.run_python
        if isinstance(request, m.UseCxx):
            channel.send(run(exports.serve, request))
        elif not request.number:
            channel.send(run(exports.serve_plainly, request.data))
        else:
            if self._listener is None:
                from livecxx.executor.python.mailbox import Listener

                perform = functools.partial(run, exports.serve_plainly)
                self._listener = Listener(request.mailbox, channel, perform)
            self._listener.serve(request)

    def perform(self, task: m.PythonTask) -> object:
        try:
            with signals.as_in_python():
                return self._executor.run_python(self._perform_stoppably, task) or m.Done()
        except (Exception, KeyboardInterrupt, SystemExit) as error:
            lines = tuple(traceback.format_exception(error))
            return m.PythonFailed(type(error).__name__, str(error), lines)

    def serve(self, sent: m.Sent) -> bytes:
        """Answer a message that the running cell sent to Python, and not to the kernel."""
        if sent.message == m.PYTHON_MESSAGE:
            self._link.forward(sent.type)
            return b""
        try:
            self._shell  # noqa: B018  # ipywidgets looks for it when it is imported.
            from livecxx.executor.python.interact import interact

            # The function is called at once, and may wait for threads that show things.
            with self._link.yielding_turn():
                interact(sent.address, self._link, self._executor.call_for_report)
        except ModuleNotFoundError as error:
            remedy = f"{sys.executable} -m pip install 'livecxx[python]'"
            return f"widgets need {error.name}: {remedy}".encode()
        except Exception as error:
            return f"cannot show these controls: {error}".encode(errors="replace")
        return b"+"

    def copy_process(self, channel: int, detached: list[int]) -> int:
        """As the runtime's, but the copy also does without the threads that Python has."""
        if not _thread._count():
            return self._runtime.copy_process(channel, detached)
        random = sys.modules.get("random")
        state = random.getstate() if random else None
        ctypes.pythonapi.PyOS_BeforeFork()
        # No bytecode may run in the copy before that, since it could wait for a lost thread.
        self._runtime.api.livecxx_on_waking(ctypes.pythonapi.PyOS_AfterFork_Child)
        pid = self._runtime.copy_process(channel, detached)
        self._runtime.api.livecxx_on_waking(None)
        if pid:
            ctypes.pythonapi.PyOS_AfterFork_Parent()
        elif random:  # Python has seeded it afresh, but a rollback must repeat the sequence.
            random.setstate(state)
        return pid

    def shut_down(self) -> None:
        """IPython's exit handler drops the user's variables, and so flushes their files."""
        atexit._run_exitfuncs()

    def _perform_stoppably(self, task: m.PythonTask) -> object:
        shell = self._shell  # A KeyboardInterrupt would leave IPython half imported.
        self._link.catch_up()
        try:
            self._is_stoppable = True
            return self._perform(shell, task)
        finally:
            self._is_stoppable = False

    def _perform(self, shell: "Shell", task: m.PythonTask) -> object:
        from livecxx.executor.python import comms

        match task:
            case m.RunPython():
                return shell.run(task)
            case m.CompletePython(code, position):
                return shell.completions(code, position)
            case m.InspectPython(code, position, detailed):
                return shell.page(code, position, detailed)
            case m.DeliverComm():
                comms.deliver(task)
            case m.RestoreWidgets():
                comms.restore(task)
        return None

    def _on_stop(self, _number: int, frame: FrameType | None) -> None:
        # An exception must not cut a conversation with the kernel short. The kernel signals again.
        callers = (caller.f_code for caller, _ in traceback.walk_stack(frame))
        if self._is_stoppable and Executor.LISTENER not in callers:
            self._link.ask(m.Stopping())
            raise KeyboardInterrupt
