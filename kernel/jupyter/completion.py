"""What Tab offers."""

import contextlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from livecxx.executor import log
from livecxx.kernel.jupyter.cursor import Region, locate, outside_macros
from livecxx.kernel.magics import Shell, inspection, python
from livecxx.kernel.magics.registry import magics
from livecxx.kernel.magics.tokens import Nesting, TokenKind, code_tokens
from livecxx.kernel.session.compiling.queries import CompletionCandidate
from livecxx.kernel.session.errors import CompileError

_IN_OFFSETOF = re.compile(r"\boffsetof\s*\(([^();]*),(?=[\w\s.]*$)")


@dataclass(frozen=True)
class Match:
    text: str
    kind: str  # one that JupyterLab has an icon for, where it can be
    signature: str = ""


@dataclass(frozen=True)
class Completion:
    """What may replace the code points from ``start`` to ``end``, the best first."""

    matches: list[Match]
    start: int
    end: int


def complete(shell: Shell, cell: str, position: int) -> Completion:
    position = max(0, min(position, len(cell)))
    cursor = locate(shell, cell[:position])
    match cursor.region:
        case Region.CODE:
            typed, matches = _in_code(shell, cursor.text, cell[position:])
        case Region.MAGIC_NAME:
            typed, matches = cursor.text, _magics(cursor.text)
        case Region.PATH:
            typed, matches = _in_argument(shell.session.config.folder, cursor.text, cursor.magic)
        case Region.PYTHON:
            typed, matches = _in_python(shell, cursor.text)
        case Region.OTHER:
            typed, matches = "", []
    return Completion(matches, position - len(typed), position)


def _in_code(shell: Shell, code: str, following: str) -> tuple[str, list[Match]]:
    line = code_tokens(code.rpartition("\n")[2])
    nesting = Nesting()
    for token in line:
        nesting.take(token)
    if len(nesting.directive) > 2 and nesting.directive[1].text == "include":
        typed = code[max(map(code.rfind, '/<"')) + 1 :]
        matches = _from_clang(shell, code, typed)
        if following.startswith(('"', ">")):  # The editor has closed it already.
            matches = [Match(each.text.removesuffix(following[0]), each.kind) for each in matches]
        return typed, matches
    if line and line[-1].kind is TokenKind.PUNCTUATION and line[-1].text.startswith('"'):
        return _paths(shell.session.config.folder, line[-1].text[1:])
    typed = inspection.trailing_identifier(code)
    if typed[:1].isdigit():
        return typed, []
    rest = _rest_of_brackets(code, following)
    code = _IN_OFFSETOF.sub(r"(((\1 *)0)->", code)  # Clang would offer any name but a member.
    matches = _from_clang(shell, code, typed, rest)
    if not matches and (plain := outside_macros(code)):
        matches = _from_clang(shell, plain, typed, rest)
    return typed, matches


def _in_python(shell: Shell, code: str) -> tuple[str, list[Match]]:
    found = python.complete(shell.session, code, len(code))
    return code[found.start :], [Match(*each) for each in found.matches]


def _rest_of_brackets(code: str, following: str) -> str:
    """What closes the brackets that ``code`` is in. A method may use members declared there."""
    if "{" not in code:
        return ""
    nesting = Nesting()
    start = len(code) + len(inspection.leading_identifier(following))
    for token in code_tokens(code + following):
        if token.start >= start and not nesting.brackets:
            return (code + following)[start : token.start]
        nesting.take(token)
    return (code + following)[start:]


def _from_clang(shell: Shell, code: str, typed: str, rest: str = "") -> list[Match]:
    candidates = []
    with log.suppress(CompileError):
        candidates = shell.session.queries.complete(code.removesuffix(typed), typed, rest)
    candidates.sort(key=lambda each: _rank(each, typed))
    overloads: dict[str, list[Match]] = {}
    for each in candidates:
        match = Match(each.text, each.kind, each.signature)
        overloads.setdefault(match.text, []).append(match)
    return [_merge(group) for group in overloads.values()]


def _rank(candidate: CompletionCandidate, typed: str) -> tuple[object, ...]:
    text, priority = candidate.text, candidate.priority
    # Clang's priority is low for what is near or has the right type. Differences under 10 mean
    # little, such as that a method is const.
    nearness = not candidate.is_users, priority // 10
    return *nearness, len(text) if typed else 0, text, len(candidate.signature)


def _merge(overloads: list[Match]) -> Match:
    first, others = overloads[0], len({(each.kind, each.signature) for each in overloads}) - 1
    if not others or not first.signature:
        return first
    return Match(first.text, first.kind, f"{first.signature}  (+{others})")


def _magics(typed: str) -> list[Match]:
    return [
        Match(name, "magic", each.usage.removeprefix(each.name))
        for name, each in sorted(magics().items(), key=lambda item: (len(item[0]), item[0]))
        if name.startswith("%") and (name.startswith(typed) or name.lstrip("%").startswith(typed))
    ]


def _in_argument(folder: Path, argument: str, magic: str) -> tuple[str, list[Match]]:
    """Complete the whole argument, which may hold spaces, or else its last word."""
    if magic != "!":
        typed, matches = _paths(folder, argument.lstrip("\"'"))
        if matches:
            return typed, matches
    return _paths(folder, argument.rpartition(" ")[2].lstrip("\"'"))


def _paths(folder: Path, typed: str) -> tuple[str, list[Match]]:
    parent, slash, start = typed.rpartition("/")
    matches = []
    with contextlib.suppress(OSError, ValueError):
        for entry in sorted((folder / os.path.expanduser(parent + slash)).iterdir()):
            is_hidden = entry.name.startswith(".") and not start
            if entry.name.startswith(start) and entry.name.isprintable() and not is_hidden:
                matches.append(Match(entry.name + "/" * os.path.isdir(entry), "path"))
    return start, matches
