"""Durations and time points, written as C++20's streams write them."""

import math
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from fractions import Fraction

from ..objects import Object
from ..reading import Reading, scalar
from ..types import UnknownLayout
from ..value import Value
from .registry import reads

_SUFFIXES = {
    Fraction(1, 10**12): "ps",
    Fraction(1, 10**9): "ns",
    Fraction(1, 10**6): "us",
    Fraction(1, 10**3): "ms",
    Fraction(1): "s",
    Fraction(60): "min",
    Fraction(3600): "h",
    Fraction(86400): "d",
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _period(duration: Object) -> Fraction:
    numbers = duration.argument(1).numbers
    if len(numbers) != 2:
        raise UnknownLayout
    return Fraction(numbers[0], numbers[1])


@reads("std::ratio")
def ratio(of: Object, _: Reading) -> Value:
    fraction = Fraction(of.type.numbers[0], of.type.numbers[1])
    return scalar(of, str(fraction), fraction)


@reads("std::chrono::duration")
def duration(of: Object, reading: Reading) -> Value:
    period, count = _period(of), reading.value(of["__r"])
    if not isinstance(count.data, int | float):
        raise UnknownLayout
    return scalar(of, f"{count.text}{_SUFFIXES.get(period, f'[{period}]s')}", count.data)


@reads("std::chrono::time_point")
def time_point(of: Object, reading: Reading) -> Value:
    since_epoch = duration(of["__d"], reading)
    count = since_epoch.data
    if of.argument(0).name == "std::chrono::system_clock" and isinstance(count, int):
        with suppress(OverflowError):
            return scalar(of, _calendar(count, _period(of["__d"])), count)
    return scalar(of, f"{since_epoch.text} since epoch", count)


def _calendar(count: int, period: Fraction) -> str:
    seconds, rest = divmod(count * period, 1)
    moment = _EPOCH + timedelta(seconds=seconds)
    if period % 86400 == 0:
        return moment.date().isoformat()
    digits = math.ceil(math.log10(period.denominator))
    fraction = f".{int(rest * 10**digits):0{digits}}" if digits else ""
    return f"{moment.date()} {moment.time()}{fraction} UTC"
