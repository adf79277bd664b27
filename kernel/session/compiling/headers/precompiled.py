"""What the compiler uses of this package. It imports the rest only for a cell that needs it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from livecxx.kernel.session.compiling.frontend import Fields, Frontend
from livecxx.kernel.session.compiling.prelude import Prelude
from livecxx.kernel.session.process.processes import Processes

if TYPE_CHECKING:
    from livecxx.kernel.session.compiling.headers.builder import Builder
    from livecxx.kernel.session.compiling.headers.supply import Supply


class PrecompiledHeaders:
    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._prelude: Prelude | None = None
        self._settings: Fields = {}
        self._supply: Supply | None = None
        self._builder: Builder | None = None
        self._pauses = 0

    def begin(self, prelude: Prelude | None, settings: Fields) -> None:
        """Begin a request, to a frontend that was forked with ``settings``."""
        self._prelude, self._settings, self._supply = prelude, settings, None

    def answer(self, frontend: Frontend, aside: Fields) -> None:
        """As ``Supply.answer``."""
        self._current_supply().answer(frontend, aside)

    def doubt(self) -> None:
        """As ``Supply.doubt``."""
        if self._supply:
            self._supply.doubt()

    def prepare(self, inclusions: Sequence[Fields]) -> None:
        """Have precompiled what the cell that was just compiled had to wait for."""
        if inclusions and (orders := self._current_supply().orders(inclusions)):
            from livecxx.kernel.session.compiling.headers.builder import Builder

            self._builder = self._builder or Builder(self._processes)
            self._builder.set_paused(self._pauses > 0)
            self._builder.add(orders)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Even an idle-priority process slows a cell that shares its core or its caches."""
        self._count_pause(+1)
        try:
            yield
        finally:
            self._count_pause(-1)

    def _count_pause(self, change: int) -> None:
        self._pauses += change
        if self._builder:
            self._builder.set_paused(self._pauses > 0)

    def _current_supply(self) -> Supply:
        from livecxx.kernel.session.compiling.headers.supply import Supply

        self._supply = self._supply or Supply(self._prelude, self._settings)
        return self._supply
