"""All that the kernel and the executor say to each other, each message beside its answer.

A cell is a list of units. All of them are compiled and linked, in order, before any step runs.
"""

from dataclasses import dataclass

# What a cell is made of.


@dataclass(frozen=True)
class Storage:
    """A large zeroed variable that the bitcode only declares."""

    symbol: str
    size: int
    align: int


@dataclass(frozen=True)
class Patch:
    """From its unit's first step on, the earlier function ``entry`` jumps to ``body``."""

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
    """Run the destructors that were registered with the address of ``symbol`` as their handle."""

    symbol: str


Step = Call | Overwrite | Destroy


@dataclass(frozen=True)
class Unit:
    """One module, which may be empty, and what to do once it is linked."""

    bitcode: bytes
    level: int
    storage: tuple[Storage, ...] = ()
    patches: tuple[Patch, ...] = ()
    steps: tuple[Step, ...] = ()
