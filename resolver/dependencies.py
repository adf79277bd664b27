"""What a shared object needs in order to load, found the way that the loader would find it."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from livecxx.resolver.manager import LibraryInfo
from livecxx.resolver.paths import expand_tokens, variable_entries
from livecxx.resolver.shared import SharedObject
from livecxx.resolver.symbols import Key


@dataclass(frozen=True)
class Dependency:
    """One ``DT_NEEDED`` entry of a library, or of a library that it needs."""

    name: str
    library: LibraryInfo | None  # None if it is nowhere
    folder: str | None  # where the search paths have it; None if the loader needs no help


def find_dependencies(
    root: LibraryInfo,
    folders: Sequence[str],
    current: str,
    library_at: Callable[[str], LibraryInfo | None],
) -> list[Dependency]:
    """Everything that ``root`` needs, directly or not, in the loader's breadth-first order.

    A name is looked for in the RPATH, in this process's ``LD_LIBRARY_PATH``, in the RUNPATH, and
    then in ``folders``. Relative paths count from the folder ``current``.
    """

    def expand(entries: Iterable[str], owner: LibraryInfo) -> list[str]:
        return [expand_tokens(entry, owner.location) for entry in entries]

    def locate(name: str, loaders_own: Sequence[str], last: Sequence[str]) -> Dependency:
        for folder in [""] if "/" in name else [*loaders_own, *folders, *last]:
            library = library_at(os.path.join(current, folder, name))
            if library and not library.is_archive:
                return Dependency(name, library, None if folder in ("", *loaders_own) else folder)
        return Dependency(name, None, None)

    variable = variable_entries(os.environ)
    found: dict[str, Dependency] = {}
    pending = deque[tuple[LibraryInfo, list[str]]]([(root, [])])
    while pending:
        library, rpath = pending.popleft()
        if not isinstance(contents := library.contents, SharedObject):
            continue
        # An RPATH serves the dependencies' dependencies too. A RUNPATH does not, and overrides it.
        if contents.runpath:
            loaders_own = variable + expand(contents.runpath, library)
        else:
            rpath = expand(contents.rpath, library) + rpath
            loaders_own = rpath + variable
        # A link that was made for -l alone may have nothing beside it.
        target = os.path.realpath(library.location)
        by_target = [expand_tokens(each, target) for each in contents.runpath or contents.rpath]
        for name in expand(contents.needed, library):
            if name not in found and name != root.soname:
                dependency = found[name] = locate(name, loaders_own, by_target)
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
