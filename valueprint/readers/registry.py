"""Which function reads which type."""

from collections.abc import Callable

from ..reading import Reader
from ..types import Category, Type

BY_CATEGORY: dict[Category, Reader] = {}
BY_TEMPLATE: dict[str, Reader] = {}


def reads(*keys: Category | str) -> Callable[[Reader], Reader]:
    """Register the reader of a category of types, or of the classes of a qualified name."""

    def register(reader: Reader) -> Reader:
        for key in keys:
            if isinstance(key, Category):
                BY_CATEGORY[key] = reader
            else:
                BY_TEMPLATE[key] = reader
        return reader

    return register


def find(type: Type) -> list[Reader]:
    """The readers of a type: its own if it has one, and then the general one."""
    general, own = BY_CATEGORY[type.category], BY_TEMPLATE.get(type.template)
    return [own, general] if own else [general]
