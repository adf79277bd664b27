"""The shortest text of each floating format, against NumPy's."""

import random
from decimal import Decimal

import numpy as np
import pytest

from livecxx.valueprint import floats
from support import FUZZ_ROUNDS


@pytest.mark.parametrize(
    ("format", "dtype"), [("half", np.float16), ("single", np.float32), ("extended", np.longdouble)]
)
def test_digits_are_those_of_numpy(format, dtype):
    dice, info = random.Random(1), np.finfo(dtype)
    numbers = [info.max, info.tiny, info.smallest_subnormal, info.eps]
    for _ in range(200 * FUZZ_ROUNDS):
        significand = dtype(dice.choice([1, -1, dice.uniform(-3, 3)])) / dtype(dice.choice([2, 7]))
        numbers.append(np.ldexp(significand, dice.randint(info.minexp, info.maxexp - 2)))
    for number in numbers:
        text, _ = floats.decode(number.tobytes(), format)
        assert Decimal(text) == Decimal(np.format_float_scientific(number, unique=True))
