"""Magics that show memory as boxes and arrows."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from livecxx.kernel.magics import generated
from livecxx.kernel.magics.registry import Call, magic
from livecxx.kernel.session.errors import CompileError, UsageError

if TYPE_CHECKING:
    from livecxx.valueprint import Value


@magic("%draw [NAME...]")
def draw(call: Call) -> None:
    """Draw variables, and all that they point to, as boxes and arrows.

    With no NAME it draws every variable. A NAME may be any expression for an object, such as
    list.head, *p or rows[2]. Drawing reads memory, and calls none of your printers.
    """
    from livecxx.valueprint.diagram import Variable

    session, names = call.session, _names(call.argument)
    diagrams = session.display.diagrams
    entities = [each for each in session.queries.entities() if each.type_id]
    if names:
        entities = [each for each in entities if each.name in names]
    elif not entities:
        raise UsageError("there is nothing to draw, since no cell has defined a variable")
    with session.amending(call.console):
        located = {each.name: each for each in diagrams.linked(entities) + diagrams.link(entities)}
    pointers = {name: _point_to(call, name) for name in names if name not in located}

    memory = diagrams.memory()
    variables = {name: memory.variable(each) for name, each in located.items()}
    for name, (capture_id, address) in pointers.items():
        pointer = memory.sent(capture_id, 0)
        variables[name] = Variable(name, pointer.at(address, pointer.target))
    order = names or [each.name for each in entities if each.name in variables]
    call.console.display(diagrams.show(memory, [variables[name] for name in order]))


@magic("%%trace")
def trace(call: Call) -> Value | None:
    """Run the cell, and show each of its steps, with a diagram of the stack and the heap.

    The stepper goes forwards and back, and needs no kernel. It enters your own functions, those of
    earlier cells too. A long run has only its first steps, and its end or its crash.
    """
    from livecxx.kernel.debug.trace import Tracer

    if not call.body.strip():
        raise call.misuse("Write the code below that line")
    tracer = Tracer(call.session, call.console, call.cell)
    with tracer.recording():
        return call.session.execute(
            call.code(), name=call.cell, console=tracer.console, cell_id=call.cell_id
        )


def _names(argument: str) -> list[str]:
    """Spaces and commas divide them, except within brackets."""
    names, depth = [""], 0
    for piece in re.findall(r"[\s,]+|.", argument.partition("//")[0].rstrip("; ")):
        depth += (piece in "([") - (piece in ")]")
        if depth <= 0 and not piece.replace(",", "").strip():
            names.append("")
        else:
            names[-1] += piece
    return list(dict.fromkeys(filter(None, names)))


def _point_to(call: Call, expression: str) -> tuple[int, int]:
    """The type and the value of a pointer to the object that an expression stands for."""
    code = f"__builtin_addressof(({expression}))"
    try:
        with call.session.display.diagrams.taking_pointers() as found:
            call.session.evaluate(code, name=generated.CELL, console=call.console)
    except CompileError as error:
        raise UsageError(f"cannot draw {expression}: {error.summary}") from error
    if not found:
        raise call.misuse(f"`{expression}` is no object")
    return found[0]
