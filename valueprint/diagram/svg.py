"""Writes a diagram as SVG."""

import base64
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape

from .figures import LABEL_SIZE, VALUE_SIZE, Figure, Rect, around, text_size, text_width
from .graphviz import Graphviz
from .layout import lay_out
from .model import Arrow, Box, Diagram, Link, Part, Region, Shape, Tone
from .routes import HEAD, Route, route

_MARGIN = 10
_RADIUS = 9
_SMALLEST_SCALE = 0.7  # A picture that would have to shrink further scrolls instead.

# For each selector, its properties in the light theme and in the dark one. A picture has a ground
# of its own, so it reads well even where a browser tells it the wrong theme.
_COLOURS = {
    "text": ("fill:#1f2328", "fill:#e6edf3"),
    ".ground": ("fill:#fff", "fill:#111"),
    ".variable": ("fill:#e7f0fc;stroke:#7c9fd0", "fill:#182a42;stroke:#4d76ab"),
    ".frame": ("fill:#e6f4ea;stroke:#74ad87", "fill:#152e20;stroke:#43825a"),
    ".heap": ("fill:#fff5d6;stroke:#cfa94a", "fill:#352b10;stroke:#98792b"),
    ".elsewhere": ("fill:#f0f1f3;stroke:#9aa1a9", "fill:#25282d;stroke:#6a717a"),
    ".freed": ("fill:#fff0ef;stroke:#cf222e", "fill:#351617;stroke:#ff7b72"),
    ".cell": ("fill:#fff;stroke:#8c949e", "fill:#15181c;stroke:#69727d"),
    ".new": ("fill:#ffd9a8", "fill:#6b3d08"),
    ".inner": ("stroke:#8c949e", "stroke:#69727d"),
    "text.quiet": ("fill:#59636e", "fill:#a5afba"),
    "text.wrong": ("fill:#cf222e", "fill:#ff7b72"),
    ".arrow": ("stroke:#1f56b0;fill:#1f56b0", "stroke:#7db4ff;fill:#7db4ff"),
    ".target": ("stroke:#1f56b0", "stroke:#7db4ff"),
    ".stale": ("stroke:#cf222e;fill:#cf222e", "stroke:#ff7b72;fill:#ff7b72"),
}
_SHAPES = {
    ".freed": "stroke-dasharray:4 3",
    ".inner": "fill:none",
    ".filler": "fill:none;stroke-dasharray:2 3",
    ".target": "fill:none;stroke-width:1.5",
    ".faint": "opacity:.45",
    ".line": "fill:none;stroke-width:1.5",
    ".weak .line": "stroke-dasharray:5 4",
}


def _rules(rules: dict[str, str]) -> str:
    # Some front ends put a picture into their own page, where a bare selector would reach out.
    return "".join(f".livecxx {selector}{{{body}}}" for selector, body in rules.items())


_LIGHT, _DARK = ({key: pair[theme] for key, pair in _COLOURS.items()} for theme in (0, 1))
_STYLE = f"{_rules(_LIGHT)}@media(prefers-color-scheme:dark){{{_rules(_DARK)}}}{_rules(_SHAPES)}"


@dataclass(frozen=True)
class Picture:
    svg: str
    width: int
    height: int

    @staticmethod
    def least_width(width: int) -> int:
        return round(width * _SMALLEST_SCALE)

    def html(self, description: str, widest: int = 0) -> str:
        """As an image, which is the only SVG that JupyterLab shows of an untrusted notebook.

        On a narrow page it shrinks, as much as a picture would that is ``widest`` wide.
        """
        data = base64.b64encode(self.svg.encode()).decode()
        share, least = self.width / (widest or self.width), self.least_width(self.width)
        style = f"max-width:{share:.1%};min-width:{least}px;margin:0"
        source = f"data:image/svg+xml;base64,{data}"
        return f'<img alt="{escape(description)}" style="{style}" src="{source}">'


def picture(diagram: Diagram, graphviz: Graphviz, changed: Collection[Part] = ()) -> Picture:
    """Raises ``LayoutError``. The cells that have ``changed`` stand out."""
    graphviz.require()
    layout = lay_out(diagram, graphviz)
    routes = route(diagram, layout, graphviz)
    targets = {arrow.target for arrow in diagram.arrows}
    parts = [
        _box(layout.figures[box], layout.corners[box], changed, targets) for box in diagram.boxes
    ]
    owners = diagram.owners()
    parts += [_arrow(each, _kind(each.arrow, owners)) for each in routes]

    points = [0j, *(point for each in routes for point in each.line)]
    points += [complex(*layout.outline(box)[2:]) for box in diagram.boxes]
    points += [_note_at(r) + text_width(r.arrow.note, LABEL_SIZE) for r in routes if r.arrow.note]
    for sentence in diagram.omissions:
        start = complex(0, around(points).bottom + 2 * _MARGIN)
        parts.append(_text(sentence, start, 'class="quiet" text-anchor="start"'))
        points.append(start + complex(text_width(sentence, LABEL_SIZE), LABEL_SIZE / 2))
    bounds = Rect(*map(round, around(points).grown(_MARGIN)))
    width, height = int(bounds.width), int(bounds.height)
    return Picture(
        f'<svg xmlns="http://www.w3.org/2000/svg" class="livecxx" width="{width}" height="{height}"'
        f' viewBox="{bounds.left} {bounds.top} {width} {height}" text-anchor="middle"'
        f' font-family="Menlo,DejaVu Sans Mono,Consolas,monospace" font-size="{LABEL_SIZE}"'
        f' xml:space="preserve"><style>{_STYLE}</style>'
        f"{_rect(bounds, 'ground')}{''.join(parts)}</svg>",
        width,
        height,
    )


