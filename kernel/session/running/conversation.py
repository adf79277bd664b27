"""Waiting for an executor's answer, while its output flows and its questions are answered."""

import math
import os
import time
from collections.abc import Callable
from typing import NoReturn

from livecxx.executor import log
from livecxx.executor import messages as m
from livecxx.executor.channel import ChannelClosed
from livecxx.kernel.session.errors import Interrupted
from livecxx.kernel.session.process import supervisor
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.process.processes import Processes
from livecxx.kernel.session.running.host import ExecutorDied, TimedOut
from livecxx.kernel.session.running.launcher import Worker
from livecxx.kernel.session.running.streams import Streams

_TICK = 0.02  # seconds
# How long an interrupt waits for a request that runs no user code. Such a request ends soon by
# itself, and killing the executor would lose its threads.
_GRACE = 2.0
_PYTHON_GRACE = 1.0  # seconds, for Python to raise a KeyboardInterrupt
_REPORT_TIMEOUT = 0.05  # seconds, for an interrupted executor to send its stack


class Conversation:
    """``on_question`` gives the answers, and ``on_tick`` is called often during a long wait."""

    def __init__(
        self,
        processes: Processes,
        interrupts: Interrupts,
        streams: Streams,
        on_question: Callable[[m.Question], bytes],
        on_tick: Callable[[], None],
    ) -> None:
        self._processes = processes
        self._interrupts = interrupts
        self._streams = streams
        self._on_question = on_question
        self._on_tick = on_tick
        self.explain_death: Callable[[Worker], str | None] = lambda _: None
        self._runs_python = False
        self._python_stops_by: float | None = None

    def ask(self, worker: Worker, request: object, until: float = math.inf) -> object:
        """Raises ``ExecutorDied`` or ``TimedOut``. After any exception the worker has ended."""
        worker.channel.send(request)
        if isinstance(request, m.PythonTask):
            self._runs_python, self._python_stops_by = True, None
            try:
                return self.answer(worker, until, runs_cells=True)
            finally:
                self._runs_python = False
        return self.answer(
            worker, until, runs_cells=isinstance(request, m.Run | m.Invoke | m.Load | m.CxxRequest)
        )

    def answer(self, worker: Worker, until: float = math.inf, runs_cells: bool = False) -> object:
        """As ``ask``, for a request that was sent before."""
        try:
            while isinstance(answer := self._next(worker, until, runs_cells), m.Question):
                if isinstance(answer, m.Stopping):
                    reply, self._interrupts.is_pending, self._python_stops_by = b"", False, None
                else:
                    reply = self._on_question(answer)
                self._check_interrupts(worker)
                worker.channel.send(m.Resume(reply))
        except ChannelClosed:
            self._raise_death(worker)
        except Interrupted:
            self._interrupt(worker)
        except BaseException:
            self._kill(worker)
            raise
        return answer

    def _next(self, worker: Worker, until: float, runs_cells: bool) -> object:
        if worker.closed:
            raise worker.closed
        channel, output = worker.channel.fileno(), self._streams.fileno()
        tick = time.monotonic() + _TICK
        interruptible_from = 0 if runs_cells else tick + _GRACE
        while True:
            if time.monotonic() >= interruptible_from:
                self._check_interrupts(worker)
            ready = self._interrupts.wait((channel, output), min(until, tick, self._streams.due))
            if channel in ready:
                return worker.receive()
            self._streams.pump()
            if (now := time.monotonic()) >= until:
                raise TimedOut
            if now >= tick:
                self._on_tick()
                tick = now + _TICK

    def _check_interrupts(self, worker: Worker) -> None:
        """Raise ``Interrupted`` if one is pending, unless Python may yet stop by itself."""
        if self._interrupts.is_pending and self._runs_python and worker.pid:
            self._python_stops_by = self._python_stops_by or time.monotonic() + _PYTHON_GRACE
            if time.monotonic() < self._python_stops_by:
                with log.suppress(OSError):
                    os.kill(worker.pid, m.STOP_PYTHON_SIGNAL)
                return
        self._interrupts.check()

    def _interrupt(self, worker: Worker) -> NoReturn:
        crash_report = b""
        if worker.pid and not worker.channel.is_hung_up():
            with log.suppress(OSError):
                os.kill(worker.pid, m.INTERRUPT_SIGNAL)
            until = time.monotonic() + _REPORT_TIMEOUT
            try:
                while worker.channel.wait(until):
                    worker.receive()
            except ChannelClosed as closed:
                crash_report = closed.crash_report
        self._kill(worker)
        raise ExecutorDied(crash_report, interrupted=True) from None

    def _raise_death(self, worker: Worker) -> NoReturn:
        assert worker.closed
        if worker.death is None:
            worker.death = ExecutorDied(worker.closed.crash_report)
            worker.death.cause = self.explain_death(worker)
            if worker.pid and not worker.closed.crash_report and not worker.closed.garbled:
                worker.death.status = self._processes.exit_status(worker.pid)
                if worker.death.status is None:
                    # It has closed its channel, as by exec, and runs on.
                    supervisor.kill(worker.pid)
            worker.kill()
            log.debug("executor %s: %s, status %s", worker.pid, worker.closed, worker.death.status)
        raise worker.death from None

    def _kill(self, worker: Worker) -> None:
        worker.kill()
        worker.closed = worker.closed or ChannelClosed()
        worker.death = worker.death or ExecutorDied()
