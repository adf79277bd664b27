"""All that the kernel and the executor say to each other, each message beside its answer.

A cell is a list of units. All of them are compiled and linked, in order, before any step runs.

The kernel starts one launcher, which forks two kinds of process: optimisers, which turn bitcode
into object code, and executors, which link and run it. Each answers requests in their order.
"""

import enum
from dataclasses import dataclass

# Asks an executor to send its stack as a crash report, and end. faults.cpp has the same number.
INTERRUPT_SIGNAL = 63
# Asks it to end the cell at a safe point. stop.cpp has the same number.
STOP_SIGNAL = 62
# The exit status of an executor that finds its channel closed.
CHANNEL_LOST = 250
# Asks for a KeyboardInterrupt in the user's Python. It is SIGURG, which does nothing if too late.
STOP_PYTHON_SIGNAL = 23
# With this, ``Sent`` has the size and the address of a request from ``cxx``.
BRIDGE_MESSAGE = 16

# What a cell is made of.


@dataclass(frozen=True)
class Storage:
    """A variable that the bitcode only declares: a large zeroed one, or one to be guarded."""

    symbol: str
    size: int
    align: int
    image: str = ""  # the symbol of its first bytes, unless they are zeros
    is_guarded: bool = False
    is_constant: bool = False


@dataclass(frozen=True)
class Patch:
    """From here on, the earlier function ``entry`` jumps to ``body``."""

    entry: str
    body: str


@dataclass(frozen=True)
class Call:
    """Call ``void symbol()`` under the exception handler."""

    symbol: str


@dataclass(frozen=True)
class Overwrite:
    """Define a trivial variable again in place; if ``initialiser`` throws, the old bytes return.

    Unless ``keep``, the variable first takes the bytes of ``image``, or zeros if there is none.
    """

    symbol: str
    size: int
    image: str | None
    initialiser: str | None
    keep: bool


@dataclass(frozen=True)
class Destroy:
    """Run the destructors that were registered with the address of ``symbol`` as their handle.

    With ``abandon``, forget them instead, and leave the object as it is.
    """

    symbol: str
    abandon: bool = False


@dataclass(frozen=True)
class Redirect:
    """As ``Patch``, for a function of ``size`` bytes that has no room set aside, if a jump fits."""

    symbol: str
    target: str
    size: int


@dataclass(frozen=True)
class Forward:
    """After a ``Reload``, lead all that has an address in the old build to the new one."""

    path: str
    spared: tuple[str, ...]  # symbols


Step = Patch | Call | Overwrite | Destroy | Redirect | Forward


@dataclass(frozen=True)
class Unit:
    """One module, which may be empty, and what to do once it is linked."""

    bitcode: bytes
    level: int
    storage: tuple[Storage, ...] = ()
    steps: tuple[Step, ...] = ()
    object: bytes = b""  # machine code, in the place of bitcode


# Answers to any request.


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


# To the launcher, which answers neither. The first descriptor is the new process's channel.


@dataclass(frozen=True)
class StartOptimiser:
    """The second descriptor takes what LLVM prints. Without ``cache``, nothing is kept."""

    cache: str | None


@dataclass(frozen=True)
class StartExecutor:
    """The second and third descriptors are its stdout and its stderr."""


# To an optimiser.


@dataclass(frozen=True)
class Compile:
    """Answered by ``Output``, with an object file."""

    bitcode: bytes
    level: int


@dataclass(frozen=True)
class EmitListing:
    """Answered by ``Output``, with the assembly or the optimised IR."""

    bitcode: bytes
    level: int
    assembly: bool


@dataclass(frozen=True)
class EmitRemarks:
    """Answered by ``Output``, with what LLVM says of its work, a line for each remark."""

    bitcode: bytes
    level: int
    patterns: tuple[tuple[str, str], ...]  # "pass-missed" or the like, and the passes to hear from


@dataclass(frozen=True)
class Output:
    data: bytes


# To an executor: linking.


