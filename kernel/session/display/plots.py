"""Draws the plots of <livecxx/plot.hpp> with matplotlib, which is loaded on first use."""

import base64
import io
import sys
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from livecxx.executor import log
from livecxx.kernel.session.console import Console

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_INCHES = (6.4, 4.2)
_DOTS_PER_INCH = 100
_MANY_POINTS = 5_000


@dataclass(frozen=True)
class Request:
    """One call from C++. ``numbers`` are doubles: all of x and then all of y, or rows."""

    command: str
    label: str
    style: str
    numbers: bytes
    parameter: int
    """The bins of a histogram, or the columns of an image."""


class Plotter:
    """The figure that a cell is drawing. Its methods give an error as one line, or None."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._axes: Axes | None = None
        self._legend: list[tuple[Any, str]] = []
        self._shown: set[str] = set()

    def apply(self, request: Request) -> str | None:
        try:
            # matplotlib's warnings would go to the kernel's own log, where no user looks.
            with warnings.catch_warnings(action="ignore"):
                self._apply(request)
        except ImportError:
            log.debug("cannot import matplotlib", exc_info=True)
            return f"plots need matplotlib: {sys.executable} -m pip install 'livecxx[plot]'"
        except Exception as error:  # matplotlib has no common base class for its errors.
            log.debug("cannot draw a plot", exc_info=True)
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            return f"cannot draw this plot: {reason}"
        return None

    def finish(self) -> str | None:
        """Show the figure, if the cell has not."""
        return self.apply(Request("show", "", "", b"", 0))

    def _apply(self, request: Request) -> None:
        if request.command == "show":
            self._show(request.label)
            return
        if request.command == "imshow" and self._axes and self._axes.images:
            self._show("")
        self._axes = self._axes or _new_axes()
        artist = _draw(self._axes, request)
        if artist and request.label:
            self._legend.append((artist, request.label))

    def _show(self, display_id: str) -> None:
        axes, legend = self._axes, self._legend
        self._axes, self._legend = None, []
        if not axes or not (axes.has_data() or axes.get_title()):
            return
        if legend:
            # The search for the best place takes seconds over a million points.
            is_large = sum(len(line.get_path()) for line in axes.lines) > 20 * _MANY_POINTS
            axes.legend(*zip(*legend, strict=True), loc="upper right" if is_large else "best")
        title = axes.get_title()
        bundle = {
            "text/plain": f"<plot: {title}>" if title else "<plot>",
            "image/png": base64.b64encode(_png(cast("Figure", axes.figure))).decode(),
        }
        self._console.display(bundle, display_id or None, display_id in self._shown)
        if display_id:
            self._shown.add(display_id)


def _new_axes() -> "Axes":
    from matplotlib.figure import Figure

    axes = Figure(_INCHES, _DOTS_PER_INCH, layout="constrained").add_subplot()
    # At full size, those of a short logarithmic axis run into each other.
    axes.tick_params(which="minor", labelsize="x-small")
    return axes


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
        case "title" | "xlabel" | "ylabel" | "xscale" | "yscale":
            axes.set(**{request.command: request.label})
        case "xlim" | "ylim":
            axes.set(**{request.command: tuple(numbers)})
    return None


def _png(figure: "Figure") -> bytes:
    from matplotlib import rc_context
    from matplotlib.text import Text

    def render() -> bytes:
        # Agg refuses a long jagged line unless it may take it in pieces.
        with io.BytesIO() as png, rc_context({"agg.path.chunksize": 2 * _MANY_POINTS}):
            figure.savefig(png, format="png")
            return png.getvalue()

    try:
        return render()
    except (ValueError, RecursionError):
        # What stood between two dollar signs was no formula.
        for text in figure.findobj(Text):
            if not text.get_text().startswith("$\\mathdefault"):
                text.set_parse_math(False)
        return render()
