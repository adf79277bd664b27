"""To an executor: its process and its checkpoints."""

from dataclasses import dataclass

# The exit status of an executor that finds its channel closed.
CHANNEL_LOST = 250


@dataclass(frozen=True)
class Commit:
    """Keep what was linked. With a descriptor, also take a checkpoint, as ``Fork`` does.

    That is refused where memory could not hold it.
    """


@dataclass(frozen=True)
class Fork:
    """Fork an executor whose channel is the descriptor. Answered by ``Forked``."""


@dataclass(frozen=True)
class Forked:
    pid: int
    threads: int  # those of cells, which the fork lacks
    descriptors: tuple[int, ...]  # those of cells, which the fork holds too
    has_files: bool  # which it can restore only once the executor has ended
    resident_bytes: int


@dataclass(frozen=True)
class Release:
    """To a checkpoint: let go of these descriptors, which the cell has closed."""

    descriptors: tuple[int, ...]


@dataclass(frozen=True)
class TakeOver:
    """To a checkpoint: you are the executor now. Answered by ``TookOver``."""

    after_damage: bool  # The last executor crashed in its own code, so the JIT's heap is suspect.


@dataclass(frozen=True)
class TookOver:
    """The paths of the open files that are not as the checkpoint's memory had them."""

    changed: tuple[str, ...] = ()  # and sealed, since memory may describe what was in them
    unavailable: tuple[str, ...] = ()  # and sealed, since they could not be opened or locked
    extended: tuple[str, ...] = ()  # text files, in which writing goes on at the new end


@dataclass(frozen=True)
class Configure:
    """Change to a folder, if one is given, and set environment variables."""

    folder: str | None
    variables: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Shutdown:
    """Run the destructors and exit handlers. An executor with its own process then ends."""
