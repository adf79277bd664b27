"""Answers to any request."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Done:
    """The request was met, and there is nothing to tell."""


@dataclass(frozen=True)
class Refused:
    """The request could not be met, and changed nothing."""

    reason: str


@dataclass(frozen=True)
class Ready:
    """The first message of a new optimiser or executor."""

    pid: int
