"""Source lines of addresses, from an object's DWARF. Import it late: pyelftools loads slowly."""

import io
import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from elftools.dwarf.descriptions import describe_form_class
from elftools.dwarf.ranges import BaseAddressEntry
from elftools.elf.elffile import ELFFile


@dataclass(frozen=True)
class SourceLocation:
    function: str | None  # None for the function that the symbol table names
    file: str
    line: int  # 0 if the optimiser merged several


class LineTable:
    """Takes an object whose symbols have their final addresses."""

    def __init__(self, data: bytes) -> None:
        file = ELFFile(io.BytesIO(data))
        self._dwarf: Any = file.get_dwarf_info() if file.has_section(".debug_line") else None

    def locations(self, address: int) -> list[SourceLocation]:
        """Where ``address`` is, and then the calls that were inlined there, innermost first."""
        for unit in self._dwarf.iter_CUs() if self._dwarf else ():
            program = self._dwarf.line_program_for_CU(unit)
            if row := _row(program, address):
                file, line = row
                locations = []
                for call in reversed(list(self._inlined(unit.get_top_DIE(), address))):
                    locations.append(SourceLocation(_name(call), _file(program, file), line))
                    file, line = _value(call, "DW_AT_call_file"), _value(call, "DW_AT_call_line")
                return [*locations, SourceLocation(None, _file(program, file), line)]
        return []

    def _inlined(self, parent: Any, address: int) -> Iterator[Any]:
        for entry in parent.iter_children():
            if entry.tag == "DW_TAG_namespace":
                yield from self._inlined(entry, address)
            elif any(address in each for each in self._ranges(entry)):
                if entry.tag == "DW_TAG_inlined_subroutine":
                    yield entry
                yield from self._inlined(entry, address)
                return

    def _ranges(self, entry: Any) -> Iterator[range]:
        if high := entry.attributes.get("DW_AT_high_pc"):
            low = _value(entry, "DW_AT_low_pc")
            is_length = describe_form_class(high.form) == "constant"
            yield range(low, high.value + (low if is_length else 0))
        elif "DW_AT_ranges" in entry.attributes:
            base = _value(entry.cu.get_top_DIE(), "DW_AT_low_pc")
            offset = _value(entry, "DW_AT_ranges")
            for item in self._dwarf.range_lists().get_range_list_at_offset(offset, entry.cu):
                if isinstance(item, BaseAddressEntry):
                    base = item.base_address
                else:
                    start = 0 if item.is_absolute else base
                    yield range(start + item.begin_offset, start + item.end_offset)


def _row(program: Any, address: int) -> tuple[int, int] | None:
    states = [entry.state for entry in program.get_entries() if entry.state]
    for state, after in itertools.pairwise(states):
        if not state.end_sequence and state.address <= address < after.address:
            return state.file, state.line
    return None


def _file(program: Any, index: int) -> str:
    first = 0 if program["version"] >= 5 else 1
    entry = program["file_entry"][index - first]
    # Folder 0 is the compiler's own, which is no part of a cell's name.
    folder = program["include_directory"][entry.dir_index - first] if entry.dir_index else b""
    return os.fsdecode(os.path.join(folder, entry.name))


def _name(entry: Any) -> str:
    while "DW_AT_name" not in entry.attributes:
        links = {"DW_AT_abstract_origin", "DW_AT_specification"} & entry.attributes.keys()
        if not links:
            return ""
        entry = entry.get_DIE_from_attribute(links.pop())
    name = entry.attributes.get("DW_AT_linkage_name") or entry.attributes["DW_AT_name"]
    return str(name.value.decode(errors="replace"))


def _value(entry: Any, attribute: str) -> int:
    return int(entry.attributes[attribute].value) if attribute in entry.attributes else 0
