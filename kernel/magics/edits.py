"""Which of a session's items the notebook still shows, now that cells were edited and run again."""

from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from livecxx.kernel.session.compiling.queries import TopLevelItem

Item = TypeVar("Item", bound=TopLevelItem)


class Edits(Generic[Item]):
    """Takes all the items of a session, the replaced ones too."""

    def __init__(self, everything: Sequence[Item], runs: Sequence[str]) -> None:
        """``runs`` has the origin of each cell that was compiled, in order."""
        self._everything = everything
        self._position = {item: index for index, item in enumerate(everything)}
        self._last_run = {origin: run for run, origin in enumerate(runs) if origin}
        self._first_run = {origin: runs.index(origin) for origin in self._last_run}

    def last_versions(self, items: Sequence[Item]) -> list[Item]:
        """Leave out the statements that edits took out, and such variables as nothing uses."""
        kept = {each for each in items if not (self._is_edited_out(each) and _only_runs(each))}
        pending = list(kept)
        while pending:
            used = {self._everything[index] for index in pending.pop().variables}
            pending += used.intersection(items) - kept
            kept.update(pending)
        return [each for each in items if each in kept]

    def replaced_variables(self, user: Item, current: Sequence[Item]) -> list[str]:
        """The variables that ``user`` used, and that are gone or that another cell has replaced."""
        homes = {name: each.origin for each in current for name in each.names}
        return [
            name
            for old in (self._everything[index] for index in user.variables)
            for name in old.names
            if old.is_superseded and not (old.origin and homes.get(name) == old.origin)
        ]

    def in_notebook_order(self, items: Iterable[Item]) -> list[Item]:
        """An edited cell stands where it first ran."""
        return sorted(
            items,
            key=lambda each: (
                self._first_run.get(each.origin, each.last_run),
                self._position[each],
            ),
        )

    def _is_edited_out(self, item: Item) -> bool:
        return item.last_run < self._last_run.get(item.origin, 0)


def _only_runs(item: TopLevelItem) -> bool:
    return item.is_statement or item.can_be_local
