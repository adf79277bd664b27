"""Choosing and loading libraries, until a link has all its symbols."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path

from livecxx.executor import log
from livecxx.executor.stub_library import needing
from livecxx.kernel import cache
from livecxx.kernel.session.errors import LinkError, UsageError
from livecxx.kernel.session.linking.exports import CellExports
from livecxx.kernel.session.linking.missing import CLASS_DATA, MissingSymbol, missing_symbols_error
from livecxx.kernel.session.linking.origins import SymbolOrigin, headers
from livecxx.kernel.session.mangling import demangle, shorten
from livecxx.kernel.session.running.runner import Runner
from livecxx.resolver import (
    EXHAUSTIVE,
    LibraryInfo,
    LibraryResolver,
    LibraryState,
    PathKind,
    SymbolQuery,
    Unusable,
)

Origins = Callable[[Sequence[str]], Mapping[str, SymbolOrigin]]

# ORC's words for any relocation that fails. All that follows them is a list of our own symbols.
_JIT_REFUSAL = "Failed to materialize"
_NOT_PIC = "the JIT cannot place its code; was it compiled with -fPIC?"
_LONGEST_LIST = 200  # characters
_NO_MACHINE_CODE = "its member has no machine code; was it compiled with -flto?"


@dataclass(frozen=True)
class LoadedLibrary:
    """A library that a session has loaded, and why."""

    library: LibraryInfo
    symbol: str | None = None  # None if the user asked for the library
    needed_by: LibraryInfo | None = None  # None if a cell needed the symbol
    awaited: tuple[str, ...] = ()  # the functions that it calls, and that nothing has declared yet
    member: bytes = field(default=b"", repr=False)  # that was linked, if the archive is the user's

    @property
    def reason(self) -> str:
        if self.symbol is None:
            return "on request"
        user = f", which {self.needed_by.name} needs" if self.needed_by else ""
        return f"for {demangle(self.symbol)}{user}"

    @property
    def is_preferred(self) -> bool:
        """Whether it is searched before those that were loaded earlier."""
        return self.symbol is None and not self.library.is_archive

    @property
    def notices(self) -> Iterator[str]:
        """The lines that tell the user, unless they asked, or a compiler would link it unasked."""
        if self.symbol is not None and self.library.kind is not PathKind.TOOLCHAIN:
            verb = "Linked" if self.library.is_archive else "Loaded"
            yield f"{verb} {self.library.path} {self.reason}"
        if self.awaited:
            names = shorten(", ".join(map(demangle, self.awaited)), _LONGEST_LIST)
            yield f"{self.library.name} calls {names}, which no library defines: a cell may"


class Loader:
    """Loads libraries into a session's executor."""

    def __init__(self, runner: Runner, origins: Origins) -> None:
        self.runner = runner
        self.origins = origins
        index = cache.optional_folder("libraries")
        self.resolver = LibraryResolver((), cache_folder=Path(index) if index else None)
        self.held_back: Set[str] = frozenset()  # files whose edits could not be taken up
        self._builds: defaultdict[Path, list[LibraryInfo]] = defaultdict(list)

    def supply(
        self,
        missing: Sequence[str],
        relink: Callable[[], Sequence[str]],
        exports: CellExports | None,
    ) -> list[LoadedLibrary]:
        """Load libraries until ``relink`` misses nothing. Raises ``LinkError``."""
        attempt = _Attempt(self, exports)
        while missing:
            attempt.link_members(attempt.provide(missing))
            missing = relink()
        return attempt.loaded

    def choose(self, symbols: Sequence[str]) -> list[LibraryInfo]:
        """The best library for each symbol, unless one that was chosen before defines it too."""
        query, chosen = _Attempt(self, None).resolve(symbols), []
        for symbol in symbols:
            choices = [each.library for each in query.candidates[symbol] if each.is_eligible]
            if not any(each in chosen for each in choices):
                chosen += choices[:1]
        return chosen

    def find(self, name: str) -> list[LibraryInfo]:
        try:
            return self.resolver.find_library(name)
        except Unusable as error:
            raise UsageError(f"cannot load {name}: {error}") from error

    def load(self, name: str, exports: CellExports | None) -> list[LoadedLibrary]:
        """Load what the user names. An archive is kept, to give its members as they are needed."""
        attempt = _Attempt(self, exports)
        try:
            for library in self.find(name):
                if not library.is_archive:
                    attempt.open(library, first=True)
                attempt.record(LoadedLibrary(library, awaited=attempt.take_awaited()))
        except Unusable as error:
            raise UsageError(f"cannot load {name}: {error}") from error
        return attempt.loaded

    def dlopen_path(self, library: LibraryInfo) -> str:
        """What to give ``dlopen``: a path that no earlier build of ``library`` was opened by.

        For a path that it has seen, ``dlopen`` gives what it loaded then, and reads no file.
        """
        if library.is_runtime and library.soname:
            return library.soname  # A path would bring a second copy of what is there already.
        builds = self._builds[library.path]
        if library not in builds:
            builds.append(library)
        return os.path.join(library.path.parent, *[os.curdir] * builds.index(library), library.name)