@dataclass(frozen=True)
class Image:
    """An object file that is ready to link, and the symbols that it defines and needs."""

    data: bytes
    markers: tuple[str, ...]  # a symbol at the start of each section that is loaded
    sizes: tuple[int, ...]  # of those sections
    frames: str | None  # the marker of the tables for unwinding
    has_commons: bool  # C's tentative definitions, which lie in no section
    defined: tuple[str, ...]
    replaceable: tuple[str, ...]  # those of ``defined`` that give way to an earlier definition
    needed: tuple[str, ...]
    optional: tuple[str, ...]  # null if nothing defines them
    constructors: tuple[tuple[str, int], ...]  # arrays of functions, as a marker and a length
    finalisers: tuple[tuple[str, int], ...] = ()  # the same, to run backwards as the session ends
    # Those of ``replaceable`` that are variables which a library may have too, with their sizes.
    shared: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class Link:
    """Answered by ``Linked``, or by ``Missing`` with nothing kept."""

    images: tuple[Image, ...]
    storage: tuple[Storage, ...] = ()
    is_prebuilt: bool = False  # They come from files: they have no checks, and take exports.


@dataclass(frozen=True)
class Linked:
    """For each image, the addresses of its markers."""

    addresses: tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Missing:
    symbols: tuple[str, ...]


@dataclass(frozen=True)
class Load:
    """Open a shared library, whose symbols later links may use: before all others', or after."""

    path: str
    first: bool
    # Names of libraries, each with the file that it must mean, whatever Python has of that name.
    wanted: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Export:
    """Give symbols of cells to the libraries and objects that are loaded from now on."""

    symbols: tuple[tuple[str, str], ...] = ()  # each as they call it, and as it is linked
    # Entries to make first, each with the message of the exception that it throws until patched.
    stubs: tuple[tuple[str, str], ...] = ()
    patches: tuple[Patch, ...] = ()


@dataclass(frozen=True)
class Reload(Load):
    """Open a new build of a library, which hides the old one from all later links."""

    variables: tuple[tuple[str, int], ...] = ()  # that it may share, each with its size
    together_with: tuple[str, ...] = ()  # the paths of all that are to be loaded again now
    is_current: bool = True  # Whether it was built from the headers as cells have them.


@dataclass(frozen=True)
class Retire:
    """Headers were read again. No library that is loaded later gets these replaced variables."""

    symbols: tuple[str, ...]


@dataclass(frozen=True)
class Rollback:
    """Take back what was linked and loaded since the last ``Commit``. None of it has run."""


# To an executor: running.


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


# What Python asks. A cell reaches it with these two messages of <livecxx/messages.hpp>.

PYTHON_MESSAGE, INTERACT_MESSAGE = 100, 101
STOPPED = b"\x03"


@dataclass(frozen=True)
class Published:
    """One of Jupyter's messages. ``content`` and ``metadata`` are JSON."""

    kind: str
    content: str
    metadata: str
    buffers: tuple[bytes, ...]


@dataclass(frozen=True)
class Prompt:
    """Resume as for ``InputWanted``, or with ``STOPPED``."""

    text: str = ""
    is_secret: bool = False


@dataclass(frozen=True)
class RequestWanted:
    """Resume with the ``msg_id`` of the request that the kernel is serving."""


@dataclass(frozen=True)
class Returning:
    """C++ has drawn all that it will in this output. If it threw, ``report`` is as in ``Threw``."""

    report: bytes = b""


@dataclass(frozen=True)
class Stopping:
    """``STOP_PYTHON_SIGNAL`` has come, and a KeyboardInterrupt will be raised."""


@dataclass(frozen=True)
class Pickled:
    """A value as python/wire.py writes it. Its large arrays are in the last ``FileWanted``."""

    data: bytes
    sizes: tuple[int, ...] = ()  # of those arrays
    is_raised: bool = False


@dataclass(frozen=True)
class CallingBack:
    """C++ calls a function of the kernel's process. Resume with its result, as pickled data."""

    number: int
    arguments: Pickled


@dataclass(frozen=True)
class FileWanted:
    """Resume with the path of an empty file in memory."""


PythonQuestion = Published | Prompt | RequestWanted | Returning | CallingBack | FileWanted


@dataclass(frozen=True)
class Warned:
    """A check has found a mistake that the cell can go on from."""

    report: bytes  # as report.cpp writes it


@dataclass(frozen=True)
class Resume:
    """Not answered: the cell goes on."""

    answer: bytes = b""


Question = PythonQuestion | Stopping | Sent | InputWanted | Closed | Warned


# To an executor that has its own process: Python. Each is answered by ``PythonFailed``, or else by
# ``Done`` unless it says otherwise. Until then, the executor may ask as it does in a ``Run``.


@dataclass(frozen=True)
class RunPython:
    code: str
    number: int  # the cell's execution count, or 0


@dataclass(frozen=True)
class PythonFailed:
    name: str
    summary: str
    traceback: tuple[str, ...]


@dataclass(frozen=True)
class CompletePython:
    """Answered by ``Completions``."""

    code: str
    position: int


