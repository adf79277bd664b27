"""Writes a session's cells again as one ordinary program."""

from __future__ import annotations

import dataclasses
import itertools
import os
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from livecxx.kernel.magics import generated
from livecxx.kernel.magics.edits import Edits
from livecxx.kernel.magics.tokens import Nesting, Token, TokenKind, code_tokens, tokenize
from livecxx.kernel.session.compiling.queries import TopLevelItem

if TYPE_CHECKING:
    from livecxx.kernel.session import Session

_INDENT = "    "
_EFFECTS = frozenset({"(", "{", "++", "--", "<<", ">>", "new", "delete", "throw", "#"})
_COMPARISONS = frozenset({"==", "!=", "<=", ">="})


class Item(TopLevelItem):
    """An item, with what its tokens say of it."""

    @cached_property
    def words(self) -> list[str]:
        return [token.text for token in code_tokens(self.text)]

    @property
    def is_main(self) -> bool:
        return bool(self.head) and "main" in self.names and not self.scopes

    @property
    def only_shows(self) -> bool:
        """Whether it is a cell's last expression, and has no effect."""
        assigns = any(word.endswith("=") and word not in _COMPARISONS for word in self.words)
        has_effect = assigns or not _EFFECTS.isdisjoint(self.words)
        return self.is_statement and self.words[-1] != ";" and not has_effect

    def source(self, prefix: str = "") -> str:
        comments = "".join(
            f"{token.text}\n"
            for token in tokenize(self.above)
            if token.kind is TokenKind.COMMENT and token.starts_line and self._is_about_it(token)
        )
        ends_in_block = self.is_statement and self.words[-1] == "}" and not self.is_expression
        is_block = self.head or ends_in_block
        needs_semicolon = self.words[-1] != ";" and not is_block
        return comments + (self.declaration or prefix + self.text + ";" * needs_semicolon)

    @property
    def assignment(self) -> str:
        """The statements that give the variables of ``declaration`` their values."""
        return "\n".join(
            f"{name} = {value};"
            if is_plain
            else f"memcpy(&{name}, &(__typeof__({name})){_braced(value)}, sizeof {name});"
            for name, value, is_plain in self.assignments
        )

    def _is_about_it(self, comment: Token) -> bool:
        """A comment on the last line of the item before belongs to that item."""
        return "\n" in self.above[: comment.start] or not self.above[: comment.start]


@dataclass(frozen=True)
class ExportedProgram:
    text: str
    caveats: tuple[str, ...]  # each way in which it may behave unlike the session


def assemble(session: Session, main_body: str | None = None) -> ExportedProgram:
    """The current definitions, and a ``main`` of the session's statements or of ``main_body``."""
    cells = [(name, code) for name, code in session.history if name != generated.CELL]
    names = {name for name, _ in cells}
    everything = [Item(**vars(each)) for each in session.queries.items()]
    current = [
        item
        for item in everything
        if item.cell in names and item.words and not item.is_superseded and not item.only_shows
    ]
    caveats = list(_work_of_python(everything, session.config.language.name))
    if main_body is None:
        edits = Edits(everything, session.queries.origins())
        current = edits.last_versions(current)
        statements = [each for each in current if each.is_statement and "main" not in each.words]
        stale = [each for each in statements if edits.replaced_variables(each, current)]
        if stale:
            where = ", ".join(dict.fromkeys(each.cell for each in stale))
            caveats.append(
                f"Left out statements of {where} that used variables defined again later"
            )
        kept = set(statements) - set(stale)
        items = [item for item in current if item in kept or not item.is_statement]
        local = _locals(items, everything)
        caveats += _early_initialisers(items, local)
        static = {everything[index] for item in local for index in item.uncaptured}
        static = {item for item in static if "static" not in item.words}
        caveats += (
            f"{', '.join(item.names)} was made from {', '.join(old)}, which was defined again "
            "later: the program uses the last definition, and may print something else"
            for item in items
            if item.can_be_local
            and item.runs_code
            and (old := edits.replaced_variables(item, items))
        )
        steps = local | {item for item in items if item.assignments}
        main_body = "\n".join(
            item.assignment or item.source("static " * (item.needs_static or item in static))
            for item in _ordered(edits.in_notebook_order(steps), everything)
        )
    else:
        items = [item for item in current if not item.is_statement and not item.is_main]
        local = set()
        main_body = (
            "".join(f"{item.assignment}\n" for item in items if item.assignments) + main_body
        )

    outer = [item for item in items if item not in local and not item.is_main]
    body = [
        *_in_scopes(_ordered(outer, everything)),
        _main(next((item for item in items if item.is_main), None), main_body),
    ]
    directives = _directives((_header_finder(session, name), code) for name, code in cells)
    includes = _includes(session, "\n".join([*directives, *body]), directives)
    blocks = ["\n".join([*directives, *includes]), *body]
    return ExportedProgram("\n\n".join(filter(None, blocks)) + "\n", tuple(caveats))


def _work_of_python(everything: Sequence[Item], language: str) -> Iterator[str]:
    """What ``cxx`` did is in generated cells, which mean nothing outside the session."""
    helpers = [item for item in everything if item.cell == "helper" and not item.is_superseded]
    defined = [name for item in helpers for name in item.names if not name.startswith("__")]
    if defined:
        them = "it" if len(defined) == 1 else "them"
        yield (
            f"Left out {', '.join(defined)}, which Python defined: "
            f"for the program to have {them}, define {them} in a {language} cell"
        )
    if any(re.search(r"::py::(invoke<|assign)", item.text) for item in helpers):
        yield "Left out the calls and assignments that Python made through cxx"


