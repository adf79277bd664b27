"""Precompiles headers in the background, with what processor time nothing else wants."""

import collections
import contextlib
import fcntl
import os
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator

from livecxx.executor import log, memory
from livecxx.kernel.session.compiling.frontend import Frontend, FrontendDied
from livecxx.kernel.session.compiling.headers.store import MAX_BYTES, Entry
from livecxx.kernel.session.compiling.headers.supply import Order
from livecxx.kernel.session.errors import SetupError
from livecxx.kernel.session.process.processes import Processes
from livecxx.kernel.session.process.supervisor import kill

_MEMORY_NEEDED = 1 << 30


class Builder:
    """Builds one header at a time, among all of the user's kernels.

    Its processes are the supervisor's, so they end with the session, and its thread then ends too.
    """

    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._lock = threading.Lock()  # for the four below
        self._orders: collections.deque[Order] = collections.deque()
        self._is_working = False
        self._is_paused = False
        self._pid: int | None = None

    def add(self, orders: Iterable[Order]) -> None:
        with self._lock:
            self._orders += orders
            if self._orders and not self._is_working:
                self._is_working = True
                threading.Thread(target=self._work, name="livecxx-headers", daemon=True).start()

    def set_paused(self, is_paused: bool) -> None:
        with self._lock:
            self._is_paused = is_paused
            self._signal()

    def _signal(self) -> None:
        if self._pid:
            kill(self._pid, signal.SIGSTOP if self._is_paused else signal.SIGCONT)

    def _work(self) -> None:
        while order := self._next():
            with log.suppress(OSError, FrontendDied, SetupError):
                self._fill(order)

    def _next(self) -> Order | None:
        with self._lock:
            self._is_working = bool(self._orders)
            return self._orders.popleft() if self._orders else None

    def _fill(self, order: Order) -> None:
        recipe, store = order.recipe, order.store
        with open(store.folder / "lock", "a") as lock:
            with log.suppress(OSError):  # Some network disks have no locks.
                fcntl.flock(lock, fcntl.LOCK_EX)
            parent = store.find(recipe.parent) if recipe.parent else None
            if recipe.parent and not (parent and parent.file):
                return
            known = store.find(recipe)
            if known and known.parent == (parent.file if parent else "") and known.is_current():
                return
            if shutil.disk_usage(store.folder).free < MAX_BYTES:
                log.debug("the disk is too full to precompile <%s>", recipe.name)
            elif not memory.can_hold(_MEMORY_NEEDED):
                log.debug("memory is too short to precompile <%s>", recipe.name)
            else:
                with log.timed(f"precompiling <{recipe.name}>"):
                    self._build(order, parent)

    def _build(self, order: Order, parent: Entry | None) -> None:
        recipe, prelude = order.recipe, order.prelude
        request = {
            "name": recipe.key,
            "text": recipe.text,
            "include_paths": [{"path": path, "is_library": kind} for path, kind in recipe.search],
            "header_policy": order.header_policy,
        }
        with order.store.draft() as draft:
            arguments = prelude.header_arguments(parent.file if parent else None, draft)
            with Frontend(self._processes.spawn(arguments)) as frontend, self._watching(frontend):
                answer, _ = frontend.ask("precompile", request)
            if "inputs" in answer and prelude.is_on_disk():
                order.store.add(recipe, parent, draft, answer)

    @contextlib.contextmanager
    def _watching(self, frontend: Frontend) -> Iterator[None]:
        pid = frontend.greeting()["pid"]
        os.setpriority(os.PRIO_PROCESS, pid, 19)
        with log.suppress(OSError):  # Some sandboxes refuse it.
            os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))
        with self._lock:
            self._pid = pid
            self._signal()
        try:
            yield
        finally:
            with self._lock:
                kill(pid, signal.SIGCONT)
                self._pid = None
