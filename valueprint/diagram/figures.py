"""The inside of each box: its cells and labels, measured for a monospaced font.

A point is a complex number. Lengths are in pixels, and y grows downwards.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from .model import Box, Link, Part, Shape, Tone

VALUE_SIZE, LABEL_SIZE = 14, 11
HEADER = 21
_ADVANCE = 0.61  # of a character, for a font of size 1
_PADDING = 5
_CELL_WIDTH, _CELL_HEIGHT = 30, 26
_CAPTION = 15
_WIDEST_ROW = 760
_LINK_SHIFT = 5  # Between two nodes, the arrow there lies above the arrow back.


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def at(cls, x: float, y: float, width: float, height: float) -> "Rect":
        return cls(x, y, x + width, y + height)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> complex:
        return complex(self.left + self.right, self.top + self.bottom) / 2

    def moved(self, by: complex) -> "Rect":
        return Rect.at(self.left + by.real, self.top + by.imag, self.width, self.height)

    def grown(self, by: float) -> "Rect":
        return Rect(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def meets(self, other: "Rect") -> bool:
        return (
            self.left < other.right
            and other.left < self.right
            and self.top < other.bottom
            and other.top < self.bottom
        )


def around(points: Sequence[complex]) -> Rect:
    xs, ys = [each.real for each in points], [each.imag for each in points]
    return Rect(min(xs), min(ys), max(xs), max(ys))


def text_width(text: str, size: int) -> int:
    wide = 0 if text.isascii() else sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return round((len(text) + wide) * size * _ADVANCE)


def text_size(part: Part) -> int:
    """Words about a cell are smaller than a value in it."""
    return VALUE_SIZE if part.tone is Tone.PLAIN or len(part.text) == 1 else LABEL_SIZE


class Figure:
    """A box with its parts in their places, which count from its top left corner."""

    def __init__(self, box: Box, least_width: float = 0, is_title_below: bool = False) -> None:
        self.box = box
        self.cells: dict[Part, Rect] = {}
        self.areas: dict[Part, Rect] = {}  # of every part, with its label
        self.labels: list[tuple[str, Rect]] = []
        self.outlines: list[Rect] = []  # of the objects within objects
        self.header = HEADER if box.name or box.type else _PADDING
        self.name_width = text_width(box.name + " " * bool(box.name and box.type), VALUE_SIZE - 1)
        self.title = Rect.at(
            _PADDING + 1, 0, self.name_width + text_width(box.type, LABEL_SIZE), 18
        )
        grid = _arranged(box.content) if box.content.children or box.content.text else None
        if box.content.shape is Shape.POINTER:
            grid = _Cell(box.content)
        width, height = (grid.width, grid.height + _PADDING) if grid else (0, 0)
        width = max(width, self.title.width + 2, least_width - 2 * _PADDING)
        self.outline = Rect(0, 0, width + 2 * _PADDING, self.header + height)
        if is_title_below:
            self.title = self.title.moved(1j * height)
        if grid:
            top = _PADDING if is_title_below else self.header
            grid.place(Rect.at(_PADDING, top, width, grid.height), self)
        self.areas[box.content] = self.outline
        self._links = {each.link for each in box.content.children}

    @property
    def is_doubly_linked(self) -> bool:
        return {Link.FORWARD, Link.BACK} <= self._links

    @cached_property
    def entrance(self) -> float:
        """The height at which an arrow from the side points to the whole box."""
        highest = min((rect.top for rect in self.cells.values()), default=0)
        lowest = max((rect.bottom for rect in self.cells.values()), default=0)
        for part, rect in self.cells.items():
            if part.link is Link.FORWARD and rect.height >= lowest - highest:
                return self.dot(part).imag
        return (highest + lowest) / 2 if 0 < lowest - highest <= _CELL_HEIGHT + 1 else HEADER / 2

    def aim(self, target: Part) -> complex:
        """The point that an arrow to a part is level with, or right above."""
        if target is self.box.content:
            return complex(self.outline.centre.real, self.entrance)
        return self.cells.get(target, self.areas[target]).centre

    def dot(self, pointer: Part) -> complex:
        """Where a pointer's arrow starts."""
        shift = {Link.FORWARD: -1j, Link.BACK: 1j, Link.BRANCH: 0, None: 0}[pointer.link]
        return self.cells[pointer].centre + shift * _LINK_SHIFT * self.is_doubly_linked


@dataclass
class _Cell:
    part: Part
    height = _CELL_HEIGHT

    @property
    def width(self) -> float:
        size = text_size(self.part)
        return max(
            _CELL_WIDTH, text_width(self.part.text, size) + (14 if size == VALUE_SIZE else 7)
        )

    def place(self, rect: Rect, figure: Figure) -> None:
        figure.cells[self.part] = figure.areas[self.part] = rect


