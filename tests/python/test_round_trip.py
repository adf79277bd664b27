"""Random nested values go to C++ and come back the same.

C++ also compares what it got with the same value written as a literal, so that two faults that
undo each other are still found.
"""

import random
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

from livecxx.kernel import Session
from support import FUZZ_ROUNDS

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
STRUCT = "struct Row { int id; std::string name; bool operator==(const Row &) const = default; };"


@dataclass
class Shape:
    """A C++ type. ``draw`` gives a value for it, with the C++ for that value."""

    name: str
    draw: Any


def integer(rng):
    kind = rng.choice(INTEGERS)
    limits = np.iinfo(kind)

    def draw():
        value = rng.choice([limits.min, limits.max, rng.randint(limits.min, limits.max)])
        return value, f"std::{kind}_t({value % 2**64}UL)"

    return Shape(f"std::{kind}_t", draw)


def text(rng):
    def draw():
        value = "".join(rng.choices('a"\\\0\nß世😀', k=rng.randrange(5)))
        escaped = "".join(f"\\{byte:03o}" for byte in value.encode())
        return value, f'std::string("{escaped}", {len(value.encode())})'

    return Shape("std::string", draw)


def real(rng):
    def draw():
        value = rng.choice([5e-324, -1.7976931348623157e308, rng.uniform(-1, 1)])
        return value, value.hex()

    return Shape("double", draw)


def truth(rng):
    return Shape("bool", lambda: rng.choice([(True, "true"), (False, "false")]))


def row(rng):
    def draw():
        number, (name, code) = rng.randrange(99), text(rng).draw()
        return (number, name), f"Row{{{number}, {code}}}"

    return Shape("Row", draw)


def compose(name, parts, build):
    """``parts()`` gives the shapes of one value's parts, and ``build`` that value from theirs."""

    def draw():
        drawn = [part.draw() for part in parts()]
        codes = ", ".join(code for _, code in drawn)
        return build([value for value, _ in drawn]), f"{name}{{{codes}}}"

    return Shape(name, draw)


def keyed(rng, key, mapped):
    name = f"std::{rng.choice(['map', 'unordered_map'])}<{key.name}, {mapped.name}>"

    def draw():
        keys = dict(key.draw() for _ in range(rng.randrange(4)))
        entries = {each: mapped.draw() for each in keys}
        codes = ", ".join(f"{{{keys[each]}, {code}}}" for each, (_, code) in entries.items())
        return {each: value for each, (value, _) in entries.items()}, f"{name}{{{codes}}}"

    return Shape(name, draw)


def shape(rng, depth):
    if not depth:
        return rng.choice([integer, text, real, truth, row])(rng)
    inner, other = shape(rng, depth - 1), shape(rng, rng.randrange(depth))
    key = rng.choice([integer, text])(rng)
    match kind := rng.choice(
        ["vector", "vector", "deque", "array", "tuple", "pair", "optional", "variant", "set", "map"]
    ):
        case "vector" | "deque":
            return compose(f"std::{kind}<{inner.name}>", lambda: [inner] * rng.randrange(4), list)
        case "array":
            return compose(f"std::array<{inner.name}, 2>", lambda: [inner] * 2, list)
        case "tuple" | "pair":
            return compose(
                f"std::{kind}<{inner.name}, {other.name}>", lambda: [inner, other], tuple
            )
        case "optional" if not inner.name.startswith(("std::optional", "std::variant")):
            name = f"std::optional<{inner.name}>"
            return compose(name, lambda: [inner] * rng.randrange(2), lambda v: v[0] if v else None)
        case "variant":
            choices = [truth(rng), real(rng), integer(rng), text(rng)]
            rng.shuffle(choices)
            name = f"std::variant<{', '.join(each.name for each in choices)}>"
            return compose(name, lambda: [rng.choice(choices)], lambda values: values[0])
        case "set":
            return compose(f"std::set<{key.name}>", lambda: [key] * rng.randrange(4), set)
    return keyed(rng, key, inner)


def plain(value):
    """In Python's own classes, with each scalar's class beside it, since True == 1 == 1.0."""
    match value:
        case np.ndarray():
            return plain(value.tolist())
        case dict():
            return {key: plain(each) for key, each in value.items()}
        case list():
            return [plain(each) for each in value]
        case tuple():
            return tuple(map(plain, value))
        case set() | frozenset():
            return set(value)
    return type(value), value


@pytest.fixture(scope="module")
def local():
    with Session(in_process=True) as session:
        session.optimisation = 0
        session.execute(STRUCT)
        yield session


@pytest.mark.parametrize("seed", range(12 * FUZZ_ROUNDS))
def test_round_trip(local, seed):
    rng = random.Random(seed)
    chosen = shape(rng, 1 + seed % 3)
    drawn = [chosen.draw() for _ in range(6)]
    local.execute(f"""namespace case{seed} {{
        using Value = {chosen.name};
        Value stored, written[] = {{{", ".join(code for _, code in drawn)}}};
        bool holds(int index) {{ return stored == written[index]; }}
        Value echo(Value given) {{ return given; }} }}""")
    case = getattr(local.cxx, f"case{seed}")
    for index, (value, _) in enumerate(drawn):
        case.stored = value
        assert case.holds(index), (chosen.name, value)
        assert plain(case.stored) == plain(value), chosen.name
        case.stored = case.stored
        assert case.holds(index), (chosen.name, value)
        assert plain(case.echo(value)) == plain(value), chosen.name
