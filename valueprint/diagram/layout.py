"""Gives each box its place.

Graphviz has one direction for a whole graph, and a diagram needs two. So each tree or graph is laid
out downwards by itself, and then takes part as one group in a layout from left to right.
"""

import graphlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from .figures import Figure, Rect, around
from .graphviz import POINTS_PER_INCH, Graphviz
from .model import Arrow, Box, Diagram, Link, Region, Shape

Node = TypeVar("Node")

_PAGE = 900  # the width that rows are filled to
_GAP, _LIST_GAP, _ROW_GAP, _LEVEL_GAP, _RANK_GAP, _FRAME_GAP = 20, 34, 36, 36, 56, 8
_MISSING_CHILD = 30  # wide


@dataclass(frozen=True)
class Layout:
    figures: Mapping[Box, Figure]
    corners: Mapping[Box, complex]

    def outline(self, box: Box) -> Rect:
        return self.figures[box].outline.moved(self.corners[box])


@dataclass(frozen=True)
class _Edge:
    tail: Box
    head: Box
    arrow: Arrow

    @property
    def link(self) -> Link | None:
        """Its role, if it joins two nodes that are boxes of their own."""
        is_whole = self.arrow.target is self.head.content
        return self.arrow.source.link if is_whole and _links(self.tail) else None


@dataclass(frozen=True, eq=False)
class _Group:
    """Boxes that have their places relative to one another."""

    corners: dict[Box, complex]
    width: float
    height: float


def lay_out(diagram: Diagram, graphviz: Graphviz) -> Layout:
    return _Placer(diagram, graphviz).run()


def _links(box: Box) -> set[Link]:
    """The kinds of link that a box has, if it is a node."""
    is_struct = box.content.shape is Shape.FIELDS
    return {each.link for each in box.content.children if each.link and is_struct}


