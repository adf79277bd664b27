"""The messages of executor/runtime/frames.cpp, which are made of 64-bit words."""

import array
import enum
import itertools
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from livecxx.kernel.session.debugging.stops import Resume

ALWAYS = 1  # in the place of the address of a condition
_AS_BEFORE = len(Resume)
_HEAD, _FRAME = struct.Struct("<2Q"), struct.Struct("<3Q")


class Event(enum.IntEnum):
    # The first two only ask for news, at a cell's first statement and then now and again.
    START, POLL, STEP, RETURN, BREAKPOINT, BAD_CONDITION, FAILURE = range(7)


@dataclass(frozen=True)
class RawFrame:
    slots_address: int
    site: int
    slots: Sequence[int]


@dataclass(frozen=True)
class Message:
    event: Event
    frames: Sequence[RawFrame]
    crash_report: bytes

    @classmethod
    def decode(cls, data: bytes) -> "Message":
        event, count = _HEAD.unpack_from(data)
        frames, at = [], _HEAD.size
        for _ in range(count):
            address, site, slots = _FRAME.unpack_from(data, at)
            at += _FRAME.size
            frames.append(RawFrame(address, site, struct.unpack_from(f"<{slots}Q", data, at)))
            at += 8 * slots
        return cls(Event(event), frames, data[at:])


def answer(resume: Resume | None, breakpoints: Mapping[int, int] | None) -> bytes:
    """``breakpoints`` has a condition for each site. None leaves either as it was."""
    words = [_AS_BEFORE if resume is None else resume, breakpoints is not None]
    return array.array("Q", itertools.chain(words, *(breakpoints or {}).items())).tobytes()
