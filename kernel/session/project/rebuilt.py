"""The user's shared libraries that were built again since they were loaded."""

from __future__ import annotations

import collections
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from livecxx.executor.messages import Forward
from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.errors import LinkError
from livecxx.kernel.session.linking.libraries import Libraries
from livecxx.kernel.session.mangling import without_generations
from livecxx.kernel.session.project.translation import reached
from livecxx.kernel.session.running.runner import Runner
from livecxx.resolver import LibraryInfo


@dataclass(frozen=True, eq=False)
class Builds:
    """The builds that are in force, each after those that it needs."""

    libraries: Mapping[str, LibraryInfo] = field(default_factory=dict)  # by path
    seen: int = 0  # how many of the session's loaded libraries were looked at
    # For each library, the classes that cells had replaced when it was last loaded again.
    replaced: Mapping[str, Sequence[str]] = field(default_factory=dict)


class RebuiltLibraries:
    def __init__(self, compiler: Compiler, runner: Runner, libraries: Libraries) -> None:
        self.state = Builds()
        self._compiler = compiler
        self._runner = runner
        self._libraries = libraries

    def note_loaded(self) -> None:
        """Look at what was loaded since the last call, and at what that needs."""
        loaded = self._libraries.loaded
        if len(loaded) == self.state.seen:
            return
        builds = dict(self.state.libraries)
        for entry in loaded[self.state.seen :]:
            if _is_followed(entry.library):
                needed = self._libraries.resolver().dependencies(entry.library)
                for library in (*reversed([each.library for each in needed]), entry.library):
                    if library and _is_followed(library):
                        builds.setdefault(library.location, library)
        self.state = Builds(builds, len(loaded), self.state.replaced)

    def changed(self) -> list[str]:
        return [path for path, library in self.state.libraries.items() if _is_rebuilt(library)]

    def reload(self, path: str) -> list[str]:
        """Load the new build, and give the symbols that have moved. Raises ``CellError``."""
        symbols = _exports(path)
        replaced = self._compiler.queries.replaced_classes()
        spared = self._with_old_classes(symbols, replaced, self.state.replaced.get(path, ()))
        library = self._libraries.reload(self.state.libraries[path])
        self._runner.run_first([Forward(path, tuple(spared))])
        self.state = Builds(
            {**self.state.libraries, path: library},
            self.state.seen,
            {**self.state.replaced, path: replaced},
        )
        return [each for each in symbols if each not in spared]

    def _with_old_classes(
        self, symbols: Sequence[str], replaced: Sequence[str], before: Sequence[str]
    ) -> set[str]:
        """Those that earlier code calls with objects of classes that were edited since."""
        names = collections.Counter(replaced) - collections.Counter(before)
        if not names:
            return set()
        spelled = [f"{len(name.encode())}{name}" for name in names]
        imports, classes = self._compiler.queries.imports(symbols)
        return {symbol for symbol in symbols if any(name in symbol for name in spelled)} | {
            without_generations(symbol)
            for symbol, declared in imports.items()
            if any(classes[each].plain_name in names
                   for each in reached(classes, declared.classes))
        }  # fmt: skip


def _is_followed(library: LibraryInfo) -> bool:
    return not (library.kind.installed or library.is_archive or library.is_runtime)


def _is_rebuilt(library: LibraryInfo) -> bool:
    return library.has_changed and os.path.exists(library.location)


def _exports(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            table = ELFFile(file).get_section_by_name(".dynsym")
            symbols = table.iter_symbols() if isinstance(table, SymbolTableSection) else ()
            return [each.name for each in symbols if each["st_shndx"] != "SHN_UNDEF"]
    except (OSError, ELFError) as error:
        raise LinkError(f"cannot read {path}: {error}") from error
