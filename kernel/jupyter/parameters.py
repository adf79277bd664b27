"""A notebook's parameters: what its cell declares, and the code that gives them other values.

A parameter keeps the type that it was declared with, so that ``1`` for a ``double`` does not turn
its divisions into integer ones. A value only ever becomes a literal.
"""

import enum
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from livecxx.kernel.magics.tokens import Nesting, Token, TokenKind, code_tokens


class _Kind(enum.Enum):
    """What a parameter holds, and how its type or else its default shows that."""

    TEXT = r'\b(string|string_view|path)\b|(?<!signed )\bchar\b.*[*[]|^[^\']*"'
    CHARACTER = r"(?<!signed )\bchar\b|^'"
    TRUTH = r"\b(bool|_Bool|true|false)\b"
    REAL = r"\b(double|float)\b|(?<![\w.])(\d*\.\d|\d+\.|\d+[eE])"
    INTEGER = r"\b(short|int|long|unsigned|signed|s?size_t|ptrdiff_t|u?int\d+_t|\d\w*)\b"


_BITS = {"char": 8, "short": 16, "long": 64, "size_t": 64, "ssize_t": 64, "ptrdiff_t": 64}
_PLAIN_LITERAL = re.compile(r"""-?\d{1,9}(\.\d*)?|true|false|"[^"]*"|'[^']*'""")


