"""A value as users see it."""

from .tables import html_table
from .text import ValueToString
from .tree import ValueTree


class Value(ValueTree):
    """A C++ value. ``str(value)`` is ``(type) value``, as a notebook shows it.

    ``value[2]`` is an element, ``value["x"]`` a field, and a map is indexed by its keys.
    """

    __slots__ = ()

    def __repr__(self) -> str:
        return ValueToString()(self)

    def mime_bundle(self) -> dict[str, object]:
        """Every way to show it, by MIME type and ready for JSON. ``text/plain`` is always there."""
        if self.media is not None:
            return {"text/plain": str(self), **self.media}
        table = html_table(self)
        return {"text/plain": str(self)} | ({"text/html": table} if table else {})