def _box(figure: Figure, corner: complex, changed: Collection[Part], targets: set[Part]) -> str:
    box = figure.box
    # Half a pixel puts a thin line on one row of them.
    origin = f"{round(corner.real) + 0.5} {round(corner.imag) + 0.5}"
    parts = [_rect(figure.outline, box.region.name.lower(), ' rx="6"')]
    start = complex(figure.title.left, figure.title.top + 11)
    bold = f'text-anchor="start" font-weight="bold" font-size="{VALUE_SIZE - 1}"'
    parts.append(_text(box.name, start, bold))
    parts.append(_text(box.type, start + figure.name_width, 'class="quiet" text-anchor="start"'))
    parts += [_rect(each, "inner") for each in figure.outlines]
    for part, rect in figure.cells.items():
        if box.region is not Region.FREED:
            kind = " filler" * (part.shape is Shape.FILLER) + " new" * (part in changed)
            parts.append(_rect(rect, "cell" + kind))
        size = f'font-size="{VALUE_SIZE}"' * (text_size(part) == VALUE_SIZE)
        tone = f' class="{part.tone.name.lower()}"' * (part.tone is not Tone.PLAIN)
        parts.append(_text(part.text, rect.centre, size + tone))
    for part in box.content.walk():
        if part in targets and part is not box.content and part.shape is not Shape.FILLER:
            parts.append(_rect(figure.cells.get(part, figure.areas[part]), "target"))
    parts += [_text(text, rect.centre, 'class="quiet"') for text, rect in figure.labels]
    return f'<g transform="translate({origin})">{"".join(parts)}</g>'


def _kind(arrow: Arrow, owners: Mapping[Part, Box]) -> str:
    if owners[arrow.target].region is Region.FREED:
        return "arrow stale weak"
    members = owners[arrow.source].content.children
    is_to_parent = arrow.source.link is Link.BACK and any(m.link is Link.BRANCH for m in members)
    return "arrow" + " faint" * is_to_parent + " weak" * arrow.is_weak


def _arrow(route: Route, kind: str) -> str:
    base = route.tip - route.heading * HEAD
    wing = route.heading * 1j * HEAD * 0.42
    if route.is_curve:
        path = f"M{_xy(route.dot)}L{_xy(route.points[0])}C{_xy(*route.points[1:])}L{_xy(base)}"
    else:
        path = "".join(_rounded([route.dot, *route.points[1:-1], base]))
    note = _text(route.arrow.note, _note_at(route), 'class="quiet" text-anchor="start"')
    return (
        f'<g class="{kind}"><path class="line" d="{path}"/>'
        f'<circle cx="{route.dot.real:.0f}" cy="{route.dot.imag:.0f}" r="2.6"/>'
        f'<path d="M{_xy(route.tip - route.heading, base + wing, base - wing)}z"/></g>{note}'
    )


def _note_at(route: Route) -> complex:
    beside = 6 if route.heading.imag else -9j
    room = text_width(route.arrow.note, LABEL_SIZE) * (route.heading == 1)
    return route.points[-1] - route.heading * 6 + beside - room


def _rounded(line: Sequence[complex]) -> Iterator[str]:
    yield f"M{_xy(line[0])}"
    for before, corner, after in zip(line, line[1:], line[2:], strict=False):
        start, end = (
            corner + (other - corner) * min(_RADIUS / (abs(other - corner) or 1), 0.5)
            for other in (before, after)
        )
        yield f"L{_xy(start)}Q{_xy(corner, end)}"
    yield f"L{_xy(line[-1])}"


def _xy(*points: complex) -> str:
    return " ".join(f"{each.real:.0f} {each.imag:.0f}" for each in points)


def _rect(rect: Rect, kind: str, more: str = "") -> str:
    left, top, right, bottom = map(round, rect)
    size = f'width="{right - left}" height="{bottom - top}"'
    return f'<rect class="{kind}" x="{left}" y="{top}" {size}{more}/>'


def _text(text: str, middle: complex, attributes: str) -> str:
    if not text:
        return ""
    legal = "".join(each if each.isprintable() else "\ufffd" for each in text)  # in XML
    place = f'x="{middle.real:.0f}" y="{middle.imag + 4.4:.0f}"'
    return f"<text {place} {attributes.strip()}>{escape(legal, quote=False)}</text>"
