"""Finds the pointers to locals whose lives have ended, from one step of a trace to the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from livecxx.kernel.session.debugging.stops import Frame
from livecxx.kernel.session.display.diagrams import Located, StillMemory
from livecxx.valueprint.types import Category


@dataclass(frozen=True)
class _Local:
    depth: int  # of its frame, from 1
    name: str
    room: range
    is_class: bool


class DeadLocals:
    """An address on the stack that is in no variable may be a temporary's, or a library's.

    Inlining mixes those with the dead. So an address counts as dead only if a local has just died
    there, and from then on for as long as something points to it.
    """

    def __init__(self) -> None:
        self._depth = 0  # of the last step
        self._alive: set[_Local] = set()
        self._returned: set[_Local] = set()  # They died with their call, in the last step.
        self._pointed_to: set[int] = set()

    def at(self, frames: Sequence[Frame], memory: StillMemory) -> Callable[[int], bool]:
        """Go on to the next step, and give its test of whether an address is dead."""
        alive = _locals(frames, memory)
        names = {(each.depth, each.name) for each in alive}
        alive |= {each for each in self._alive if (each.depth, each.name) in names}  # shadowed
        died = self._alive - alive
        # A call's result is stored a step after its return. A later call may reuse the room.
        dead = [each for each in died | self._returned if each.depth >= len(frames)]
        # An object that is returned by name lives on, as its caller's temporary.
        referents = {v.address for frame in frames for v in frame.variables if v.is_reference}
        rooms = [each.room for each in dead if not (each.is_class and each.room.start in referents)]
        is_stack_empty = not frames or not self._depth
        known, found = self._pointed_to, set[int]()
        self._depth, self._alive, self._pointed_to = len(frames), alive, found
        self._returned = {each for each in died if each.depth > len(frames)}

        def is_dead(address: int) -> bool:
            is_suspect = is_stack_empty or address in known or any(address in r for r in rooms)
            if is_suspect and memory.is_on_stack(address):
                found.add(address)
            return address in found or memory.is_dead_local(address)

        return is_dead


def _locals(frames: Sequence[Frame], memory: StillMemory) -> set[_Local]:
    found = set()
    for depth, frame in enumerate(reversed(frames), 1):
        for each in frame.variables:
            if not each.is_reference:
                type = memory.variable(Located(each.name, each.type_id, each.address)).object.type
                room = range(each.address, each.address + type.size)
                found.add(_Local(depth, each.name, room, type.category is Category.RECORD))
    return found
