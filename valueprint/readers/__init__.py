"""One small function for each kind of type. Importing a module registers its readers."""

from . import chrono, containers, lists, media, numbers, pointers, records, strings, utilities
from .registry import BY_TEMPLATE, find

__all__ = [
    "BY_TEMPLATE",
    "chrono",
    "containers",
    "find",
    "lists",
    "media",
    "numbers",
    "pointers",
    "records",
    "strings",
    "utilities",
]