@dataclass(frozen=True)
class Completions:
    matches: tuple[tuple[str, str], ...]  # the text and the kind of each
    start: int
    end: int


@dataclass(frozen=True)
class InspectPython:
    """Answered by ``Page``."""

    code: str
    position: int
    detailed: bool


@dataclass(frozen=True)
class Page:
    text: str


@dataclass(frozen=True)
class DeliverComm:
    kind: str  # comm_open, comm_msg or comm_close
    message: str  # JSON
    buffers: tuple[bytes, ...]


@dataclass(frozen=True)
class RestoreWidgets:
    """After a rollback, send the state of these widgets, and take the value that ``cause`` set."""

    comm_ids: tuple[str, ...]
    cause: DeliverComm | None


PythonTask = RunPython | CompletePython | InspectPython | DeliverComm | RestoreWidgets


# To the same: `cxx`, used from the kernel's process.


@dataclass(frozen=True)
class SharedArrays:
    """The arrays among some arguments, in a segment of shared memory."""

    number: int  # of the segment
    path: str
    is_reused: bool  # So it is worth keeping mapped.
    # The offset, dtype, shape and strides of each, and whether it is writable.
    layouts: tuple[tuple[int, str, tuple[int, ...], tuple[int, ...], bool], ...]


@dataclass(frozen=True)
class UseCxx:
    """Answered by ``CxxResult``."""

    operation: bytes  # pickled: a handle's address, what to do, the arguments and the keywords
    arrays: SharedArrays | None
    dropped: tuple[int, ...]  # the objects that have no handle any more


@dataclass(frozen=True)
class CxxResult:
    value: Pickled
    dropped_callbacks: tuple[int, ...]
    held_segments: tuple[int, ...]  # those to which C++ still has a view


# A call of numbers and strings has no time for a message: it is the pickled address and arguments.
# It is answered by the pickled result if that is as plain, or else by ``CxxResult``.
CxxRequest = UseCxx | bytes


# To an executor: inspection.


@dataclass(frozen=True)
class Read:
    """Answered by ``Memory``, with as much of each (address, size) as can be read."""

    ranges: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Memory:
    parts: tuple[bytes, ...]


@dataclass(frozen=True)
class Locate:
    """Answered by ``Returned``, with the address."""

    symbol: str


@dataclass(frozen=True)
class Identify:
    """Answered by ``SymbolOffset`` if storage or a library's symbol is there, else by ``Done``."""

    address: int


@dataclass(frozen=True)
class SymbolOffset:
    """An address, as a mangled name and the bytes past it."""

    name: str
    offset: int


@dataclass(frozen=True)
class Region:
    """The storage of a variable, and where its pointers are, as runtime/pointers.cpp reads that."""

    symbol: str
    size: int
    borrowing: tuple[int, ...]
    owning: tuple[int, ...]
    is_thread_local: bool


@dataclass(frozen=True)
class OldObject:
    regions: tuple[Region, ...]
    # The functions and vtables whose code names it, each with its size. A pointer to one holds it.
    code: tuple[tuple[str, int], ...]
    owns_threads: bool  # Then no thread holds it, since its destructor is to end them.


@dataclass(frozen=True)
class FindHolders:
    """Find what points into each old object. Answered by ``Holders``."""

    old: tuple[OldObject, ...]
    live: tuple[tuple[Region, ...], ...]
    host_threads: frozenset[int] = frozenset()  # the ids of those that no cell has started


# The holders that are no variable. runtime/pointers.cpp has the same numbers.
A_THREAD, A_LIBRARY, A_STREAM = -1, -2, -3


@dataclass(frozen=True)
class Holders:
    # A holder and an old object, as indexes into ``old`` followed by ``live``.
    pairs: tuple[tuple[int, int], ...]
    has_threads: bool
    blocks: int  # how many of the heap's the search has read


@dataclass(frozen=True)
class FindBlock:
    """Answered by the ``Block`` that holds the address, or by ``Done`` if none is known to."""

    address: int


class BlockState(enum.IntEnum):
    UNUSED, LIVE, FREED, VARIABLE = range(4)


@dataclass(frozen=True)
class Block:
    """Memory from ``new`` or ``malloc``, or a guarded variable."""

    start: int
    size: int  # as it was asked for
    state: BlockState
    # The addresses of the calls that led there, innermost first. There may be only one.
    allocated_by: tuple[int, ...]
    freed_by: tuple[int, ...]


# To an executor: its process.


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
