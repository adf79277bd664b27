"""Which libraries define a name, in the order in which a session would choose them."""

from livecxx.kernel.session.linking.libraries import Libraries
from livecxx.kernel.session.linking.origins import headers
from livecxx.kernel.session.linking.search import mangled_definitions
from livecxx.kernel.session.mangling import demangle, is_mangled, qualified_name
from livecxx.resolver import EXHAUSTIVE, Candidate


def which(libraries: Libraries, name: str) -> dict[str, list[Candidate]]:
    """The ranked candidates of each symbol that ``name``, mangled or not, may mean."""
    resolver, symbols = libraries.resolver(), [name]
    if not is_mangled(name):
        parts = qualified_name(name)
        found = {candidate.symbol.name for candidate in mangled_definitions(resolver, parts)}
        exact = {symbol for symbol in found if _parameters(demangle(symbol)) == _parameters(name)}
        as_in_c = parts if len(parts) == 1 else ()
        symbols = [*as_in_c, *sorted(exact or found)]
    # What a loaded library needs was loaded with it, and a cell's symbols bind there too.
    loaded = resolver.manager.loaded
    needed = [each.library for library in loaded for each in resolver.dependencies(library)]
    resolver.manager.set_loaded([*loaded, *(n for n in needed if n and not n.is_runtime)])
    known = headers(libraries.origins(symbols))
    query = resolver.resolve(symbols, headers=known, policy=EXHAUSTIVE)
    preferred = [each.library for each in libraries.in_search_order if each.is_preferred]
    ranks = {library: rank for rank, library in enumerate(preferred)}
    return {
        symbol: sorted(ranked, key=lambda each: ranks.get(each.library, len(ranks)))
        for symbol, ranked in query.candidates.items()
        if ranked
    }


def _parameters(name: str) -> str:
    return name.partition("(")[2].replace(" ", "")
