"""Shows an object by running code: a user's printer, or a walk over a range."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from . import limits
from .bundles import parse_bundle
from .objects import Object
from .reading import Reading
from .tree import Kind, Media
from .types import Form, Printer, Type
from .value import Value


@dataclass(frozen=True)
class Elements:
    """Objects of one type that a printer found or made, a matrix's row by row."""

    capture_id: int
    addresses: Sequence[int]
    total: int | None
    """How many elements or rows there are in all, if that is known."""
    columns: int = 0
    """How many columns a matrix has in all."""


class Printers(Protocol):
    """Whoever can run code in the process that holds the value."""

    def run(
        self, printer: Printer, type: Type, address: int, count: int
    ) -> Sequence[str | Elements]:
        """Apply a printer to the first of ``count`` objects in a row, and perhaps to more of them.

        Gives nothing if it does not work. ``Form.MIME`` gives JSON text, or one element to be shown
        in the object's place.
        """


class Printing:
    """The printers' part in one walk."""

    def __init__(self, printers: Printers) -> None:
        self._printers = printers
        self._prefetched: dict[tuple[Printer, Type, int], str | Elements] = {}

    def value(self, of: Object, reading: Reading) -> Value | None:
        """What the best of a type's printers that works makes of an object."""
        if of.bit_field:
            return None
        media = _media(of, reading, self._run(of, Form.MIME))
        if media and isinstance(plain := media.get("text/plain"), str):
            return replace(_written(of, reading, plain), media=media)
        value = _plain(of, reading, partial(self._run, of))
        return replace(value or reading.from_memory(of), media=media) if media else value

    def _run(self, of: Object, form: Form) -> str | Elements | None:
        printer = next((each for each in of.type.printers if each.form is form), None)
        if printer is None:
            return None
        if (printer, of.type, of.address) not in self._prefetched:
            # A call costs round trips, so the rest of an array's elements go with its first.
            made = self._printers.run(printer, of.type, of.address, 1 + of.followers)
            for index, each in enumerate(made):
                self._prefetched[printer, of.type, of.address + index * of.type.size] = each
        return self._prefetched.pop((printer, of.type, of.address), None)


def _plain(
    of: Object, reading: Reading, run: Callable[[Form], str | Elements | None]
) -> Value | None:
    cells = run(Form.MATRIX)
    matrix = _matrix(of, reading, cells) if isinstance(cells, Elements) else None
    if matrix and any(part.omitted for part in (matrix, *matrix)):
        return matrix  # Its printer would write all of it.
    for form in (Form.STREAM, Form.FORMAT):
        if isinstance(text := run(form), str):
            written = _written(of, reading, text)
            if not matrix:
                return written
            return (
                replace(matrix, text=written.text)
                if written.text and written.omitted == 0
                else matrix
            )
    if not matrix and isinstance(elements := run(Form.RANGE), Elements):
        return reading.sequence(of, _objects(of, elements), elements.total)
    return matrix


def _media(of: Object, reading: Reading, made: str | Elements | None) -> Media | None:
    if isinstance(made, Elements):
        return reading.from_memory(_objects(of, made)[0]).media
    return parse_bundle(made) if made else None


def _written(of: Object, reading: Reading, text: str) -> Value:
    omitted = None if len(text) > limits.CHARACTERS else 0
    text = text[: limits.CHARACTERS].rstrip("\n")
    reading.charge(text)
    return Value(of.type.name, Kind.SCALAR, text, text, omitted=omitted)


def _objects(of: Object, elements: Elements) -> list[Object]:
    if not elements.addresses:
        return []
    element = of.types.captured(elements.capture_id)
    of.memory.invalidate()
    of.memory.prefetch((address, element.size) for address in elements.addresses)
    return [of.at(address, element) for address in elements.addresses]


def _matrix(of: Object, reading: Reading, cells: Elements) -> Value:
    objects, width = _objects(of, cells), min(cells.columns, limits.ELEMENTS)

    def row(index: int) -> Value:
        return reading.sequence(of, objects[index * width : (index + 1) * width], cells.columns)

    return reading.collect(of, range(limits.ELEMENTS), cells.total, row)
