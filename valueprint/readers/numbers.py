"""Integers, floating and complex numbers, enumerations and sets of bits."""

from .. import floats, limits
from ..objects import Object
from ..reading import Reading, scalar
from ..tree import Kind
from ..types import Category
from ..value import Value
from .registry import reads


@reads(Category.INTEGER)
def integer(of: Object, _: Reading) -> Value:
    number = of.integer()
    return scalar(of, str(number), number)


def truth(of: Object, holds: bool) -> Value:
    return scalar(of, "true" if holds else "false", holds)


@reads(Category.BOOL)
def boolean(of: Object, reading: Reading) -> Value:
    # Any other byte was never initialised, which is worth seeing.
    return truth(of, bool(of.integer())) if of.integer() in (0, 1) else integer(of, reading)


@reads(Category.FLOAT)
def floating(of: Object, _: Reading) -> Value:
    return scalar(of, *floats.decode(of.bytes(), of.type.format))


@reads(Category.ENUM)
def enumeration(of: Object, _: Reading) -> Value:
    number = of.integer()
    if of.type.name == "std::byte":
        return scalar(of, f"{number:#04x}", number)
    name = of.type.enumerators.get(number)
    if name is None:
        return scalar(of, str(number), number)
    return scalar(of, name if of.type.anonymous else f"{of.type.name}::{name}", number)


@reads(Category.COMPLEX, "std::complex")
def complex_number(of: Object, reading: Reading) -> Value:
    # The standard promises the layout of an array of two.
    part = of.target
    real, imaginary = (reading.value(of.at(of.address + i * part.size, part)) for i in (0, 1))
    if not (isinstance(real.data, int | float) and isinstance(imaginary.data, int | float)):
        return Value(of.type.name, Kind.TUPLE, children=(real, imaginary))
    sign, size = "-" if f"{imaginary.text}".startswith("-") else "+", f"{imaginary.text}"
    text = f"{real.text} {sign} {size.removeprefix('-')}i"
    return scalar(of, text, complex(real.data, imaginary.data))


@reads("std::fpos")
def stream_position(of: Object, reading: Reading) -> Value:
    return reading.holding(of, of["_M_off"])


@reads("std::bitset")
def bitset(of: Object, reading: Reading) -> Value:
    """The highest bit comes first, as in a literal."""
    size = of.type.numbers[0]
    if size == 0:
        return scalar(of, "{}", 0)
    shown = min(size, limits.CHARACTERS)
    start, shift = divmod(size - shown, 8)
    data = of.memory.read(of["_M_w"].address + start, (shift + shown + 7) // 8)
    bits = int.from_bytes(data, "little") >> shift & (1 << shown) - 1
    text = f"{bits:0{shown}b}"
    reading.charge(text)
    return Value(of.type.name, Kind.SCALAR, text, bits, omitted=size - shown)


@reads("std::_Bit_reference", "std::_Bit_const_reference")
def bit_of_vector(of: Object, _: Reading) -> Value:
    return truth(of, bool(of["_M_p"].pointee().integer() & of["_M_mask"].integer()))


@reads("std::bitset::reference")
def bit_of_bitset(of: Object, _: Reading) -> Value:
    return truth(of, bool(of["_M_wp"].pointee().integer() >> of["_M_bpos"].integer() & 1))


@reads("std::strong_ordering", "std::weak_ordering", "std::partial_ordering")
def ordering(of: Object, _: Reading) -> Value:
    number = of["_M_value"].integer()
    same = "equal" if of.type.template == "std::strong_ordering" else "equivalent"
    name = {-1: "less", 0: same, 1: "greater"}.get(number, "unordered")
    return scalar(of, f"{of.type.name}::{name}", name)
