"""From an address and a type to a ``Value``, and from that to text or a MIME bundle."""

from . import limits
from .manager import ValueResultManager
from .memory import MemoryAccess
from .printing import Elements, Printers
from .text import ValueToString
from .tree import Kind
from .types import Category, Field, Form, Printer, Type, TypeQuery
from .value import Value

__all__ = [
    "Category",
    "Elements",
    "Field",
    "Form",
    "Kind",
    "MemoryAccess",
    "Printer",
    "Printers",
    "Type",
    "TypeQuery",
    "Value",
    "ValueResultManager",
    "ValueToString",
    "limits",
]
