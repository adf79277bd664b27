"""Magics that say what the session holds, and what a type is like."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from livecxx.kernel.magics.inspection import Entity
from livecxx.kernel.magics.registry import Call, magic
from livecxx.kernel.session.errors import UsageError
from livecxx.kernel.session.mangling import shorten

_WIDTH = 88
_VALUE_WIDTH = 50
_NOTHING = "No cell has defined anything yet.\n"


@magic("%who")
def who(call: Call) -> None:
    """List the names that cells have defined."""
    names = sorted({entity.name for entity in _entities(call)})
    text = textwrap.fill("  ".join(names), _WIDTH, break_long_words=False)
    call.console.stdout(f"{text}\n" if names else _NOTHING)


@magic("%whos")
def whos(call: Call) -> None:
    """List what cells have defined, with kinds, types and values."""
    rows = [
        (each.name, each.kind, each.type, each.file, _one_line(each.value(call.session)))
        for each in sorted(_entities(call), key=lambda each: each.name)
    ]
    heading = ("Name", "Kind", "Type", "Cell", "Value")
    call.console.stdout(_table([heading, *rows]) if rows else _NOTHING)


@magic("%type EXPRESSION")
def type_of(call: Call) -> None:
    """Show the type of an expression, which is not evaluated, or what a type's name stands for."""
    call.console.stdout(_examine(call)["type"] + "\n")


@magic("%layout TYPE")
def layout(call: Call) -> None:
    """Show where the members of a type lie in memory, and the padding between them."""
    answer = _examine(call)
    if "size" not in answer:
        raise UsageError(f"{answer['type']} has no size")
    size, members = answer["size"], [_Member(**each) for each in answer["members"]]
    rows = [member.row() for member in _with_padding(members, size * 8)] if members else []
    call.console.stdout(
        f"{answer['type']}: {size} byte{'s' * (size != 1)}, aligned to {answer['align']}\n"
        + (_table([("Offset", "Size", "Member"), *rows], numbers=2) if rows else "")
    )


@dataclass(frozen=True)
class _Member:
    offset: int  # in bits
    size: int  # in bits; 0 for a base class, whose members follow it
    depth: int
    text: str

    def row(self) -> tuple[str, str, str]:
        byte, bit = divmod(self.offset, 8)
        in_bits = bit or self.size % 8
        size = f"{self.size} bit{'s' * (self.size != 1)}" if in_bits else str(self.size // 8 or "")
        return f"{byte}:{bit}" if in_bits else str(byte), size, "  " * self.depth + self.text


def _with_padding(members: Sequence[_Member], size: int) -> Iterator[_Member]:
    end = 0
    for member in sorted(members, key=lambda each: each.offset):
        if member.offset > end:
            yield _Member(end, member.offset - end, member.depth, "(padding)")
        yield member
        end = max(end, member.offset + member.size)
    if size > end:
        yield _Member(end, size - end, 0, "(padding)")


def _entities(call: Call) -> list[Entity]:
    return [Entity(**each) for each in call.session.compiler.query({"op": "entities"})]


def _examine(call: Call) -> Any:
    if not call.argument:
        raise call.misuse()
    answer = call.session.compiler.query({"op": "layout", "code": call.argument.rstrip("; ")})
    if answer is None:
        call.session.compiler.preview(call.code(), call.cell)  # for Clang's own words on it
        raise call.misuse(f"`{call.argument}` is no expression or type")
    return answer


def _one_line(text: str) -> str:
    return shorten(" ".join(map(str.strip, text.splitlines())), _VALUE_WIDTH)


def _table(rows: Sequence[Sequence[str]], numbers: int = 0) -> str:
    """Columns, of which the first ``numbers`` are aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{'>' if index < numbers else '<'}{width}" for index, width in enumerate(widths)]
    return "".join("  ".join(map(format, row, formats)).rstrip() + "\n" for row in rows)