class _Attempt:
    """The loading for one link, or for one library that the user names."""

    def __init__(self, loader: Loader, exports: CellExports | None) -> None:
        self.loaded: list[LoadedLibrary] = []
        self._exports = exports  # None while a cell runs
        self._awaited: list[str] = []
        self._loader, self._runner, self._resolver = loader, loader.runner, loader.resolver
        self._failures: dict[LibraryInfo, str] = {}
        self._offered: set[tuple[LibraryInfo, str]] = set()
        self._opening: list[LibraryInfo] = []  # Each waits for a symbol of the next.

    def provide(self, symbols: Sequence[str]) -> dict[bytes, LibraryInfo]:
        """Give the archive members that define ``symbols``, or load one shared object for them.

        It stops at one shared object, since that affects the ranking of the next, and may load it.
        """
        unhelpful = {
            each for each, symbol in self._offered if each.is_archive and symbol in symbols
        }
        self._rule_out(unhelpful - self._failures.keys(), _NO_MACHINE_CODE)
        query = self.resolve(symbols)
        if undefined := [symbol for symbol in symbols if not self._choices(query, symbol)]:
            raise self._error(query, undefined)
        members: dict[bytes, LibraryInfo] = {}
        # The user's libraries go first, so that no other takes a symbol that they define.
        # Then a function goes before a vtable, as the better reason to tell the user.
        order = {s: (self._choices(query, s)[0].kind, s.startswith(CLASS_DATA)) for s in symbols}
        for symbol in sorted(symbols, key=order.__getitem__):
            for library in self._choices(query, symbol):
                # No pair is tried twice, so every link ends even if the loader disagrees with us.
                self._offered.add((library, symbol))
                if not library.is_archive and self._try_to_open(library, symbol):
                    return members
                if library.is_archive and (member := self._try_to_extract(library, symbol)):
                    members[member] = library
                    break
            else:
                raise self._error(query, [symbol])
        return members

    def link_members(self, members: dict[bytes, LibraryInfo]) -> None:
        """Link archive members with whatever they need, or rule their archives out."""
        while members:
            try:
                missing = self._runner.load_objects(list(members))
            except LinkError as error:
                is_vague = error.summary.startswith(_JIT_REFUSAL)
                self._rule_out(set(members.values()), _NOT_PIC if is_vague else error.summary)
                return
            if not missing:
                return
            if not self._export_to_members(missing, next(iter(members.values()))):
                members |= self.provide(missing)

    def take_awaited(self) -> tuple[str, ...]:
        taken, self._awaited = self._awaited, []
        return tuple(taken)

    def open(self, library: LibraryInfo, first: bool = False) -> None:
        """Load a shared object, and those of its dependencies that ld.so does not find."""
        if library.name.startswith("libpython3"):
            raise Unusable("cells run in a Python process, which cannot embed a second Python")
        try:
            self._runner.load(self._loader.dlopen_path(library), first, self._wanted([library]))
        except LinkError as error:
            self._opening.append(library)
            try:
                self._open_with_dependencies(library, first, error)
            finally:
                self._opening.pop()

    def record(self, entry: LoadedLibrary) -> None:
        self.loaded.append(entry)
        self._resolver.manager.set_loaded([*self._resolver.manager.loaded, entry.library])

    def resolve(self, symbols: Sequence[str]) -> SymbolQuery:
        query = self._resolver.resolve(symbols, policy=EXHAUSTIVE)
        if query.unresolved:
            self._resolver.admit_archives(query.unresolved)
            query = self._resolver.resolve(symbols, policy=EXHAUSTIVE)
        contested = [symbol for symbol in symbols if len(self._choices(query, symbol)) > 1]
        if contested and (known := headers(self._loader.origins(contested))):
            return self._resolver.resolve(symbols, headers=known, policy=EXHAUSTIVE)
        return query

    def _wanted(self, libraries: Iterable[LibraryInfo]) -> list[tuple[str, str]]:
        """The files that these libraries' names must mean, and those of their dependencies."""
        named = [(each.soname, each) for each in libraries]
        named += [
            (each.name, each.library)
            for _, library in named
            for each in self._resolver.dependencies(library)
            if each.library
        ]
        return [(name, each.location) for name, each in named if name and not each.is_runtime]

    def _export_to_members(self, missing: Sequence[str], archive: LibraryInfo) -> bool:
        """Give an archive's members what cells define. False if that is nothing that they lack."""
        if self._exports and (defined := self._exports.defined(missing)):
            self._exports.export(defined, archive.name)
            return True
        return False

    def _leave_to_cells(self, symbol: str, library: LibraryInfo, is_named: bool) -> bool:
        """Whether ``library`` may be loaded before a cell defines the function ``symbol``."""
        from livecxx.resolver.elf import called_functions  # pyelftools loads slowly.

        if self._exports and self._exports.is_declared(symbol):
            return True
        if not (self._exports and is_named and symbol in called_functions(library.location)):
            return False
        self._awaited.append(symbol)
        return True

    def _choices(self, query: SymbolQuery, symbol: str) -> list[LibraryInfo]:
        return [
            candidate.library
            for candidate in query.candidates[symbol]
            if candidate.is_eligible
            and candidate.library not in self._failures
            and (candidate.library, symbol) not in self._offered
        ]

    def _rule_out(self, archives: set[LibraryInfo], reason: str) -> None:
        blamed = {each for each in archives if each.kind is not PathKind.TOOLCHAIN} or archives
        for archive in blamed:
            log.debug("cannot link %s: %s", archive.path, reason)
            self._failures[archive] = reason
        self.loaded = [entry for entry in self.loaded if entry.library not in blamed]
        self._offered = {pair for pair in self._offered if pair[0] not in archives}

    def _try_to_extract(self, archive: LibraryInfo, symbol: str) -> bytes | None:
        try:
            if archive.location in self._loader.held_back:
                raise Unusable("its old build is still in force")
            member = archive.member(symbol)
        except Unusable as error:
            log.debug("cannot read %s: %s", archive.path, error)
            self._failures[archive] = str(error)
            return None
        self.record(
            LoadedLibrary(archive, symbol, member=b"" if archive.kind.installed else member)
        )
        return member

    def _try_to_open(self, library: LibraryInfo, symbol: str) -> bool:
        try:
            for dependency in self._resolver.dependencies(library):
                needed = dependency.library
                if needed and needed.is_interposer and needed.state is not LibraryState.LOADED:
                    raise Unusable(f"it needs {needed.name}, which replaces parts of the C library")
            self.open(library)
        except Unusable as error:
            log.debug("cannot load %s: %s", library.path, error)
            self._failures[library] = str(error)
            return False
        self.record(LoadedLibrary(library, symbol, self._opening[-1] if self._opening else None))
        return True

    def _open_with_dependencies(
        self, library: LibraryInfo, first: bool, refusal: LinkError
    ) -> None:
        for dependency in self._resolver.dependencies(library):
            if dependency.library is None:
                raise Unusable(f"it needs {dependency.name}, which is on no search path")
        in_cycle = False
        query = self._resolver.resolve(self._resolver.undefined_symbols(library), policy=EXHAUSTIVE)
        of_cells = dict(self._exports.defined(query.symbols)) if self._exports else {}
        for symbol in query.symbols:
            choices = [each for each in self._choices(query, symbol) if not each.is_archive]
            if any(each.is_runtime for each in choices):
                of_cells.pop(symbol, None)
            if symbol in of_cells or any(
                each.is_runtime or each.state is LibraryState.LOADED for each in choices
            ):
                continue
            if any(each in self._opening for each in choices):
                in_cycle = True
            elif not any(self._try_to_open(each, symbol) for each in choices):
                if not self._leave_to_cells(symbol, library, is_named=first):
                    raise Unusable(
                        f"it needs {demangle(symbol)}, which no cell or shared library provides"
                    )
                of_cells[symbol] = True
        try:
            if self._exports and of_cells:
                self._exports.export(of_cells, library.name)
            self._open_together(self._opening if in_cycle else [library], first)
        except LinkError as error:
            raise Unusable(error.summary) from refusal

    def _open_together(self, libraries: Sequence[LibraryInfo], first: bool) -> None:
        paths, names, folders = [], [], []
        for library in libraries:
            paths.append(self._loader.dlopen_path(library))
            for dependency in self._resolver.dependencies(library):
                if dependency.folder and dependency.library and not dependency.library.is_runtime:
                    names.append(dependency.name)
                    folders.append(dependency.folder)
        with tempfile.NamedTemporaryFile(prefix="livecxx-", suffix=".so") as group:
            group.write(needing(dict.fromkeys(paths + names), dict.fromkeys(folders)))
            group.flush()
            self._runner.load(group.name, first, self._wanted(libraries))

    def _error(self, query: SymbolQuery, symbols: Sequence[str]) -> LinkError:
        origins = self._loader.origins(symbols)
        missing = [
            MissingSymbol(symbol, origins.get(symbol), query.candidates[symbol])
            for symbol in symbols
        ]
        return missing_symbols_error(missing, self._failures, self._resolver)
