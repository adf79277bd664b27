"""The error for symbols that nothing provides: what they are, and what nearly matched."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from livecxx.executor import log
from livecxx.kernel.session.compiling.queries import Declaration
from livecxx.kernel.session.errors import LinkError
from livecxx.kernel.session.linking.origins import SymbolOrigin
from livecxx.kernel.session.linking.search import mangled_definitions
from livecxx.kernel.session.mangling import (
    demangle,
    is_mangled,
    qualified_name,
    uses_new_string_abi,
)
from livecxx.resolver import Candidate, LibraryInfo, LibraryResolver, PathKind, SearchPath
from livecxx.resolver.files import File, Unusable
from livecxx.resolver.symbols import encode

_MAX_EXPLAINED = 5
_MAX_NOTES = 4
_SESSION = "the session"
_MAX_BYTES_READ = 16 << 20  # of a file that may explain a miss
CLASS_DATA = ("_ZTV", "_ZTI", "_ZTT")  # a vtable, a type_info, a table of vtables
_UNBUILT = ".unbuilt"  # ends what the frontend links in place of a variable whose initialiser threw


class UndefinedSymbols(LinkError):
    """Nothing defines them yet, but a later cell or file may."""


@dataclass(frozen=True)
class MissingSymbol:
    symbol: str
    origin: SymbolOrigin | None
    refused: Sequence[Candidate]  # They define it, but could not or must not be loaded.

    @property
    def declaration(self) -> Declaration | None:
        return self.origin.declaration if self.origin else None

    @property
    def name(self) -> str:
        name = demangle(self.symbol)
        # Our demangler may be older than the compiler.
        if is_mangled(name) and self.declaration and self.declaration.name:
            return self.declaration.name
        return name

    @property
    def is_unbuilt(self) -> bool:
        return self.symbol.endswith(_UNBUILT)

    @property
    def headline(self) -> str:
        if self.is_unbuilt:
            return f"{self.name} was never constructed, since its cell threw an exception"
        return f"undefined symbol: {self.name}"


def missing_symbols_error(
    missing: Sequence[MissingSymbol], failures: Mapping[LibraryInfo, str], resolver: LibraryResolver
) -> LinkError:
    # A class's vtable goes missing along with one of its functions, which says more.
    missing = sorted(missing, key=lambda each: each.symbol.startswith(CLASS_DATA))
    lines = []
    for each in missing[:_MAX_EXPLAINED]:
        notes = list(islice(_causes(each, failures, resolver), _MAX_NOTES)) or [_advice(each)]
        lines.append(each.headline)
        lines += (f"  {note}" for note in (*_origin(each.declaration), *notes))
    if rest := missing[_MAX_EXPLAINED:]:
        lines.append(f"and {len(rest)} more, such as {rest[0].name}")
    if not all(each.is_unbuilt for each in missing):
        folders = resolver.scanner.folders()
        named = ", ".join(each for each in folders if folders[each] is not PathKind.TOOLCHAIN)
        lines.append(f"Looked in earlier cells, the standard libraries, and {named}")
    more = f" (and {len(missing) - 1} more)" if len(missing) > 1 else ""
    kind = LinkError if missing[0].is_unbuilt else UndefinedSymbols
    return kind(lines[0] + more, "\n".join(lines))


def _origin(declaration: Declaration | None) -> Iterator[str]:
    if declaration and declaration.file:
        yield f"declared at {declaration.file}:{declaration.line}"
    if declaration and declaration.used_by:
        yield f"used by {demangle(declaration.used_by)}"


def _causes(
    missing: MissingSymbol, failures: Mapping[LibraryInfo, str], resolver: LibraryResolver
) -> Iterator[str]:
    for candidate in missing.refused:
        path = candidate.library.path
        if candidate.library in failures:
            yield f"{path} defines it, but cannot be loaded: {failures[candidate.library]}"
        elif not candidate.is_eligible:
            yield (
                f"{path} defines it, but replaces parts of the C library, "
                "so it is loaded only by %load"
            )
    if missing.refused or missing.is_unbuilt:
        return
    yield from _passed_over(missing.symbol, resolver)
    if not missing.symbol.startswith(CLASS_DATA):
        yield from dict.fromkeys(_near_misses(missing, resolver))


def _passed_over(symbol: str, resolver: LibraryResolver) -> Iterator[str]:
    """The definitions in files that only a user's path, or ``%load``, would have brought in."""
    folders = resolver.scanner.folders()
    beside = [SearchPath(Path(each)) for each in folders if folders[each] is PathKind.NOTEBOOK]
    if library := LibraryResolver(beside).resolve([symbol]).library(symbol):
        yield (
            f"{library.path} defines it, but other users can write to that file; "
            f"if you trust it, use %load {library.path}"
        )
    own = [Path(each) for each in folders if not folders[each].installed]
    yield from _unusable_files(symbol, own, resolver)


