"""Where a session looks for libraries, and how it looks there for a C++ name."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from livecxx.kernel import bundle
from livecxx.kernel.session.mangling import demangle, is_mangled, qualified_name
from livecxx.resolver import (
    Candidate,
    LibraryResolver,
    PathKind,
    SearchPath,
    default_search_paths,
)


def search_paths(
    user_folders: Iterable[Path], environment: Mapping[str, str], notebook: Path
) -> list[SearchPath]:
    return [
        *(SearchPath(folder, PathKind.USER) for folder in user_folders),
        *(SearchPath(bundle.ROOT / folder, PathKind.TOOLCHAIN) for folder in ("lib", "lib/static")),
        *default_search_paths(environment, notebook),
    ]


def mangled_definitions(resolver: LibraryResolver, name: Sequence[str]) -> list[Candidate]:
    """The C++ functions and variables with this qualified name, whatever their parameters.

    Scopes between the first and the name may be left out, since they may be inline namespaces.
    """
    # A mangled name spells each identifier after its length, but has short forms for most of std.
    spelled = name[-1:] if name and name[0] == "std" else name
    fragments = [f"{len(part.encode())}{part}" for part in spelled if _is_plain_identifier(part)]
    return [
        candidate
        for candidate in resolver.search(fragments)
        if is_mangled(symbol := candidate.symbol.name)
        and not symbol.startswith(("_ZT", "_ZG", "_ZZ"))  # vtables, thunks, guards and locals
        and _abbreviates(name, qualified_name(demangle(symbol)))
    ]


def _is_plain_identifier(part: str) -> bool:
    return part.isidentifier() and part != "operator"


def _abbreviates(name: Sequence[str], full: Sequence[str]) -> bool:
    if len(name) == 1 or not full:
        return tuple(name) == tuple(full)
    remaining = iter(full)
    return (name[0], name[-1]) == (full[0], full[-1]) and all(part in remaining for part in name)
