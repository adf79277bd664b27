"""To an optimiser."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Compile:
    """Answered by ``Output``, with an object file."""

    bitcode: bytes
    level: int
    is_urgent: bool = False  # Then baseline code will do, unless the cache has the optimised.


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