def _unusable_files(
    symbol: str, folders: Iterable[Path], resolver: LibraryResolver
) -> Iterator[str]:
    """The libraries and objects that mention ``symbol``, and that no search can take."""
    for path in (path for folder in folders for path in sorted(folder.glob("*.*"))):
        if path.suffix == ".o" or {".so", ".a"} & set(path.suffixes):
            try:
                resolver.scanner.read(str(path))
            except Unusable as reason:
                if _mentions(path, symbol):
                    yield f"{path} mentions it, but was skipped: {reason}"


def _mentions(path: Path, symbol: str) -> bool:
    with log.suppress(Unusable), File(str(path)) as file:
        return encode(symbol) + b"\0" in file.peek(0, _MAX_BYTES_READ)
    return False


def _near_misses(missing: MissingSymbol, resolver: LibraryResolver) -> Iterator[str]:
    name = qualified_name(missing.name)
    for symbol in missing.declaration.defined_alike if missing.declaration else ():
        if qualified_name(demangle(symbol)) in (name, name[-1:]):
            yield _difference(missing.symbol, symbol, _SESSION)
    alike = mangled_definitions(resolver, name)
    # In a cell's own namespace or class, a C function of the same name is a coincidence.
    if is_mangled(missing.symbol) and len(name) == 1:
        alike += resolver.resolve(name).candidates[name[0]][:1]
    alike.sort(key=lambda each: (demangle(each.symbol.name) != missing.name, each.library.kind))
    for candidate in alike:
        if candidate.is_eligible and candidate.symbol.name != missing.symbol:
            yield _difference(missing.symbol, candidate.symbol.name, candidate.library.name)


def _difference(wanted: str, found: str, owner: str) -> str:
    """How ``found``, which has the same name, differs from ``wanted``."""
    name, scope = demangle(found), qualified_name(demangle(wanted))[:-1]
    if scope and len(qualified_name(name)) == 1:
        return f"{owner} defines {name}: is {'::'.join(scope)}:: missing from that definition?"
    if is_mangled(wanted) and not is_mangled(found):
        return f'{owner} defines {name} with C linkage: is extern "C" missing from its declaration?'
    if is_mangled(found) and not is_mangled(wanted):
        return f'{owner} defines {name} with C++ linkage: declare it without extern "C"'
    if name != demangle(wanted):
        return f"{owner} defines {name}, whose signature differs"
    if uses_new_string_abi(found) != uses_new_string_abi(wanted):
        return (
            f"{owner} defines it for the other std::string ABI: build that with "
            f"-D_GLIBCXX_USE_CXX11_ABI={int(uses_new_string_abi(wanted))}"
        )
    if owner == _SESSION:
        return f"{owner} defines it for another definition of one of its types: define it again"
    return (
        f"{owner} defines it, but one of its types has been changed since the session first saw "
        "it: build the library again, and %reset"
    )


def _advice(missing: MissingSymbol) -> str:
    declaration = missing.declaration
    if missing.is_unbuilt:
        return "run its definition again"
    if missing.origin and missing.origin.header:
        return "install the library that defines it, or name its folder with %library_path"
    if missing.symbol.startswith(CLASS_DATA):
        function = declaration.name if declaration else "each virtual function of the class"
        return f"define {function}, or make it pure with = 0"
    return "define it in a cell, or name its library's folder with %library_path"
