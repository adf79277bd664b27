"""The baseline code that the executor has, and putting optimised code in its place."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from livecxx.executor import log
from livecxx.executor import messages as m
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.journal import Participant
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.running.launcher import Launcher

if TYPE_CHECKING:
    from livecxx.kernel.session.running.tiering import BackgroundOptimisers, Upgrade

# Only baseline code needs this symbol of the runtime's.
_HOOK = b"__livecxx_baseline"
# A cell asks after each 0.1 s in baseline code. From this many questions on, it is held until the
# optimised code is there, since its core is of more use to the optimisers.
_PATIENCE = 10


def has_baseline(unit: m.Unit) -> bool:
    """Whether the unit may start as baseline code."""
    return unit.is_tiered and _HOOK in unit.bitcode


class Baselines(Participant[tuple["Upgrade", ...]]):
    """Its mark is the upgrades that the executor still lacks. ``link`` gives it one."""

    def __init__(
        self,
        config: SessionConfig,
        launcher: Launcher,
        interrupts: Interrupts,
        link: Callable[[Upgrade], None],
    ) -> None:
        self._config = config
        self._launcher = launcher
        self._interrupts = interrupts
        self._link = link
        self._background: BackgroundOptimisers | None = None
        self._pending: tuple[Upgrade, ...] = ()
        self._questions = 0  # of the cell in progress
        self.is_frozen = False

    def add(self, unit: m.Unit, code: bytes) -> None:
        """A tiered unit was linked. Unless that code was optimised already, start on it."""
        if _HOOK not in code:
            return
        from livecxx.kernel.session.running.tiering import BackgroundOptimisers, Upgrade

        self._background = self._background or BackgroundOptimisers(self._config, self._launcher)
        self._pending += (upgrade := Upgrade(m.Compile(unit.bitcode, unit.level)),)
        self._background.add(upgrade)

    def replace_ready(self) -> None:
        """Link the optimised code that has arrived."""
        for upgrade in self._pending:
            if upgrade.is_done:
                self._pending = tuple(each for each in self._pending if each is not upgrade)
                with log.timed("replace baseline code"):
                    self._link(upgrade)

    def replace_all(self) -> None:
        """Wait for all the optimised code, and link it. Raises ``Interrupted``."""
        while not self._wait_unless_interrupted():
            self._interrupts.check()
        self.replace_ready()

    def answer(self) -> None:
        """The running cell has spent some more time in baseline code."""
        if self.is_frozen:
            return
        self._questions += 1
        if self._background and self._questions > 1:
            self._background.hurry()
        if self._questions >= _PATIENCE:
            # After the stop button, the cell must go on to reach a safe point.
            self._wait_unless_interrupted()
        self.replace_ready()

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        """Meanwhile running code keeps its baseline: it has a time limit, or may be taken back."""
        was_frozen, self.is_frozen = self.is_frozen, True
        try:
            yield
        finally:
            self.is_frozen = was_frozen

    def mark(self) -> tuple[Upgrade, ...]:
        self._questions = 0
        return self._pending

    def restore(self, mark: tuple[Upgrade, ...]) -> None:
        self._questions, self._pending = 0, mark
        if self._background:
            self._background.keep_only(mark)

    def reset(self) -> None:
        self.restore(())

    def close(self) -> None:
        if self._background:
            self._background.close()

    def _wait_unless_interrupted(self) -> bool:
        with self._interrupts.progress.of("Optimising library code"):
            while self._background and not all(each.is_done for each in self._pending):
                self._background.hurry()
                if not self._interrupts.wait([self._background.progress]):
                    return False
                os.eventfd_read(self._background.progress)
        return True
