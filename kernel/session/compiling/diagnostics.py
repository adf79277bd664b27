"""Cuts Clang's diagnostics down to what concerns the user's code."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from livecxx.kernel import bundle
from livecxx.kernel.session.compiling.frontend import Fields
from livecxx.kernel.session.compiling.hint_wording import advice
from livecxx.kernel.session.errors import CompileError
from livecxx.kernel.session.mangling import GENERATION_TAG

_MAX_ERRORS = 10
_MAX_NOTES = 6  # in the user's code, for one error
_MAX_LIBRARY_NOTES = 3  # Past this many, they are the library's insides and are all left out.
_MAX_USERS = 8

# The dozen macros that a CHECK goes through, each with its source line and caret.
_INSIDE_CHECK = (
    r"(?m)^(.*(/doctest/doctest|/livecxx/testing)\.h:.*expanded from.*"
    r"|.*<scratch space>.*expanded from here.*"
    r"|.*note: .*\(skipping \d+ expansions.*)\n((\x1b\[[\d;]*m)* +\d* \|.*\n)*"
)
_GENERATED = [
    (re.compile(GENERATION_TAG + r"|\x7f"), ""),
    (re.compile(r"function '__livecxx_statement_\d+'"), "statement"),
    (re.compile(r"__livecxx_statement_\d+(\(\))?::"), ""),
    (re.compile(r"__livecxx_statement_\d+"), "this cell"),
    (re.compile(re.escape(f"{bundle.ROOT}/include/") + r"(c\+\+/)?"), ""),
]
_END_OF_MESSAGE = "\x1f"  # in a rendered diagnostic that has a hint
_MISSING_HEADER = re.compile(r"'(.+)' file not found")


class User(NamedTuple):
    """A definition, as a notice names it."""

    name: str
    cell: str  # empty for a library's

    def __str__(self) -> str:
        return f"{self.name} ({self.cell})" if self.cell else self.name


class Stale(NamedTuple):
    """Something that was replaced, and the definitions that still use it."""

    name: str
    users: Sequence[User]

    @classmethod
    def decode(cls, fields: Fields) -> "Stale":
        return cls(fields["name"], [User(**each) for each in fields["users"]])


class NeedsBounds(CompileError):
    """All that is wrong with a cell is a top-level array of run-time size."""

    facts: Mapping[str, str]  # where that is, as run_time_arrays.py reads them


def refusal(diagnostics: Sequence[Fields], environment: Mapping[str, str]) -> CompileError:
    """The error for a cell that Clang refused."""
    others = [each for each in diagnostics if not _is_run_time_array(each)]
    if any(each["is_error"] for each in others):
        diagnostics = others
    first = next(each for each in diagnostics if each["is_error"])
    summary = _clean(first["message"] + _advice(first))
    report = render(diagnostics)
    if _is_run_time_array(first):
        error = NeedsBounds(summary, report.rstrip("\n"))
        error.facts = first["hint"]["facts"]
        return error
    if header := missing_header(diagnostics):
        from livecxx.kernel.session.pkg_config import include_hint

        report += include_hint(header, environment)
    else:
        from livecxx.kernel.session.compiling.strictness import strictness_note

        report += strictness_note(first)
    return CompileError(summary, report.rstrip("\n"))


def missing_header(diagnostics: Sequence[Fields]) -> str | None:
    """The header that Clang could not find, which ends its work on a cell."""
    errors = (
        _MISSING_HEADER.fullmatch(each["message"]) for each in diagnostics if each["is_error"]
    )
    return next((match[1] for match in errors if match), None)


def render(diagnostics: Sequence[Fields]) -> str:
    parts = []
    errors = 0
    causes = set()
    for each in diagnostics:
        # One misuse of a template can fail all over the library. The first failure says it.
        cause = next((note["rendered"] for note in each["notes"] if note["in_user_code"]), None)
        if cause and not each["in_user_code"]:
            if cause in causes:
                continue
            causes.add(cause)
        errors += each["is_error"]
        if errors <= _MAX_ERRORS:
            parts += [
                each["rendered"].replace(_END_OF_MESSAGE, _advice(each), 1),
                *_notes(each["notes"]),
            ]
    if errors > _MAX_ERRORS:
        parts.append(f"... and {errors - _MAX_ERRORS} more errors\n")
    return _clean("".join(parts))


def stale_notice(stale: Sequence[Stale]) -> str:
    """One line on the earlier definitions that could not follow a cell's; empty if none."""
    users = list(dict.fromkeys(str(user) for old in stale for user in old.users))
    if not users:
        return ""
    uses, them = ("uses", "it") if len(users) == 1 else ("use", "them")
    if len(users) > _MAX_USERS + 1:
        users[_MAX_USERS:] = [f"{len(users) - _MAX_USERS} more"]
    replaced = listed(list(dict.fromkeys(old.name for old in stale)))
    return _clean(f"{listed(users)} still {uses} the old {replaced}: run {them} again")


def rivals_notice(rivals: Sequence[User]) -> str:
    """One line on the earlier overloads that still win calls; empty if none."""
    if not rivals:
        return ""
    wins, it = ("wins", "it") if len(rivals) == 1 else ("win", "them")
    return _clean(
        f"{listed([str(each) for each in rivals])} still {wins} the calls that suit {it} best: "
        "if this cell was to replace that, %del the name and run the cell again"
    )


def _is_run_time_array(diagnostic: Fields) -> bool:
    return "hint" in diagnostic and "brackets" in diagnostic["hint"]["facts"]


def _advice(diagnostic: Fields) -> str:
    """What to add to the message of a diagnostic, which may be empty."""
    if "hint" not in diagnostic:
        return ""
    return ("; " if diagnostic["message"] else "") + advice(**diagnostic["hint"])


def _notes(notes: Sequence[Fields]) -> Iterator[str]:
    ours = [note for note in notes if note["in_user_code"]]
    kept = notes if len(notes) - len(ours) <= _MAX_LIBRARY_NOTES else ours
    # A backtrace ends at the line that the user must change.
    if len(kept) > _MAX_NOTES + 1:
        kept = [*kept[: _MAX_NOTES - 1], kept[-1]]
    yield from (note["rendered"] for note in kept)
    if len(kept) < len(notes):
        yield f"... {len(notes) - len(kept)} notes left out\n"


def listed(names: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _clean(text: str) -> str:
    if "/doctest/doctest.h:" in text or "/livecxx/testing.h:" in text:
        text = re.sub(_INSIDE_CHECK, "", text)
    for pattern, replacement in _GENERATED:
        text = pattern.sub(replacement, text)
    return text
