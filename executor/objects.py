"""Relocatable ELF objects: what they define and need, and making them ready for the JIT.

Every cell passes through here, and pyelftools would take longer than all else that a small cell
costs. Only section headers and the symbol table are read.
"""

import struct
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from livecxx.executor.messages import Image

_IDENTITY = b"\x7fELF\x02\x01"
_SECTION_TABLE = struct.Struct("<40xQ12xHH")
_SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")
_RELOCATION = struct.Struct("<8xII8x")  # its type and its symbol

_SHT_SYMTAB, _SHT_RELA, _SHT_DYNSYM, _SHT_INIT_ARRAY, _SHT_FINI_ARRAY = 2, 4, 11, 14, 15
_R_X86_64_PLT32 = 4
_SHF_ALLOC = 2
_SHN_UNDEF, _SHN_ABS, _SHN_COMMON = 0, 0xFFF1, 0xFFF2
_STB_LOCAL, _STB_GLOBAL, _STB_WEAK, _STB_GNU_UNIQUE = 0, 1, 2, 10
_STT_OBJECT, _STT_FUNC, _STT_TLS, _STT_GNU_IFUNC = 1, 2, 6, 10

# Nothing refers to these, so JITLink drops them if they have no marker.
_UNMARKED = (".note", "__patchable_function_entries")
_FRAMES = ".eh_frame"
# It is reached by a 32-bit offset, so each object keeps its own: another's may be too far away.
_PERSONALITY_POINTER = "DW.ref."
_OF_A_CLASS = "_ZT"  # starts its vtables and type_info, of which any copy serves
_PROVIDED_BY_JITLINK = "_GLOBAL_OFFSET_TABLE_"
# ORC defines these two in every library, and compiles a module of its own if they are used.
_DSO_HANDLE, _ATEXIT, _OUR_ATEXIT = "__dso_handle", "atexit", "__livecxx_cell_atexit"


class BadObject(Exception):
    """An object that the JIT cannot link."""


