"""Linking a cell, and the libraries that a session has loaded for that.

A cell that needs no new library goes no further than this module, which is why the resolver and
the ``linking`` package are imported only when they are first used.
"""

from __future__ import annotations

import contextlib
import functools
import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from livecxx.kernel.session.errors import UsageError

if TYPE_CHECKING:
    from livecxx.executor.messages import Unit
    from livecxx.kernel.session.console import Console
    from livecxx.kernel.session.linking.declarations import Declaration, Query
    from livecxx.kernel.session.linking.loader import Loaded, Loader
    from livecxx.kernel.session.running.runner import Runner
    from livecxx.resolver import LibraryResolver

_WARM_UP_DELAY = 5.0  # seconds; by then the launch and the first cells have had the processors


class Libraries:
    """Links cells, and loads what they need. Its commits and rollbacks follow the session's."""

    def __init__(self, runner: Runner, query: Query) -> None:
        self._runner = runner
        self._query = query
        self._loader: Loader | None = None
        self._user_folders: list[Path] = []
        self._folder: Path | None = None
        self._process_folder = Path(os.sep)
        self._environment: dict[str, str] = {}
        self._loaded: list[Loaded] = []
        self._committed = self._committed_before = 0  # lengths of _loaded
        self._reported_stale: set[Loaded] = set()
        self._warm_up = threading.Timer(_WARM_UP_DELAY, _warm_the_cache)
        self._warm_up.daemon = True
        self._warm_up.start()

    @property
    def loaded(self) -> Sequence[Loaded]:
        """What was loaded and why, in order."""
        return tuple(self._loaded)

    @property
    def in_search_order(self) -> Sequence[Loaded]:
        """The same, as a symbol is looked for: what the user asked for last comes first."""
        asked = [entry for entry in self._loaded if entry.is_preferred]
        return (*reversed(asked), *(entry for entry in self._loaded if not entry.is_preferred))

    @property
    def folder(self) -> Path:
        """The session's current folder."""
        with contextlib.suppress(FileNotFoundError):  # Its folder may be deleted under a kernel.
            self._process_folder = Path.cwd()
        return self._folder or self._process_folder

    @property
    def environment(self) -> Mapping[str, str]:
        """The session's environment variables."""
        return {**os.environ, **self._environment}

    def resolver(self) -> LibraryResolver:
        """The session's resolver, told of its present search paths and loaded libraries."""
        return self._current_loader().resolver

    def declarations(self, symbols: Sequence[str]) -> Mapping[str, Declaration]:
        """Where the symbols that the session's code mentions were declared."""
        from livecxx.kernel.session.linking.declarations import find_declarations

        return find_declarations(self._query, symbols, self.folder)

    def link(self, units: Sequence[Unit], console: Console) -> None:
        """Link a cell, loading whatever libraries that takes. Raises ``LinkError``."""
        self._report_stale(console)
        if missing := self._runner.link(units):
            relink = functools.partial(self._runner.link, units)
            self._record(self._current_loader().supply(missing, relink), console)

    def load(self, name: str, console: Console) -> None:
        """Load a library by its path, its file's name, or the name that ``-l`` would take."""
        if "/" in name:
            name = str(self.folder / os.path.expanduser(name))
        self._record(self._current_loader().load(name), console)

    def check(self, name: str) -> None:
        """Raises ``UsageError`` unless there is a library of that name."""
        self._current_loader().find(name)

    def add_path(self, folder: str | os.PathLike[str]) -> None:
        """Search ``folder`` before any that the user did not name."""
        path = (self.folder / os.path.expanduser(folder)).absolute()
        if not os.path.isdir(path):
            raise UsageError(f"{os.fspath(folder)} is not a folder")
        if path not in self._user_folders:
            self._user_folders.append(path)

    def chdir(self, folder: str | os.PathLike[str]) -> None:
        self._folder = self.folder / folder

    def setenv(self, name: str, value: str) -> None:
        self._environment[name] = value

    def commit(self) -> None:
        self._committed_before, self._committed = self._committed, len(self._loaded)

    def rollback(self) -> None:
        del self._loaded[self._committed :]

    def undo(self) -> None:
        self._committed = self._committed_before
        self.rollback()

    def reset(self) -> None:
        """Forget what was loaded, and keep the search paths."""
        self._committed_before = 0
        self.undo()

    def close(self) -> None:
        self._warm_up.cancel()

    def _current_loader(self) -> Loader:
        from livecxx.kernel.session.linking.loader import Loader
        from livecxx.kernel.session.linking.search import search_paths

        if self._loader is None:
            self._warm_up.cancel()
            self._loader = Loader(self._runner, self.declarations)
        resolver = self._loader.resolver
        resolver.scanner.paths = search_paths(self._user_folders, self.environment, self.folder)
        resolver.manager.set_loaded(entry.library for entry in self._loaded)
        return self._loader

    def _record(self, entries: Sequence[Loaded], console: Console) -> None:
        for entry in entries:
            if all(entry.library is not known.library for known in self._loaded):
                self._loaded.append(entry)
                if entry.notice:
                    console.notice(entry.notice)

    def _report_stale(self, console: Console) -> None:
        for entry in self._loaded:
            if entry not in self._reported_stale and entry.is_stale:
                self._reported_stale.add(entry)
                console.notice(
                    f"{entry.library.name} has changed on disk, and what was loaded of it stays "
                    "as it was; %reset or restart the kernel to use the new code"
                )


def _warm_the_cache() -> None:
    # A process, since a thread would take the interpreter's lock from the cell that is running.
    subprocess.run(
        [sys.executable, "-P", "-m", "livecxx.resolver"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        check=False,
    )
