"""C++ tokens, from libclang's lexer, and how they nest."""

import enum
import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

_FILE = "cell.cpp"
_CLOSER_OF = {"(": ")", "[": "]", "{": "}"}


class TokenKind(enum.Enum):
    """The first five are libclang's."""

    PUNCTUATION = 0
    KEYWORD = 1
    IDENTIFIER = 2
    LITERAL = 3
    COMMENT = 4
    UNFINISHED = 5  # the last token of a text that ends in a comment, a raw string or a backslash


@dataclass(frozen=True)
class Token:
    kind: TokenKind
    text: str
    start: int  # in code points
    starts_line: bool  # no token but comments is before it on its line, continued lines joined

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokenize(text: str) -> Iterator[Token]:
    """The tokens of any text, comments included. No directive or macro takes effect."""
    # With one byte for each character, libclang's offsets are ours.
    narrow = "".join(map(_narrow, text)) if not text.isascii() or "\0" in text else text
    # libclang gives tokens only for a file that it has parsed, so make sure that it skips it all.
    guard = "#if 0\n" * (text.count("#") + text.count("%:") + 1)
    # The lexer does not say that it ran off the end; but then it swallows this last line.
    source = f"{guard}{narrow}\n@"
    unit = _index().parse(_FILE, ["-std=c++23", "-w"], [(_FILE, source)])
    position, on_new_line = 0, True
    for token in unit.get_tokens(extent=unit.get_extent(_FILE, (len(guard), len(source)))):
        extent = token.extent
        start, end = extent.start.offset - len(guard), extent.end.offset - len(guard)
        if start == len(text) + 1:
            return
        if end > len(text):
            break
        kind = TokenKind(token.kind.value)
        on_new_line = on_new_line or "\n" in text[position:start].replace("\\\n", "")
        yield Token(kind, text[start:end], start, on_new_line)
        position, on_new_line = end, on_new_line and kind is TokenKind.COMMENT
    rest = text[position:].lstrip()
    yield Token(TokenKind.UNFINISHED, rest, len(text) - len(rest), False)


def code_tokens(text: str) -> list[Token]:
    """The tokens of a text, less its comments."""
    return [token for token in tokenize(text) if token.kind is not TokenKind.COMMENT]


@dataclass
class Nesting:
    """Follows tokens, and knows what they have left open."""

    brackets: list[Token] = field(default_factory=list)
    conditionals: int = 0  # #if with no #endif yet
    mismatched: bool = False
    last: Token | None = None  # outside directives and comments
    directive: list[Token] = field(default_factory=list)  # the one that the last token is in

    def take(self, token: Token) -> None:
        if token.kind is TokenKind.COMMENT:
            return
        if token.starts_line:
            self.directive = []
        if self.directive or (token.starts_line and token.text == "#"):
            self.directive.append(token)
            if len(self.directive) == 2:
                self.conditionals += token.text.startswith("if") - (token.text == "endif")
            return
        self.last = token
        if token.text in _CLOSER_OF:
            self.brackets.append(token)
        elif token.text in _CLOSER_OF.values():
            opener = self.brackets.pop().text if self.brackets else ""
            self.mismatched |= _CLOSER_OF.get(opener) != token.text

    @property
    def is_open(self) -> bool:
        return bool(self.brackets) or self.conditionals > 0


def _narrow(character: str) -> str:
    if character == "\0":
        return " "
    return character if character.isascii() else " " if character.isspace() else "_"


@functools.cache
def _index() -> Any:
    from clang.cindex import Index

    return Index.create()
