"""What a precompiled header is made from, and which ones a session's includes call for."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from livecxx.kernel.session.compiling.frontend import Fields

Header = tuple[str, str]  # the name in an #include, and where that was found
SearchPath = tuple[tuple[str, bool], ...]  # the session's folders, and whether each is a library's

# Text of this many tokens takes Clang a tenth of a second or more.
_HEAVY_TOKENS = 50_000
_LONGEST_CHAIN = 40
# A using-directive can change what a header means. So many notebooks start with this one that each
# heavy header is also compiled under it.
_USUAL_DIRECTIVES = ("std",)


@dataclass(frozen=True)
class Recipe:
    name: str  # as in #include <name>
    path: str  # where that was found
    macros: tuple[str, ...]  # the user's that it consults, each as it follows #define
    directives: tuple[str, ...]  # the namespaces of the using-directives before it
    search: SearchPath
    parent: Recipe | None = None  # the header that it is compiled on, if not the prelude

    @property
    def key(self) -> str:
        return hashlib.sha256(ascii(self).encode()).hexdigest()[:24]

    @property
    def text(self) -> str:
        lines = [f"using namespace ::{each};" for each in self.directives]
        for macro in self.macros:
            lines += [f"#undef {macro.split()[0].partition('(')[0]}", f"#define {macro}"]
        return "\n".join([*lines, f"#include <{self.name}>", ""])


def recipes_for(inclusions: Sequence[Fields], search: SearchPath) -> Iterator[Recipe]:
    """What would have spared the newest cell its wait, and then what other notebooks could use.

    ``inclusions`` are all of the session's, as frontend/Server/KernelHeaders.h describes them.
    A parent comes before its child.
    """
    inclusions = inclusions[:_LONGEST_CHAIN]
    parsed = [each for each in inclusions if each["is_new"] and each["tokens"]]
    if sum(each["tokens"] for each in parsed) < _HEAVY_TOKENS:
        return
    recipe, heavy = None, []
    for each in inclusions:
        context = tuple(each["macros"]), tuple(each["directives"])
        recipe = Recipe(each["name"], each["path"], *context, search, recipe)
        yield recipe
        if each["is_new"] and each["tokens"] >= _HEAVY_TOKENS:
            heavy.append(recipe)
        if each is parsed[-1]:
            break
    for directives in ((), _USUAL_DIRECTIVES):
        recipe = None
        for one in heavy:  # Another notebook may include all of them, or only one.
            yield (recipe := dataclasses.replace(one, directives=directives, parent=recipe))
            yield dataclasses.replace(recipe, parent=None)
