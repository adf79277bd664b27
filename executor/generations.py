"""The ABI tags by which the frontend tells a name's later definitions from its first."""

import re

_TAG = re.compile(r"B(\d+)(?=lcx\d)")  # with the length of what follows


def without_generations(symbol: str) -> str:
    """The symbol as another compiler would have it, which knows of no earlier definitions."""
    tags = _TAG.finditer(symbol)
    for tag in reversed(list(tags)):
        symbol = symbol[: tag.start()] + symbol[tag.end() + int(tag[1]) :]
        # A global variable is mangled only for the sake of its tag.
        if (plain := re.fullmatch(r"_Z(\d+)(\w+)", symbol)) and int(plain[1]) == len(plain[2]):
            return plain[2]
    return symbol


def generation_of(symbol: str) -> int:
    """The number in the symbol's newest tag, or 0."""
    numbers = (symbol[tag.end() :][len("lcx") : int(tag[1])] for tag in _TAG.finditer(symbol))
    return max(map(int, numbers), default=0)
