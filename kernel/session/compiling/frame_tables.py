"""The debugger's tables, as frontend/Query/FrameTables.cpp gives them."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass

from livecxx.kernel.session.compiling.frontend import Fields


@dataclass(frozen=True)
class Slot:
    """An argument or a local. A *scope* is the index of its newest slot, or -1."""

    name: str
    type_id: int
    lengths: int  # If any, it is a variable-length array of that type. The next slots have them.
    is_pointer: bool  # to such an array
    outer_scope: int
    is_argument: bool
    is_reference: bool


@dataclass(frozen=True)
class LocalName:
    """A type or a constant that a function declares, or has as a template's argument."""

    name: str
    type_id: int
    value: str  # empty for a type


class SiteKind(enum.IntEnum):
    """``FrameTable::Site::Kind`` of frontend/CodeGen/StatementMarks.h."""

    ENTRY, STATEMENT, ROUND = range(3)


@dataclass(frozen=True)
class Site:
    """A place that a frame can be at."""

    number: int
    kind: SiteKind
    line: int
    last_line: int  # of a simple statement
    scope: int


@dataclass(frozen=True)
class Span:
    file: str  # or the cell's name
    first: int
    last: int

    def __contains__(self, line: int) -> bool:
        return self.first <= line <= self.last


@dataclass(frozen=True, eq=False)
class FrameTable:
    """One function, top-level statement, or definition of a top-level variable."""

    name: str  # empty for top-level code
    namespace: str  # as a qualifier
    class_id: int  # of the class whose members it sees, or 0
    local_names: Sequence[LocalName]  # the innermost first
    order: int  # It grows along a cell's text.
    shown: Span  # in the last cell that had it, to which the sites' lines refer
    compiled: Span  # as line tables have it; another if a later cell repeated it unchanged
    defines: Sequence[str]  # the names of top-level variables
    slots: Sequence[Slot]
    sites: Sequence[Site]

    @classmethod
    def decode(cls, fields: Fields) -> "FrameTable":
        return cls(
            fields["name"],
            fields["namespace"],
            fields["class_id"],
            [LocalName(**each) for each in fields["local_names"]],
            fields["order"],
            Span(**fields["shown"]),
            Span(**fields["compiled"]),
            fields["defines"],
            [Slot(**each) for each in fields["variables"]],
            [Site(number, SiteKind(kind), *rest) for number, kind, *rest in fields["sites"]],
        )

    def visible_at(self, site: Site) -> list[int]:
        """The slots that are in scope and not shadowed, the oldest first."""
        by_name: dict[str, int] = {}
        scope = site.scope
        while scope >= 0:
            by_name.setdefault(self.slots[scope].name, scope)
            scope = self.slots[scope].outer_scope
        return sorted(by_name.values())