class _Placer:
    def __init__(self, diagram: Diagram, graphviz: Graphviz) -> None:
        self._graphviz = graphviz
        self._boxes = diagram.boxes
        self._stack = diagram.stack
        self._figures = {box: Figure(box) for box in diagram.boxes}
        widest = max((self._width(box) for box in diagram.stack), default=0)
        self._figures |= {box: Figure(box, widest) for box in diagram.stack}
        owners = diagram.owners()
        order = {part: index for index, part in enumerate(owners)}
        arrows = sorted(diagram.arrows, key=lambda each: order[each.source])
        self._edges = [_Edge(owners[each.source], owners[each.target], each) for each in arrows]
        self._out: dict[Box, list[_Edge]] = defaultdict(list)
        self._in: dict[Box, list[_Edge]] = defaultdict(list)
        for edge in self._edges:
            self._out[edge.tail].append(edge)
            self._in[edge.head].append(edge)
        self._free = dict.fromkeys(diagram.boxes)  # in no group yet

    def run(self) -> Layout:
        groups = [*self._frames(), *self._trees(), *self._lists(), *self._arrays()]
        groups += [self._group({box: 0j}) for box in list(self._free)]
        groups.sort(key=lambda group: min(map(self._boxes.index, group.corners)))
        group_of = {box: group for group in groups for box in group.corners}
        pairs = [(group_of[edge.tail], group_of[edge.head]) for edge in self._edges]
        corners: dict[Box, complex] = {}
        x = y = bottom = 0.0
        for component in _components(groups, pairs):
            group = self._left_to_right(component, group_of) if component[1:] else component[0]
            if x and x + group.width > _PAGE:
                x, y = 0, bottom + _ROW_GAP
            corners |= {box: at + complex(x, y) for box, at in group.corners.items()}
            x, bottom = x + group.width + _ROW_GAP, max(bottom, y + group.height)
        return Layout(self._figures, corners)

    def _width(self, box: Box) -> float:
        return self._figures[box].outline.width

    def _height(self, box: Box) -> float:
        return self._figures[box].outline.height

    def _group(self, corners: Mapping[Box, complex]) -> _Group:
        far = [at + complex(self._width(box), self._height(box)) for box, at in corners.items()]
        bounds = around([*corners.values(), *far])
        for box in corners:
            self._free.pop(box, None)
        origin = complex(bounds.left, bounds.top)
        moved = {box: at - origin for box, at in corners.items()}
        return _Group(moved, bounds.width, bounds.height)

    def _cursors(self, box: Box) -> list[Box]:
        """The variables that are only a pointer into a box, and so are best beside it."""
        return [
            edge.tail
            for edge in self._in[box]
            if edge.tail.content is edge.arrow.source and edge.tail.region is Region.VARIABLE
            if edge.tail in self._free and not self._in[edge.tail]
        ]

    def _frames(self) -> Iterator[_Group]:
        corners, y = {}, 0.0
        for box in self._stack:
            corners[box] = complex(0, y)
            y += self._height(box) + _FRAME_GAP
        if corners:
            yield self._group(corners)

    def _trees(self) -> Iterator[_Group]:
        nodes = [
            b for b in self._free if Link.BRANCH in _links(b) and Link.FORWARD not in _links(b)
        ]
        pairs = [(e.tail, e.head) for e in self._edges if e.link and {e.tail, e.head} <= {*nodes}]
        for members in _components(nodes, pairs):
            inside = set(members)
            for box in members:  # It grows by what only its nodes point to, such as their names.
                for head in (edge.head for edge in self._out[box]):
                    is_own = all(edge.tail in inside for edge in self._in[head])
                    if is_own and head not in inside and head in self._free and not _links(head):
                        members.append(head)
                        inside.add(head)
            yield self._downwards([*members, *(c for box in members for c in self._cursors(box))])

    def _downwards(self, boxes: Sequence[Box]) -> _Group:
        names = {box: f"n{index}" for index, box in enumerate(boxes)}
        edges = [edge for box in boxes for edge in self._out[box] if edge.head in names]
        below = [e for e in edges if e.link is not Link.BACK and e.head is not e.tail]
        is_tree = max(Counter(edge.head for edge in below if edge.link).values(), default=0) <= 1
        if _has_cycle(below):
            below, is_tree = _breadth_first(boxes, below), False
        has_detours = not is_tree or len(below) < len(edges)  # They need room between the nodes.
        across = _RANK_GAP if not is_tree else _GAP if has_detours else _GAP / 4
        lines = [f"nodesep={_inches(across)}; ranksep={_inches(_LEVEL_GAP + 14 * has_detours)}"]
        lines += [f"{names[b]} [{_size(self._width(b), self._height(b))}]" for b in boxes]
        for box in boxes:
            outgoing = [edge for edge in below if edge.tail is box]
            branches = [each for each in box.content.children if each.link is Link.BRANCH]
            heads = {edge.arrow.source: names[edge.head] for edge in outgoing}
            name = names[box]
            if is_tree and len(branches) == 2 and heads.keys() & branches:
                # An unseen third child stands right below its parent, and keeps the two apart.
                left, right = (heads.pop(each, f"{name}_{i}") for i, each in enumerate(branches))
                lines += [f"{name}_ [{_size(1, 1)}]", f"{name} -> {left}"]
                lines += [f"{name} -> {name}_ [weight=20]", f"{name} -> {right}"]
            lines += [f"{name} -> {head}" for head in dict.fromkeys(heads.values())]
        defaults = f"ordering=out; node [{_size(_MISSING_CHILD, 1)}]"
        centres = self._graphviz.place(_digraph(defaults, lines), "dot").centres
        return self._group(
            {b: centres[names[b]].conjugate() - self._figures[b].outline.centre for b in boxes}
        )

    def _lists(self) -> Iterator[_Group]:
        """A list whose nodes point to other things is left to Graphviz, which makes room."""
        after = {edge.tail: edge.head for edge in self._edges if edge.link is Link.FORWARD}
        nodes = [box for box in self._free if Link.FORWARD in _links(box)]
        seen: set[Box] = set()
        for first in sorted(nodes, key=lambda box: box in after.values()):
            chain: list[Box] = []
            box: Box | None = first
            while box and box in nodes and box not in seen:
                chain.append(box)
                seen.add(box)
                box = after.get(box)
            if chain and all(edge.link for box in chain for edge in self._out[box]):
                yield self._rows(chain)

    def _rows(self, chain: Sequence[Box]) -> _Group:
        """Nodes side by side, in as many rows as it takes, below the variables that mark them."""
        cursors = {box: self._cursors(box) for box in chain}
        leader = cursors[chain[0]].pop(0) if cursors[chain[0]] else None
        start = self._width(leader) + _LIST_GAP if leader else 0
        step = max(map(self._width, chain)) + _LIST_GAP
        per_row = max(int((_PAGE + _LIST_GAP - start) // step), 2)
        corners: dict[Box, complex] = {}
        top = 0.0
        for row in (chain[at : at + per_row] for at in range(0, len(chain), per_row)):
            marks = [(each, box) for box in row for each in cursors[box]]
            top += max((self._height(each) + _LEVEL_GAP for each, _ in marks), default=0)
            level = top + max(self._figures[box].entrance for box in row)
            for index, box in enumerate(row):
                x = start + index * step
                corners[box] = complex(x, level - self._figures[box].entrance)
            wanted = [(each, corners[box].real + self._width(box) / 2) for each, box in marks]
            for each, x in self._spread(wanted):
                corners[each] = complex(x, top - _LEVEL_GAP + 8 - self._height(each))
            if leader and leader not in corners:
                corners[leader] = complex(0, level - self._figures[leader].entrance)
            top = max(corners[box].imag + self._height(box) for box in row) + _ROW_GAP
        return self._group(corners)

    def _arrays(self) -> Iterator[_Group]:
        """Rows of cells, above the variables that point to their elements."""
        for box in list(self._free):
            figure = self._figures[box]
            targets = {each: self._out[each][0].arrow.target for each in self._cursors(box)}
            left = min((rect.left for rect in figure.cells.values()), default=0)
            bottom = max((rect.bottom for rect in figure.cells.values()), default=0)
            cells = {
                each: figure.cells[part] for each, part in targets.items() if part in figure.cells
            }
            if box.content.shape is Shape.ELEMENTS and any(c.left > left for c in cells.values()):
                targets = {
                    k: targets[k] for k, c in cells.items() if c.left > left or c.bottom == bottom
                }
                wanted = [(each, figure.aim(targets[each]).real) for each in targets]
                self._figures |= {each: Figure(each, is_title_below=True) for each in targets}
                placed = self._spread(sorted(wanted, key=lambda pair: pair[1]))
                y = self._height(box) + _LEVEL_GAP - _FRAME_GAP
                yield self._group({box: 0j, **{each: complex(x, y) for each, x in placed}})

    def _spread(self, wanted: Iterable[tuple[Box, float]]) -> Iterator[tuple[Box, float]]:
        """The left edge of each box: centred where it wants to be, or further right."""
        end = float("-inf")
        for box, middle in wanted:
            left = max(middle - self._width(box) / 2, end)
            end = left + self._width(box) + _FRAME_GAP
            yield box, left

    def _left_to_right(self, groups: Sequence[_Group], group_of: Mapping[Box, _Group]) -> _Group:
        names = {group: f"g{index}" for index, group in enumerate(groups)}
        ports: dict[_Group, set[int]] = defaultdict(set)

        def port(box: Box, y: float) -> str:
            group = group_of[box]
            height = int(group.corners[box].imag + y)
            ports[group].add(height)
            return f"{names[group]}:p{height}"

        edges = []
        for edge in self._edges:
            tail, head = self._figures[edge.tail], self._figures[edge.head]
            if group_of[edge.tail] in names and group_of[edge.tail] is not group_of[edge.head]:
                ends = [
                    port(edge.tail, tail.dot(edge.arrow.source).imag),
                    port(edge.head, head.aim(edge.arrow.target).imag),
                ]
                if edge.link is Link.BACK or edge.head in self._stack:
                    ends.reverse()
                weight = 8 if edge.link is Link.FORWARD else 1
                edges.append(f"{ends[0]} -> {ends[1]} [weight={weight}]")
        lines = [f"{names[g]} [shape=plain, label=<{_table(g, ports[g])}>]" for g in groups]
        settings = f"rankdir=LR; nodesep={_inches(_GAP)}; ranksep={_inches(_RANK_GAP)}"
        graph = _digraph(f"{settings}; node [fixedsize=false]", [*lines, *dict.fromkeys(edges)])
        centres = self._graphviz.place(graph, "dot").centres
        # Graphviz centres the nodes of a rank, but they read better flush left.
        corners: dict[Box, complex] = {}
        for group in groups:
            centre = centres[names[group]].conjugate()
            rank = (each for each in groups if abs(centres[names[each]].real - centre.real) < 2)
            corner = centre - complex(max(each.width for each in rank), group.height) / 2
            corners |= {box: corner + at for box, at in group.corners.items()}
        return self._group(corners)


def _has_cycle(edges: Sequence[_Edge]) -> bool:
    sorter = graphlib.TopologicalSorter[Box]()
    for edge in edges:
        sorter.add(edge.head, edge.tail)
    try:
        sorter.prepare()
    except graphlib.CycleError:
        return True
    return False


def _breadth_first(boxes: Sequence[Box], edges: Sequence[_Edge]) -> list[_Edge]:
    """The edges of the shortest paths. Graphviz breaks cycles depth first, which makes a tower."""
    depths: dict[Box, int] = {}
    for root in boxes:
        reached = [] if root in depths else [root]
        depths.setdefault(root, 0 if _links(root) else -len(boxes))
        for box in reached:
            for head in (edge.head for edge in edges if edge.tail is box):
                if head not in depths:
                    depths[head] = depths[box] + 1
                    reached.append(head)
    return [edge for edge in edges if depths[edge.tail] < depths[edge.head]]


def _components(nodes: Sequence[Node], pairs: Iterable[tuple[Node, Node]]) -> list[list[Node]]:
    """The nodes that are connected, in their order."""
    component = {node: {node} for node in nodes}
    for one, other in pairs:
        joined = component[one] | component[other]
        component.update(dict.fromkeys(joined, joined))
    members: dict[int, list[Node]] = defaultdict(list)
    for node in nodes:
        members[id(component[node])].append(node)
    return list(members.values())


def _inches(points: float) -> str:
    return f"{points / POINTS_PER_INCH:.3f}"


def _size(width: float, height: float) -> str:
    return f"width={_inches(width)}, height={_inches(height)}"


def _digraph(settings: str, lines: Sequence[str]) -> str:
    start = 'digraph { splines=none; node [shape=box, fixedsize=true, label=""]'
    return "\n".join([start, settings, *lines, "}"])


def _table(group: _Group, ports: set[int]) -> str:
    """A label of the group's size. Its rows are the only way to put ports at given heights."""
    rows, y = [], 0
    for height in [*sorted(ports), int(group.height)]:
        if height > y:
            rows.append(f'<tr><td width="{group.width:.0f}" height="{height - y}"></td></tr>')
        rows.append(f'<tr><td port="p{height}" height="1"></td></tr>')
        y = height + 1
    return f'<table border="0" cellspacing="0" cellpadding="0">{"".join(rows)}</table>'
