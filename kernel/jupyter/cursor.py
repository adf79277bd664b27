"""What the cursor is in: C++, or some part of a magic. And what is under it."""

import enum
import itertools
import re
from dataclasses import dataclass

from livecxx.kernel.magics import Shell, inspection, parser, python
from livecxx.kernel.magics.help import page
from livecxx.kernel.magics.registry import magics
from livecxx.kernel.magics.tokens import Nesting, Token, TokenKind, code_tokens

_TAKE_CODE = ("CODE", "EXPRESSION", "NAME", "TYPE")
_TAKE_PATHS = ("FILE", "FOLDER", "LIBRARY", "COMMAND")
_OPTIONS = re.compile(r"^(?:-[a-z] *\d+ +)+")
_NEXT = "x"  # stands for the next character typed, so that a lone % reads as a magic


class Region(enum.Enum):
    CODE = enum.auto()
    MAGIC_NAME = enum.auto()
    PATH = enum.auto()
    PYTHON = enum.auto()
    OTHER = enum.auto()


@dataclass(frozen=True)
class Cursor:
    region: Region
    text: str  # up to the cursor: the cell's C++, or the magic's name, or its argument
    magic: str = ""  # the one whose line the cursor is on


def locate(shell: Shell, before: str, above: str = "") -> Cursor:
    """The cursor that follows ``before``. ``above`` is C++ that precedes that."""
    *earlier, last = parser.split(parser.normalise(before) + _NEXT, shell.is_declared)
    above += "".join(piece.text for piece in earlier if isinstance(piece, parser.Code))
    if isinstance(last, parser.Code):
        return Cursor(Region.CODE, above + last.text[:-1])
    usage = magics()[last.name].usage if last.name in magics() else ""
    if last.body and last.name == "%%python":
        return Cursor(Region.PYTHON, last.body[:-1])
    if last.body:
        above += "\n#include <livecxx/testing.hpp>\n" * (last.name == "%%test")
        return locate(shell, last.body[:-1], above)
    if not last.argument:
        return Cursor(Region.MAGIC_NAME, last.name[:-1], last.name[:-1])
    argument = last.argument[:-1]
    if "MAGIC" in usage or (last.name == "?" and argument.startswith("%")):
        return Cursor(Region.MAGIC_NAME, argument, argument)
    if any(word in usage for word in _TAKE_PATHS):
        return Cursor(Region.PATH, argument, last.name)
    if any(word in usage for word in _TAKE_CODE):
        return Cursor(Region.CODE, above + _OPTIONS.sub("", argument), last.name)
    return Cursor(Region.OTHER, "", last.name)


def inspect(shell: Shell, cell: str, position: int, *, detailed: bool) -> str:
    """The page on the name at a position, or else on the function whose call it is in."""
    position += len(inspection.leading_identifier(cell[position:]))
    cursor = locate(shell, cell[:position])
    if cursor.region is Region.PYTHON:
        code = cursor.text + cell[position:]
        return python.inspect(shell.session, code, len(cursor.text), detailed)
    if cursor.region is Region.CODE:
        rest_of_line = cell[position:].partition("\n")[0]
        for token in _subjects(cursor.text):
            contexts = [cursor.text[: token.start]]
            if not contexts[0].rstrip().endswith((".", "->", "::")):
                # It may be the name that is being declared, which only later lines can see.
                contexts.append(f"{cursor.text}{rest_of_line}\n;")
            if plain := outside_macros(contexts[0]):
                contexts.insert(1, plain)
            for context in contexts:
                text = inspection.describe(
                    shell.session,
                    context,
                    token.text,
                    detailed=detailed,
                    is_called=token.end < len(cursor.text),
                )
                if text:
                    return text
    return page(magics()[cursor.magic]) if cursor.magic in magics() else ""


def outside_macros(code: str) -> str | None:
    """``code`` with plain brackets for the calls that it ends in; None if it ends in none.

    Clang answers for a macro's argument only where the expansion has it as an expression, and gives
    up at a ``#``, as in ``assert``.
    """
    if "(" not in code:
        return None
    tokens = code_tokens(code)
    nesting = Nesting()
    for token in tokens:
        nesting.take(token)
    plain = code
    for name, bracket in reversed(list(itertools.pairwise(tokens))):
        if (
            name.kind is TokenKind.IDENTIFIER
            and bracket.text == "("
            and bracket in nesting.brackets
        ):
            plain = plain[: name.start] + plain[bracket.start :]
    return plain if plain != code else None


def _subjects(code: str) -> list[Token]:
    """The name that the code ends in, then the callee of each open call, from the inside out."""
    tokens = code_tokens(code)
    nesting = Nesting()
    for token in tokens:
        nesting.take(token)
    index_of = {token.start: index for index, token in enumerate(tokens)}
    ends = [len(tokens)] if tokens and tokens[-1].end == len(code) else []
    ends += [index_of[bracket.start] for bracket in reversed(nesting.brackets)]
    named = (_name_before(tokens, end) for end in ends)
    return [token for token in named if token is not None][:3]


def _name_before(tokens: list[Token], end: int) -> Token | None:
    """The name that ``tokens[:end]`` end in, with or without template arguments."""
    depth = 0
    for token in reversed(tokens[:end]):
        if token.text in (">", ">>"):
            depth += len(token.text)
        elif depth == 0 or token.text == ";":
            return token if token.kind is TokenKind.IDENTIFIER else None
        elif token.text == "<":
            depth -= 1
    return None
