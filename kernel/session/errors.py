"""The errors that a session raises."""


class LivecxxError(Exception):
    """The base class of all of them."""


class SetupError(LivecxxError):
    """The session cannot start, or was closed."""


class CellError(LivecxxError):
    """A cell failed, and the session goes on.

    ``summary`` is one plain line. ``report`` is the full text, and may hold ANSI colours.
    """

    def __init__(self, summary: str, report: str = "") -> None:
        super().__init__(summary)
        self.summary = summary
        self.report = report or summary


class UsageError(CellError):
    """A magic or a method was asked for something that it cannot do."""


class CompileError(CellError):
    """Clang refused the cell, or crashed on it. Nothing ran."""


class LinkError(CellError):
    """The cell's code reaches a symbol that nothing defines. Nothing ran."""


class UncaughtException(CellError):
    """An exception left the cell. What ran before it stays."""


class PythonError(UncaughtException):
    """The exception was Python's, and ``name`` is its class's."""

    def __init__(self, name: str, summary: str, report: str) -> None:
        super().__init__(summary, report)
        self.name = name


class TestFailure(CellError):
    """A check of a ``%%test`` cell failed. Memory and names are as before the cell."""


class Crash(CellError):
    """A signal, ``abort`` or ``exit`` ended the cell. Memory and names are as before it."""

    exit_status: int | None = None  # if it was ``exit`` or ``_exit``


class Interrupted(CellError):
    """The cell was stopped. What ran stays, unless the report says that it was rolled back."""


def public_name(error: LivecxxError) -> str:
    """The name of its nearest class in this module. Other subclasses mean nothing to users."""
    return next(each for each in type(error).__mro__ if each.__module__ == __name__).__name__