class _Section(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    align: int
    entry_size: int


class ElfSymbol(NamedTuple):
    name: int
    info: int
    visibility: int
    section: int
    value: int
    size: int


class Definition(NamedTuple):
    """A function or a variable, at its offset in its section."""

    name: str
    section: int
    offset: int
    size: int


class Export(NamedTuple):
    name: str
    is_function: bool
    is_weak: bool
    size: int


class Rebinding(NamedTuple):
    """What becomes of a global symbol."""

    name: str
    is_import: bool = False  # Whether its uses are to bind elsewhere, though it is defined here.
    alias: str | None = None  # another name for the definition here
    weak_alias: str | None = None  # the same, unless something has that name already


class ObjectFile:
    def __init__(self, data: bytes) -> None:
        """Raises ``BadObject``."""
        if not data.startswith(_IDENTITY):
            raise BadObject("it is not a 64-bit ELF object")
        self._data = data
        try:
            self._table, count, names = _SECTION_TABLE.unpack_from(data)
            if not count:
                raise BadObject("it has too many sections")
            headers = data[self._table : self._table + count * _SECTION.size]
            self._sections = list(map(_Section._make, _SECTION.iter_unpack(headers)))
            self._section_names = self._contents(names)
            self._symtab = [each.type for each in self._sections].index(_SHT_SYMTAB)
            self._symbols = list(
                map(ElfSymbol._make, SYMBOL.iter_unpack(self._contents(self._symtab)))
            )
            self._names = self._contents(self._sections[self._symtab].link)
        except (struct.error, ValueError, IndexError) as error:
            raise BadObject("it is damaged") from error

    def loaded_sections(self) -> dict[int, int]:
        """The size of each section that ``image`` marks, by its index, in the markers' order."""
        return {
            index: section.size
            for index, section in enumerate(self._sections)
            if section.flags & _SHF_ALLOC
            and section.size
            and not self._section_name(index).startswith(_UNMARKED)
        }

    def definitions(self) -> Iterator[Definition]:
        for symbol in self._symbols:
            if symbol.info & 0xF in (_STT_OBJECT, _STT_FUNC) and symbol.section != _SHN_UNDEF:
                name = _string(self._names, symbol.name)
                yield Definition(name, symbol.section, symbol.value, symbol.size)

    def exports(self) -> Iterator[Export]:
        for name, symbol in self._globals():
            is_private = name.startswith(_PERSONALITY_POINTER)
            if symbol.section not in (_SHN_UNDEF, _SHN_ABS) and not is_private:
                binding, kind = divmod(symbol.info, 16)
                yield Export(name, kind == _STT_FUNC, binding != _STB_GLOBAL, symbol.size)

    def undefined(self) -> list[str]:
        return [name for name, symbol in self._globals() if symbol.section == _SHN_UNDEF]

    def addressed(self) -> set[str]:
        """The symbols that it uses in another way than to call them."""
        indices = {
            symbol
            for index, section in enumerate(self._sections)
            if section.type == _SHT_RELA
            for kind, symbol in _RELOCATION.iter_unpack(self._contents(index))
            if kind != _R_X86_64_PLT32
        }
        return {_string(self._names, self._symbols[index].name) for index in indices}

    def rebound(self, rebindings: Mapping[str, Rebinding]) -> bytes:
        """A copy in which global symbols have other names."""
        if not rebindings:
            return self._data
        names, symbols, added = bytearray(self._names), bytearray(), bytearray()

        def named(symbol: ElfSymbol, name: str, binding: int) -> bytes:
            start, info = len(names), binding << 4 | symbol.info & 0xF
            names.extend(name.encode() + b"\0")
            return SYMBOL.pack(*symbol._replace(name=start, info=info, visibility=0))

        for symbol in self._symbols:
            binding = symbol.info >> 4
            new = binding != _STB_LOCAL and rebindings.get(_string(self._names, symbol.name))
            if not new:
                symbols += SYMBOL.pack(*symbol)
                continue
            for alias, strength in ((new.alias, _STB_GLOBAL), (new.weak_alias, _STB_WEAK)):
                if alias and symbol.section != _SHN_COMMON:
                    added += named(symbol, alias, strength)
            if new.is_import:
                symbols += named(ElfSymbol(0, 0, 0, _SHN_UNDEF, 0, 0), new.name, _STB_GLOBAL)
            else:
                symbols += named(symbol, new.name, binding)
        tables = {self._symtab: symbols + added, self._sections[self._symtab].link: names}
        return bytes(self._with_sections(tables))

    def image(self, number: int) -> Image:
        """Make it ready to link. Objects that are linked together need different numbers.

        llvmlite tells only where global symbols went, so each section gains one as its marker.
        """
        names, symbols = bytearray(self._names), bytearray(self._contents(self._symtab))
        sections = self.loaded_sections()
        markers = {index: f"__livecxx_section.{number}.{index}" for index in sections}
        defined: list[str] = []
        replaceable: list[str] = []
        shared: list[tuple[str, int]] = []
        needed: list[str] = []
        optional: list[str] = []
        has_commons = False

        def intern(name: str) -> int:
            names.extend(name.encode() + b"\0")
            return len(names) - len(name) - 1

        for index, symbol in enumerate(self._symbols):
            binding, kind = divmod(symbol.info, 16)
            # JITLink accepts both, and silently gives wrong addresses.
            if kind in (_STT_TLS, _STT_GNU_IFUNC):
                what = "a thread-local variable" if kind == _STT_TLS else "an indirect function"
                raise BadObject(f"it uses {what}, which works only from a shared library")
            if binding == _STB_LOCAL or symbol.section == _SHN_ABS:
                continue
            name = _string(self._names, symbol.name)
            if name.startswith(_PERSONALITY_POINTER) and symbol.section != _SHN_UNDEF:
                local = symbol._replace(info=kind, visibility=0)
                SYMBOL.pack_into(symbols, index * SYMBOL.size, *local)
            elif symbol.section != _SHN_UNDEF:
                defined.append(name)
                if symbol.section == _SHN_COMMON:
                    has_commons = True
                    # JITLink ignores that one is hidden, and ORC then fails an assertion.
                    SYMBOL.pack_into(symbols, index * SYMBOL.size, *symbol._replace(visibility=0))
                if binding != _STB_GLOBAL or symbol.section == _SHN_COMMON:
                    replaceable.append(name)
                is_visible_variable = kind == _STT_OBJECT and not symbol.visibility
                if (
                    binding != _STB_GLOBAL
                    and is_visible_variable
                    and not name.startswith(_OF_A_CLASS)
                ):
                    shared.append((name, symbol.size))
            elif name == _DSO_HANDLE and sections:
                # One byte in, where no variable that serves as its own handle is likely to be.
                first = next(iter(sections))
                SYMBOL.pack_into(symbols, index * SYMBOL.size, symbol.name, 0, 0, first, 1, 0)
            elif name == _ATEXIT:
                renamed = symbol._replace(name=intern(_OUR_ATEXIT))
                SYMBOL.pack_into(symbols, index * SYMBOL.size, *renamed)
                needed.append(_OUR_ATEXIT)
            elif name != _PROVIDED_BY_JITLINK:
                (optional if binding == _STB_WEAK else needed).append(name)
        for index, marker in markers.items():
            symbols += SYMBOL.pack(intern(marker), _STB_GLOBAL << 4, 0, index, 0, 0)
        constructors, finalisers = (
            sorted(
                (each for each in sections if self._sections[each].type == kind), key=self._priority
            )
            for kind in (_SHT_INIT_ARRAY, _SHT_FINI_ARRAY)
        )
        data = self._with_sections(
            {self._symtab: symbols, self._sections[self._symtab].link: names}
        )
        for index in constructors + finalisers:
            # ORC knows these by name, and refuses two objects of one library that have them.
            undotted = self._sections[index]._replace(name=self._sections[index].name + 1)
            _SECTION.pack_into(data, self._table + index * _SECTION.size, *undotted)
        return Image(
            bytes(data),
            tuple(markers.values()),
            tuple(sections.values()),
            next((markers[i] for i in sections if self._section_name(i) == _FRAMES), None),
            has_commons,
            tuple(defined),
            tuple(replaceable),
            tuple(needed),
            tuple(optional),
            tuple((markers[index], sections[index] // 8) for index in constructors),
            tuple((markers[index], sections[index] // 8) for index in finalisers),
            tuple(shared),
        )

    def relocated_to(self, addresses: Mapping[int, int]) -> bytes:
        """A copy whose debugging data, once relocated, has these addresses for its sections."""
        symbols = bytearray()
        for symbol in self._symbols:
            value = symbol.value + addresses.get(symbol.section, 0)
            symbols += SYMBOL.pack(*symbol._replace(value=value))
        return bytes(self._with_sections({self._symtab: symbols}))

    def _globals(self) -> Iterator[tuple[str, ElfSymbol]]:
        for symbol in self._symbols:
            if symbol.info >> 4 != _STB_LOCAL:
                yield _string(self._names, symbol.name), symbol

    def _priority(self, index: int) -> int:
        suffix = self._section_name(index).rpartition(".")[2]
        return int(suffix) if suffix.isdecimal() else 1 << 16

    def _section_name(self, index: int) -> str:
        return _string(self._section_names, self._sections[index].name)

    def _contents(self, index: int) -> bytes:
        section = self._sections[index]
        return self._data[section.offset : section.offset + section.size]

    def _with_sections(self, contents: Mapping[int, bytearray]) -> bytearray:
        """A copy in which these sections have new contents, at its end."""
        data = bytearray(self._data)
        for index, content in contents.items():
            data += bytes(-len(data) % 8)
            header = self._sections[index]._replace(offset=len(data), size=len(content))
            _SECTION.pack_into(data, self._table + index * _SECTION.size, *header)
            data += content
        return data


def without_unique_symbols(library: bytes) -> bytearray:
    """A copy of a shared library whose GNU unique symbols are plain global ones."""
    copy = bytearray(library)
    table, count, _ = _SECTION_TABLE.unpack_from(library)
    headers = _SECTION.iter_unpack(library[table : table + count * _SECTION.size])
    symbols = next(each for each in map(_Section._make, headers) if each.type == _SHT_DYNSYM)
    for at in range(symbols.offset, symbols.offset + symbols.size, SYMBOL.size):
        symbol = ElfSymbol._make(SYMBOL.unpack_from(library, at))
        binding, kind = divmod(symbol.info, 16)
        if binding == _STB_GNU_UNIQUE:
            SYMBOL.pack_into(copy, at, *symbol._replace(info=_STB_GLOBAL << 4 | kind))
    return copy


def _string(table: bytes, start: int) -> str:
    return table[start : table.find(b"\0", start)].decode(errors="replace")
