"""Shows an object by running code: a user's printer, or a walk over a range."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from . import limits
from .bundles import parse_bundle
from .objects import Object
from .reading import Reading
from .types import Form, Printer, Type
from .value import Kind, Media, Value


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

    def run(self, printer: Printer, type: Type, address: int) -> str | Elements | None:
        """Apply a printer to an object, and give None if it does not work.

        ``Form.MIME`` gives JSON text, or one element to be shown in the object's place.
        """


def printed(printers: Printers, of: Object, reading: Reading) -> Value | None:
    """What the best of a type's printers that works makes of an object."""
    if of.bit_field:
        return None
    by_form = {printer.form: printer for printer in of.type.printers}

    def run(form: Form) -> str | Elements | None:
        return printers.run(by_form[form], of.type, of.address) if form in by_form else None

    media = _media(of, reading, run(Form.MIME))
    if media and isinstance(plain := media.get("text/plain"), str):
        return replace(_written(of, reading, plain), media=media)
    value = _plain(of, reading, run)
    return replace(value or reading.from_memory(of), media=media) if media else value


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
