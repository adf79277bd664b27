"""A trace as HTML that needs no kernel, and as text.

JupyterLab takes scripts, style sheets and inputs out of a notebook that it does not trust, and
leaves links and inline styles. So the steps are panels side by side in a strip that scrolls, each
with links to its neighbours. Where the script runs, it stacks them under one slider.
"""

import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape

from livecxx.valueprint.diagram import Picture

_SOURCE_ROWS, _OUTPUT_ROWS, _CONTEXT_ROWS = 18, 6, 2
_LONGEST_LINE, _WIDEST_PANE, _NARROWEST_PANE = 200, 72, 30  # characters
_LONGEST_CAPTION = 400
_MARKUP_BYTES = 1_500  # about what a panel has beside its texts
_CHARACTER_PIXELS, _ROW_PIXELS = 7.9, 18

# Greys and tints let the page shine through, so they suit any theme.
_BORDER = "border:1px solid rgba(128,128,128,0.45);border-radius:4px"
_STRIP = "display:flex;overflow-x:auto;scroll-snap-type:x mandatory"
_BAR = "display:flex;flex-wrap:wrap;column-gap:6px;padding:2px"
_BUTTON = (
    f"{_BORDER};padding:2px 10px;color:inherit;background-color:rgba(128,128,128,0.12);"
    "text-decoration:none;white-space:nowrap"
)
_PANE = (
    f"{_BORDER};margin:2px 0 8px;padding:4px 0;overflow-x:auto;white-space:pre;"
    f"font-family:Menlo,Consolas,monospace;font-size:13px;line-height:{_ROW_PIXELS}px"
)
_CURRENT, _FAILED = "rgba(255,190,0,0.3)", "rgba(255,60,60,0.25)"
_MOVES = ("First", "Back", "Next", "Last")
_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")

_SCRIPT = """(strip => {
  const panels = [...strip.children], links = panel => panel.querySelector('nav');
  const bar = document.createElement('div'), slider = document.createElement('input');
  const show = step => {
    slider.value = step;
    panels.forEach((panel, i) => panel.style.visibility = i == slider.value ? '' : 'hidden');
  };
  const moves = [() => 0, () => slider.value - 1, () => +slider.value + 1, () => slider.max];
  bar.style.cssText = links(panels[0]).style.cssText;
  moves.forEach((move, i) => {
    const button = bar.appendChild(document.createElement('button'));
    button.textContent = links(panels[0]).children[i].textContent;
    button.style.cssText = links(panels[0]).children[i].style.cssText + 'font:inherit';
    button.onclick = () => show(move());
  });
  Object.assign(slider, {type: 'range', max: panels.length - 1, ariaLabel: 'Step'});
  slider.style.cssText = 'flex:1;min-width:0;max-width:480px';
  slider.oninput = () => show(slider.value);
  bar.append(slider);
  // JupyterLab cancels what these keys would do to a slider.
  bar.onkeydown = event => {
    const move = {Home: moves[0], ArrowLeft: moves[1], ArrowRight: moves[2], End: moves[3]};
    if (!move[event.key] || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    show(move[event.key]());
  };
  bar.dataset.lmSuppressShortcuts = true;
  strip.style.display = 'grid';
  strip.style.gridTemplateColumns = '100%';
  for (const panel of panels) {
    links(panel).style.display = 'none';
    panel.style.gridArea = '1/1';
  }
  strip.before(bar);
  show(0);
})(document.currentScript.previousElementSibling)"""


@dataclass(frozen=True, eq=False)
class Listing:
    name: str  # of a cell, or the path of a header
    lines: Sequence[str]

    @cached_property
    def numbers(self) -> range:
        """Of its lines, without the blank ones at both ends."""
        filled = [number for number, line in enumerate(self.lines, 1) if line.strip()]
        return range(filled[0], filled[-1] + 1) if filled else range(0)

    def line(self, number: int) -> str:
        return _shortened(self.lines[number - 1].expandtabs(4)) if number in self.numbers else ""


@dataclass(frozen=True)
class Position:
    listing: Listing
    line: int | None = None


@dataclass
class Step:
    caption: str
    place: Position
    output: str  # the end of what was printed so far
    is_failure: bool = False
    picture: Picture | None = None
    memory: str = ""  # in words

    def size(self) -> int:
        """About how many bytes it adds to the HTML."""
        window = _window(self.place, 0)
        texts = [self.memory, *map(self.place.listing.line, window), *_last_lines(self.output)]
        image = self.picture.html("") if self.picture else ""
        return _MARKUP_BYTES + len(image) + sum(len(escape(each).encode()) for each in texts)


@dataclass
class Trace:
    steps: list[Step] = field(default_factory=list)
    limit: str = ""  # the one that it reached. Then steps are missing before the last.

    def bundle(self) -> dict[str, str]:
        notes = [self._omission()] if self.limit else []
        lines = (
            f"{number:>3}  {step.caption}{_quotation(step.place)}"
            for number, step in enumerate(self.steps, 1)
        )
        strip = "".join(_Panels(self).all())
        return {
            "text/plain": "\n".join([f"A trace of {len(self.steps)} steps", *lines, *notes]),
            # MathJax would take what stands between two dollar signs of the user's for a formula.
            "text/html": '<div class="livecxx-trace tex2jax_ignore mathjax_ignore">'
            + "".join(f'<div style="margin:0 0 6px">{each}</div>' for each in notes)
            + f'<div style="{_STRIP}">{strip}</div><script>{_SCRIPT}</script></div>',
        }

    def _omission(self) -> str:
        return (
            f"A trace is limited to {self.limit}. The cell ran on, and what it did between step "
            f"{len(self.steps) - 1} and the last is left out."
        )


