"""Box-and-arrow diagrams of memory.

``explore`` reads objects into a ``Diagram``. ``figures`` measures its boxes, ``layout`` places
them, ``routes`` finds a way for each arrow, and ``svg`` writes the result.
"""

from .blocks import HeapBlock
from .explore import Frame, Heap, Scene, Variable, explore
from .graphviz import Graphviz, LayoutError
from .model import Diagram, Part
from .svg import Picture, picture

__all__ = [
    "Diagram",
    "Frame",
    "Graphviz",
    "Heap",
    "HeapBlock",
    "LayoutError",
    "Part",
    "Picture",
    "Scene",
    "Variable",
    "explore",
    "picture",
]
