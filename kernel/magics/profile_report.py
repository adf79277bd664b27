"""A profile as text, and as HTML with a flame graph."""

import collections
import html
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from livecxx.kernel.magics.timing import duration
from livecxx.kernel.session.mangling import shorten
from livecxx.kernel.session.running.profile import Profile

_MOST_ROWS = 12
_FEW_SAMPLES = 25
_LONGEST_TEXT = 90
_NARROWEST = 0.004  # of the graph's width
_DEEPEST = 40
_ROW_PIXELS = 20


@dataclass(frozen=True)
class _Table:
    heads: Sequence[str]
    rows: Sequence[Sequence[str]]
    shares: int  # how many of its columns, the first, are percentages

    def text(self) -> str:
        rows = [self.heads, *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join(
                cell.rjust(width) if index < self.shares else cell.ljust(width)
                for index, (cell, width) in enumerate(zip(row, widths, strict=True))
            ).rstrip()
            for row in rows
        )

    def html(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            font = "" if tag == "th" else ";font-family:monospace"
            styles = ["right"] * self.shares
            styles += [f"left;white-space:pre-wrap{font}"] * (len(cells) - self.shares)
            parts = (
                f'<{tag} style="text-align:{style}">{html.escape(cell)}</{tag}>'
                for cell, style in zip(cells, styles, strict=True)
            )
            return f"<tr>{''.join(parts)}</tr>"

        body = "".join(row("td", cells) for cells in self.rows)
        head = f"<thead>{row('th', self.heads)}</thead>"
        return f'<table style="margin:0 0 1em">{head}<tbody>{body}</tbody></table>'


def bundle(profile: Profile) -> Mapping[str, str]:
    tables = [table for table in (_functions(profile), _lines(profile)) if table.rows]
    headline = _headline(profile)
    parts = [f"<p>{html.escape(headline)}</p>", *(each.html() for each in tables), _graph(profile)]
    return {
        "text/plain": "\n\n".join([headline, *(each.text() for each in tables)]),
        # MathJax would take what stands between two dollar signs of the user's for a formula.
        "text/html": f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>',
    }


def _headline(profile: Profile) -> str:
    total, threads = profile.total, profile.threads
    line = f"{total:,} sample{'s' * (total != 1)} in {duration(profile.seconds)} of CPU time"
    line += f", on {threads} threads" * (threads > 1)
    line += "; there was room only for the first" * profile.is_cut_short
    return line + "; these are too few to trust, so run the code for longer" * (
        total < _FEW_SAMPLES
    )


def _functions(profile: Profile) -> _Table:
    own: collections.Counter[str] = collections.Counter()
    within: collections.Counter[str] = collections.Counter()
    for stack, count in profile.stacks.items():
        own[stack[-1]] += count
        within.update(dict.fromkeys(stack, count))
    hottest = sorted(within, key=lambda name: (-own[name], -within[name], name))[:_MOST_ROWS]
    total = profile.total
    rows = [
        (f"{own[name] / total:.1%}", f"{within[name] / total:.1%}", shorten(name, _LONGEST_TEXT))
        for name in hottest
    ]
    return _Table(("Self", "Total", "Function"), rows, shares=2)


def _lines(profile: Profile) -> _Table:
    rows = [
        (f"{count / profile.total:.1%}", line.place, shorten(line.text, _LONGEST_TEXT))
        for line, count in collections.Counter(profile.lines).most_common(_MOST_ROWS)
    ]
    return _Table(("Time", "Line", "Code"), rows, shares=1)


def _graph(profile: Profile) -> str:
    """Each call lies on its caller, as wide as its share. It needs no script to be read."""
    total = profile.total
    boxes = list(_boxes(list(profile.stacks.items()), 0, 0, total * _NARROWEST))
    height = (1 + max((depth for depth, *_ in boxes), default=0)) * _ROW_PIXELS
    parts = (
        f'<div title="{html.escape(name)}: {count / total:.1%}" style="position:absolute;'
        f"left:{start / total:.3%};width:{count / total:.3%};bottom:{depth * _ROW_PIXELS}px;"
        f"height:{_ROW_PIXELS - 1}px;line-height:{_ROW_PIXELS - 1}px;box-sizing:border-box;"
        "border-right:1px solid #666;text-indent:3px;overflow:hidden;white-space:nowrap;"
        f'color:black;background-color:{_colour(name)}">'
        f"{html.escape(name)}</div>"
        for depth, start, count, name in boxes
    )
    style = f"position:relative;width:100%;height:{height}px;font:12px monospace"
    return f'<div role="img" aria-label="Flame graph" style="{style}">{"".join(parts)}</div>'


def _colour(name: str) -> str:
    """From red to yellow. In a notebook that it does not trust, JupyterLab drops an hsl()."""
    return f"#f7{124 + zlib.crc32(name.encode()) % 110:02x}64"


def _boxes(
    stacks: Sequence[tuple[tuple[str, ...], int]], depth: int, start: int, least: float
) -> Iterator[tuple[int, int, int, str]]:
    """The depth, first sample, number of samples and name of each call from ``depth`` on."""
    groups = collections.defaultdict(list)
    for stack, count in stacks:
        if depth < min(len(stack), _DEEPEST):
            groups[stack[depth]].append((stack, count))
    for name, group in sorted(groups.items()):
        width = sum(count for _, count in group)
        if width >= least:
            yield depth, start, width, name
            yield from _boxes(group, depth + 1, start, least)
        start += width
