"""Linking a cell, and the libraries that a session has loaded for that.

A cell that needs no new library uses only this module, so the resolver and the rest of this package
are imported when they are first needed.
"""

from __future__ import annotations

import contextlib
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from typing import TYPE_CHECKING

from livecxx.executor import log
from livecxx.kernel.session.errors import CompileError, LinkError, UsageError
from livecxx.kernel.session.journal import Participant
from livecxx.kernel.session.linking.exports import CellDropped, CellExports

if TYPE_CHECKING:
    from livecxx.executor.messages import Unit
    from livecxx.kernel.session.compiling.compiled import CompiledCell
    from livecxx.kernel.session.compiling.compiler import Compiler
    from livecxx.kernel.session.config import SessionConfig
    from livecxx.kernel.session.console import Console
    from livecxx.kernel.session.linking.loader import LoadedLibrary, Loader
    from livecxx.kernel.session.linking.origins import SymbolOrigin
    from livecxx.kernel.session.running.runner import Runner
    from livecxx.resolver import LibraryInfo, LibraryResolver

_WARM_UP_DELAY = 5.0  # seconds; long enough not to compete with the launch and the first cells


class Libraries(Participant[tuple[int, int, int]]):
    """Links cells, and loads the libraries that they need."""

    def __init__(self, config: SessionConfig, compiler: Compiler, runner: Runner) -> None:
        self._config = config
        self._compiler = compiler
        self._runner = runner
        self.link_with_sources: Callable[[Sequence[Unit], Console], None] | None = None
        self.held_back: Set[str] = frozenset()  # files whose edits could not be taken up
        self._loader: Loader | None = None
        self._exports: CellExports | None = None  # None while a cell runs
        self._loaded: list[LoadedLibrary] = []
        self._flags_loaded = 0  # how many of the session's -l flags
        self._members: list[tuple[str, bytes]] = []
        self._warm_up = threading.Timer(_WARM_UP_DELAY, _warm_the_cache)
        self._warm_up.daemon = True
        self._warm_up.start()

    @property
    def loaded(self) -> Sequence[LoadedLibrary]:
        """What was loaded and why, in order."""
        return tuple(self._loaded)

    @property
    def members(self) -> Sequence[tuple[str, bytes]]:
        """What was linked from the user's archives, in order, each with its archive's path."""
        return tuple(self._members)

    @property
    def has_own(self) -> bool:
        """Whether one is the user's, and not installed."""
        return any(not entry.library.kind.installed for entry in self._loaded)

    @property
    def in_search_order(self) -> Sequence[LoadedLibrary]:
        """``loaded`` in the order of symbol lookup: what the user asked for last comes first."""
        asked = [entry for entry in self._loaded if entry.is_preferred]
        return (*reversed(asked), *(entry for entry in self._loaded if not entry.is_preferred))

    def resolver(self) -> LibraryResolver:
        """The session's resolver, with its present search paths and loaded libraries."""
        return self._current_loader().resolver

    def origins(self, symbols: Sequence[str]) -> Mapping[str, SymbolOrigin]:
        """Where the symbols that the session's code mentions were declared."""
        from livecxx.kernel.session.linking.origins import locate

        with log.suppress(CompileError):  # They only refine a choice or a message.
            return locate(self._compiler.queries.declarations(symbols), self._config.folder)
        return {}

    def link_cell(self, compile_cell: Callable[[], CompiledCell], console: Console) -> CompiledCell:
        """Compile a cell, and link it. It is compiled again if a library needs the cells' code."""
        cell = compile_cell()
        with self._exporting() as exports:
            while True:
                exports.has_cell = True
                self.load_flagged(console)
                for name in cell.libraries:
                    self._load(name, console)
                with contextlib.suppress(CellDropped):
                    exports.check_cell()
                    self.link(cell.units, console)
                    return cell
                self._link_exports(exports, console)
                cell = compile_cell()

    def link(self, units: Sequence[Unit], console: Console) -> None:
        """Link units, with whatever sources and libraries that takes. Raises ``LinkError``."""
        (self.link_with_sources or self.link_as_is)(units, console)

    def link_as_is(self, units: Sequence[Unit], console: Console) -> None:
        """As ``link``, with libraries alone."""
        exports = self._exports
        had_cell = bool(exports and exports.has_cell)

        def relink() -> Sequence[str]:
            if exports and had_cell and not exports.has_cell:
                return ()
            missing = self._runner.link(units)
            has_files = missing and any(unit.object for unit in units)
            if has_files and exports and (defined := exports.defined(missing)):
                exports.export(defined, "a file")
                return relink()
            return missing

        if missing := relink():
            log.debug("looking for libraries that define %s", missing)
            self._record(self._current_loader().supply(missing, relink, exports), console)
        if exports and had_cell:
            exports.check_cell()

    def load(self, name: str, console: Console) -> None:
        """Load a library by its path, its file's name, or the name that ``-l`` would take."""
        with self._exporting() as exports:
            self._load(name, console)
            self._link_exports(exports, console)

    def next_build(self, old: LibraryInfo) -> tuple[LibraryInfo, str]:
        """What has taken the place of ``old`` on disk, and the path to open it by.

        Raises ``UsageError``.
        """
        loader = self._current_loader()
        loader.dlopen_path(old)  # Another library may have brought it in, by this path.
        new, *_ = loader.find(old.location)
        return new, loader.dlopen_path(new)

    def best_for(self, symbols: Sequence[str]) -> list[LibraryInfo]:
        """The libraries that would be loaded for these symbols. None of them is."""
        return self._current_loader().choose(symbols) if symbols else []

    def load_flagged(self, console: Console) -> None:
        """Load the libraries that ``-l`` flags name, and that are not loaded yet."""
        for flag in self._config.libraries[self._flags_loaded :]:
            try:
                self._load(flag, console)
            except (LinkError, UsageError):
                del self._config.libraries[self._flags_loaded]  # or it would fail every cell
                raise
            self._flags_loaded += 1

    def check(self, name: str) -> None:
        """Raises ``UsageError`` unless there is a library of that name."""
        self._current_loader().find(name)

    def mark(self) -> tuple[int, int, int]:
        return len(self._loaded), len(self._members), self._flags_loaded

    def restore(self, mark: tuple[int, int, int]) -> None:
        count, members, self._flags_loaded = mark
        del self._members[members:]
        del self._loaded[count:]

    def reset(self) -> None:
        self.restore((0, 0, 0))

    def close(self) -> None:
        self._warm_up.cancel()

    @contextlib.contextmanager
    def _exporting(self) -> Iterator[CellExports]:
        self._exports = CellExports(self._compiler, self._runner)
        try:
            yield self._exports
        finally:
            self._exports = None

    def _link_exports(self, exports: CellExports, console: Console) -> None:
        exports.link_rest(lambda units: self.link(units, console))

    def _load(self, name: str, console: Console) -> None:
        if "/" in name:
            name = str(self._config.path(name))
        self._record(self._current_loader().load(name, self._exports), console)

    def _current_loader(self) -> Loader:
        from livecxx.kernel.session.linking.loader import Loader
        from livecxx.kernel.session.linking.search import search_paths

        if self._loader is None:
            self._warm_up.cancel()
            self._loader = Loader(self._runner, self.origins)
        config, resolver = self._config, self._loader.resolver
        resolver.scanner.paths = search_paths(
            config.library_paths, config.environment, config.folder
        )
        resolver.manager.set_loaded(entry.library for entry in self._loaded)
        self._loader.held_back = self.held_back
        return self._loader

    def _record(self, entries: Sequence[LoadedLibrary], console: Console) -> None:
        members = [(each.library.location, each.member) for each in entries if each.member]
        self._members += dict.fromkeys(members)
        for entry in entries:
            if all(entry.library is not known.library for known in self._loaded):
                log.debug("loaded %s %s", entry.library.path, entry.reason)
                self._loaded.append(entry)
                for notice in entry.notices:
                    console.notice(notice)


def _warm_the_cache() -> None:
    # A process, since a thread would compete with the running cell for the GIL.
    with log.suppress(subprocess.CalledProcessError):
        subprocess.run(
            [sys.executable, "-P", "-m", "livecxx.resolver"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            check=True,
        )
