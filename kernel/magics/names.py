"""Magics that say what the session holds, and what a type is like."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence

from livecxx.kernel.magics.inspection import value_text
from livecxx.kernel.magics.registry import Call, magic
from livecxx.kernel.session.compiling.compiled import Source
from livecxx.kernel.session.compiling.queries import Layout, Member
from livecxx.kernel.session.errors import UsageError
from livecxx.kernel.session.mangling import shorten

_WIDTH = 88
_VALUE_WIDTH = 50
_NOTHING = "No cell has defined anything yet.\n"


@magic("%who")
def who(call: Call) -> None:
    """List the names that cells have defined."""
    names = sorted({entity.name for entity in call.session.queries.entities()})
    text = textwrap.fill("  ".join(names), _WIDTH, break_long_words=False)
    call.console.stdout(f"{text}\n" if names else _NOTHING)


@magic("%whos")
def whos(call: Call) -> None:
    """List what cells have defined, with kinds, types and values."""
    rows = [
        (each.name, each.kind, each.type, each.file, _one_line(value_text(call.session, each)))
        for each in sorted(call.session.queries.entities(), key=lambda each: each.name)
    ]
    heading = ("Name", "Kind", "Type", "Cell", "Value")
    call.console.stdout(_table([heading, *rows]) if rows else _NOTHING)


@magic("%del NAME...")
def delete(call: Call) -> None:
    """Destroy variables and forget their names, or those of functions, types and macros.

    An object lives on while earlier code or a pointer may use it, and a notice says so.
    """
    if not (names := call.argument.replace(",", " ").rstrip(";").split()):
        raise call.misuse()
    for name in names:
        if not name.isprintable():
            raise call.misuse(f"{name!r} is not a name")
    call.session.run_source(Source("", call.cell, deleted=names), call.console)


@magic("%type EXPRESSION")
def type_of(call: Call) -> None:
    """Show the type of an expression, which is not evaluated, or what a type's name stands for."""
    call.console.stdout(_layout_of(call).type + "\n")


@magic("%layout TYPE")
def layout(call: Call) -> None:
    """Show where the members of a type lie in memory, and the padding between them."""
    answer = _layout_of(call)
    if (size := answer.size) is None:
        raise UsageError(f"{answer.type} has no size")
    rows = list(map(_row, _with_padding(answer.members, size * 8))) if answer.members else []
    call.console.stdout(
        f"{answer.type}: {size} byte{'s' * (size != 1)}, aligned to {answer.align}\n"
        + (_table([("Offset", "Size", "Member"), *rows], numbers=2) if rows else "")
    )


def _row(member: Member) -> tuple[str, str, str]:
    (byte, bit), bits = divmod(member.offset, 8), member.size
    in_bits = bit or bits % 8
    size = f"{bits} bit{'s' * (bits != 1)}" if in_bits else str(bits // 8 or "")
    return f"{byte}:{bit}" if in_bits else str(byte), size, "  " * member.depth + member.text


def _with_padding(members: Sequence[Member], size: int) -> Iterator[Member]:
    end = 0
    for member in sorted(members, key=lambda each: each.offset):
        if member.offset > end:
            yield Member(end, member.offset - end, member.depth, "(padding)")
        yield member
        end = max(end, member.offset + member.size)
    if size > end:
        yield Member(end, size - end, 0, "(padding)")


def _layout_of(call: Call) -> Layout:
    if not call.argument:
        raise call.misuse()
    answer = call.session.queries.layout(call.argument.rstrip("; "))
    if answer is None:
        call.session.compiler.preview(call.code(), call.cell)  # to raise Clang's own error
        raise call.misuse(f"`{call.argument}` is no expression or type")
    return answer


def _one_line(text: str) -> str:
    return shorten(" ".join(map(str.strip, text.splitlines())), _VALUE_WIDTH)


def _table(rows: Sequence[Sequence[str]], numbers: int = 0) -> str:
    """Columns, of which the first ``numbers`` are aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{'>' if index < numbers else '<'}{width}" for index, width in enumerate(widths)]
    return "".join("  ".join(map(format, row, formats)).rstrip() + "\n" for row in rows)
