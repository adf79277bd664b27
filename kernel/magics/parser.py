"""Splits a cell into C++ and commands.

    command := "%" NAME ARGUMENT             a line magic
             | "%%" NAME ARGUMENT BODY       a cell magic; its body is the rest of the cell
             | "!" ARGUMENT                  a shell command
             | "?" SUBJECT | SUBJECT "?"     help; the mark may be doubled
             | (".undo" | ".I" | ".L") ARGUMENT
             | "#pragma cling" NAME "(" LITERAL ("," LITERAL)* ")"

A command has a line to itself, which a backslash continues. Such a line is C++ all the same unless
it stands between two top-level items, and wherever it could go on from the item above.
"""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from livecxx.kernel.magics.registry import magics
from livecxx.kernel.magics.tokens import Nesting, Token, TokenKind, code_tokens, tokenize

_BLANK = r"[^\S\n]"
_LINE = r"(?:\\\n|.)*"
_SUBJECT = r"%{0,2}[\w:.~>-]+(?:<[\w:,<>*& ]*>[\w:.~]*)?(?:\(\))?"
_COMMAND = re.compile(
    rf"""
      (?P<subject>{_SUBJECT}) \?\?? {_BLANK}*$
    | (?P<name> %%?[^\W\d]\w* | ! | \?\??(?={_BLANK}*(?:{_SUBJECT})?{_BLANK}*$) | \.(?:undo|I|L)\b )
      {_BLANK}* (?P<argument>{_LINE})
    """,
    re.VERBOSE | re.MULTILINE,
)
_PRAGMAS = {
    "load": "%load",
    "add_library_path": "%library_path",
    "add_include_path": "%include_path",
    "optimize": "%opt",
}
_BINARY_WORDS = frozenset({"and", "or", "xor", "bitand", "bitor", "not_eq"})
_UNARY = frozenset({"!", "(", "*", "&", "-", "+", "++", "--", "::"})


@dataclass(frozen=True)
class Code:
    text: str  # after as many empty lines as stand above it in the cell

    @property
    def line(self) -> int:
        return len(self.text) - len(self.text.lstrip("\n")) + 1


@dataclass(frozen=True)
class Command:
    name: str
    argument: str
    line: int  # from 1
    column: int = 0  # of the argument, from 0
    body: str = ""
    is_pragma: bool = False


def normalise(cell: str) -> str:
    """A cell without the line ends and the byte order mark that Windows gives it."""
    return cell.removeprefix("\ufeff").replace("\r\n", "\n")


def split(cell: str, is_declared: Callable[[str], bool]) -> Iterator[Code | Command]:
    """The pieces of a normalised cell, in order.

    ``is_declared`` says whether a cell has declared a name. It is asked only after the pieces above
    were taken, so a caller that runs each piece as it comes gives an answer that includes them.
    """
    start = 0
    while start < len(cell):
        match = _next_command(cell, start, is_declared)
        text = cell[start : match.start() if match else None]
        if text.strip():
            code = Code("\n" * cell.count("\n", 0, start) + text)
            yield from _pragmas(code.text)
            yield code
        if match is None:
            return
        command = _command(match)
        yield command
        start = len(cell) if command.name.startswith("%%") else match.end() + 1


def _command(match: re.Match[str]) -> Command:
    cell = match.string
    line = cell.count("\n", 0, match.start()) + 1
    if match["subject"]:
        return Command("?", match["subject"], line)
    name = "?" if match["name"] == "??" else match["name"]
    column = match.start("argument") - cell.rfind("\n", 0, match.start()) - 1
    argument = match["argument"].replace("\xa0", " ").rstrip()
    body = cell[match.end() + 1 :] if name.startswith("%%") else ""
    return Command(name, argument, line, column, body)


def _next_command(
    cell: str, start: int, is_declared: Callable[[str], bool]
) -> re.Match[str] | None:
    nesting, names = Nesting(), set()
    for offset, above in _candidates(cell, start):
        for token in above:
            nesting.take(token)
            names.add(token.text)
        match = _COMMAND.match(cell, offset)
        if match is None or nesting.is_open or _continues(match, nesting.last):
            continue
        if match["name"] != "!" or not _is_negation(
            match["argument"], lambda name: name in names or is_declared(name)
        ):
            return match
    return None


def _candidates(cell: str, start: int) -> Iterator[tuple[int, list[Token]]]:
    """The offset of each line that looks like a command, with the tokens since the last such."""
    text = cell[start:]
    lines = text.split("\n")
    ends = itertools.accumulate(len(line) + 1 for line in lines)
    offsets = {
        offset
        for line, end in zip(lines, ends, strict=True)
        if _COMMAND.match(text, offset := end - 1 - len(line.lstrip()))
    }
    # Most cells have none, or start with theirs; neither kind should wait for libclang.
    first = len(text) - len(text.lstrip())
    if first in offsets:
        offsets.remove(first)
        yield start + first, []
    if not offsets:
        return
    above: list[Token] = []
    for token in tokenize(text):
        if token.starts_line and token.start in offsets:
            yield start + token.start, above
            above = []
        above.append(token)


def _continues(match: re.Match[str], last: Token | None) -> bool:
    """Whether a line could be more of the C++ that ends in ``last``."""
    if last is None or last.text == ";":
        return False
    if last.text != "}":
        return True
    # A brace may have closed an operand, as in `long{n}`, and an operator may follow that.
    name = match["name"] or "?"
    if name.startswith("?"):
        return bool(match.string[match.end() :].strip())
    return name != "!" and (name not in magics() or match["argument"].rstrip() == ";")


def _is_negation(operand: str, is_declared: Callable[[str], bool]) -> bool:
    """Whether ``!operand`` is C++."""
    tokens = code_tokens(operand)
    if not tokens or tokens[0].text in _UNARY:
        return bool(tokens)
    first, second = tokens[0], tokens[1] if len(tokens) > 1 else None
    if first.kind is TokenKind.LITERAL:
        return first.text.isdigit()
    if first.kind is TokenKind.PUNCTUATION:
        return False
    if second is not None:
        is_cast = first.kind is TokenKind.KEYWORD and second.text in ("<", "{")
        if second.text in ("(", "::") or is_cast:
            return True
        if second.kind is not TokenKind.PUNCTUATION and second.text not in _BINARY_WORDS:
            return False  # No expression has two words in a row.
    if first.kind is TokenKind.KEYWORD:
        return first.text in ("true", "false", "nullptr")
    return is_declared(first.text)


def _pragmas(code: str) -> Iterator[Command]:
    """What cling's pragmas ask for. They stay in the code, since they may be inside an #if."""
    if "cling" not in code:
        return
    nesting = Nesting()
    for token in code_tokens(code):
        nesting.take(token)
        match [each.text for each in nesting.directive[:4]]:
            case ["#", "pragma", "cling", name] if (
                name in _PRAGMAS and token.kind is TokenKind.LITERAL
            ):
                line = code.count("\n", 0, token.start) + 1
                yield Command(_PRAGMAS[name], token.text, line, is_pragma=True)
