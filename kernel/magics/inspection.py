"""The page that says what a name is. Making it runs none of the user's code."""

from __future__ import annotations

import itertools
import re
import textwrap
import urllib.parse
from typing import TYPE_CHECKING

from livecxx.executor import log
from livecxx.kernel.session.errors import CompileError
from livecxx.valueprint import ValueToString

if TYPE_CHECKING:
    from livecxx.kernel.session import Session
    from livecxx.kernel.session.compiling.queries import Entity

_REFERENCE = "https://en.cppreference.com/mwiki/index.php?search="
_BRIEF_OVERLOADS = 8
_BRIEF_COMMENT_LINES = 12
_DOXYGEN_MARKUP = re.compile(
    r"^ *[@\\](?:ingroup|headerfile|anchor)\b.*\n?|[@\\](?:brief|[abcep]) +"
    r"|</?(?:a|b|em|tt)\b[^>]*>|(?<=\s)%(?=[a-z]{3})",
    re.MULTILINE,
)
_UGLIFICATION = re.compile(r"\b(?:__(?=[a-z])|_(?=[A-Z][a-z]))")  # of the standard headers
_LABEL, _NOTE, _PLAIN = "\x1b[1m", "\x1b[32m", "\x1b[0m"


def value_text(session: Session, entity: Entity) -> str:
    """What a variable holds now; empty if that is unknown."""
    value = session.peek(entity)
    return entity.constant if value is None else ValueToString().body(value)


def trailing_identifier(text: str) -> str:
    """The part of a name that ``text`` ends in."""
    return leading_identifier(text[::-1])[::-1]


def leading_identifier(text: str) -> str:
    return "".join(itertools.takewhile(lambda character: f"_{character}".isidentifier(), text))


def describe(
    session: Session, context: str, name: str, *, detailed: bool, is_called: bool = False
) -> str:
    """What ``name`` would mean if it were typed after the C++ in ``context``; empty if nothing."""
    if not name.isidentifier():
        return ""
    entities = []
    with log.suppress(CompileError):
        entities = session.queries.inspect(context, name, is_called)
    if not entities:
        return ""
    # An overload that needs a library's internals to spell is seldom the one that is meant.
    entities.sort(key=lambda each: each.kind == "function" and (1 + ("__" in each.signature)))
    shown = entities if detailed else entities[:_BRIEF_OVERLOADS]
    lines, comments = [], set()
    for entity in shown:
        lines.append(_highlight(entity.source if detailed and entity.source else entity.signature))
        if entity.comment and entity.comment not in comments:
            comments.add(entity.comment)
            lines += _comment(entity, detailed)
    if len(shown) < len(entities):
        lines.append(f"... and {len(entities) - len(shown)} more")
    facts = _facts(session, entities)
    lines += ["", *(f"{_LABEL}{label + ':':11}{_PLAIN}{text}" for label, text in facts if text)]
    return "\n".join(lines)


def _facts(session: Session, entities: list[Entity]) -> list[tuple[str, str]]:
    first = entities[0]
    lines = {each.file: each.line for each in reversed(entities) if each.file}
    where = ", ".join(f"{file}:{line}" for file, line in reversed(lines.items()))
    standard = [each for each in entities if each.header]
    return [
        ("Type", first.type if first.kind != "function" else ""),
        ("Value", value_text(session, first)),
        ("Header", ", ".join(dict.fromkeys(each.header for each in standard)))
        if standard
        else ("Defined", where),
        ("Reference", _REFERENCE + urllib.parse.quote(standard[0].name, ":") if standard else ""),
    ]


def _comment(entity: Entity, detailed: bool) -> list[str]:
    comment = entity.comment
    if not entity.source:
        comment = _UGLIFICATION.sub("", _DOXYGEN_MARKUP.sub("", comment))
    lines = textwrap.dedent(comment).strip().splitlines()
    if not detailed and len(lines) > _BRIEF_COMMENT_LINES:
        lines = [*lines[:_BRIEF_COMMENT_LINES], "..."]
    return [f"    {_NOTE}{line}{_PLAIN}" for line in lines]


def _highlight(code: str) -> str:
    from pygments import highlight
    from pygments.formatters import TerminalFormatter
    from pygments.lexers.c_cpp import CppLexer

    return highlight(code, CppLexer(), TerminalFormatter()).rstrip("\n")