@dataclass(frozen=True)
class Declaration:
    name: str
    type: str  # all before the name, such as "constexpr int" or "#define"
    bounds: str  # of an array, with their brackets
    default: str
    comment: str

    @property
    def can_be_assigned(self) -> bool:
        return not (self.bounds or re.search(r"\b(const|constexpr|define)\b", self.type))

    @property
    def kind(self) -> _Kind | None:
        """None for a type whose parts may differ, such as a map: Clang checks those."""
        written = re.sub(r",\s*\w+\s*>", ">", self.type) if "array" in self.type else self.type
        if "," in written:
            return None
        text = self.default if self._is_deduced else written + self.bounds[:1]
        return next((kind for kind in _Kind if re.search(kind.value, text)), None)

    @property
    def is_one_value(self) -> bool:
        text = self.type + self.bounds + self.default * self._is_deduced
        return self.kind is not None and not re.search(r"[<{[]|\b(vector|array)\b", text)

    @property
    def integers(self) -> range | None:
        """Those that it can hold, if it or its elements are of a built-in integer type."""
        if self.kind is not _Kind.INTEGER:
            return None
        is_int = self.type.endswith("auto") and _PLAIN_LITERAL.fullmatch(self.default)
        words = ["int"] if is_int and self.can_be_assigned else re.findall(r"\w+", self.type)
        widths = [_BITS[each] for each in words if each in _BITS]
        widths += map(int, re.findall(r"\bu?int(\d+)_t\b", self.type))
        if not widths and {"int", "signed", "unsigned"}.isdisjoint(words):
            return None
        count = 1 << (widths[0] if widths else 32)
        is_unsigned = re.search(r"\b(unsigned|uint\d+_t|size_t)\b", self.type)
        return range(count) if is_unsigned else range(-count // 2, count // 2)

    @property
    def _is_deduced(self) -> bool:
        return bool(re.search(r"\b(auto|define|vector|array)$", self.type))


def declarations(code: str) -> Iterator[Declaration]:
    """The variables and the plain macros that ``code`` defines at the top level."""
    code = re.sub(r"(?m)^[ \t]*[%!].*", "", code)  # magics
    for match in re.finditer(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)[ \t]+(.*?)(?://(.*))?$", code):
        yield Declaration(match[1], "#define", "", match[2].strip(), (match[3] or "").strip())
    for statement in _statements(code):
        if statement[0].text in ("using", "typedef", "namespace", "template", "return"):
            continue
        comment = re.match(r"[ \t]*;[ \t]*//+(.*)", code[statement[-1].end :])
        shared = ""
        for tokens in _declarators(statement):
            ends = (i for i, each in enumerate(tokens) if each.text in ("=", "{", "(", "["))
            end = next(ends, len(tokens))
            if not end or (name := tokens[end - 1]).kind is not TokenKind.IDENTIFIER:
                break
            type_ = (shared + " " + code[tokens[0].start : name.start]).strip()
            rest = re.fullmatch(
                r"((?:\s*\[.*?\])*)\s*=?\s*(.*)", code[name.end : tokens[-1].end], re.S
            )
            if not rest or not re.fullmatch(r"[\w\s:<>,*&]*[\w>*&]", type_):
                break
            shared = shared or re.sub(r"\s*[*&][^>]*$", "", type_)
            yield Declaration(
                name.text, type_, rest[1], rest[2], comment[1].strip() if comment else ""
            )


def _statements(code: str) -> Iterator[list[Token]]:
    """The tokens of each, less all that is inside brackets. Functions are left out."""
    nesting = Nesting()
    tokens: list[Token] = []
    for token in code_tokens(code):
        was_inside = bool(nesting.brackets)
        nesting.take(token)
        if nesting.directive or (was_inside and nesting.brackets):
            continue
        words = [each.text for each in tokens]
        if token.text == "}" and ")" in words and "=" not in words:
            tokens = []
        elif token.text != ";":
            tokens.append(token)
        elif tokens:
            yield tokens
            tokens = []
    if tokens:
        yield tokens


def _declarators(statement: Sequence[Token]) -> Iterator[Sequence[Token]]:
    start = angles = 0
    for index, token in enumerate(statement):
        angles = max(angles + {"<": 1, ">": -1, ">>": -2}.get(token.text, 0), 0)
        if token.text == "," and not angles:
            yield statement[start:index]
            start = index + 1
    yield statement[start:]


def definition(name: str, value: object, declared: Declaration | None, is_c: bool) -> str:
    """Code that gives ``name`` this value. A ValueError's text goes on from the name."""
    if not name.isidentifier():
        raise ValueError("is not an identifier")
    if declared is None:
        return f"{_declare(name, value, is_c)} = {_literal(value, None, is_c)};"
    if value is None and "optional" in declared.type:
        literal = "std::nullopt"
    elif value is None and "*" not in declared.type:
        raise ValueError(f"is no pointer, and cannot be {value}")
    elif declared.is_one_value and isinstance(value, list | tuple | Mapping):
        raise ValueError(f"holds one value, and was given {value!r}")
    else:
        literal = _literal(value, declared.kind, is_c)
        _check_range(value, declared.integers)
    if declared.can_be_assigned:
        return f"{name} = {literal};"
    if declared.type == "#define":
        suffix = re.fullmatch(r"[-\d.]+([uUlLfF]+)", declared.default)
        literal += suffix[1] if suffix and literal[-1].isdigit() else ""
        return f"#undef {name}\n#define {name} {literal}"
    if declared.type.endswith("auto") and not (is_c or _PLAIN_LITERAL.fullmatch(declared.default)):
        default = declared.default[1:-1] if declared.default.startswith("{") else declared.default
        braced = literal if literal.startswith("{") else f"{{{literal}}}"
        literal = f"std::decay_t<decltype({default})>{braced}"
    # C would drop the excess with a warning, or a string's terminator without one.
    if bound := re.match(r"\s*\[\s*(\d+)\s*\]", declared.bounds):
        size = len(value) if isinstance(value, list | tuple) else len(os.fsencode(str(value))) + 1
        if size > int(bound[1]):
            raise ValueError(f"has room for {bound[1]} elements, and was given {size}")
    space = "" if declared.type.endswith(("*", "&")) else " "
    return f"{declared.type}{space}{name}{declared.bounds} = {literal};"


def _check_range(value: object, integers: range | None) -> None:
    if isinstance(value, list | tuple):
        for each in value:
            _check_range(each, integers)
    elif integers and isinstance(value, int | float) and int(value) not in integers:
        raise ValueError(f"goes from {integers[0]} to {integers[-1]}, and was given {value!r}")


def _declare(name: str, value: object, is_c: bool) -> str:
    if is_c and isinstance(value, list | tuple):
        return f"{_type(value, is_c)} {name}[]"
    return f"{_type([value], is_c)} {name}"


def _type(values: Sequence[object], is_c: bool) -> str:
    """The one type that holds each of ``values``."""
    if all(isinstance(each, bool) for each in values) and values:
        return "_Bool" if is_c else "bool"
    numbers = [each for each in values if isinstance(each, int | float)]
    if len(numbers) == len(values):
        if not numbers or any(isinstance(each, float) for each in numbers):
            return "double"
        if all(abs(each) < 1 << 31 for each in numbers):
            return "int"
        return "long" if max(numbers) < 1 << 63 else "unsigned long"
    if all(each is None for each in values):
        return "void *" if is_c else "std::nullptr_t"
    if all(isinstance(each, str) for each in values):
        return "const char *" if is_c else "std::string"
    lists = [each for each in values if isinstance(each, list | tuple)]
    if len(lists) == len(values) and not is_c:
        return f"std::vector<{_type([x for each in lists for x in each], is_c)}>"
    maps = [each for each in values if isinstance(each, Mapping)]
    if len(maps) == len(values) and not is_c:
        keys = _type([x for each in maps for x in each] or [""], is_c)
        return f"std::map<{keys}, {_type([x for each in maps for x in each.values()], is_c)}>"
    raise ValueError("has no one type: declare it in the cell that is tagged `parameters`")


def _literal(value: object, kind: _Kind | None, is_c: bool) -> str:
    if value is None:
        return "(void *)0" if is_c else "nullptr"
    if isinstance(value, Mapping):
        if is_c:
            raise ValueError("is a mapping, and C has none")
        value, kind = [list(pair) for pair in value.items()], None
    if isinstance(value, list | tuple):
        return "{" + ", ".join(_literal(each, kind, is_c) for each in value) + "}"
    match value := _converted(value, kind):
        case bool():
            return str(int(value)) if is_c else str(value).lower()
        case int() if -(1 << 63) < value < 1 << 64:
            return str(value) + "u" * (value >= 1 << 63)
        case int():
            raise ValueError("does not fit in 64 bits")
        case float() if math.isnan(value):
            return '__builtin_nan("")'
        case float():
            return repr(float(value)).replace("inf", "__builtin_inf()")
    return _quoted(str(value), "'" if kind is _Kind.CHARACTER else '"')


def _converted(value: object, kind: _Kind | None) -> object:
    """papermill guesses a value's type from its text, and C would convert it without a word."""
    if kind is None:
        return value
    match kind, value:
        case _Kind.TEXT, _:
            return str(value)
        case _Kind.CHARACTER, _ if len(os.fsencode(str(value))) == 1:
            return str(value)
        case _Kind.TRUTH, _ if (text := str(value).lower()) in ("true", "false", "1", "0"):
            return text in ("true", "1")
        case _Kind.REAL, int() | float():
            return float(value)
        case _Kind.INTEGER, int() | float() if value % 1 == 0:
            return int(value)
    wanted = {
        _Kind.CHARACTER: "one character",
        _Kind.TRUTH: "true or false",
        _Kind.REAL: "a number",
    }
    raise ValueError(f"takes {wanted.get(kind, 'an integer')}, and was given {value!r}")


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise ValueError("has a NUL character, at which a string would end")

    def spell(character: str) -> str:
        if character in (quote, "\\") or (character == "?" and "??" in text):  # trigraphs
            return "\\" + character
        if character.isprintable():
            return character
        return "".join(f"\\{byte:03o}" for byte in os.fsencode(character))

    return quote + "".join(map(spell, text)) + quote
