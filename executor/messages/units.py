"""What a cell is made of.

A cell is a list of units. All of them are compiled and linked, in order, before any step runs.
"""

from dataclasses import dataclass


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
    is_tiered: bool = False  # Whether it is heavy library code: frontend/CodeGen/Tiering.h.
    is_timed: bool = False  # Whether it may measure time, so that no baseline code may be left.
