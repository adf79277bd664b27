"""Magics that measure time."""

from __future__ import annotations

import re
import statistics
from typing import TYPE_CHECKING, cast

from livecxx.kernel.magics import generated
from livecxx.kernel.magics.registry import Call, magic
from livecxx.kernel.magics.tokens import Nesting, code_tokens

if TYPE_CHECKING:
    from livecxx.valueprint import Value

_OPTION = re.compile(r"-(?P<letter>[nr]) *(?P<count>\d{1,18})(?: +|$)")
_RUNS = 7
_MAX_RUNS = 99
_MIN_RUN = 0.05  # seconds
_EMPTY_LOOP = 3e-9  # seconds; about what the call of an empty function takes


@magic("%time CODE")
@magic("%%time")
def time(call: Call) -> Value | None:
    """Run code once, and say how long it took to run and to compile."""
    if not call.code().strip():
        raise call.misuse()
    copied_before = call.session.copying_seconds
    with call.session.at_full_speed():
        value = call.session.execute(
            call.code(), name=call.cell, console=call.console, cell_id=call.cell_id
        )
    compiling, running = call.session.timing
    call.console.stdout(f"Wall time: {duration(running)}, after {duration(compiling)} to compile\n")
    if copying := min(call.session.copying_seconds - copied_before, running):
        call.console.stdout(
            f"About {duration(copying)} of it was the checkpoint's, not your code's\n"
        )
    return value


@magic("%timeit [-n LOOPS] [-r RUNS] CODE")
@magic("%%timeit [-n LOOPS] [-r RUNS]")
def timeit(call: Call) -> None:
    """Run code many times in a native loop, and say how long one pass takes.

    The code is the body of a function, so what it declares is gone afterwards. The optimiser must
    compute each variable that it declares, and each value that it discards. It may still work out
    at compile time what depends only on constants: take the inputs from variables.
    """
    options, taken = {"n": 0, "r": _RUNS}, 0
    while match := _OPTION.match(call.argument, taken):
        options[match["letter"]], taken = int(match["count"]), match.end()
        if not options[match["letter"]] or options["r"] > _MAX_RUNS:
            raise call.misuse(f"LOOPS is at least 1, and RUNS is from 1 to {_MAX_RUNS}")
    code = call.code(skip=taken)
    if not code.strip() or (call.magic.takes_cell and call.argument[taken:]):
        raise call.misuse()
    call.session.sources.remember(call.cell, code)
    includes, body = _split_includes(code)
    call.session.execute(includes, name=call.cell, console=call.console)
    block = f"{{\n{generated.as_users_code(call, _keeping_values(call, body))};}}"
    start = f"{generated.helper(call, 'timeit')}({options['n']}, {options['r']}, {_MIN_RUN}"
    measuring = call.session.config.language.timing.format(call=start, block=block)
    measured = cast(list[float], generated.run(call, measuring).to_python())
    loops, *totals = measured[: options["r"] + 1]
    times = [total / loops for total in totals]
    call.console.stdout(
        f"{duration(statistics.fmean(times))} ± {duration(statistics.pstdev(times))} per loop "
        f"(mean ± std. dev. of {len(times)} run{'s' * (len(times) != 1)}, "
        f"{loops:,.0f} loop{'s' * (loops != 1)} each)\n"
    )
    if min(times) < _EMPTY_LOOP:
        call.console.notice(
            "That is about the cost of the loop itself. If the code has only constants for "
            "inputs, the compiler worked it out; take them from variables."
        )


def duration(seconds: float) -> str:
    """Three digits and a unit."""
    if seconds >= 59.95:
        minutes, rest = divmod(round(seconds), 60)
        return f"{minutes} min {rest} s"
    rounded = float(f"{seconds:.3g}")
    for unit, scale in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if rounded >= scale:
            return f"{rounded / scale:.3g} {unit}"
    return f"{round(rounded / 1e-9, 3):.3g} ns"


def _split_includes(code: str) -> tuple[str, str]:
    """The #include lines that the code starts with, which no function can hold, and the rest."""
    nesting, end = Nesting(), 0
    for token in code_tokens(code) if "#" in code else ():
        nesting.take(token)
        words = [each.text for each in nesting.directive[:2]]
        if words == ["#", "include"]:
            end = token.end
        elif words != ["#"]:
            break
    return code[:end], "\n" * code.count("\n", 0, end) + code[end:]


def _keeping_values(call: Call, body: str) -> str:
    """The body, with all that it would let the optimiser drop passed to ``keep``.

    A body with an error comes back as it is, so that Clang shows it as the user wrote it.
    """
    answer = call.session.queries.discarded_values(body)
    if answer is None:
        return body
    text, keep = body.encode(), generated.helper(call, "keep")
    insertions = [(begin, f"{keep}((".encode()) for begin, _ in answer.expressions]
    insertions += [(end, b"))") for _, end in answer.expressions]
    for offset, insertion in sorted(insertions, reverse=True):
        text = text[:offset] + insertion + text[offset:]
    keeps = "".join(f"{keep}({name});" for name in answer.variables)
    return f"{text.decode()}\n;{keeps}"
