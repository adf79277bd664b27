"""Linking a cell, and the libraries that a session has loaded for that.

A cell that needs no new library uses only this module, so the resolver and the rest of this package
are imported when they are first needed.
"""

from __future__ import annotations

import functools
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from livecxx.executor import log
from livecxx.kernel.session.errors import CompileError, LinkError, UsageError
from livecxx.kernel.session.journal import Participant

if TYPE_CHECKING:
    from livecxx.executor.messages import Unit
    from livecxx.kernel.session.compiling.compiler import Compiler
    from livecxx.kernel.session.config import SessionConfig
    from livecxx.kernel.session.console import Console
    from livecxx.kernel.session.linking.loader import LoadedLibrary, Loader
    from livecxx.kernel.session.linking.origins import SymbolOrigin
    from livecxx.kernel.session.running.runner import Runner
    from livecxx.resolver import LibraryInfo, LibraryResolver

_WARM_UP_DELAY = 5.0  # seconds; long enough not to compete with the launch and the first cells


class Libraries(Participant[tuple[int, int]]):
    """Links cells, and loads the libraries that they need."""

    def __init__(self, config: SessionConfig, compiler: Compiler, runner: Runner) -> None:
        self._config = config
        self._compiler = compiler
        self._runner = runner
        self.link_with_sources: Callable[[Sequence[Unit], Console], None] | None = None
        self._loader: Loader | None = None
        self._loaded: list[LoadedLibrary] = []
        self._flags_loaded = 0  # how many of the session's -l flags
        self._reported_stale: set[LoadedLibrary] = set()
        self._warm_up = threading.Timer(_WARM_UP_DELAY, _warm_the_cache)
        self._warm_up.daemon = True
        self._warm_up.start()

    @property
    def loaded(self) -> Sequence[LoadedLibrary]:
        """What was loaded and why, in order."""
        return tuple(self._loaded)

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

    def link(self, units: Sequence[Unit], console: Console) -> None:
        """Link a cell, with whatever sources and libraries that takes. Raises ``LinkError``."""
        (self.link_with_sources or self.link_as_is)(units, console)

    def link_as_is(self, units: Sequence[Unit], console: Console) -> None:
        """As ``link``, with libraries alone."""
        self._report_stale(console)
        if missing := self._runner.link(units):
            log.debug("looking for libraries that define %s", missing)
            relink = functools.partial(self._runner.link, units)
            self._record(self._current_loader().supply(missing, relink), console)

    def load(self, name: str, console: Console) -> None:
        """Load a library by its path, its file's name, or the name that ``-l`` would take."""
        if "/" in name:
            name = str(self._config.path(name))
        self._record(self._current_loader().load(name), console)

    def reload(self, old: LibraryInfo) -> LibraryInfo:
        """Load the build that has taken the place of ``old`` on disk. Raises ``CellError``."""
        loader = self._current_loader()
        loader.dlopen_path(old)  # Another library may have brought it in, by this path.
        new, *_ = loader.find(old.location)
        self._runner.reload(loader.dlopen_path(new), first=True)
        return new

    def load_flagged(self, console: Console) -> None:
        """Load the libraries that ``-l`` flags name, and that are not loaded yet."""
        for flag in self._config.libraries[self._flags_loaded :]:
            try:
                self.load(flag, console)
            except (LinkError, UsageError):
                del self._config.libraries[self._flags_loaded]  # or it would fail every cell
                raise
            self._flags_loaded += 1

    def check(self, name: str) -> None:
        """Raises ``UsageError`` unless there is a library of that name."""
        self._current_loader().find(name)

    def mark(self) -> tuple[int, int]:
        return len(self._loaded), self._flags_loaded

    def restore(self, mark: tuple[int, int]) -> None:
        count, self._flags_loaded = mark
        del self._loaded[count:]

    def reset(self) -> None:
        self.restore((0, 0))

    def close(self) -> None:
        self._warm_up.cancel()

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
        return self._loader

    def _record(self, entries: Sequence[LoadedLibrary], console: Console) -> None:
        for entry in entries:
            if all(entry.library is not known.library for known in self._loaded):
                log.debug("loaded %s %s", entry.library.path, entry.reason)
                self._loaded.append(entry)
                if entry.notice:
                    console.notice(entry.notice)

    def _report_stale(self, console: Console) -> None:
        for entry in self._loaded:
            if entry.library.is_archive and entry not in self._reported_stale and entry.is_stale:
                self._reported_stale.add(entry)
                console.notice(
                    f"{entry.library.name} has changed on disk, and what was linked of it stays "
                    "as it was; %reset or restart the kernel to use the new code"
                )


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
