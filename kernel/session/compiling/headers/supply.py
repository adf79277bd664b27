"""Answers a frontend that has met the #include of a library's header."""

from collections.abc import Sequence
from dataclasses import dataclass

from livecxx.executor import log
from livecxx.kernel import cache
from livecxx.kernel.session.compiling.frontend import Fields, Frontend, TryAgain
from livecxx.kernel.session.compiling.headers.recipe import Header, Recipe, recipes_for
from livecxx.kernel.session.compiling.headers.store import Entry, Store
from livecxx.kernel.session.compiling.prelude import Prelude

_OFFERED = ("file", "parent", "macros", "directives")


@dataclass(frozen=True)
class Order:
    recipe: Recipe
    store: Store
    prelude: Prelude
    header_policy: Fields


class Supply:
    """Serves all the tries of one request, and offers each the same: fixups count tokens."""

    def __init__(self, prelude: Prelude | None, settings: Fields) -> None:
        self._prelude = prelude
        self._policy = settings["header_policy"]
        self._search = tuple((e["path"], e["is_library"]) for e in settings["include_paths"])
        self._store = None
        if prelude and prelude.is_on_disk():
            with log.suppress(OSError, RuntimeError):
                self._store = Store(cache.folder("headers"), (prelude, self._policy))
        self._offers: dict[Header, dict[str, Entry]] = {}  # and then by file
        self._taken: set[str] = set()

    def answer(self, frontend: Frontend, aside: Fields) -> None:
        """Raises ``TryAgain`` if the frontend has taken a header that will not do."""
        match aside:
            case {"aside": "offers", "name": name, "path": path}:
                entries = self._offers_for((name, path)).values()
                offers = [{key: getattr(each, key) for key in _OFFERED} for each in entries]
                frontend.begin("offers", {"offers": offers})
            case {"aside": "take", "file": file}:
                entry = next(each[file] for each in self._offers.values() if file in each)
                if file not in self._taken and not entry.is_current():
                    self._drop(file)
                    raise TryAgain
                log.debug("taking the precompiled header %s", file)
                self._taken.add(file)
                entry.touch()
            case {"aside": kind, "file": file, "obstacle": obstacle}:
                log.debug("the precompiled header %s does not fit, because of %s", file, obstacle)
                if kind == "reject":
                    self._drop(file)
                    raise TryAgain

    def doubt(self) -> None:
        """Clang has failed. If it took any headers, offer those no more, and raise ``TryAgain``."""
        if taken := list(self._taken):
            log.debug("Clang failed with precompiled headers, so their text is read")
            for file in taken:
                self._drop(file)
            raise TryAgain

    def orders(self, inclusions: Sequence[Fields]) -> list[Order]:
        """What to build, now that a cell has compiled."""
        if not (self._store and self._prelude):
            return []
        recipes = dict.fromkeys(recipes_for(inclusions, self._search))
        return [Order(each, self._store, self._prelude, self._policy) for each in recipes]

    def _drop(self, file: str) -> None:
        self._taken.discard(file)
        for offers in self._offers.values():
            offers.pop(file, None)

    def _offers_for(self, header: Header) -> dict[str, Entry]:
        def likeness(entry: Entry) -> tuple[int, int, bool]:
            # Later headers may have been compiled on the one that was made for this very notebook.
            return entry.depth, len(entry.directives), entry.search == self._search

        if header not in self._offers:
            entries = self._store.entries(header) if self._store else ()
            usable = [each for each in entries if each.file and each.suits(self._search)]
            usable.sort(key=likeness, reverse=True)
            self._offers[header] = {each.file: each for each in usable}
        return self._offers[header]
