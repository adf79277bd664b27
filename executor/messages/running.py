"""To an executor: running, and what a running cell asks."""

from dataclasses import dataclass

from livecxx.executor.messages.python import PythonQuestion, Stopping
from livecxx.executor.messages.units import Step

# Asks an executor to send its stack as a crash report, and end. faults.cpp has the same number.
INTERRUPT_SIGNAL = 63
# Asks it to end the cell at a safe point. stop.cpp has the same number.
STOP_SIGNAL = 62

# With this, ``Sent`` says that the cell has spent some more time in baseline code.
BASELINE_MESSAGE = 47


@dataclass(frozen=True)
class Run:
    """Take the steps in order. Answered by ``Finished`` or ``Threw``.

    Until then the executor may ask ``Sent`` or any other ``Question``. It then serves other
    requests until ``Resume``.
    """

    steps: tuple[Step, ...]
    more: bool = False  # Unless a step throws, the cell goes on with another ``Run``.
    is_checked: bool = True  # If not, new blocks come from the C library.
    is_sampled: bool = False


@dataclass(frozen=True)
class TakeSamples:
    """Answered by ``Samples``, of the last cell that was sampled."""


@dataclass(frozen=True)
class Samples:
    stacks: tuple[tuple[tuple[int, ...], int], ...] = ()  # addresses, innermost first, and a count
    libraries: tuple[tuple[int, str, str], ...] = ()  # the file and symbol of an address in one
    threads: int = 0
    seconds: float = 0.0  # of CPU time
    is_cut_short: bool = False


@dataclass(frozen=True)
class Finished:
    page_faults: int
    system_milliseconds: int


@dataclass(frozen=True)
class Threw:
    step: int  # its index in the ``Run``
    report: bytes  # as report.cpp writes it


@dataclass(frozen=True)
class Invoke:
    """Call a function with up to six integers. Answered by ``Returned`` or ``Threw``."""

    symbol: str
    arguments: tuple[int, ...]


@dataclass(frozen=True)
class Returned:
    value: int


# With this, ``Sent`` has the size and the address of news from the hooks in runtime/frames.cpp.
DEBUG_MESSAGE = 17


@dataclass(frozen=True)
class Sent:
    """The cell called ``__livecxx_send``."""

    message: int
    type: int
    address: int


@dataclass(frozen=True)
class InputWanted:
    """Resume with a line, or with nothing for end-of-file."""

    prompt: str = ""  # The kernel adds this, from the cell's output.


@dataclass(frozen=True)
class Closed:
    """The cell closed a descriptor that a checkpoint holds too."""

    descriptor: int


@dataclass(frozen=True)
class Warned:
    """A check has found a mistake that the cell can go on from."""

    report: bytes  # as report.cpp writes it


@dataclass(frozen=True)
class Resume:
    """Not answered: the cell goes on."""

    answer: bytes = b""


Question = PythonQuestion | Stopping | Sent | InputWanted | Closed | Warned
