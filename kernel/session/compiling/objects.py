"""What the frontend says of the objects that a cell replaces, and of what may point into them."""

import enum
from dataclasses import dataclass

from livecxx.executor.messages import OldObject, Region
from livecxx.kernel.session.compiling.diagnostics import User
from livecxx.kernel.session.compiling.frontend import Fields


@dataclass(frozen=True)
class Holder:
    """A variable whose type lets it point into another object."""

    user: User
    regions: tuple[Region, ...]  # its own storage first

    @property
    def symbol(self) -> str:
        return self.regions[0].symbol

    @classmethod
    def decode(cls, fields: Fields) -> "Holder":
        regions = (
            Region(**{**each, **{key: tuple(each[key]) for key in ("borrowing", "owning")}})
            for each in fields["regions"]
        )
        return cls(User(**fields["user"]), tuple(regions))


class Fate(enum.Enum):
    """What becomes of the code that named a replaced object."""

    MOVED = "moved"  # It follows the variable to its new object.
    RETIRED = "retired"  # It goes on naming the old one, but no live definition reaches it.
    LOCAL = "local"  # The same for a function's static, whose old body a thread may be running.
    RESTARTED = "restarted"  # It is built again, for a static that starts again in new storage.
    OVERWRITTEN = "overwritten"  # Nothing: the object stays, and takes a new value.


@dataclass(frozen=True)
class Replacement:
    """An object that a cell replaces, or is the last to name. Patches do not count as steps."""

    name: str
    fate: Fate
    old: Holder
    order: int  # greater for a later definition
    unused_from: int  # The cell does not use it from this step on.
    replaced_after: int  # how many steps are done once its successor is complete
    is_lost_midway: bool  # if the cell ends before that, even though it was not destroyed
    was_held: bool  # whether code that the program holds a pointer to, as a thread does, names it
    owns_only_memory: bool
    owns_threads: bool
    entries: frozenset[str]  # the functions that reach it, of those whose addresses are taken
    tables: tuple[tuple[str, int], ...]  # the vtables that do, with their sizes
    destructors: frozenset[str]  # the entries of its own
    # Variables that have no storage yet, and will point at it. If there are any, it must stay.
    unlinked_holders: tuple[User, ...]

    @property
    def symbol(self) -> str:
        return self.old.symbol

    def to_search_for(self) -> OldObject:
        is_named = self.fate in (Fate.RETIRED, Fate.LOCAL)
        code = (*((entry, 1) for entry in self.entries), *self.tables) if is_named else ()
        return OldObject(self.old.regions, code, self.owns_threads)

    @classmethod
    def decode(cls, fields: Fields) -> "Replacement":
        converted: Fields = {
            "fate": Fate(fields["fate"]),
            "old": Holder.decode(fields["old"]),
            "entries": frozenset(fields["entries"]),
            "tables": tuple(map(tuple, fields["tables"])),
            "destructors": frozenset(fields["destructors"]),
            "unlinked_holders": tuple(User(**each) for each in fields["unlinked_holders"]),
        }
        return cls(**{**fields, **converted})
