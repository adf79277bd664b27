"""Turns what running code sends, a capture id and an address, into a ``Value``."""

from . import readers
from .memory import Memory, MemoryAccess
from .objects import Object
from .pictures import picture
from .printing import Printers, Printing
from .reading import Reading
from .types import Describe, Form, TypeTable
from .value import Value


class ValueResultManager:
    """Maps capture ids to types, which ``describe`` fetches from the frontend, and reads values."""

    def __init__(self, describe: Describe) -> None:
        self._types = TypeTable(describe, known=readers.BY_TEMPLATE)
        self._revision = 0

    @property
    def types(self) -> TypeTable:
        return self._types

    def deliver(
        self, capture_id: int, address: int, access: MemoryAccess, printers: Printers
    ) -> Value:
        """Read an object while its process stands still. Bad memory reads as ``<unreadable>``."""
        root = Object(self._types.captured(capture_id), address, Memory(access), self._types)
        has_own_form = any(each.form is Form.MIME for each in root.type.printers)
        if not has_own_form and (shown := picture(root)):
            return shown
        return Reading(readers.find, Printing(printers).value).root(root)

    def peek(self, type_id: int, address: int, access: MemoryAccess) -> Value:
        """Read an object of a type that the frontend named, and run no code for it."""
        root = Object(self._types[type_id], address, Memory(access), self._types)
        return Reading(readers.find).root(root)

    def code_added(self, revision: int) -> None:
        """Take note of a cell, and of the revision of printers (frontend/Query/Printers.h)."""
        self._types.expire(may_be_redeclared=revision != self._revision)
        self._revision = revision

    def forget(self) -> None:
        """Take note that code was taken back, after which an id may mean another type."""
        self._types.clear()
