"""To an executor: linking."""

from dataclasses import dataclass

from livecxx.executor.messages.units import Patch, Storage


@dataclass(frozen=True)
class Image:
    """An object file that is ready to link, and the symbols that it defines and needs."""

    data: bytes
    markers: tuple[str, ...]  # a symbol at the start of each section that is loaded
    sizes: tuple[int, ...]  # of those sections
    frames: str | None  # the marker of the tables for unwinding
    has_commons: bool  # C's tentative definitions, which lie in no section
    defined: tuple[str, ...]
    replaceable: tuple[str, ...]  # those of ``defined`` that give way to an earlier definition
    needed: tuple[str, ...]
    optional: tuple[str, ...]  # null if nothing defines them
    constructors: tuple[tuple[str, int], ...]  # arrays of functions, as a marker and a length
    finalisers: tuple[tuple[str, int], ...] = ()  # the same, to run backwards as the session ends
    # Those of ``replaceable`` that are variables which a library may have too, with their sizes.
    shared: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class Link:
    """Answered by ``Linked``, or by ``Missing`` with nothing kept."""

    images: tuple[Image, ...]
    storage: tuple[Storage, ...] = ()
    is_prebuilt: bool = False  # They come from files: they have no checks, and take exports.
    # Of baseline functions, to their optimised code. One that is patched already has a newer body.
    upgrades: tuple[Patch, ...] = ()


@dataclass(frozen=True)
class Linked:
    """For each image, the addresses of its markers."""

    addresses: tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Missing:
    symbols: tuple[str, ...]


@dataclass(frozen=True)
class Load:
    """Open a shared library, whose symbols later links may use: before all others', or after."""

    path: str
    first: bool
    # Names of libraries, each with the file that it must mean, whatever Python has of that name.
    wanted: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Export:
    """Give symbols of cells to the libraries and objects that are loaded from now on."""

    symbols: tuple[tuple[str, str], ...] = ()  # each as they call it, and as it is linked
    # Entries to make first, each with the message of the exception that it throws until patched.
    stubs: tuple[tuple[str, str], ...] = ()
    patches: tuple[Patch, ...] = ()


@dataclass(frozen=True)
class Reload(Load):
    """Open a new build of a library, which hides the old one from all later links."""

    variables: tuple[tuple[str, int], ...] = ()  # that it may share, each with its size
    together_with: tuple[str, ...] = ()  # the paths of all that are to be loaded again now
    is_current: bool = True  # Whether it was built from the headers as cells have them.


@dataclass(frozen=True)
class Retire:
    """Headers were read again. No library that is loaded later gets these replaced variables."""

    symbols: tuple[str, ...]
    generation: int  # of the newest definition in those headers


@dataclass(frozen=True)
class Rollback:
    """Take back what was linked and loaded since the last ``Commit``. None of it has run."""
