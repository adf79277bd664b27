"""What a shared object needs in order to load, found the way that the loader would find it."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from livecxx.resolver.manager import LibraryInfo
from livecxx.resolver.paths import expand_origin
from livecxx.resolver.shared import SharedObject
from livecxx.resolver.symbols import Key


@dataclass(frozen=True)
class Dependency:
    """One ``DT_NEEDED`` entry of a library, or of a library that it needs."""

    name: str
    library: LibraryInfo | None  # None if it is nowhere
    folder: str | None  # where the search paths have it; None if an RPATH or RUNPATH leads to it


def find_dependencies(
    root: LibraryInfo, folders: Sequence[str], library_at: Callable[[str], LibraryInfo | None]
) -> list[Dependency]:
    """Everything that ``root`` needs, directly or not, in the loader's breadth-first order."""

    def locate(name: str, own_folders: Sequence[str]) -> Dependency:
        for folder in (*own_folders, *folders):
            if (library := library_at(os.path.join(folder, name))) and not library.is_archive:
                return Dependency(name, library, None if folder in own_folders else folder)
        return Dependency(name, None, None)

    found: dict[str, Dependency] = {}
    pending = deque[tuple[LibraryInfo, list[str]]]([(root, [])])
    while pending:
        library, inherited = pending.popleft()
        if not isinstance(contents := library.contents, SharedObject):
            continue
        # An RPATH serves the dependencies' dependencies too. A RUNPATH does not, and overrides it.
        runpath = _expand(contents.runpath, library)
        rpath = inherited if contents.runpath else _expand(contents.rpath, library) + inherited
        for name in contents.needed:
            if name not in found and name != root.soname:
                dependency = found[name] = locate(name, runpath if contents.runpath else rpath)
                if dependency.library:
                    pending.append((dependency.library, rpath))
    return list(found.values())


def find_undefined(root: LibraryInfo, dependencies: Iterable[Dependency]) -> list[str]:
    """The symbols that a library and its dependencies use, and none of them defines."""
    group = [root, *(dependency.library for dependency in dependencies if dependency.library)]
    wanted = {name: Key.of(name) for library in group for name in library.imports()}
    for library in group:
        for symbol in library.find(wanted.values()):
            del wanted[symbol.name]
    return list(wanted)


def _expand(entries: Iterable[str], library: LibraryInfo) -> list[str]:
    return [folder for entry in entries if (folder := expand_origin(entry, library.location))]
