"""Whether a console should run what was typed, or wait for more."""

import enum

from livecxx.kernel.magics import parser
from livecxx.kernel.magics.tokens import Nesting, Token, TokenKind, code_tokens

_INDENT = "    "
_CAN_END = frozenset({";", "}", ")", "]", "++", "--"})
_NEED_MORE = frozenset({"else", "do", "try", "and", "or", "not", "new", "delete", "namespace"})
_TAKE_BODY = frozenset({"if", "for", "while", "switch", "catch"})
_OPEN_SCOPE = frozenset({"struct", "class", "union", "enum", "namespace", "template"})
_START_EXPRESSION = frozenset({"new", "delete", "throw", "not", "sizeof", "else"})


class Status(enum.Enum):
    COMPLETE = "complete"
    INCOMPLETE = "incomplete"
    INVALID = "invalid"


def judge(cell: str) -> tuple[Status, str]:
    """The status of a cell, and the indentation of its next line.

    An empty last line says "run it" wherever the cell could end there.
    """
    cell = parser.normalise(cell)
    insists = "\n" in cell and not cell.rpartition("\n")[2].strip()
    match list(parser.split(cell, is_declared=lambda _: False)):
        case [*_, parser.Code(text)]:
            return _judge_code(text, insists)
        case [*_, parser.Command(name=name, body=body)] if name.startswith("%%"):
            return (Status.COMPLETE if insists and body.strip() else Status.INCOMPLETE), ""
        case _:
            return (Status.INCOMPLETE if cell.endswith("\\") else Status.COMPLETE), ""


def _judge_code(code: str, insists: bool) -> tuple[Status, str]:
    nesting = Nesting()
    item: list[Token] = []  # the last top-level item, less what is inside its brackets
    for token in code_tokens(code):
        if token.kind is TokenKind.UNFINISHED:
            return Status.INCOMPLETE, ""
        depth = len(nesting.brackets)
        nesting.take(token)
        if nesting.directive:
            continue
        if nesting.mismatched or _is_unclosed_quote(token):
            return Status.INVALID, ""
        if min(depth, len(nesting.brackets)) == 0:
            ended = item and item[-1].text in (";", "}")
            ends_do = ended and item[0].text == "do" and token.text == "while"
            item = [token] if ended and not ends_do and token.text != ";" else [*item, token]
    if nesting.is_open:
        return Status.INCOMPLETE, _INDENT * len(nesting.brackets)
    if item and not insists and _goes_on(item):
        return Status.INCOMPLETE, ""
    return Status.COMPLETE, ""


def _is_unclosed_quote(token: Token) -> bool:
    """libclang calls whatever it cannot lex punctuation."""
    return token.kind is TokenKind.PUNCTUATION and ('"' in token.text or "'" in token.text)


def _goes_on(item: list[Token]) -> bool:
    words = [token.text for token in item]
    first, last = words[0], words[-1]
    if last == "}":
        return first in ("try", "do")
    if last == ";":
        return first == "do" and "while" not in words
    if last in _NEED_MORE or (item[-1].kind is TokenKind.PUNCTUATION and last not in _CAN_END):
        return True
    if len(words) >= 3 and last == ")" and words[-3] in {*_TAKE_BODY, "constexpr"}:
        return first != "do"
    return first in _OPEN_SCOPE or _is_function_head(item)


def _is_function_head(item: list[Token]) -> bool:
    """Whether it is like ``int f(int n)``, whose body may follow on the next line."""
    words = [token.text for token in item]
    if "(" not in words or "=" in words or words[0] in _START_EXPRESSION:
        return False
    head = item[: words.index("(")]
    if len(head) < 2 or head[-1].kind is not TokenKind.IDENTIFIER:
        return "operator" in words[: len(head)] and "." not in words
    has_template_type = head[-2].text in (">", ">>") and "<" in words
    return (
        head[0].kind is TokenKind.KEYWORD
        or head[-2].kind is TokenKind.IDENTIFIER
        or has_template_type
    )
