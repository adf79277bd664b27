"""C++ cells from Python: ``Session``, the ``Console`` for their output, and their errors."""

from livecxx.kernel.session import Session
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.errors import (
    CellError,
    CompileError,
    Crash,
    Interrupted,
    LinkError,
    LivecxxError,
    SetupError,
    TestFailure,
    UncaughtException,
    UsageError,
)

__all__ = [
    "CellError",
    "CompileError",
    "Console",
    "Crash",
    "Interrupted",
    "LinkError",
    "LivecxxError",
    "Session",
    "SetupError",
    "TestFailure",
    "UncaughtException",
    "UsageError",
]