@dataclass
class _Grid:
    """Rows, which may differ in length, with labels at their left and captions above them."""

    rows: Sequence[Sequence["_Grid | _Cell"]]
    part: Part | None = None
    labels: Sequence[str] = ()
    captions: Sequence[str] = ()
    row_parts: Sequence[Part] = ()
    """The objects that the rows are, if they are more than their one cell."""
    inset: int = 0
    width: float = field(init=False)
    height: float = field(init=False)

    def __post_init__(self) -> None:
        self._widths = [
            max(row[column].width for row in self.rows if column < len(row))
            for column in range(max(map(len, self.rows)))
        ]
        for column, caption in enumerate(self.captions):
            self._widths[column] = max(self._widths[column], text_width(caption, LABEL_SIZE) + 8)
        self._heights = [max(each.height for each in row) for row in self.rows]
        self._left = max((text_width(x, LABEL_SIZE) + 7 for x in self.labels if x), default=0)
        self._top = _CAPTION * any(self.captions)
        self.width = self._left + sum(self._widths) + 2 * self.inset
        self.height = self._top + sum(self._heights) + 2 * self.inset

    def place(self, rect: Rect, figure: Figure) -> None:
        """Room to spare is shared among the columns, and among the rows."""
        if self.part:
            figure.areas[self.part] = rect
        if self.inset:
            figure.outlines.append(rect)
        wider = (rect.width - self.width) / len(self._widths)
        taller = (rect.height - self.height) / len(self._heights)
        left, top = rect.left + self.inset, rect.top + self.inset
        edges = [left + self._left]
        for width in self._widths:
            edges.append(edges[-1] + width + wider)
        for caption, start, end in zip(self.captions, edges, edges[1:], strict=False):
            _label(figure, caption, (start + end - text_width(caption, LABEL_SIZE)) / 2, top + 7)
        y = top + self._top
        for index, (row, height) in enumerate(zip(self.rows, self._heights, strict=True)):
            bottom = y + height + taller
            for each, start, end in zip(row, edges, edges[1:], strict=False):
                each.place(Rect(start, y, end, bottom), figure)
                if each.part and not self.row_parts:
                    reach = Rect(left if len(row) == 1 else start, y if index else top, end, bottom)
                    figure.areas[each.part] = reach
            if self.row_parts:
                figure.areas[self.row_parts[index]] = Rect(left, y, edges[len(row)], bottom)
            if self.labels:
                x = edges[0] - 5 - text_width(self.labels[index], LABEL_SIZE)
                _label(figure, self.labels[index], x, (y + bottom) / 2)
            y = bottom


def _label(figure: Figure, text: str, left: float, middle: float) -> None:
    if text:
        figure.labels.append((text, Rect.at(left, middle - 6, text_width(text, LABEL_SIZE), 12)))


def _arranged(part: Part, inset: int = 0) -> _Grid | _Cell:
    children = part.children
    if not children:
        return _Cell(part)
    if part.shape is Shape.FIELDS:
        is_node = not part.link and any(each.link for each in children)
        return _node(part, inset) if is_node else _column(children, part, inset)
    if table := _table(part, inset):
        return table
    is_flat = not any(each.children for each in children)
    # The arrows of a column go right, and those of a tree's node go down.
    if not part.link and (_has_arrows(part) or not is_flat):
        return _column(children, part, inset)
    row = _row(children, part, inset)
    if (lines := int(row.width // _WIDEST_ROW) + 1) == 1:
        return row
    step = -(len(children) // -lines)
    rows = [[_row(children[at : at + step])] for at in range(0, len(children), step)]
    return _Grid(rows, part, inset=inset)


def _has_arrows(part: Part) -> bool:
    return any(each.shape is Shape.POINTER and not each.text for each in part.walk())


def _within(part: Part) -> _Grid | _Cell:
    return _arranged(part, inset=3)


def _row(parts: Sequence[Part], whole: Part | None = None, inset: int = 0) -> _Grid:
    captions = [each.label for each in parts]
    return _Grid([list(map(_within, parts))], whole, captions=captions, inset=inset)


def _column(parts: Sequence[Part], whole: Part | None = None, inset: int = 0) -> _Grid:
    labels = [each.label for each in parts]
    return _Grid([[_within(each)] for each in parts], whole, labels, inset=inset)


def _table(part: Part, inset: int) -> _Grid | None:
    """An array of arrays or of structs, with one line of captions for all of them."""
    longest = max(part.children, key=lambda each: len(each.children))
    captions = [each.label for each in longest.children]
    for row in part.children:
        labels = [each.label for each in row.children if each.shape is not Shape.FILLER]
        if labels != captions[: len(labels)] or (row.children and row.shape is not longest.shape):
            return None
    # A struct may have a short array in one column. An array has only cells.
    deepest = (
        [x for cell in longest.children for x in cell.children]
        if longest.shape is Shape.FIELDS
        else longest.children
    )
    has_tables = any(each.children for each in deepest)
    if not captions or part.link or has_tables:
        return None
    rows = [[_within(each) for each in row.children] or [_Cell(row)] for row in part.children]
    labels = [each.label for each in part.children]
    return _Grid(rows, part, labels, captions, part.children, inset)


def _node(part: Part, inset: int) -> _Grid:
    """As in a textbook: its data, between the links that go left and those that go right."""
    data = [each for each in part.children if not each.link]
    back, forward, branches = (
        [each for each in part.children if each.link is role]
        for role in (Link.BACK, Link.FORWARD, Link.BRANCH)
    )
    split = 0 if forward else len(branches) // 2
    before, after = back + branches[:split], branches[split:] + forward
    if len(data) <= 2 and not any(each.children for each in data):
        return _row(before + data + after, part, inset)
    if forward and any(map(_has_arrows, data)):  # They could not pass a link at their right.
        return _column(part.children, part, inset)
    cells = [*map(_within, before), _column(data, inset=3), *map(_within, after)]
    captions = [*(each.label for each in before), "", *(each.label for each in after)]
    return _Grid([cells], part, captions=captions, inset=inset)
