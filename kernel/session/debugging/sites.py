"""From the number of a site to its frame, and from a line to its sites."""

import os
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from pathlib import Path

from livecxx.kernel.session.compiling.frame_tables import FrameTable, Site, SiteKind
from livecxx.kernel.session.debugging.stops import Frame, Variable
from livecxx.kernel.session.debugging.wire import RawFrame

ArrayType = Callable[[int, Sequence[int], bool], int]  # as ``TypeTable.array_of``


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
        """Where a breakpoint stops. If no statement starts on its line, it moves to one."""
        tables = self._by_cell[cell]
        if not any(_on_line(table, line) for table in tables):
            around = [table for table in tables if line in table.shown]
            inner = max(around, key=lambda table: table.order, default=None)
            if inner and inner.name:  # Each instance of a template has a table.
                tables = [table for table in around if table.order == inner.order]
            else:  # Top-level code goes on in the next statement.
                tables = [table for table in tables if inner and not table.name]
            sites = (s for table in tables for s in table.sites if s.kind is not SiteKind.ENTRY)
            line = min((site.line for site in sites if site.last_line >= line), default=line)
        for table in tables:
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
        # A `static` that nothing uses has no room, and a reference may be yet to be stored.
        if address or (slot.is_reference and site.kind is not SiteKind.ENTRY):
            lengths = words[index + 1 : index + 1 + slot.lengths]
            type_id = (
                array_type(slot.type_id, lengths, slot.is_pointer) if lengths else slot.type_id
            )
            yield Variable(slot.name, type_id, address, slot.is_argument, slot.is_reference)


def _on_line(table: FrameTable, line: int) -> list[Site]:
    return [site for site in table.sites if site.line == line and site.kind is not SiteKind.ENTRY]


def _once_for_each_pass(sites: Sequence[Site]) -> Sequence[Site]:
    """The first site of a line, and one that is reached in each round of a loop on that line."""
    rounds = [index for index, site in enumerate(sites) if site.kind is SiteKind.ROUND and index]
    again = sites[rounds[-1] : rounds[-1] + 2][-1:] if rounds else ()
    return [*sites[:1], *again]
