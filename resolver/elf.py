"""The one reading of a shared object's headers, with pyelftools.

Only program headers are used, as the loader uses them, so section headers may be missing or wrong.
That rules out ``ELFFile``, which reads every section to make the dynamic segment, and builds its
parsers anew for each file; we take the parsers that it is made of.
"""

import functools
import struct
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from elftools.construct import Construct, ConstructError
from elftools.elf.enums import ENUM_DT_FLAGS_1
from elftools.elf.structs import ELFStructs

from livecxx.resolver.bloom import BloomFilter
from livecxx.resolver.files import ELF_IDENTITY_SIZE, File, Unusable, require_native
from livecxx.resolver.shared import GnuHash, SharedObject, SymbolTable, SysvHash, string_at
from livecxx.resolver.symbols import decode, replaces_the_c_library

_RELOCATION = struct.Struct("<12xI8x")  # the index of the symbol of an Elf64_Rela
_MAX_SEGMENTS = 256
_MAX_TAGS = 2048
_LONGEST_STRING = 65536


def called_functions(path: str) -> set[str]:
    """The symbols that a shared object calls through its PLT. Raises ``Unusable``."""
    with File(path) as file:
        dynamic, table = _Dynamic.of(file), read_shared_object(file).table
        if not (size := dynamic.value("DT_PLTRELSZ")):
            return set()
        relocations = file.read(dynamic.offset("DT_JMPREL"), size - size % _RELOCATION.size)
        return {table.name(file, index) for (index,) in _RELOCATION.iter_unpack(relocations)}


def read_shared_object(file: File) -> SharedObject:
    """Summarise a shared object. Raises ``Unusable`` for whatever ``dlopen`` could not use."""
    require_native(file.peek(0, ELF_IDENTITY_SIZE))
    dynamic = _Dynamic.of(file)
    flags = dynamic.value("DT_FLAGS_1") or 0
    # An interpreter does not mark a program: libc and libcap have one too.
    if flags & ENUM_DT_FLAGS_1["DF_1_PIE"]:
        raise Unusable("a program, not a library")
    if flags & ENUM_DT_FLAGS_1["DF_1_NOOPEN"]:
        raise Unusable("marked as not to be loaded at run time")

    hashes, bloom = _gnu_hash(dynamic) if dynamic.tags["DT_GNU_HASH"] else _sysv_hash(dynamic)
    if hashes.bucket_count == 0:
        raise Unusable("truncated or corrupt")
    table = SymbolTable(
        hashes,
        entries=dynamic.offset("DT_SYMTAB"),
        strings=dynamic.offset("DT_STRTAB"),
        strings_size=dynamic.value("DT_STRSZ") or 0,
        versions=dynamic.offset("DT_VERSYM") if dynamic.tags["DT_VERSYM"] else None,
    )
    bloom = bloom or BloomFilter.of(table.leading_names(file))
    return SharedObject(
        bloom,
        table,
        replaces_the_c_library(bloom, functools.partial(table.find, file)),
        soname=next(iter(dynamic.strings("DT_SONAME")), None),
        needed=dynamic.strings("DT_NEEDED"),
        rpath=dynamic.folders("DT_RPATH"),
        runpath=dynamic.folders("DT_RUNPATH"),
    )


@functools.cache
def _structs() -> ELFStructs:
    structs = ELFStructs(little_endian=True, elfclass=64)
    structs.create_basic_structs()
    structs.create_advanced_structs()
    return structs


def _parse(layout: Construct, file: File, offset: int, size: int) -> Any:
    try:
        return layout.parse(file.read(offset, size))
    except ConstructError as error:
        raise Unusable("truncated or corrupt") from error


@dataclass(frozen=True)
class _Dynamic:
    """A file's dynamic tags, and the segments that turn their addresses into offsets."""

    file: File
    loads: list[Any]
    tags: defaultdict[str, list[int]]

    @classmethod
    def of(cls, file: File) -> "_Dynamic":
        structs = _structs()
        header = _parse(structs.Elf_Ehdr, file, 0, structs.Elf_Ehdr.sizeof())
        if header.e_type == "ET_REL":
            raise Unusable("an object file; put it in an archive with ar rcs")
        if header.e_type != "ET_DYN":
            raise Unusable("not a shared library")
        size = structs.Elf_Phdr.sizeof()
        if header.e_phentsize != size or header.e_phnum > _MAX_SEGMENTS:
            raise Unusable("truncated or corrupt")
        segments = [
            _parse(structs.Elf_Phdr, file, header.e_phoff + index * size, size)
            for index in range(header.e_phnum)
        ]
        loads = [segment for segment in segments if segment.p_type == "PT_LOAD"]
        # The loader would map the missing pages, and die of SIGBUS on touching them.
        if any(s.p_filesz and s.p_offset + s.p_filesz > file.stamp.size for s in loads):
            raise Unusable("truncated or corrupt")
        table = next((s for s in segments if s.p_type == "PT_DYNAMIC" and s.p_filesz), None)
        if table is None:
            raise Unusable("a stub or a file of debug information, with nothing to load")

        tags = defaultdict[str, list[int]](list)
        size = structs.Elf_Dyn.sizeof()
        for index in range(min(table.p_filesz // size, _MAX_TAGS)):
            tag = _parse(structs.Elf_Dyn, file, table.p_offset + index * size, size)
            if tag.d_tag == "DT_NULL":
                break
            tags[tag.d_tag].append(tag.d_val)
        return cls(file, loads, tags)

    def value(self, tag: str) -> int | None:
        return next(iter(self.tags[tag]), None)

    def offset(self, tag: str) -> int:
        """Where in the file the table lies that ``tag`` points at."""
        if (address := self.value(tag)) is not None:
            for segment in self.loads:
                if 0 <= address - segment.p_vaddr < segment.p_filesz:
                    return int(address - segment.p_vaddr + segment.p_offset)
        raise Unusable(f"its {tag} table is missing")

    def strings(self, tag: str) -> tuple[str, ...]:
        table = self.offset("DT_STRTAB")
        return tuple(
            decode(string_at(self.file.peek(table + offset, _LONGEST_STRING), 0))
            for offset in self.tags[tag]
        )

    def folders(self, tag: str) -> tuple[str, ...]:
        return tuple(folder for path in self.strings(tag) for folder in path.split(":") if folder)


def _gnu_hash(dynamic: _Dynamic) -> tuple[GnuHash, BloomFilter]:
    start = dynamic.offset("DT_GNU_HASH")
    bucket_count, first_hashed, words, shift = struct.unpack("<4I", dynamic.file.read(start, 16))
    if words.bit_count() != 1:
        raise Unusable("truncated or corrupt")
    bloom = BloomFilter(dynamic.file.read(start + 16, 8 * words), shift)
    return GnuHash(start + 16 + 8 * words, bucket_count, first_hashed), bloom


def _sysv_hash(dynamic: _Dynamic) -> tuple[SysvHash, None]:
    start = dynamic.offset("DT_HASH")
    bucket_count, symbol_count = struct.unpack("<2I", dynamic.file.read(start, 8))
    return SysvHash(start + 8, bucket_count, symbol_count), None
