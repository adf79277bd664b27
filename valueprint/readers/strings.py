"""Characters, and every kind of string."""

import codecs

from .. import limits
from ..memory import TooLarge, Unreadable
from ..objects import Object
from ..reading import Reading, scalar
from ..tree import Kind
from ..types import Category
from ..value import Value
from .registry import reads

_PREFIXES = {"wchar_t": "L", "char8_t": "u8", "char16_t": "u", "char32_t": "U"}
_ESCAPES = {
    "\0": r"\0",
    "\a": r"\a",
    "\b": r"\b",
    "\t": r"\t",
    "\n": r"\n",
    "\v": r"\v",
    "\f": r"\f",
    "\r": r"\r",
    "\\": r"\\",
}
_CODECS = {
    1: ("utf-8", "surrogateescape"),
    2: ("utf-16-le", "surrogatepass"),
    4: ("utf-32-le", "backslashreplace"),
}
_ESCAPED_BYTES = range(0xDC80, 0xDD00)


def _escape(character: str, unit_size: int) -> str:
    code = ord(character)
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isprintable():
        return character
    if code < 0x80 or (unit_size == 1 and code in _ESCAPED_BYTES):
        return f"\\x{code & 0xFF:02x}"
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def _literal(text: str, unit: Object, quote: str) -> str:
    if not text.isprintable() or "\\" in text:
        text = "".join(_escape(character, unit.type.size) for character in text)
    return _PREFIXES.get(unit.type.name, "") + quote + text.replace(quote, "\\" + quote) + quote


def _decode(data: bytes, unit: Object, *, is_whole: bool = True) -> tuple[str, int]:
    """The text, and how many units it took: a cut string ends before a split character."""
    encoding, errors = _CODECS[unit.type.size]
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    text = decoder.decode(data, final=is_whole)
    return text, (len(data) - len(decoder.getstate()[0])) // unit.type.size


def _string(of: Object, reading: Reading, unit: Object, data: bytes, size: int | None) -> Value:
    text, shown = _decode(data, unit, is_whole=size == len(data) // unit.type.size)
    literal = _literal(text, unit, '"')
    reading.charge(literal)
    omitted = None if size is None else size - shown
    return Value(of.type.name, Kind.SCALAR, literal, text, omitted=omitted)


def _units(first: Object, size: int) -> bytes:
    return first.memory.read(first.address, min(size, limits.CHARACTERS) * first.type.size)


def _counted(of: Object, reading: Reading, first: Object, size: int) -> Value:
    if first.type.category is not Category.CHARACTER:
        return reading.array(of, first, size)
    if size > limits.CHARACTERS:
        first.memory.read(first.address + size * first.type.size - 1, 1)
    return _string(of, reading, first, _units(first, size), size)


def character_array(of: Object, reading: Reading) -> Value:
    """All of the array but the zeros at its end, so that nothing in it is hidden."""
    first, size = of.at(of.address, of.target), of.type.count
    data = _units(first, size)
    used = -(-len(data.rstrip(b"\0")) // first.type.size)
    if used < limits.CHARACTERS:
        size = used
    return _string(of, reading, first, data[: used * first.type.size], size)


def c_string(of: Object, reading: Reading) -> Value:
    """Up to the terminator, or as far as memory is readable. Raises if none of it is."""
    first = of.pointee()
    step, data, end = first.type.size, b"", -1
    while len(data) <= limits.CHARACTERS * step:
        try:
            data += of.memory.read_some(first.address + len(data), step)
        except Unreadable:
            if not data:
                raise
            break
        while (end := data.find(bytes(step), end + 1)) > 0 and end % step:
            continue
        if 0 <= end <= limits.CHARACTERS * step:
            return _string(of, reading, first, data[:end], end // step)
    shown = min(len(data) // step, limits.CHARACTERS)
    return _string(of, reading, first, data[: shown * step], None)


def string_bytes(string: Object) -> bytes:
    """All of a ``std::string``."""
    size = string["_M_string_length"].integer()
    if size > limits.MEDIA_BYTES:
        raise TooLarge(f"<larger than {limits.MEDIA_BYTES >> 20} MiB>")
    return string.memory.read(string["_M_dataplus"]["_M_p"].word(), size)


@reads(Category.CHARACTER)
def character(of: Object, _: Reading) -> Value:
    code = of.integer() % (1 << 8 * of.type.size)
    if code > 0x10FFFF:
        return scalar(of, f"{_PREFIXES[of.type.name]}'\\x{code:x}'", code)
    text, _units_taken = _decode(code.to_bytes(of.type.size, "little"), of)
    return scalar(of, _literal(text, of, "'"), text)


@reads("std::basic_string")
def string(of: Object, reading: Reading) -> Value:
    first = of["_M_dataplus"]["_M_p"].pointee()
    if not first.address:
        raise Unreadable
    return _counted(of, reading, first, of["_M_string_length"].integer())


@reads("std::basic_string_view")
def string_view(of: Object, reading: Reading) -> Value:
    return _counted(of, reading, of["_M_str"].pointee(), of["_M_len"].integer())


@reads("std::filesystem::path")
def path(of: Object, reading: Reading) -> Value:
    return reading.holding(of, of["_M_pathname"])
