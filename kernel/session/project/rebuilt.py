"""The user's libraries that were built again since they were loaded."""

from __future__ import annotations

import collections
import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from livecxx.executor.generations import without_generations
from livecxx.executor.messages import Forward, Reload
from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.compiling.watch import modified
from livecxx.kernel.session.errors import LinkError
from livecxx.kernel.session.linking.libraries import Libraries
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

    @property
    def archives(self) -> list[LibraryInfo]:
        return [each for each in self.state.libraries.values() if each.is_archive]

    def hold_back(self, paths: Set[str]) -> None:
        self._libraries.held_back = paths

    def reload(self, paths: Sequence[str], headers: Iterable[str]) -> list[str]:
        """Load the new builds, and give the symbols that have moved. Raises ``CellError``.

        ``headers`` were edited with them. An archive's members are left for ``Sources`` to link.
        """
        shared = tuple(path for path in paths if not self.state.libraries[path].is_archive)
        edited = max(map(modified, headers), default=0.0)
        moved: list[str] = []
        for path in paths:
            library, to_open = self._libraries.next_build(self.state.libraries[path])
            self.state = dataclasses.replace(
                self.state, libraries={**self.state.libraries, path: library}
            )
            if path in shared:
                symbols, variables = _exports(path)
                spared = self.spare(path, symbols)
                is_current = edited <= modified(path)
                self._runner.reload(Reload(to_open, True, (), variables, shared, is_current))
                self._runner.run_first([Forward(path, tuple(spared))])
                moved += (each for each in symbols if each not in spared)
        return moved

    def spare(self, path: str, symbols: Sequence[str]) -> set[str]:
        """Those of a library's symbols whose old code stays in use, as its new build comes."""
        replaced = self._compiler.queries.replaced_classes()
        before = self.state.replaced.get(path, ())
        self.state = dataclasses.replace(
            self.state, replaced={**self.state.replaced, path: replaced}
        )
        return self._with_old_classes(symbols, replaced, before)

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
    return not (library.kind.installed or library.is_runtime)


def _is_rebuilt(library: LibraryInfo) -> bool:
    return library.has_changed and os.path.exists(library.location)


def _exports(path: str) -> tuple[list[str], tuple[tuple[str, int], ...]]:
    """All that a library defines, and then the variables that others may too, with their sizes."""
    try:
        with open(path, "rb") as file:
            table = ELFFile(file).get_section_by_name(".dynsym")
            symbols = table.iter_symbols() if isinstance(table, SymbolTableSection) else ()
            defined = [each for each in symbols if each["st_shndx"] != "SHN_UNDEF"]
    except (OSError, ELFError) as error:
        raise LinkError(f"cannot read {path}: {error}") from error
    variables = tuple(
        (each.name, each["st_size"])
        for each in defined
        if each["st_info"]["type"] in ("STT_OBJECT", "STT_TLS")
        and each["st_info"]["bind"] != "STB_GLOBAL"
        and not each.name.startswith("_ZT")  # Any copy of a vtable or a type_info serves.
    )
    return [each.name for each in defined], variables
