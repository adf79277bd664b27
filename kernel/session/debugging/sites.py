"""From the number of a site to its frame, and from a line to its sites."""

import os
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from pathlib import Path

from livecxx.kernel.session.compiling.frame_tables import FrameTable, Site, SiteKind
from livecxx.kernel.session.debugging.stops import Frame, Variable
from livecxx.kernel.session.debugging.wire import RawFrame

ArrayType = Callable[[int, int], int]  # from an element's type and a length


class Sites:
    """A table's file is one of ``cells``, or else a header that is seen from ``folder``."""

    def __init__(self, tables: Iterable[FrameTable], cells: Container[str], folder: Path) -> None:
        self._by_number: dict[int, tuple[str, FrameTable, Site]] = {}
        self._by_cell: defaultdict[str, list[FrameTable]] = defaultdict(list)
        for table in tables:
            file = table.shown.file
            cell = file if file in cells else os.path.abspath(folder / file)
            self._by_cell[cell].append(table)
            self._by_number |= {site.number: (cell, table, site) for site in table.sites}

    def frames(self, stack: Iterable[RawFrame], array_type: ArrayType) -> Iterator[Frame]:
        """As far as they make sense: a cell may have written over its own stack."""
        for raw in stack:
            if raw.site not in self._by_number:
                return
            cell, table, site = self._by_number[raw.site]
            if len(raw.slots) != len(table.slots):
                return
            variables = list(_variables(table, site, raw.slots, array_type))
            yield Frame(cell, variables, table, site, raw.slots_address)

    def at_line(self, cell: str, line: int) -> Iterator[tuple[FrameTable, Site]]:
        """Where a breakpoint stops. On a line of a function that has no code, it moves down."""
        around = [table for table in self._by_cell[cell] if line in table.shown]
        if not any(_on_line(table, line) for table in around):
            around = sorted(around, key=lambda table: table.order)[-1:]
            later = (site.line for table in around for site in table.sites if site.line > line)
            line = min(later, default=line)
        for table in around:
            yield from ((table, site) for site in _once_for_each_pass(_on_line(table, line)))

    def local_names(self, cell: str) -> set[str]:
        return {slot.name for table in self._by_cell[cell] for slot in table.slots}

    def undefined_at(self, frame: Frame) -> set[str]:
        """The variables that its cell has yet to define, when top-level code is at ``frame``."""
        return {
            name
            for table in self._by_cell[frame.cell]
            if table.order > frame.table.order or table.sites == frame.table.sites
            for name in table.defines
        }


def _variables(
    table: FrameTable, site: Site, words: Sequence[int], array_type: ArrayType
) -> Iterator[Variable]:
    for index in table.visible_at(site):
        slot, address = table.slots[index], words[index]
        if address or slot.is_reference:  # A `static` that nothing uses has no room.
            type_id = (
                array_type(slot.type_id, words[index + 1]) if slot.has_length else slot.type_id
            )
            yield Variable(slot.name, type_id, address, slot.is_argument, slot.is_reference)


def _on_line(table: FrameTable, line: int) -> list[Site]:
    return [site for site in table.sites if site.line == line and site.kind is not SiteKind.ENTRY]


def _once_for_each_pass(sites: Sequence[Site]) -> Sequence[Site]:
    """The first site of a line, and one that is reached in each round of a loop on that line."""
    rounds = [index for index, site in enumerate(sites) if site.kind is SiteKind.ROUND and index]
    again = sites[rounds[-1] : rounds[-1] + 2][-1:] if rounds else ()
    return [*sites[:1], *again]
