"""From an address and a type to a ``Value``, and from that to text or a MIME bundle."""

from . import limits
from .manager import ValueResultManager
from .memory import MemoryAccess
from .printing import Elements, Printers
from .text import ValueToString
from .types import Form, Printer, Type
from .value import Kind, Value

__all__ = [
    "Elements",
    "Form",
    "Kind",
    "MemoryAccess",
    "Printer",
    "Printers",
    "Type",
    "Value",
    "ValueResultManager",
    "ValueToString",
    "limits",
]
