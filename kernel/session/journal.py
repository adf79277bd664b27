"""Commit, rollback, undo and reset, for all the parts of a session at once.

The executor goes back first, since it alone may fail to: a checkpoint can be missing or damaged.
Every other part is a ``Participant``, and is taken back exactly as far as the executor went.
"""

import abc
import contextlib
import enum
from collections.abc import Iterator, Sequence
from typing import Any, Generic, Protocol, TypeVar

from livecxx.executor import log
from livecxx.kernel.session.console import Console

Mark = TypeVar("Mark")
Item = TypeVar("Item")


class Loss(enum.Enum):
    """What was lost besides the cell in progress."""

    NOTHING = enum.auto()
    LAST_CELL = enum.auto()
    EVERYTHING = enum.auto()


class Recoverable(Protocol):
    """The executor's side of the journal."""

    def commit(self, amend: bool) -> None: ...

    def rollback(self, error: BaseException | None) -> Loss:
        """If a cell's ``error`` is the reason, its report is told what became of the cell."""

    def undo(self, console: Console) -> Loss: ...

    def reset(self) -> None: ...


class Participant(abc.ABC, Generic[Mark]):
    """State that cells change. A *mark* stands for that state at one commit.

    The journal keeps the marks, so a participant needs no record of commits.
    """

    @abc.abstractmethod
    def mark(self) -> Mark:
        """Take the present state as committed, and give what ``restore`` needs to return to it."""

    @abc.abstractmethod
    def restore(self, mark: Mark) -> None:
        """Drop all that came after ``mark``. The same mark may be restored many times."""

    def release(self, mark: Mark) -> None:
        """Free what a mark holds, since it will never be restored."""

    @abc.abstractmethod
    def reset(self) -> None:
        """Become as in a new session."""


class JournaledList(Participant[int], Generic[Item]):
    """A list that only grows, except when the journal takes it back."""

    def __init__(self) -> None:
        self._items: list[Item] = []

    @property
    def items(self) -> Sequence[Item]:
        return self._items

    def append(self, item: Item) -> None:
        self._items.append(item)

    def mark(self) -> int:
        return len(self._items)

    def restore(self, mark: int) -> None:
        del self._items[mark:]

    def reset(self) -> None:
        self._items.clear()


class Journal:
    """Keeps each participant's marks of the last commit, and of the one before for ``undo``."""

    def __init__(self, executor: Recoverable, participants: Sequence[Participant[Any]]) -> None:
        self._executor = executor
        self._participants = participants
        self._commits = [self._mark()]  # the oldest first, each with a mark for every participant
        self._amends = False
        self.is_discarding = False
        # Whether something has run outside any transaction. The next one commits that first.
        self.has_uncommitted = False

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit if the block ends normally, and roll back if it raises.

        The block may call ``rollback`` itself, and then try again.
        """
        self.amend()
        try:
            yield
        except BaseException as error:
            self.rollback(error)
            raise
        if not self.is_discarding:
            self._commit(self._amends)

    @contextlib.contextmanager
    def discarding(self) -> Iterator[None]:
        """Commit none of the block's transactions, and roll back when it ends."""
        self.is_discarding = True
        try:
            yield
        finally:
            self.is_discarding = False
            self.rollback()

    def amend(self) -> None:
        """Make what is uncommitted part of the last commit."""
        if self.has_uncommitted:
            self._commit(amend=True)

    @contextlib.contextmanager
    def amending(self) -> Iterator[None]:
        """Make the block's commits part of the last one, so that one undo takes them all back."""
        self._amends = True
        try:
            yield
        finally:
            self._amends = False

    def rollback(self, error: BaseException | None = None) -> Loss:
        """Go back to the last commit, or further if the executor cannot return there."""
        loss = Loss.NOTHING
        try:
            loss = self._executor.rollback(error)
        finally:  # Even if no executor can start, the others must drop the cell.
            self._follow(loss)
        return loss

    def undo(self, console: Console) -> None:
        """Go back to the commit before the last. Raises ``UsageError`` if that was not kept."""
        self._follow(self._executor.undo(console))

    def reset(self) -> None:
        self._executor.reset()
        self._follow(Loss.EVERYTHING)

    def close(self) -> None:
        self._keep([])

    def _commit(self, amend: bool) -> None:
        self.has_uncommitted = False
        self._executor.commit(amend)
        self._keep([*(self._commits[:-1] if amend else self._commits[-1:]), self._mark()])

    def _follow(self, loss: Loss) -> None:
        self.has_uncommitted = False
        log.debug("going back; earlier cells lost: %s", loss.name)
        if loss is Loss.EVERYTHING:
            self._keep([])
            for participant in self._participants:
                participant.reset()
            self._keep([self._mark()])
            return
        if loss is Loss.LAST_CELL:
            assert len(self._commits) > 1, "the executor undid a commit that was never made"
            self._keep(self._commits[:-1])
        for participant, mark in zip(self._participants, self._commits[-1], strict=True):
            participant.restore(mark)

    def _mark(self) -> list[object]:
        return [participant.mark() for participant in self._participants]

    def _keep(self, commits: list[list[object]]) -> None:
        """Make these the commits to return to, and release the marks of the others."""
        dropped, self._commits = self._commits, commits
        for index, participant in enumerate(self._participants):
            # A participant that a commit did not change gives the same mark again.
            settled = [marks[index] for marks in commits]
            for marks in dropped:
                if marks[index] not in settled:
                    settled.append(marks[index])
                    participant.release(marks[index])
