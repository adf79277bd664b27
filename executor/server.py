"""An executor that has a process to itself, and so can take checkpoints."""

import _thread
import fcntl
import functools
import gc
import locale
import os
import resource
import signal
import socket
from typing import TYPE_CHECKING, NoReturn

from livecxx.executor import files, memory, native
from livecxx.executor import messages as m
from livecxx.executor.channel import Channel, ChannelClosed
from livecxx.executor.executor import Executor
from livecxx.executor.large_data import LargeData

if TYPE_CHECKING:
    from livecxx.executor.python.host import PythonHost

# Our descriptors lie here, so that those of cells have the numbers that a program's would.
_FIRST_OWN_DESCRIPTOR = 250
_STANDARD_DESCRIPTORS = range(3)  # Cells may redirect them to files.
# Up to this size, a checkpoint is taken without asking whether memory could hold it.
_ALWAYS_AFFORDABLE = 128 << 20


class Server:
    """Takes over this process, which must be a new fork of the launcher."""

    def __init__(self, runtime: native.Runtime, channel: int, stdout: int, stderr: int) -> None:
        os.setsid()
        os.dup2(stdout, 1)
        os.dup2(stderr, 2)
        moved = fcntl.fcntl(channel, fcntl.F_DUPFD_CLOEXEC, _FIRST_OWN_DESCRIPTOR)
        os.closerange(3, _FIRST_OWN_DESCRIPTOR)
        _prepare_process()
        runtime.api.livecxx_claim_process(moved)
        runtime.api.livecxx_listen_for_stop()
        self._runtime = runtime
        self._channel = Channel(socket.socket(fileno=moved))
        self._executor = Executor(runtime, self._ask)
        self._python: PythonHost | None = None
        self._large_data = LargeData(self._executor.blocks)
        self._own_descriptors = files.open_descriptors()
        self._files = files.OpenFiles()  # as they were when this process last forked
        self._openmp: dict[str, int] = {}  # its settings when this process last forked
        self._has_checkpoint = False  # from the last commit
        self._open_questions = 0
        # A collection writes to every object, and so copies all the pages that hold them.
        gc.freeze()

    def serve(self) -> NoReturn:
        self._channel.send(m.Ready(os.getpid()))
        try:
            while True:
                self._serve_until_resumed()
        except MemoryError:
            self._die_of_exhaustion()

    def _ask(self, question: m.Question) -> bytes:
        if isinstance(question, m.Sent) and question.message >= m.PYTHON_MESSAGE:
            return self._need_python().serve(question)
        self._open_questions += 1
        try:
            self._channel.send(question)
            return self._serve_until_resumed()
        except MemoryError:
            self._die_of_exhaustion()
        finally:
            self._open_questions -= 1

    def _die_of_exhaustion(self) -> NoReturn:
        self._runtime.api.livecxx_report_exhaustion()
        raise AssertionError("the runtime ends the process")

    def _need_python(self) -> "PythonHost":
        if self._python is None:
            from livecxx.executor.python.host import PythonHost

            self._python = PythonHost(self._runtime, self._executor, self._ask)
        return self._python

    def _serve_until_resumed(self) -> bytes:
        while True:
            try:
                request = self._channel.receive()
            except ChannelClosed:
                os._exit(m.CHANNEL_LOST)
            if isinstance(request, m.Resume):
                return request.answer
            if isinstance(request, m.CxxRequest):
                self._need_python().serve_cxx(request, self._channel)
                continue
            if answer := self._handle(request):
                self._channel.send(answer)
            # After a fork, the first write to each page copies it. That is most of what a small
            # cell costs here, so have it done while the next cell is still being compiled.
            if isinstance(request, m.Commit) and answer and not self._channel.wait(until=0):
                self._executor.prefault()

    def _handle(self, request: object) -> object:
        """Give the answer, or nothing in a new fork, whose parent answers."""
        match request:
            case m.Commit():
                self._runtime.api.livecxx_forget_stop()
                answer = self._executor.handle(request)
                descriptors = self._channel.take_descriptors()
                self._has_checkpoint = bool(descriptors)
                if descriptors:
                    return self._checkpoint(descriptors[0])
                self._large_data.release()
                return answer
            case m.Run():
                answer = self._executor.handle(request)
                if not request.more:
                    self._check_heap()
                return answer
            case m.Fork():
                self._runtime.heap.inspect(self._has_checkpoint)
                return self._fork(self._channel.take_descriptors(), memory.private_bytes())
            case m.Release(descriptors):
                for descriptor in descriptors:
                    self._release(descriptor)
            case m.TakeOver():
                self._runtime.restore_openmp(self._openmp)
                self._executor.handle(request)
                return self._files.restore(self._runtime.api.livecxx_skip_lost_output)
            case m.Shutdown():
                if self._python:
                    self._python.shut_down()
                self._runtime.api.livecxx_exit()
            case _ if isinstance(request, m.PythonTask):
                answer = self._need_python().perform(request)
                self._check_heap()
                return answer
            case _:
                return self._executor.handle(request)
        return m.Done()

    def _check_heap(self) -> None:
        """At the end of a cell, which a helper's is not, fail if it made a stray write."""
        if not self._open_questions:
            self._runtime.heap.inspect(self._has_checkpoint)
            self._runtime.heap.report_damage()

    def _checkpoint(self, channel: int) -> m.Forked | m.Refused | None:
        size = memory.private_bytes()
        if size > _ALWAYS_AFFORDABLE and not memory.can_hold(
            size - self._large_data.provided_bytes
        ):
            os.close(channel)
            self._large_data.release()
            self._has_checkpoint = False
            return m.Refused(f"memory could not hold a second copy of {size / 1e9:.1f} GB")
        return self._fork([channel], size, is_checkpoint=True)

    def _release(self, descriptor: int) -> None:
        """Let go of what is behind a descriptor, but keep its number, which cells still have."""
        if descriptor in self._files:
            files.unlock(descriptor)
            self._runtime.api.livecxx_detach_file(descriptor)
        else:
            files.disconnect(descriptor)

    def _fork(
        self, channels: list[int], size: int, is_checkpoint: bool = False
    ) -> m.Forked | m.Refused | None:
        if not channels:
            return m.Refused("too many files are open")
        self._openmp = self._runtime.openmp_settings()
        self._runtime.pause_gnu_openmp()
        forker = _thread.get_native_id()
        descriptors = files.open_descriptors() - self._own_descriptors - {channels[0]}
        self._files = files.OpenFiles({*descriptors, *_STANDARD_DESCRIPTORS})
        detached = self._files.detachable if is_checkpoint else []
        fork = functools.partial(
            (self._python or self._runtime).copy_process, channels[0], detached
        )
        threads = self._runtime.threads_of_cells()
        pid = self._large_data.fork(fork, size, bool(threads)) if is_checkpoint else fork()
        if pid == 0:
            self._runtime.api.livecxx_adopt_fork(forker)
            self._large_data.forget_buffers()
            return None
        os.close(channels[0])
        if pid < 0:
            return m.Refused(f"no process could be made ({os.strerror(-pid)})")
        # A library may end its own threads before a fork, as the BLAS that NumPy loads does.
        threads = threads and min(threads, self._runtime.threads_of_cells())
        shared = descriptors.difference(detached)
        for descriptor in shared:
            self._runtime.api.livecxx_note_shared(descriptor)
        return m.Forked(pid, threads, tuple(shared), bool(self._files), size)


def _prepare_process() -> None:
    # Python has changed these from what a C++ program starts with.
    locale.setlocale(locale.LC_ALL, "C")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Writing a core file would hold up the recovery, and litter the notebook's folder.
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    memory.volunteer_for_oom_kill()
