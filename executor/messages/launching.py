"""To the launcher, which answers neither. The first descriptor is the new process's channel."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StartOptimiser:
    """The second descriptor takes what LLVM prints. Without ``cache``, nothing is kept."""

    cache: str | None


@dataclass(frozen=True)
class StartExecutor:
    """The second and third descriptors are its stdout and its stderr."""
