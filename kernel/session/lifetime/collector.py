"""Decides, during one cell, when each old object is destroyed.

An object goes as soon as the cell has no more use for it, which is before the first step unless the
cell uses it. One that only holds memory goes once all the cell's variables are replaced: no program
can tell the difference, and an exception before that then needs no rollback. Neither kind goes
while anything points into it.
"""

import math
from collections.abc import Iterator, Sequence

from livecxx.executor import log
from livecxx.executor import messages as m
from livecxx.kernel.session.compiling.compiled import CompiledCell
from livecxx.kernel.session.compiling.diagnostics import Stale, User, listed
from livecxx.kernel.session.compiling.objects import Fate, Holder, Replacement
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.running.runner import Runner

# A destructor that takes longer is taken to hang, unless all that it does is to free memory.
_DESTRUCTOR_SECONDS = 3.0
_OTHER_HOLDERS = {
    m.A_THREAD: "a running thread",
    m.A_LIBRARY: "a library",
    m.A_STREAM: "a standard stream",
}

_Cause = User | str  # of an object's living on: a variable, or one of ``_OTHER_HOLDERS``


class Collector:
    def __init__(
        self,
        runner: Runner,
        console: Console,
        cell: CompiledCell,
        lingering: Sequence[Replacement],
        destroyed: frozenset[str],
    ) -> None:
        self._runner = runner
        self._console = console
        self._cell = cell
        self._own = {each.symbol: each for each in cell.replacements}
        self._destroyed = set(destroyed)
        self._has_destroyed = False
        # Those that are not destroyed yet, by symbol.
        self._pending = {
            each.symbol: each
            for each in (*lingering, *cell.replacements)
            if each.symbol not in destroyed
        }
        self._causes: dict[str, list[_Cause]] = {}
        self._end = len(cell.positions)
        self._settled = max([cell.settled_after, *(r.replaced_after for r in cell.replacements)])
        # With no checkpoint, nothing could bring an object back if its successor threw.
        self._may_go_early = runner.can_roll_back
        self._last_stop = -1
        self.blocks_searched = 0  # by the latest search

    def next_stop(self) -> int | None:
        """After how many steps to call ``collect`` next, if at all."""
        stops = {
            stop
            for each in self._pending.values()
            if each.fate is not Fate.OVERWRITTEN
            for stop in (self._due(each), max(self._due(each), self._settled), self._end)
        }
        return min((stop for stop in stops if stop > self._last_stop), default=None)

    def collect(self, done: int) -> None:
        """Destroy what can be, now that this many steps are done."""
        self._last_stop = done
        waiting: dict[str, list[_Cause]] = {}  # on something other than a pointer
        while True:
            unused = [
                each
                for each in self._pending.values()
                if self._is_unused(each, done) and each.symbol not in waiting
            ]
            held, has_threads = self._find_holders(unused)
            self._causes = held | waiting
            free = [
                each
                for each in unused
                if each.fate is not Fate.OVERWRITTEN
                and self._due(each) <= done
                and each.symbol not in held
            ]
            blocked = self._blocked(free, done, has_threads)
            blocked |= {
                each.symbol: []
                for each in unused
                if each.unlinked_holders and each.symbol not in held
            }
            if blocked:
                waiting |= blocked  # What they point into must stay too, so search again.
                continue
            self._destroy(free)
            if not (has_threads and any(each.owns_threads for each in free)):
                return
            waiting.clear()

    def lost_by_ending_at(self, done: int) -> list[str]:
        """The old objects that are gone, and that the names would need if the cell ended here."""
        unreplaced = [each for each in self._own.values() if each.replaced_after > done]
        lost = [each for each in unreplaced if each.is_lost_midway and self._may_go_early]
        might_dangle = done < self._cell.settled_after or any(
            each.old.regions[0].borrowing for each in unreplaced
        )
        lost += [
            each
            for each in (self._own.values() if might_dangle else unreplaced)
            if self._has_destroyed and self._may_go_early and each.symbol in self._destroyed
        ]
        return list(dict.fromkeys(each.name for each in lost))

    def leftovers(self, are_replaced: bool) -> tuple[list[Replacement], frozenset[str]]:
        """The objects that linger, and the destroyed ones that a later cell will list again.

        Unless ``are_replaced``, the frontend has taken the cell's replacements back.
        """
        lingering = [
            each
            for each in self._pending.values()
            if each.fate is not Fate.OVERWRITTEN
            and not each.unlinked_holders
            and (are_replaced or each.symbol not in self._own or each.fate is Fate.RESTARTED)
        ]
        return lingering, frozenset(
            self._destroyed - self._own.keys() if are_replaced else self._destroyed
        )

    def stale(self) -> Iterator[Stale]:
        """The variables that point into what this cell has replaced."""
        for each in self._own.values():
            causes = self._causes_of(each)
            if users := [cause for cause in causes if isinstance(cause, User)]:
                yield Stale(each.name, users)

    def notices(self) -> Iterator[str]:
        for holder in _OTHER_HOLDERS.values():
            if names := [
                each.name for each in self._own.values() if holder in self._causes_of(each)
            ]:
                lives, it = ("lives", "it") if len(names) == 1 else ("live", "them")
                yield f"The old {listed(names)} {lives} on, since {holder} may still use {it}"

    def _causes_of(self, old: Replacement) -> Sequence[_Cause]:
        is_left = old.symbol in self._pending and old.fate is not Fate.OVERWRITTEN
        return (*self._causes.get(old.symbol, ()), *old.unlinked_holders) if is_left else ()

    def _due(self, old: Replacement) -> int:
        """After how many steps it may first be destroyed."""
        if old.symbol not in self._own:
            return 0 if self._own else self._end
        if self._may_go_early and not old.owns_only_memory:
            return old.unused_from
        return max(old.unused_from, self._settled)

    def _is_replaced(self, old: Replacement, done: int) -> bool:
        return old.symbol not in self._own or old.replaced_after <= done

    def _is_unused(self, old: Replacement, done: int) -> bool:
        if old.fate is Fate.OVERWRITTEN and self._is_replaced(old, done):
            return False  # It has its new value.
        return old.symbol not in self._own or old.unused_from <= done

    def _find_holders(self, unused: Sequence[Replacement]) -> tuple[dict[str, list[_Cause]], bool]:
        """What holds each of these that is held, and whether any thread runs."""
        variables = [*self._cell.holders, *(each.old for each in self._pending.values())]
        by_symbol: dict[str, Holder] = {each.symbol: each for each in variables}
        for each in unused:
            del by_symbol[each.symbol]
        live = list(by_symbol.values())
        search = m.FindHolders(
            tuple(each.to_search_for() for each in unused), tuple(each.regions for each in live)
        )
        with log.timed("search for pointers"):
            found = self._runner.find_holders(search)
        self.blocks_searched = found.blocks
        direct: dict[int, list[int]] = {}
        for holder, old in found.pairs:
            direct.setdefault(old, []).append(holder)

        def causes(old: int, seen: set[int]) -> Iterator[_Cause]:
            for holder in direct.get(old, ()):
                if holder < 0:
                    yield _OTHER_HOLDERS[holder]
                elif holder >= len(unused):
                    yield live[holder - len(unused)].user
                elif holder not in seen:
                    seen.add(holder)
                    yield from causes(holder, seen)

        held = {unused[old].symbol: list(dict.fromkeys(causes(old, {old}))) for old in direct}
        return held, found.has_threads

    def _blocked(
        self, free: Sequence[Replacement], done: int, has_threads: bool
    ) -> dict[str, list[_Cause]]:
        """Those that a thread, or the destructor of an object that stays, may reach by name."""
        going = {each.symbol for each in free}
        staying = [each for each in self._pending.values() if each.symbol not in going]
        blocked: dict[str, list[_Cause]] = {}
        for old in free:
            is_named = old.fate is not Fate.MOVED or not self._is_replaced(old, done)
            # A thread that runs retired code has a pointer to that, which the search has seen.
            if is_named and has_threads and old.was_held and old.fate is not Fate.RETIRED:
                if not old.owns_threads:
                    blocked[old.symbol] = [_OTHER_HOLDERS[m.A_THREAD]]
            elif is_named and (users := [each for each in staying if _needs(each, old)]):
                blocked[old.symbol] = [
                    cause for each in users for cause in self._causes.get(each.symbol, ())
                ]
        return blocked

    def _destroy(self, free: Sequence[Replacement]) -> None:
        quiet: list[Replacement] = []  # They only hold memory, and so can go last and together.
        for old in _in_order(free):
            del self._pending[old.symbol]
            self._destroyed.add(old.symbol)
            self._has_destroyed = True
            if old.owns_only_memory:
                quiet.append(old)
            else:
                self._attempt([old], _DESTRUCTOR_SECONDS)
        # The fork that makes a failure harmless is dear to those who turned checkpoints off.
        if self._may_go_early and any(each.destructors for each in quiet):
            self._attempt(quiet, math.inf)
        elif quiet:
            self._runner.run([m.Destroy(each.symbol) for each in quiet], more=True)

    def _attempt(self, objects: Sequence[Replacement], timeout: float) -> None:
        """Destroy all of them, or none."""
        if failure := self._runner.attempt([m.Destroy(each.symbol) for each in objects], timeout):
            self._runner.run([m.Destroy(each.symbol, abandon=True) for each in objects], more=True)
            names = listed([each.name for each in objects])
            was, its = ("was", "its") if len(objects) == 1 else ("were", "a")
            self._console.notice(
                f"The old {names} {was} abandoned, since {its} destructor failed: {failure}"
            )


def _needs(owner: Replacement, old: Replacement) -> bool:
    """Whether the destructor of ``owner`` names ``old``."""
    return owner is not old and not owner.destructors.isdisjoint(old.entries)


def _in_order(objects: Sequence[Replacement]) -> Iterator[Replacement]:
    """Newest first, but each after those whose destructors name it."""
    left = sorted(objects, key=lambda each: each.order, reverse=True)
    while left:
        unneeded = (old for old in left if not any(_needs(each, old) for each in left))
        first = next(unneeded, left[0])
        left.remove(first)
        yield first
