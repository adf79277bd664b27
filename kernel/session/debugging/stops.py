"""What an observer of a running cell is told, and what it can answer."""

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from livecxx.kernel.session.compiling.frame_tables import FrameTable, Site


class Resume(enum.IntEnum):
    """``Resume`` of executor/runtime/frames.cpp. A breakpoint or a failure cuts any step short."""

    CONTINUE, STEP_IN, STEP_OVER, STEP_OUT = range(4)


class Reason(enum.Enum):
    STEP = enum.auto()  # before a statement, or at a function's closing brace
    RETURN = enum.auto()  # back in the caller, in the middle of its statement
    BREAKPOINT = enum.auto()
    PAUSE = enum.auto()
    FAILURE = enum.auto()  # a crash, a failed check or an uncaught exception


@dataclass(frozen=True)
class Breakpoint:
    cell: str  # its name, or the path of a header
    line: int
    condition: str = ""


@dataclass(frozen=True)
class Variable:
    """An argument or a local. A reference has the type and the address of what it refers to."""

    name: str
    type_id: int
    address: int
    is_argument: bool
    is_reference: bool


@dataclass(frozen=True)
class Frame:
    """One call of a function of the user's, or top-level code."""

    cell: str  # its name, or the path of a header
    variables: Sequence[Variable]  # those in scope, the oldest first
    table: FrameTable = field(repr=False)
    site: Site = field(repr=False)
    slots_address: int = field(repr=False)  # of the addresses of all its variables

    @property
    def function(self) -> str:
        return self.table.name or "top-level code"

    @property
    def is_top_level(self) -> bool:
        return not self.table.name

    @property
    def line(self) -> int:
        return self.site.line


@dataclass(frozen=True)
class Stop:
    """One thread stands still, and the others wait at their next statements."""

    reason: Reason
    frames: Sequence[Frame]  # of that thread, the innermost first; never empty
    message: str = ""  # the failure, or why a breakpoint's condition could not be tested


Observer = Callable[[Stop], Resume]
"""The cell waits while it is called. If it raises ``Interrupted``, the cell is rolled back."""
