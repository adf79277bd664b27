"""What a diagram says, apart from how it looks. It outlives the memory that it was read from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto


class Shape(Enum):
    VALUE = auto()
    POINTER = auto()
    """It has an arrow, or else a text that says why not."""
    FIELDS = auto()
    ELEMENTS = auto()
    FILLER = auto()
    """No object: it stands for elements that are left out, or for the end of an array."""


class Tone(Enum):
    PLAIN = auto()
    QUIET = auto()
    WRONG = auto()


class Link(Enum):
    """What a member is to the list, tree or graph that its object is a node of."""

    FORWARD = auto()
    BACK = auto()
    BRANCH = auto()


class Region(Enum):
    VARIABLE = auto()
    FRAME = auto()
    HEAP = auto()
    FREED = auto()
    ELSEWHERE = auto()
    """Memory whose owner is not known, such as a temporary or a library's variable."""


@dataclass(eq=False)
class Part:
    """An object, or a member or an element of one."""

    shape: Shape
    text: str = ""
    tone: Tone = Tone.PLAIN
    label: str = ""
    children: list["Part"] = field(default_factory=list)
    link: Link | None = None
    address: int = 0
    points_to: int = 0

    def walk(self) -> Iterator["Part"]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(eq=False)
class Box:
    region: Region
    content: Part
    name: str = ""
    type: str = ""


@dataclass(frozen=True)
class Arrow:
    source: Part
    target: Part
    note: str = ""
    """Where within the target it points, if that has no cell of its own."""
    is_weak: bool = False


@dataclass
class Diagram:
    boxes: list[Box] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)
    stack: list[Box] = field(default_factory=list)
    """Those of the boxes that are frames, outermost first."""
    omissions: list[str] = field(default_factory=list)
    """A sentence for each limit that was reached."""

    def owners(self) -> dict[Part, Box]:
        return {part: box for box in self.boxes for part in box.content.walk()}

    def changes_since(self, earlier: "Diagram") -> set[Part]:
        """The cells that were there then too, and held something else."""
        before = {(each.address, each.label): each for each in earlier.owners() if each.address}
        return {
            part
            for part in self.owners()
            if (old := before.get((part.address, part.label))) and not part.children
            if (old.text, old.points_to) != (part.text, part.points_to)
        }

    def __str__(self) -> str:
        """A line for each box, for where no picture can be shown. Unnamed ones get numbers."""
        unnamed = (box for box in self.boxes if not box.name)
        numbers = {box: f"#{number}" for number, box in enumerate(unnamed, 1)}
        paths: dict[Part, str] = {}
        for box in self.boxes:
            paths.update(_paths(box.content, box.name or numbers[box]))
        targets = {each.source: f"-> {paths[each.target]}{each.note}" for each in self.arrows}
        lines = (
            f"{paths[box.content]}{box.type and ': '}{box.type} = {_text(box.content, targets)}"
            for box in self.boxes
        )
        return "\n".join([*lines, *self.omissions])


def _paths(part: Part, path: str) -> Iterator[tuple[Part, str]]:
    yield part, path
    for index, child in enumerate(part.children):
        step = f".{child.label}" if part.shape is Shape.FIELDS else f"[{child.label or index}]"
        yield from _paths(
            child, path + step * (child.shape is not Shape.FILLER or bool(child.label))
        )


def _text(part: Part, targets: dict[Part, str]) -> str:
    if not part.children:
        return targets.get(part, part.text or "{}")
    is_named = part.shape is Shape.FIELDS
    items = (
        f"{child.label} = " * (is_named and bool(child.label)) + _text(child, targets)
        for child in part.children
    )
    return "{ " + ", ".join(items) + " }"