def _braced(initialiser: str) -> str:
    return initialiser if initialiser.startswith("{") else f"{{{initialiser}}}"


def _locals(items: Sequence[Item], everything: Sequence[Item]) -> set[Item]:
    """What goes into ``main``: the statements, and the variables that only they use.

    There the variables are built in their turn, and lambdas can capture them.
    """
    local = {item for item in items if item.is_statement or item.can_be_local}
    pending = [item for item in items if item not in local]
    while pending:
        used = {name for index in pending.pop().variables for name in everything[index].names}
        for item in [each for each in local if used.intersection(each.names)]:
            local.remove(item)
            pending.append(item)
    return local


def _early_initialisers(items: Sequence[Item], local: set[Item]) -> Iterator[str]:
    after_a_statement = itertools.dropwhile(lambda item: not item.is_statement, items)
    early = [
        each
        for each in after_a_statement
        if each.runs_code and each not in local and not each.assignments
    ]
    if names := ", ".join(name for item in early for name in item.names):
        yield f"Functions use {names}, which is therefore initialised before main's statements"


def _ordered(items: Sequence[Item], everything: Sequence[Item]) -> list[Item]:
    """The items in their order, but each after the new definition of a name that it used."""
    position = {item: index for index, item in enumerate(everything)}
    replaced = {
        name: position[item]
        for item in reversed(everything)
        if item.is_superseded
        for name in item.names
    }
    ordered: list[Item] = []
    begun: dict[Item, bool] = {}  # and whether it is declared yet

    def place(item: Item) -> None:
        if item in begun:
            if not begun[item] and item.head:  # Two functions now call each other.
                ordered.append(
                    dataclasses.replace(item, above="", text=item.head.rstrip(), head="")
                )
                begun[item] = True
            return
        begun[item] = False
        words = set(item.words) - set(item.names)
        for other in items:
            shared = words.intersection(other.names)
            was_declared = any(
                replaced.get(name, len(position)) < position[item] for name in shared
            )
            if was_declared or (shared and position[other] < position[item]):
                place(other)
        ordered.append(item)
        begun[item] = True

    for item in items:
        if item not in begun:
            place(item)
    return ordered


def _in_scopes(items: Iterable[Item]) -> Iterator[str]:
    for scopes, group in itertools.groupby(items, key=lambda item: item.scopes):
        opening = "".join(f"{scope.strip()} {{\n" for scope in scopes)
        yield opening + "\n\n".join(item.source() for item in group) + "\n}" * len(scopes)


def _main(users: Item | None, body: str) -> str:
    # Indenting would change a raw string, and what a backslash continues.
    if not any("\n" in token.text for token in code_tokens(body)):
        body = textwrap.indent(body, _INDENT)
    if users is None:
        return f"int main() {{\n{body}\n}}" if body.strip() else "int main() {}"
    if not body.strip():
        return users.source()
    rest = users.text.removeprefix(users.head)
    return f"{users.head}{{\n{body}\n{_INDENT}{textwrap.indent(rest, _INDENT).lstrip()}\n}}"


def _header_finder(session: Session, cell: str) -> Callable[[str], str]:
    """Gives for a header's name in a cell, or in a file that was run, its path from our folder."""
    config = session.config
    folders = [
        each / os.path.dirname(cell) for each in config.past_folders if (each / cell).is_file()
    ]

    def find(name: str) -> str:
        paths = (folder / name for folder in (*folders, *config.past_folders[:-1]))
        found = next(filter(Path.is_file, paths), None)
        return os.path.relpath(found, config.folder) if found and not os.path.isabs(name) else name

    return find


def _directives(cells: Iterable[tuple[Callable[[str], str], str]]) -> list[str]:
    """The directives outside all items, less the pragmas and what a later one makes needless."""
    kept: dict[object, str] = {}
    for find_header, code in cells:
        for tokens, is_conditional, is_c in _outer_directives(code):
            words = [token.text for token in tokens]
            text = code[tokens[0].start : tokens[-1].end]
            if words[1] == "include" and words[-1].startswith('"'):
                text = f'#include "{find_header(words[-1][1:-1])}"'
            if is_c and words[1] == "include":
                text = f'extern "C" {{\n{text}\n}}'
            if is_conditional or words[1] == "endif":
                kept[object()] = text
            elif words[1] == "define":
                kept[words[2]] = text
            elif words[1] == "undef":  # They all go to the top, above what used the macro.
                kept.setdefault(words[2], text)
            elif words[1] == "include":
                kept.setdefault(text, text)
    return list(kept.values())


def _outer_directives(code: str) -> list[tuple[list[Token], bool, bool]]:
    """Each with whether it is in an #if, and whether it is in an extern "C" block."""
    nesting, found = Nesting(), []
    linkage_braces = set()
    for token in code_tokens(code):
        if token.text == "{" and nesting.last and nesting.last.text == '"C"':
            linkage_braces.add(token)
        nesting.take(token)
        is_outside = linkage_braces.issuperset(nesting.brackets)
        if len(nesting.directive) == 2 and is_outside and token.text not in ("pragma", "line"):
            found.append((nesting.directive, nesting.conditionals > 0, bool(nesting.brackets)))
    return found


def _includes(session: Session, code: str, directives: Sequence[str]) -> list[str]:
    """The standard headers that a cell has without asking, and a program does not."""
    words = {
        token.text
        for before, token in itertools.pairwise(code_tokens(f";\n{code}"))
        if token.kind is TokenKind.IDENTIFIER and before.text not in (".", "->")
    }
    headers = session.queries.headers(words)
    return [line for header in headers if (line := f"#include {header}") not in directives]