class _Panels:
    """Each pane has one size throughout, so that nothing moves from a step to the next."""

    def __init__(self, trace: Trace) -> None:
        self._steps = trace.steps
        self._id = f"trace-{secrets.token_hex(4)}"
        self._windows = list(_windows([step.place for step in self._steps]))
        self._outputs = [_last_lines(step.output) for step in self._steps]
        self._source_rows = max(map(len, self._windows))
        self._output_rows = max(map(len, self._outputs))
        self._digits = len(str(max(window.stop - 1 for window in self._windows)))
        shown = zip(self._steps, self._windows, strict=True)
        longest = max((len(s.place.listing.line(n)) for s, w in shown for n in w), default=0)
        columns = min(max(longest + self._digits + 6, _NARROWEST_PANE), _WIDEST_PANE)
        self._pane_width = round(columns * _CHARACTER_PIXELS)
        self._widest = max((step.picture.width for step in self._steps if step.picture), default=0)

    def all(self) -> Iterator[str]:
        for index, step in enumerate(self._steps):
            caption = _shortened(step.caption, _LONGEST_CAPTION)
            tint = f' style="background-color:{_FAILED}"' * step.is_failure
            yield (
                f'<div id="{self._id}-{index}" style="flex-shrink:0;width:100%;'
                f'scroll-snap-align:start">{self._links(index)}'
                f'<div style="margin:6px 0"><b>Step {index + 1} of {len(self._steps)}.</b> '
                f"<span{tint}>{escape(caption)}</span></div>"
                '<div style="display:flex;flex-wrap:wrap;column-gap:16px">'
                f'<div style="width:{self._pane_width}px;max-width:100%">'
                f"{self._source(index)}{self._output(index)}</div>{self._diagram(step)}</div></div>"
            )

    def _links(self, index: int) -> str:
        last = len(self._steps) - 1
        targets = (0, max(index - 1, 0), min(index + 1, last), last)
        links = (
            f'<a href="#{self._id}-{target}" style="{_BUTTON}">{word}</a>'
            for word, target in zip(_MOVES, targets, strict=True)
        )
        return f'<nav style="{_BAR}">{"".join(links)}</nav>'

    def _source(self, index: int) -> str:
        step, rows = self._steps[index], []
        for number in self._windows[index]:
            is_current = number == step.place.line
            mark = "► " if is_current else "  "
            row = f"{mark}{number:>{self._digits}}  {escape(step.place.listing.line(number))}\n"
            if is_current:
                tint = _FAILED if step.is_failure else _CURRENT
                row = f'<div style="background-color:{tint}">{row}</div>'
            rows.append(row)
        return _pane(step.place.listing.name, "".join(rows), self._source_rows)

    def _output(self, index: int) -> str:
        text = "".join(f" {escape(line)}\n" for line in self._outputs[index])
        return _pane("Output", text, self._output_rows) if self._output_rows else ""

    def _diagram(self, step: Step) -> str:
        image = step.picture.html(step.memory, self._widest) if step.picture else None
        # It goes below the source, rather than shrink by much beside it.
        least = Picture.least_width(self._widest)
        return (
            f'<div style="flex-grow:1;width:{least}px;overflow-x:auto">'
            f"{image or escape(step.memory)}</div>"
        )


def _pane(title: str, markup: str, rows: int) -> str:
    height = f"min-height:{rows * _ROW_PIXELS}px;box-sizing:content-box"
    return f'<small>{escape(title)}</small><div style="{_PANE};{height}">{markup}</div>'


def _windows(places: Sequence[Position]) -> Iterator[range]:
    """The lines that each step shows. Those of a listing move only when they must."""
    starts: dict[Listing, int] = {}
    for place in places:
        window = _window(place, starts.get(place.listing, 0))
        starts[place.listing] = window.start
        yield window


def _window(place: Position, start: int) -> range:
    numbers = place.listing.numbers
    line = place.line or numbers.stop
    if not start + _CONTEXT_ROWS <= line < start + _SOURCE_ROWS - _CONTEXT_ROWS:
        start = line - _SOURCE_ROWS // 3
    start = max(min(start, numbers.stop - _SOURCE_ROWS), numbers.start)
    return range(start, min(start + _SOURCE_ROWS, numbers.stop))


def _last_lines(output: str) -> list[str]:
    lines = _ESCAPE_SEQUENCE.sub("", output).removesuffix("\n").split("\n") if output else []
    if len(lines) > _OUTPUT_ROWS:
        lines = ["…", *lines[1 - _OUTPUT_ROWS :]]
    return [_shortened(line.rstrip("\r").rpartition("\r")[2].expandtabs()) for line in lines]


def _quotation(place: Position) -> str:
    if place.line is None:
        return ""
    return f", in {place.listing.name}: {place.listing.line(place.line).strip()}"


def _shortened(text: str, most: int = _LONGEST_LINE) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
