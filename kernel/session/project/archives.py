"""The members of the user's static archives, as object files that a new build can replace.

The loader links members under their plain names. They join the program only once an archive has
been built again, so a session that rebuilds none pays nothing.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping

from livecxx.executor import log
from livecxx.executor.objects import BadObject
from livecxx.kernel.session.compiling.queries import Queries
from livecxx.kernel.session.errors import LinkError
from livecxx.kernel.session.project.command import Command
from livecxx.kernel.session.project.program import Definition, Module, Program
from livecxx.kernel.session.project.translation import Translation
from livecxx.resolver import LibraryInfo, Unusable
from livecxx.resolver.symbols import Key

_numbers = itertools.count()  # A member's name need not be unique, so its path has none.


def adopted(program: Program, members: Iterable[tuple[str, bytes]], queries: Queries) -> Program:
    """``program`` with members that the loader has linked, each given with its archive's path."""
    modules = [_module(archive, code) for archive, code in members]
    # Of an inline function, the plain name leads to a member's copy only if cells have none.
    inline = {name for each in modules for name, s in each.symbols.items() if s.is_local}
    imported = set(queries.imports(inline)[0]) if inline else set()
    definitions = dict(program.definitions)
    for module in modules:
        for name, symbol in module.symbols.items():
            if not symbol.is_local or name in imported:
                imported.discard(name)
                definition = Definition(name, symbol, module.translation)
                definitions.setdefault(module.key(name), definition)
    return Program({**program.modules, **{m.path: m for m in modules}}, definitions, program.links)


def successors(program: Program, archive: LibraryInfo) -> list[Module]:
    """What a new build puts in the place of the linked members. Raises ``LinkError``.

    A member is known by its symbols. One that has no successor gives way to an empty module.
    """
    old = [each for each in program.modules.values() if each.archive == archive.location]
    try:
        heirs = {each: list(_members(archive, _own_symbols(each))) for each in old if each.code}
    except Unusable as error:
        raise LinkError(f"cannot read {archive.name}: {error}") from error
    unclaimed = dict.fromkeys(code for codes in heirs.values() for code in codes)
    edited = [each for each in heirs if each.code not in unclaimed]
    for each in heirs:
        unclaimed.pop(each.code, None)
    modules = []
    for each in edited:
        code = next((code for code in heirs[each] if code in unclaimed), b"")
        unclaimed.pop(code, None)
        modules.append(_module(archive.location, code, each.path))
    return modules + [_module(archive.location, code) for code in unclaimed]


def defining(archives: Iterable[LibraryInfo], symbols: Collection[str]) -> dict[str, LibraryInfo]:
    """The first archive that defines each symbol, if one does."""
    found: dict[str, LibraryInfo] = {}
    for archive in archives:
        with log.suppress(Unusable):  # It is gone, or its new build is held back.
            for symbol in archive.find(map(Key.of, symbols)):
                found.setdefault(symbol.name, archive)
    return found


def extract(wanted: Mapping[str, LibraryInfo]) -> list[Module]:
    """The members that define these symbols. Raises ``LinkError``."""
    modules: list[Module] = []
    for symbol, archive in wanted.items():
        if not any(symbol in each.symbols for each in modules):
            try:
                modules.append(_module(archive.location, archive.member(symbol)))
            except Unusable as error:
                raise LinkError(f"cannot read {archive.name}: {error}") from error
    return modules


def _own_symbols(module: Module) -> list[str]:
    return [name for name, each in module.symbols.items() if not each.is_weak] or [*module.symbols]


def _members(archive: LibraryInfo, symbols: Iterable[str]) -> Iterator[bytes]:
    yield from dict.fromkeys(archive.member(s.name) for s in archive.find(map(Key.of, symbols)))


def _module(archive: str, code: bytes, path: str = "") -> Module:
    command = Command(path or f"{archive}({next(_numbers)})", "")
    translation = Translation(command, frozenset(), is_prebuilt=True)
    try:
        translation = Translation.of_object(command, code, ()) if code else translation
    except BadObject as error:
        raise LinkError(f"cannot link a member of {archive}: {error}") from error
    return Module(translation, code, is_explicit=False, archive=archive)
