"""How much of a value is read. docs/values.md states these limits."""

ELEMENTS = 100
"""Of one container, and in each direction of a matrix."""

DEPTH = 20
"""Levels of braces."""

VALUES = 12_000
"""In all of one result: room for a matrix of ``ELEMENTS`` by ``ELEMENTS``."""

CHARACTERS = 10_000
"""Of one string, or of what one printer writes."""

CHARACTERS_PER_VALUE = 20
"""Text counts towards ``VALUES`` at this rate."""

MEDIA_BYTES = 64 << 20
"""Of one picture or document."""
