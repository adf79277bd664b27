"""Finds a way for each arrow, from the dot in its cell to its target, that crosses no box.

A plain curve reads best, so it is tried between each pair of sides. Then come lanes that pass
beside the two boxes, and last the detour that Graphviz finds among all of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product

from .figures import HEADER, Figure, Rect, around
from .graphviz import POINTS_PER_INCH, Graphviz
from .layout import Layout
from .model import Arrow, Box, Diagram, Link, Part, Shape

HEAD = 8  # the length of an arrow's head
_LEFT, _RIGHT, _UP, _DOWN = _SIDES = (-1 + 0j, 1 + 0j, -1j, 1j)
_LANES = (14, 21, 28)  # their distances from a box
_CLEARANCE = 4
_ASIDE = 9
_SAMPLES = 12
_MANY_CELLS = 300
_TANGLE = 40  # Among more arrows than that, it is not worth counting which ones cross.
_TRIES, _DETOURS = 12_000, 40  # in one diagram
_LONGEST_LOOP = 280
# What a route would rather be longer by.
_OVER_CELL, _OVER_TEXT, _ODD_SIDE, _CORNER, _CROSSING, _SHARED_LANE = 400, 220, 60, 25, 90, 200


@dataclass(frozen=True)
class Route:
    arrow: Arrow
    dot: complex
    points: Sequence[complex]
    """Those of a Bézier curve, or the corners of a line, from the edge of one box to the other."""
    is_curve: bool
    tip: complex
    heading: complex

    @property
    def line(self) -> Sequence[complex]:
        return _sampled(self.points) if self.is_curve else self.points


@dataclass(frozen=True)
class _End:
    inner: complex  # the dot, or the tip
    outer: complex  # just outside the box
    side: complex
    cost: float


def route(diagram: Diagram, layout: Layout, graphviz: Graphviz) -> list[Route]:
    """The more arrows there are, the less is tried for each. In a tangle, some cross boxes."""
    router = _Router(diagram, layout)
    tries = _TRIES // max(len(diagram.arrows), 1)
    found = {each: router.simple(each, tries) for each in sorted(diagram.arrows, key=router.rank)}
    blocked = [arrow for arrow in found if not found[arrow]]
    rest = map(router.direct, blocked[_DETOURS:])
    return [*filter(None, found.values()), *router.detours(blocked[:_DETOURS], graphviz), *rest]


class _Router:
    def __init__(self, diagram: Diagram, layout: Layout) -> None:
        self._layout = layout
        self._owners = diagram.owners()
        self._outlines = {box: layout.outline(box) for box in diagram.boxes}
        self._stack = set(diagram.stack)
        self._sources = {arrow.source for arrow in diagram.arrows}
        self._beside = cache(self._beside_uncached)
        self._is_tangle = len(diagram.arrows) > _TANGLE
        self._lanes: list[Rect] = []
        self._drawn: list[tuple[Rect, Sequence[complex]]] = []
        self._ends_taken: list[complex] = []

    def rank(self, arrow: Arrow) -> tuple[bool, bool, float]:
        """Short arrows that go with the flow choose their ways first."""
        tail, head = (self._outlines[self._owners[each]] for each in (arrow.source, arrow.target))
        is_against = head.bottom < tail.top or (head.right < tail.left and head.top < tail.bottom)
        return arrow.source.link is Link.BACK, is_against, abs(head.centre - tail.centre)

    def simple(self, arrow: Arrow, tries: int) -> Route | None:
        best, least = None, float("inf")
        for bound, start, end in self._pairs(arrow):
            if bound >= least or tries < -len(_SIDES):
                break
            for points, is_curve in self._candidates(start, end, arrow):
                if (tries := tries - 1) < 0 and not is_curve:
                    break
                line = _sampled(points) if is_curve else points
                cost = start.cost + end.cost + _length(line)
                cost += 0 if is_curve else _CORNER * (len(line) - 2)
                if cost >= least or not self._is_clear(line, arrow):
                    continue
                cost += 0 if is_curve else self._sharing(line)
                crossings = self._crossings(line)
                if (cost := cost + _CROSSING * crossings) < least:
                    best, least = (
                        Route(arrow, start.inner, points, is_curve, end.inner, -end.side),
                        cost,
                    )
                if is_curve and not crossings:
                    break
        if best:
            self._ends_taken += [best.points[0], best.points[-1]]
            self._lanes += [] if best.is_curve else _strips(best.points)
            if not self._is_tangle:
                rough = best.line[::3] if best.is_curve else best.points
                self._drawn.append((around(rough), rough))
        return best

    def direct(self, arrow: Arrow) -> Route:
        _, start, end = self._pairs(arrow)[0]
        return Route(arrow, start.inner, _curve(start, end), True, end.inner, -end.side)

    def detours(self, arrows: Sequence[Arrow], graphviz: Graphviz) -> Iterator[Route]:
        if not arrows:
            return
        ends = [self._pairs(arrow)[0][1:] for arrow in arrows]
        stubs = [[each.outer + each.side * 2 * _CLEARANCE for each in pair] for pair in ends]
        lines = ['digraph { splines=polyline; esep="+6"; notranslate=true; edge [dir=none]']
        lines.append('node [shape=box, fixedsize=true, label=""]')
        for index, rect in enumerate(self._outlines.values()):
            lines.append(_pinned(f"b{index}", rect.grown(-2)))
        for index, (tail, head) in enumerate(stubs):
            lines += [_pinned(f"s{index}", around([tail])), _pinned(f"e{index}", around([head]))]
            lines.append(f"s{index} -> e{index}")
        placement = graphviz.place("\n".join([*lines, "}"]), "nop2")
        for index, (arrow, (start, end)) in enumerate(zip(arrows, ends, strict=True)):
            shift = stubs[index][0] - placement.centres[f"s{index}"]
            corners = [each + shift for each in placement.splines.get(f"s{index}", [])[3:-3:3]]
            line = [start.outer, stubs[index][0], *corners, stubs[index][1], end.outer]
            yield Route(arrow, start.inner, line, False, end.inner, -end.side)

    def _pairs(self, arrow: Arrow) -> list[tuple[float, _End, _End]]:
        """The ways to start and to end, by the least that each could cost."""
        starts = list(self._starts(arrow))
        pairs = product(starts, self._ends(arrow, starts[0].inner))
        bounds = [
            (a.cost + b.cost + abs(a.outer - b.outer), a, b)
            for a, b in pairs
            if a.side != b.side or abs(a.outer - b.outer) > 2 * HEAD  # A loop needs some width.
        ]
        return sorted(bounds, key=lambda each: each[0])

    def _starts(self, arrow: Arrow) -> Iterator[_End]:
        box = self._owners[arrow.source]
        figure = self._layout.figures[box]
        is_below = self._outlines[self._owners[arrow.target]].top > self._outlines[box].bottom
        usual = [_RIGHT, _DOWN] if arrow.source is box.content else [_RIGHT]
        if arrow.source.link is Link.BRANCH:
            usual = [_DOWN] if is_below else [_LEFT, _RIGHT, _DOWN]
        elif arrow.source.link is Link.BACK:
            usual = [_LEFT]
        # Frames lie close above one another, so there is room only beside them.
        for side in [_RIGHT] if box in self._stack else _SIDES:
            yield self._end(box, figure.dot(arrow.source), side, arrow.source, side in usual, 0)

    def _ends(self, arrow: Arrow, dot: complex) -> Iterator[_End]:
        box = self._owners[arrow.target]
        figure, corner = self._layout.figures[box], self._layout.corners[box]
        area = figure.areas[arrow.target]
        is_branch = arrow.source.link is Link.BRANCH
        for side in _SIDES:
            tip = _on_edge(area, figure.aim(arrow.target), side)
            is_usual = True
            # It keeps off the arrow that leaves that pointer, as only a link does to the left.
            if arrow.target in self._sources and (side != _LEFT or arrow.target.link):
                tip += _ASIDE * (1j if side.real else -1)
            if arrow.target is box.content:
                tip = _on_edge(area, _entrance(figure, dot - corner, side), side)
                is_above = area.top + corner.imag < dot.imag
                is_usual = side == _UP or (is_above if is_branch else side != _RIGHT)
                is_usual |= arrow.source.link is Link.BACK and side == _RIGHT
                for _ in range(2 * bool(side.imag)):  # Arrows meet a box side by side.
                    outer = tip + corner + side * HEAD / 2
                    if area.width > 8 * HEAD and any(
                        abs(outer - p) < HEAD for p in self._ends_taken
                    ):
                        tip += 1.5 * HEAD if dot.real >= outer.real else -1.5 * HEAD
            end = self._end(box, tip, side, arrow.target, is_usual, HEAD)
            if end.cost >= _OVER_CELL and arrow.target in figure.cells:
                # It crosses other cells, so it keeps to their edge and spares their text.
                cell = figure.cells[arrow.target]
                tip = (
                    complex(cell.left + 4, tip.imag)
                    if side.imag
                    else tip.real + 1j * (cell.top + 4)
                )
                end = self._end(box, tip, side, arrow.target, is_usual, HEAD)
            yield end

    def _end(
        self, box: Box, inner: complex, side: complex, own: Part, is_usual: bool, beyond: float
    ) -> _End:
        figure, corner = self._layout.figures[box], self._layout.corners[box]
        edge = _on_edge(figure.outline, inner, side)
        outer = edge + side * max(beyond - abs(edge - inner), 0)
        cost: float = 0 if is_usual else _ODD_SIDE
        if edge != inner and len(figure.cells) <= _MANY_CELLS:
            strip = around([inner + side, edge]).grown(0.5)
            cells = (rect for part, rect in figure.cells.items() if part is not own)
            texts = (figure.title, *(rect for _, rect in figure.labels))
            cost += _OVER_CELL * sum(map(strip.meets, cells))
            cost += _OVER_TEXT * sum(map(strip.meets, texts))
        else:
            cost += abs(edge - inner)
        return _End(inner + corner, outer + corner, side, cost)

    def _candidates(
        self, start: _End, end: _End, arrow: Arrow
    ) -> Iterator[tuple[list[complex], bool]]:
        """A curve, and then lines of straight stretches, each with whether it is the curve."""
        if not _is_flat(start, end):
            yield _curve(start, end), True
        boxes = self._beside(self._owners[arrow.source], self._owners[arrow.target])
        for lane in _LANES:
            a, b = start.outer + start.side * lane, end.outer + end.side * (lane - HEAD / 2)
            ys = {a.imag, b.imag, *(y for r in boxes for y in (r.top - lane, r.bottom + lane))}
            xs = {x for rect in boxes for x in (rect.left - lane, rect.right + lane)}
            middles = [[complex(a.real, y), complex(b.real, y)] for y in sorted(ys)]
            middles += [[complex(x, a.imag), complex(x, b.imag)] for x in sorted(xs)]
            for middle in middles:
                if line := _corners([start.outer, a, *middle, b, end.outer]):
                    yield line, False

    def _beside_uncached(self, *ends: Box) -> list[Rect]:
        """What a lane may run along: the two boxes, and all that lies between them."""
        boxes = [self._outlines[each] for each in ends]
        span = _bounds(boxes)
        return [*boxes, _bounds([rect for rect in self._outlines.values() if rect.meets(span)])]

    def _crossings(self, line: Sequence[complex]) -> int:
        bounds = around(line).grown(1)
        return sum(
            any(_intersect(*ours, *theirs) for ours in pairwise(line) for theirs in pairwise(other))
            for rect, other in self._drawn
            if rect.meets(bounds)
        )

    def _sharing(self, line: Sequence[complex]) -> float:
        return _SHARED_LANE * sum(
            strip.meets(taken) and (strip.width > strip.height) == (taken.width > taken.height)
            for strip in _strips(line)
            for taken in self._lanes
        )

    def _is_clear(self, line: Sequence[complex], arrow: Arrow) -> bool:
        own = (self._owners[arrow.source], self._owners[arrow.target])
        bounds = around(line).grown(_CLEARANCE)
        near = [
            rect.grown(-1 if box in own else _CLEARANCE)
            for box, rect in self._outlines.items()
            if rect.meets(bounds)
        ]
        steps = (around(pair) for pair in pairwise(line))
        return not any(rect.meets(step) for step in steps for rect in near)


def _entrance(figure: Figure, dot: complex, side: complex) -> complex:
    """Where to point to a whole box: level with the dot, or clear of the arrows that leave it."""
    middle = complex(figure.outline.centre.real, figure.entrance)
    exits = [
        figure.dot(part) for part in figure.cells if part.shape is Shape.POINTER and not part.text
    ]
    if side.imag:
        is_taken = side == _DOWN and any(abs(each.real - middle.real) < 2 * HEAD for each in exits)
        return complex(min(each.real for each in exits) - 2 * HEAD, 0) if is_taken else middle
    is_facing = ((dot - middle) / side).real > figure.outline.width / 2
    if is_facing and abs(dot.imag - middle.imag) <= HEAD + 3:
        return dot
    has_back_link = any(part.link is Link.BACK for part in figure.cells)
    return HEADER / 2 * 1j if (exits if side == _RIGHT else has_back_link) else middle


def _on_edge(rect: Rect, inside: complex, side: complex) -> complex:
    if side.real:
        return complex(rect.right if side == _RIGHT else rect.left, inside.imag)
    return complex(inside.real, rect.bottom if side == _DOWN else rect.top)


def _curve(start: _End, end: _End) -> list[complex]:
    span = end.outer - start.outer

    def control(of: _End, towards: complex) -> complex:
        ahead = (towards * of.side.conjugate()).real
        if start.side == end.side:
            return of.outer + of.side * (max(ahead, 0) + min(22 + abs(span) / 6, 56))
        share = 0.55 if start.side == -end.side else 0.85
        return of.outer + of.side * (ahead * share if ahead > 0 else 30)

    return [start.outer, control(start, span), control(end, -span), end.outer]


def _is_flat(start: _End, end: _End) -> bool:
    """Whether a curve would run far sideways, and so have to turn sharply at its ends."""
    span = (end.outer - start.outer) / start.side
    if start.side == end.side:
        return abs(span.imag) > _LONGEST_LOOP
    return start.side == -end.side and abs(span.imag) > 8 * span.real > 0


def _sampled(curve: Sequence[complex]) -> list[complex]:
    a, b, c, d = curve
    shares = ((step / _SAMPLES, 1 - step / _SAMPLES) for step in range(_SAMPLES + 1))
    return [s**3 * a + 3 * s * t * (s * b + t * c) + t**3 * d for t, s in shares]


def _intersect(a: complex, b: complex, c: complex, d: complex) -> bool:
    def turn(origin: complex, one: complex, other: complex) -> float:
        return ((one - origin).conjugate() * (other - origin)).imag

    return turn(a, b, c) * turn(a, b, d) < 0 and turn(c, d, a) * turn(c, d, b) < 0


def _bounds(rects: Sequence[Rect]) -> Rect:
    return around([complex(*corner) for rect in rects for corner in (rect[:2], rect[2:])])


def _length(line: Sequence[complex]) -> float:
    return sum(abs(b - a) for a, b in pairwise(line))


def _corners(line: Sequence[complex]) -> list[complex] | None:
    """Without the points at which it goes straight on. None if it turns right round."""
    corners, heading = [line[0]], 0j
    for point in line[1:]:
        if abs(step := point - corners[-1]) > 0.01:
            turn = (step / abs(step) * heading.conjugate()).real
            if turn < -0.5:
                return None
            corners[len(corners) - (turn > 0.5) :] = [point]
            heading = step / abs(step)
    return corners


def _strips(line: Sequence[complex]) -> list[Rect]:
    """The stretches between its corners."""
    return [around(pair).grown(2) for pair in pairwise(line[1:-1])]


def _pinned(name: str, rect: Rect) -> str:
    width, height = (max(each / POINTS_PER_INCH, 0.01) for each in (rect.width, rect.height))
    place = f"{rect.centre.real:.0f},{rect.centre.imag:.0f}"
    return f'{name} [pos="{place}", width={width:.3f}, height={height:.3f}]'
