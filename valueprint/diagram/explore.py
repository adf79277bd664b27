"""Follows pointers from some variables, and finds out what each one points to or into."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from .. import limits
from ..dynamic import most_derived
from ..memory import Unreadable
from ..objects import Object
from ..readers.pointers import owners
from ..readers.strings import c_string
from ..types import Category, UnknownLayout
from .blocks import HeapBlock, object_in
from .model import Arrow, Box, Diagram, Part, Region, Shape, Tone
from .parts import PartReader, Pointer, shortened

Heap = Callable[[int], HeapBlock | None]
"""Gives the block, live or freed, that holds an address."""

# What unset memory holds: Clang's pattern for locals, AddressSanitizer's for new blocks, and the
# paint that a block keeps from when it was last freed.
_UNSET = {int.from_bytes(bytes([byte]) * 8) for byte in (0xAA, 0xBE, 0xFD)}
_OWNING = ("std::unique_ptr", "std::shared_ptr", "std::weak_ptr")
_LONGEST_TYPE = 36


@dataclass(frozen=True)
class Variable:
    name: str
    object: Object
    is_reference: bool = False
    """Whether ``object`` is what it refers to, and it has no known place of its own."""


@dataclass(frozen=True)
class Frame:
    name: str
    variables: Sequence[Variable]
    is_call: bool = True
    """If not, these are top-level variables."""


@dataclass(frozen=True)
class Scene:
    """What to draw: variables, each in a box of its own, or a stack of frames."""

    heap: Heap
    variables: Sequence[Variable] = ()
    frames: Sequence[Frame] = ()
    others: Callable[[], Sequence[Variable]] = tuple
    """Gives variables that are drawn only if a pointer leads into them, or into what they hold."""
    is_gone: Callable[[int], bool] = lambda _: False
    """Whether an address is that of a local variable whose life has ended."""
    blocks: int = limits.DRAWN_BLOCKS
    arrows: int = limits.DRAWN_ARROWS
    cells: int = limits.DRAWN_CELLS


def explore(scene: Scene) -> Diagram:
    """Read a scene while its process stands still. No code runs for it."""
    return _Explorer(scene).run()


class _Explorer:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._reader = PartReader(scene.cells)
        self._contents = self._reader.contents
        self._diagram = Diagram()
        self._sources: dict[Box, Object] = {}
        self._freed: dict[int, Part] = {}
        self._room = scene.blocks

    def run(self) -> Diagram:
        for frame in self._scene.frames:
            self._add_frame(frame)
        for variable in self._scene.variables:
            if variable.is_reference:
                part, type = self._reader.reference(variable.object), _type_name(variable.object)
                self._diagram.boxes.append(Box(Region.VARIABLE, part, variable.name, f"{type} &"))
            else:
                self._add(Region.VARIABLE, variable.object, variable.name)
        # Only a pointer says what a block holds, and one may point to a mere member. So those to
        # classes go first, breadth first, and those to void last.
        waiting: list[tuple[int, int]] = []
        pointers, queued = self._contents.pointers, 0
        while waiting or queued < len(pointers):
            for index in range(queued, len(pointers)):
                heapq.heappush(waiting, (self._vagueness(pointers[index]), index))
            queued = len(pointers)
            self._follow(pointers[heapq.heappop(waiting)[1]])
        return self._diagram

    def _vagueness(self, pointer: Pointer) -> int:
        """How little its type says of its block: 0 if it is the whole, 3 if it is a mere byte."""
        target = pointer.target
        if not target.address or pointer.of.type.template in _OWNING:
            return 0
        if target.type.category is not Category.RECORD:
            return 2 if target.type.size > 1 else 3
        block = self._scene.heap(target.address)
        return 0 if block and block.start == most_derived(target).address else 1

    def _add(self, region: Region, of: Object, name: str = "", note: str = "") -> None:
        part = self._reader.local(of) if region is Region.VARIABLE else self._reader.part(of)
        boxes = [Box(region, part, shortened(name), _type_name(of) + note)]
        if _is_pool(part):
            objects = dict(self._contents.objects)
            boxes = [
                Box(region, node, f"{shortened(name)}[{index}]", _type_name(objects[node]))
                for index, node in enumerate(part.children)
            ]
            self._contents.objects[:] = [each for each in objects.items() if each[0] is not part]
            self._contents.arrays[:] = [a for a in self._contents.arrays if a.part is not part]
        self._diagram.boxes += boxes
        self._sources |= dict.fromkeys(boxes, of)

    def _add_frame(self, frame: Frame) -> None:
        content = Part(Shape.FIELDS)
        region = Region.FRAME if frame.is_call else Region.VARIABLE
        self._diagram.boxes.append(box := Box(region, content, shortened(frame.name)))
        self._diagram.stack.append(box)
        for variable in frame.variables:
            of, known = variable.object, len(self._contents.objects)
            read = self._reader.reference if variable.is_reference else self._reader.local
            part = read(of)
            elements = (each.address for each in part.walk() if each.address)
            if part.shape is Shape.ELEMENTS and not all(_holds(of, each) for each in elements):
                # A container's elements are on the heap, and a reference to it is not.
                self._diagram.boxes.append(Box(Region.HEAP, part, type=_type_name(of)))
                handle = Part(Shape.POINTER, address=of.address)
                self._diagram.arrows.append(Arrow(handle, part))
                self._contents.objects[known], part = (handle, of), handle
            part.label = variable.name
            content.children.append(part)

    def _follow(self, pointer: Pointer) -> None:
        part, address = pointer.part, pointer.target.address
        if not address:
            part.text, part.tone = "null", Tone.QUIET
            return
        if address in _UNSET:
            part.text, part.tone = "uninitialised", Tone.WRONG
            return
        if len(self._diagram.arrows) >= self._scene.arrows:
            self._leave_out(part)
            return
        pointer = replace(pointer, target=most_derived(pointer.target))
        arrow = self._arrow(pointer)
        if not arrow:
            self._discover(pointer)
            arrow = None if part.text else self._arrow(pointer)
        if arrow:
            is_weak = pointer.of.type.template == "std::weak_ptr"
            self._diagram.arrows.append(replace(arrow, is_weak=is_weak))
        elif not part.text:
            part.text = hex(address)

    def _arrow(self, pointer: Pointer) -> Arrow | None:
        """To what is drawn already."""
        source, target = pointer.part, pointer.target
        around = [(part, of) for part, of in self._contents.objects if _holds(of, target.address)]
        here = [(part, of) for part, of in around if of.address == target.address]
        for part, of in here:
            if of.type is target.type or of.type.name == target.type.name:
                return Arrow(source, part)
        for array in self._contents.arrays:
            index, rest = divmod(target.address - array.first.address, array.first.type.size or 1)
            is_element = not rest and array.first.type is target.type
            if is_element and index == array.count and array.part.children:
                return Arrow(source, _end_of(array.part, index))
            if 0 <= index < array.count:
                shown = sum(each.shape is not Shape.FILLER for each in array.part.children)
                if index >= shown:
                    return Arrow(source, array.part.children[shown], f"[{index}]")
        if here:
            return Arrow(source, here[0][0])
        if around:
            part, of = around[-1]
            return Arrow(source, part, "" if part.children else f"+{target.address - of.address}")
        block = self._scene.heap(target.address)
        if block and block.start in self._freed:
            return Arrow(source, self._freed[block.start])
        return None

    def _discover(self, pointer: Pointer) -> None:
        """Add the box that a pointer leads into, or else say in its cell why there is none."""
        part, target = pointer.part, pointer.target
        block = self._block_of(target.address)
        if self._room <= 0 or not self._reader.has_room:
            self._leave_out(part)
            return
        self._room -= 1
        if block and block.is_freed:
            ghost = self._freed[block.start] = Part(Shape.VALUE, "freed", Tone.WRONG)
            self._diagram.boxes.append(Box(Region.FREED, ghost))
        elif self._vagueness(pointer) and (known := self._owner_of(target, bool(block))):
            self._add(*known)
        elif block:
            whole = object_in(block, target, pointer.of.type)
            self._add(Region.HEAP, whole, note=_owners(pointer.of))
        elif self._scene.is_gone(target.address):
            part.text, part.tone = "dangling", Tone.WRONG
        elif not _is_readable(target):
            part.text, part.tone = f"invalid {target.address:#x}", Tone.WRONG
        elif (
            target.type.category is Category.CHARACTER
            and pointer.of.type.category is Category.POINTER
        ):
            self._room += 1
            part.text = shortened(f"{c_string(pointer.of, self._reader).text}")
        elif target.type.size:
            self._add(Region.ELSEWHERE, target, note=_owners(pointer.of))

    def _leave_out(self, pointer: Part) -> None:
        pointer.text, pointer.tone = "…", Tone.QUIET
        self._diagram.omissions[:] = ["The diagram is full: … is a pointer that it leaves out."]

    def _block_of(self, address: int) -> HeapBlock | None:
        """The block that holds an address, or ends there."""
        return self._scene.heap(address) or self._scene.heap(address - 1)

    def _owner_of(self, target: Object, is_heap: bool) -> tuple[Region, Object, str] | None:
        """The whole that ``target`` is a part of, if another variable tells."""
        for address in (target.address, target.address - 1):
            for variable in self._others:
                of = variable.object
                is_end = of.type.category is Category.ARRAY and of.target is target.type
                is_within = _holds(of, address) and (address == target.address or is_end)
                if is_within and not variable.is_reference:
                    return self._if_new(Region.VARIABLE, of, variable.name)
        if not is_heap or self._scene.frames:  # A survey at each step would take too long.
            return None
        for box, of, start, size in self._survey:
            if 0 <= target.address - start < size:
                return self._if_new(box.region, of, box.name)
        return None

    def _if_new(self, region: Region, of: Object, name: str) -> tuple[Region, Object, str] | None:
        drawn = ((each.address, each.type) for each in self._sources.values())
        return None if (of.address, of.type) in drawn else (region, of, name)

    @cached_property
    def _others(self) -> Sequence[Variable]:
        return self._scene.others()

    @cached_property
    def _survey(self) -> list[tuple[Box, Object, int, int]]:
        """Each range of memory that the other variables lead to, with the box that it is in."""
        most = limits.DRAWN_CELLS // 2
        scene = Scene(self._scene.heap, self._others, blocks=most, arrows=most, cells=limits.VALUES)
        survey = _Explorer(scene)
        boxes = survey.run().owners()
        return [
            (boxes[part], survey._sources[boxes[part]], start, size)
            for part, start, size in survey._ranges()
        ]

    def _ranges(self) -> Iterator[tuple[Part, int, int]]:
        for part, of in self._contents.objects:
            yield part, of.address, of.type.size
        for array in self._contents.arrays:
            yield array.part, array.first.address, array.count * array.first.type.size + 1


def _holds(of: Object, address: int) -> bool:
    return 0 <= address - of.address < (of.type.size or 1)


def _is_pool(part: Part) -> bool:
    """Whether these are nodes that point to one another, and so are clearer as separate boxes."""
    nodes = {each.address for each in part.children if each.shape is Shape.FIELDS}
    is_whole = part.shape is Shape.ELEMENTS and 0 not in nodes and len(nodes) == len(part.children)
    return is_whole and any(each.link and each.points_to in nodes for each in part.walk())


def _is_readable(of: Object) -> bool:
    with suppress(Unreadable):
        return bool(of.memory.read(of.address, 1))
    return False


def _end_of(array: Part, count: int) -> Part:
    """The cell for the place one past the last element."""
    if array.children[-1].shape is not Shape.FILLER or not array.children[-1].label:
        array.children.append(Part(Shape.FILLER, "end", Tone.QUIET, label=str(count)))
    return array.children[-1]


def _owners(pointer: Object) -> str:
    if pointer.type.template in ("std::shared_ptr", "std::weak_ptr"):
        with suppress(Unreadable, UnknownLayout):
            if count := owners(pointer):
                return f", {count} owner{'s' * (count != 1)}"
    return ""


def _type_name(of: Object) -> str:
    return shortened(of.type.name.replace("std::", ""), _LONGEST_TYPE)
