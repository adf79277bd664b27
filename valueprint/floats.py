"""Decodes each floating format, and writes the shortest decimal that reads back the same."""

import functools
import math
import struct
from bisect import bisect_left
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal, localcontext


@dataclass(frozen=True)
class _Format:
    exponent_bits: int
    fraction_bits: int
    stores_leading_bit: bool = False


_FORMATS = {
    "half": _Format(5, 10),
    "bfloat": _Format(8, 7),
    "single": _Format(8, 23),
    "extended": _Format(15, 63, stores_leading_bit=True),
    "quad": _Format(15, 112),
}
_MAX_DIGITS = 37
# Enough to hold exactly every midpoint that so few digits could hit, and every float.
_WORKING = Context(prec=160)
_rounder = functools.cache(Context)


def decode(data: bytes, format: str) -> tuple[str, float]:
    """The text of a number, and the nearest Python float."""
    if format == "double":
        (number,) = struct.unpack("<d", data)
        return repr(number), number
    layout, bits = _FORMATS[format], int.from_bytes(data, "little")
    fraction = bits & (1 << layout.fraction_bits) - 1
    bits >>= layout.fraction_bits + layout.stores_leading_bit
    all_ones = (1 << layout.exponent_bits) - 1
    exponent, sign = bits & all_ones, -1.0 if bits >> layout.exponent_bits & 1 else 1.0
    if exponent == all_ones or exponent == fraction == 0:
        number = math.nan if fraction else sign * (math.inf if exponent else 0.0)
        return repr(number), number

    significand = fraction | bool(exponent) << layout.fraction_bits
    with localcontext(_WORKING):
        step = Decimal(2) ** (max(exponent, 1) - all_ones // 2 - layout.fraction_bits)
        exact = significand * step
        # Below a power of two, numbers lie twice as densely.
        below = step / 2 if fraction == 0 and exponent > 1 else step
        shortest = _shortest(exact, exact - below / 2, exact + step / 2, significand % 2 == 0)
    return "-" * (sign < 0) + _like_python(shortest), sign * float(exact)


def _shortest(exact: Decimal, low: Decimal, high: Decimal, inclusive: bool) -> Decimal:
    def within(digits: int) -> Decimal | None:
        for rounding in (ROUND_HALF_EVEN, ROUND_CEILING, ROUND_FLOOR):
            near = _rounder(digits, rounding).normalize(exact)
            if low < near < high or (inclusive and near in (low, high)):
                return near
        return None

    fewest = bisect_left(range(_MAX_DIGITS), True, lo=1, key=lambda n: within(n) is not None)
    return within(fewest) or exact


def _like_python(number: Decimal) -> str:
    if -4 <= number.adjusted() < 16:
        text = f"{number:f}"
        return text if "." in text else text + ".0"
    digits, _, exponent = f"{number:e}".partition("e")
    return f"{digits}e{int(exponent):+03}"
