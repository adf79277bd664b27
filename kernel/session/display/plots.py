"""Draws the plots of <livecxx/plot.hpp> with matplotlib, which is loaded on first use."""

import base64
import io
import sys
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from livecxx.executor import log
from livecxx.kernel.session.console import Console

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_INCHES = (6.4, 4.2)
_PANEL_INCHES = (3.6, 2.6)  # A figure grows so that each of its panels has this much.
_MOST_INCHES = 16
_DOTS_PER_INCH = 100
_WHOLE = (1, 1, 1)  # the rows, columns and index of a figure's only panel
_MANY_POINTS = 5_000


@dataclass(frozen=True)
class Request:
    """One call from C++. ``numbers`` are doubles: all of x and then all of y, or rows."""

    command: str
    label: str
    style: str
    numbers: bytes
    parameter: int
    """The bins of a histogram, the columns of an image, or the resolution of a file."""


@dataclass(frozen=True)
class _Panel:
    axes: "Axes"
    legend: list[tuple[Any, str]] = field(default_factory=list)


class Plotter:
    """The figure that a cell is drawing. Its methods give an error as one line, or None."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._figure: Figure | None = None
        self._panels: dict[tuple[int, int, int], _Panel] = {}
        self._panel: _Panel | None = None  # the one that is being drawn
        self._shown: set[str] = set()

    def apply(self, request: Request) -> str | None:
        try:
            # matplotlib's warnings would go to the kernel's own log, where no user looks.
            with warnings.catch_warnings(action="ignore"):
                self._apply(request)
        except ImportError:
            log.debug("cannot import matplotlib", exc_info=True)
            return f"plots need matplotlib: {sys.executable} -m pip install 'livecxx[plot]'"
        except OSError as error:
            return f"cannot write {request.label}: {error.strerror}"
        except Exception as error:  # matplotlib has no common base class for its errors.
            log.debug("cannot draw a plot", exc_info=True)
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            return f"cannot draw this plot: {reason}"
        return None

    def finish(self) -> str | None:
        """Show the figure, if the cell has not."""
        return self.apply(Request("show", "", "", b"", 0))

    def _apply(self, request: Request) -> None:
        match request.command:
            case "show":
                self._show(request.label)
            case "savefig":
                self._save(Path(request.style, request.label), request.parameter)
            case "subplot":
                self._select(*map(int, memoryview(request.numbers).cast("d")))
            case _:
                is_image = request.command.startswith("imshow")
                if is_image and self._panel and self._panel.axes.images:
                    self._show("")
                panel = self._panel or self._select(*_WHOLE)
                artist = _draw(panel.axes, request)
                if artist and request.label:
                    panel.legend.append((artist, request.label))

    def _select(self, rows: int, columns: int, index: int) -> _Panel:
        from matplotlib.figure import Figure

        place = (rows, columns, index)
        if _WHOLE in self._panels and place != _WHOLE:
            self._show("")  # It fills the figure, and the new panel would cover it.
        if place not in self._panels:
            figure = self._figure or Figure(_INCHES, _DOTS_PER_INCH, layout="constrained")
            wanted = (columns * _PANEL_INCHES[0], rows * _PANEL_INCHES[1])
            sizes = zip(figure.get_size_inches(), wanted, strict=True)
            width, height = (min(max(pair), _MOST_INCHES) for pair in sizes)
            figure.set_size_inches(width, height)
            self._panels[place] = _Panel(figure.add_subplot(rows, columns, index))
            # At full size, those of a short logarithmic axis run into each other.
            self._panels[place].axes.tick_params(which="minor", labelsize="x-small")
            self._figure = figure
        self._panel = self._panels[place]
        return self._panel

    def _finished(self) -> "Figure | None":
        """The figure with its legends, unless there is nothing in it."""
        panels = self._panels.values()
        for panel in (each for each in panels if each.legend):
            # The search for the best place takes seconds over a million points.
            is_large = sum(len(line.get_path()) for line in panel.axes.lines) > 20 * _MANY_POINTS
            artists, labels = zip(*panel.legend, strict=True)
            panel.axes.legend(artists, labels, loc="upper right" if is_large else "best")
        is_drawn = any(each.axes.has_data() or each.axes.get_title() for each in panels)
        return self._figure if is_drawn else None

    def _save(self, path: Path, dots_per_inch: int) -> None:
        if not (figure := self._finished()):
            raise ValueError("there is nothing to save; call savefig after drawing, before show")
        path.write_bytes(_render(figure, path.suffix[1:] or "png", dots_per_inch))

    def _show(self, display_id: str) -> None:
        figure, panels = self._finished(), self._panels.values()
        self._figure, self._panel, self._panels = None, None, {}
        if not figure:
            return
        title = "; ".join(filter(None, (each.axes.get_title() for each in panels)))
        bundle = {
            "text/plain": f"<plot: {title}>" if title else "<plot>",
            "image/png": base64.b64encode(_render(figure, "png")).decode(),
        }
        self._console.display(bundle, display_id or None, display_id in self._shown)
        if display_id:
            self._shown.add(display_id)


def _draw(axes: "Axes", request: Request) -> object:
    """Carry out a request, and give what stands for it in the legend."""
    import numpy as np

    numbers, style = np.frombuffer(request.numbers), request.style
    match request.command:
        case "plot":
            axes.grid(True, alpha=0.3)
            return axes.plot(*numbers.reshape(2, -1), style)[0]
        case "scatter":
            axes.grid(True, alpha=0.3)
            size = 4 if len(numbers) < 2 * _MANY_POINTS else 1
            (line,) = axes.plot(*numbers.reshape(2, -1), style or "o", markersize=size, alpha=0.75)
            line.set_linestyle("none")
            if line.get_marker() == "None":
                line.set_marker("o")
            return line
        case "hist":
            finite = numbers[np.isfinite(numbers)]
            bins = request.parameter or min(max(round(len(finite) ** 0.5), 10), 60)
            counts, edges = np.histogram(finite, bins)
            return axes.stairs(counts, edges, fill=True, alpha=0.7)
        case "imshow":
            rows = numbers.reshape(-1, request.parameter)
            is_squarish = max(rows.shape) <= 4 * min(rows.shape)
            image = axes.imshow(rows, style or None, aspect="equal" if is_squarish else "auto")
            axes.figure.colorbar(image, ax=axes, label=request.label)
        case "imshow_rgba":
            axes.imshow(numbers.reshape(-1, request.parameter, 4).clip(0, 1))
        case "title" | "xlabel" | "ylabel" | "xscale" | "yscale":
            axes.set(**{request.command: request.label})
        case "xlim" | "ylim":
            axes.set(**{request.command: tuple(numbers)})
    return None


def _render(figure: "Figure", form: str, dots_per_inch: int = 0) -> bytes:
    from matplotlib import rc_context
    from matplotlib.text import Text

    def render() -> bytes:
        # Agg refuses a long jagged line unless it may take it in pieces.
        with io.BytesIO() as file, rc_context({"agg.path.chunksize": 2 * _MANY_POINTS}):
            figure.savefig(file, format=form, dpi=dots_per_inch or _DOTS_PER_INCH)
            return file.getvalue()

    try:
        return render()
    except (ValueError, RecursionError):
        # What stood between two dollar signs was no formula.
        for text in figure.findobj(Text):
            if not text.get_text().startswith("$\\mathdefault"):
                text.set_parse_math(False)
        return render()
