"""Ends a cell before it uses up the memory of its container or of the machine.

The system's own remedy comes too late or hits too much: Kubernetes has it kill every process of the
container, JupyterLab among them, and past ``memory.high`` it only slows them all to a crawl.
"""

import threading
from collections.abc import Callable

from livecxx.executor import log, memory
from livecxx.executor import messages as m
from livecxx.kernel.session.errors import Crash
from livecxx.kernel.session.process import supervisor
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.running.launcher import Worker

_FASTEST_FILL = 8e9  # bytes a second; the room is measured again before that could use it up
_SHORTEST_WAIT, _SHORTEST_IDLE_WAIT, _LONGEST_WAIT = 0.002, 0.02, 1.0
_REPORT_WAITS = 100  # of the shortest, for an executor to say where it was


class MemoryGuard:
    """Watches from a thread of its own until ``close``, so that a cell pays nothing.

    An executor that is growing is ended when the room falls below a floor, between cells too. The
    cause may also be the compiler, a child process, a file in tmpfs or another kernel, so in a
    container any cell in progress is ended at half the floor. A whole machine may be full of other
    users' work, and the system chooses well among that.
    """

    def __init__(self, interrupts: Interrupts, executor: Callable[[], Worker]) -> None:
        self.is_in_cell = False
        self.is_running_code = False
        self._interrupts = interrupts
        self._executor = executor
        self._victim: tuple[Worker, str] | None = None
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="livecxx memory guard", daemon=True).start()

    def cause(self, worker: Worker) -> str | None:
        """Why the guard ended that executor, if it did."""
        victim = self._victim
        return victim[1] if victim and victim[0] is worker else None

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        if self._closed.wait(_SHORTEST_IDLE_WAIT):
            return
        limits = memory.Limits()
        floor = last_free = 0
        last_use = None
        while room := limits.room(with_swap=True):
            executor = self._executor()
            use = memory.Use.of(executor.pid) if executor.pid else None
            drop = last_free - room.free
            is_growing = bool(use and last_use and 0 < drop <= 2 * use.growth_since(last_use))
            # Where memory is short already, a cell still gets half of it: it may free some.
            natural_floor = min(room.margin, room.free // 2)
            floor = max(floor, natural_floor) if self.is_in_cell or is_growing else natural_floor
            is_suspect = self.is_in_cell and drop > 0 and not room.is_of_machine
            if (is_growing and room.free < floor) or (is_suspect and room.free < floor // 2):
                self._end_cell(limits, room, executor, is_growing)
                floor = 0
            last_free, last_use = room.free, use
            shortest = _SHORTEST_WAIT if self.is_in_cell or is_growing else _SHORTEST_IDLE_WAIT
            wait = (room.free - floor) / _FASTEST_FILL
            if self._closed.wait(min(max(wait, shortest), _LONGEST_WAIT)):
                return

    def _end_cell(
        self, limits: memory.Limits, room: memory.Room, executor: Worker, is_growing: bool
    ) -> None:
        cause = f"out of memory: nearly all of the {room.limit / 1e9:.1f} GB available was in use"
        log.debug("%s; %d bytes are left", cause, room.free)
        if not (executor.pid and (is_growing or self.is_running_code)):
            self._interrupts.request(Crash(cause))
            return
        self._victim = (executor, cause)
        with log.suppress(OSError, ValueError):  # The main thread may close its channel meanwhile.
            if not executor.channel.is_hung_up():
                supervisor.kill(executor.pid, m.INTERRUPT_SIGNAL)
            # It may have blocked that signal, or be in a long system call that only a kill ends.
            for _ in range(_REPORT_WAITS):
                if self._closed.wait(_SHORTEST_WAIT) or executor.channel.is_hung_up():
                    return
                if (limits.room(with_swap=True) or room).free < room.free * 2 // 3:
                    break
            supervisor.kill(executor.pid)
