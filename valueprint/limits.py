"""How much of a value is read. docs/values.md states these limits."""

ELEMENTS = 100
"""Of one container or linked list, and in each direction of a matrix."""

DEPTH = 20
"""Levels of braces."""

POINTERS = 40
"""Followed one after another, with or without braces between."""

VALUES = 12_000
"""In all of one result: room for a matrix of ``ELEMENTS`` by ``ELEMENTS``."""

VALUES_ON_A_LINE = 100
"""Of the debugger's tree, in the place of ``VALUES``."""

CHARACTERS = 10_000
"""Of one string, or of what one printer writes."""

CHARACTERS_PER_VALUE = 20
"""Text counts towards ``VALUES`` at this rate."""

VALUES_PER_POINTER = 10
"""What following a pointer counts for: a node of a tree takes several lines."""

NAME_CHARACTERS = 2_000
"""Of a type's name."""

MEDIA_BYTES = 64 << 20
"""Of one picture or document."""

DRAWN_BLOCKS = 100
"""In one diagram, as are the limits below, which docs/debugging.md states."""

DRAWN_VARIABLES = 50

DRAWN_ARROWS = 250

DRAWN_CELLS = 2_000

DRAWN_ELEMENTS = 40
"""Of an array or a container that is a box of its own."""

DRAWN_INNER_ELEMENTS = 16
"""Of one that is within another object."""
