"""The objects of replaced variables, from the cell that replaces them until they are destroyed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from livecxx.executor.messages import Patch, Step
from livecxx.kernel.session.compiling.compiled import CompiledCell
from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.compiling.diagnostics import (
    Stale,
    User,
    listed,
    rivals_notice,
    stale_notice,
)
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.errors import CellError, Interrupted, UncaughtException
from livecxx.kernel.session.journal import Participant
from livecxx.kernel.session.running.runner import CutShort, Runner

if TYPE_CHECKING:
    from livecxx.kernel.session.compiling.objects import Replacement
    from livecxx.kernel.session.lifetime.collector import Collector

# A search for pointers that reads more heap blocks than this is not repeated by every cell.
_BLOCKS_FOR_EACH_CELL = 20_000


@dataclass(frozen=True, eq=False)
class _State:
    lingering: Sequence[Replacement] = ()  # They have no name, but something points into them.
    # The symbols of those that are destroyed, though a later cell will list them again.
    destroyed: frozenset[str] = frozenset()


@dataclass
class Outcome:
    """How a cell's run ended, if it is to be committed."""

    stale: list[Stale]
    thrown: CellError | None = None
    notices: list[str] = field(default_factory=list)
    rivals: Sequence[User] = ()

    def tell_what_stays(self, console: Console, can_undo: bool) -> None:
        """Once the cell is committed, give its notices, and add to the report of its exception."""
        for notice in (stale_notice(self.stale), *self.notices, rivals_notice(self.rivals)):
            if notice:
                console.notice(notice)
        if self.thrown:
            stays = "what ran before that stays" + "; %undo takes it back" * can_undo
            self.thrown.report += f"\nThis cell was not rolled back: {stays}."


class OldObjects(Participant[_State]):
    def __init__(self, compiler: Compiler, runner: Runner) -> None:
        self._compiler = compiler
        self._runner = runner
        self._state = _State()
        self._cells_to_skip = 0  # before the lingering ones alone are worth another search

    @property
    def any_linger(self) -> bool:
        return bool(self._state.lingering)

    def run(self, cell: CompiledCell, console: Console, more: bool = False) -> Outcome:
        """Take the cell's steps, which are linked, and destroy old objects between them.

        With ``more``, the cell goes on after them. Raises ``CellError`` if it must be rolled back.
        """
        program = _Program(self._runner, self._runner.take_steps(), cell.opening_patches)
        collector = self._collector(cell, console)
        try:
            with self._runner.stoppable():
                while collector and (stop := collector.next_stop()) is not None:
                    program.run_until(stop)
                    collector.collect(stop)
                program.finish(more)
        except CutShort as thrown:
            if collector and (lost := collector.lost_by_ending_at(program.done)):
                why = f"The cell was rolled back, to bring back the old {listed(lost)}."
                kind = Interrupted if isinstance(thrown, Interrupted) else UncaughtException
                raise kind(thrown.summary, f"{thrown.report}\n{why}") from None
            program.skip_rest()
            stale, are_replaced = list(cell.stale), True
            if program.done < len(cell.positions):
                found, are_replaced = self._compiler.retract(cell.positions[program.done])
                stale = list(found)
            self._keep(collector, are_replaced)
            return Outcome(stale, thrown, rivals=cell.rivals)
        self._keep(collector, are_replaced=True)
        if collector is None:
            return Outcome(list(cell.stale), rivals=cell.rivals)
        stale = [*cell.stale, *collector.stale()]
        return Outcome(stale, notices=list(collector.notices()), rivals=cell.rivals)

    def mark(self) -> _State:
        return self._state

    def restore(self, mark: _State) -> None:
        self._state = mark

    def reset(self) -> None:
        self._state = _State()

    def _collector(self, cell: CompiledCell, console: Console) -> Collector | None:
        self._cells_to_skip -= 1
        if not cell.replacements and (not self._state.lingering or self._cells_to_skip >= 0):
            return None
        from livecxx.kernel.session.lifetime.collector import Collector

        return Collector(self._runner, console, cell, self._state.lingering, self._state.destroyed)

    def _keep(self, collector: Collector | None, are_replaced: bool) -> None:
        if collector:
            self._state = _State(*collector.leftovers(are_replaced))
            self._cells_to_skip = collector.blocks_searched // _BLOCKS_FOR_EACH_CELL


class _Program:
    """A cell's steps, taken some at a time. Patches go along, and do not count."""

    def __init__(self, runner: Runner, steps: Sequence[Step], opening_patches: int) -> None:
        self.done = 0
        self._runner = runner
        self._steps = steps
        self._next = 0
        # Where to cut the list after each number of steps.
        ends = (index + 1 for index, step in enumerate(steps) if not isinstance(step, Patch))
        self._cuts = [opening_patches, *ends]

    def run_until(self, count: int) -> None:
        self._run(self._cuts[count], more=True)

    def finish(self, more: bool) -> None:
        self._run(len(self._steps), more)

    def skip_rest(self) -> None:
        """After an exception, the functions that the cell defined further down are in force too."""
        if patches := [step for step in self._steps[self._next :] if isinstance(step, Patch)]:
            self._runner.run(patches)

    def _run(self, end: int, more: bool) -> None:
        try:
            self._runner.run(self._steps[self._next : end], more)
        except CutShort as thrown:
            end = self._next + thrown.step
            raise
        finally:
            self._next = end
            self.done = sum(cut <= end for cut in self._cuts[1:])
