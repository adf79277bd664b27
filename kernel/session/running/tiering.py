"""Optimising tiered units in the background, while their baseline code stands in for them.

frontend/CodeGen/Tiering.h says which units those are. The optimised code does what the baseline
does, so it may be linked at any moment, and again if a rollback has lost it.
"""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable

from livecxx.executor import log
from livecxx.executor import messages as m
from livecxx.executor.objects import ObjectFile, Rebinding
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.errors import CellError
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.running.launcher import Launcher
from livecxx.kernel.session.running.optimisers import Optimisers

# The frontend numbers its link names from 1, and no name that users see has the number.
_OPTIMISED = ".0"


class Upgrade:
    """One tiered unit on its way to optimised code. It starts on a thread of its own."""

    def __init__(self, job: m.Compile) -> None:
        self._job = job
        self._thread: threading.Thread | None = None
        self._cancel: Interrupts | None = None
        self.is_done = False
        self.code = b""
        self.patches: tuple[m.Patch, ...] = ()
        self.fault = ""  # why there is no code, if the optimiser has failed

    @property
    def has_started(self) -> bool:
        return self._thread is not None

    def start(self, config: SessionConfig, launcher: Launcher, on_done: Callable[[], None]) -> None:
        cancel = self._cancel = Interrupts()

        def run() -> None:
            try:
                with (
                    log.timed("optimise in the background"),
                    contextlib.closing(Optimisers(config, launcher, cancel)) as optimisers,
                ):
                    self.code, self.patches = _over_baseline(*optimisers.run([self._job]))
            except (CellError, OSError) as error:
                self.fault = str(error)
            finally:
                cancel.close()
                self.is_done = True
                on_done()

        self._thread = threading.Thread(target=run, name="livecxx-optimiser", daemon=True)
        self._thread.start()

    def cancel(self) -> None:
        if self._thread and self._cancel and not self.is_done:
            self._cancel.request()
            self._thread.join()


class BackgroundOptimisers:
    """Works through its upgrades in order, and leaves a core to cells unless it is hurried."""

    def __init__(self, config: SessionConfig, launcher: Launcher) -> None:
        self._config = config
        self._launcher = launcher
        self._lock = threading.Lock()
        self._unfinished: list[Upgrade] = []
        self._is_hurried = False
        self.progress = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)  # counts those that end

    def add(self, upgrade: Upgrade) -> None:
        with self._lock:
            self._unfinished.append(upgrade)
        self._dispatch()

    def hurry(self) -> None:
        """Use every core, until all that was added is done."""
        self._is_hurried = True
        self._dispatch()

    def keep_only(self, wanted: tuple[Upgrade, ...]) -> None:
        with self._lock:
            dropped = [each for each in self._unfinished if each not in wanted]
            self._unfinished = [each for each in self._unfinished if each in wanted]
        for upgrade in dropped:
            upgrade.cancel()

    def close(self) -> None:
        self.keep_only(())
        with self._lock:
            os.close(self.progress)
            self.progress = -1

    def _on_done(self) -> None:
        self._dispatch()
        with self._lock:
            if self.progress >= 0:
                os.eventfd_write(self.progress, 1)

    def _dispatch(self) -> None:
        with self._lock:
            self._unfinished = [each for each in self._unfinished if not each.is_done]
            self._is_hurried = self._is_hurried and bool(self._unfinished)
            at_once = max(self._config.jobs - (not self._is_hurried), 1)
            for upgrade in self._unfinished[:at_once]:
                if not upgrade.has_started:
                    upgrade.start(self._config, self._launcher, self._on_done)


def _over_baseline(code: bytes) -> tuple[bytes, tuple[m.Patch, ...]]:
    """Make a unit's optimised code fit to link beside its baseline, and give the patches to it.

    The baseline keeps the variables, and the address of each function.
    """
    file = ObjectFile(code)
    addressed = file.addressed()
    rebindings, patches = {}, []
    for each in file.exports():
        body = each.name + _OPTIMISED
        if not each.is_function:
            rebindings[each.name] = Rebinding(each.name, is_import=True)
            continue
        patches.append(m.Patch(each.name, body))
        is_import = each.name in addressed
        rebindings[each.name] = Rebinding(each.name, True, body) if is_import else Rebinding(body)
    return file.rebound(rebindings), tuple(patches)
