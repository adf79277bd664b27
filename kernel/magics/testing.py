"""%%test: checks of what the session defines, in a cell that is then taken back."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

from livecxx.kernel.magics import generated
from livecxx.kernel.magics.registry import Call, magic
from livecxx.kernel.magics.test_report import TestReport
from livecxx.kernel.magics.tokens import Nesting, Token, code_tokens
from livecxx.kernel.session.compiling.compiled import Source
from livecxx.kernel.session.errors import CellError, Interrupted, TestFailure
from livecxx.kernel.session.language import string_literal

_REQUIRE_FAILED = "doctest::detail::TestFailureException"
_BODY = "__livecxx_test"
_CLASS_KEYS = ("struct", "class", "union", "enum")
_BEGINS_DEFINITION = re.compile(
    r"template|namespace|extern|(DOCTEST_)?(TEST_|SCENARIO|TYPE_TO_STR).*"
)
_BEGINS_STATEMENT = re.compile(
    r"if|else|for|while|do|switch|try|catch|(DOCTEST_)?(SUBCASE|GIVEN|(AND_)?(WHEN|THEN))"
)


@magic("%%test")
def test(call: Call) -> None:
    """Check the session's definitions with doctest, and then take the cell back.

    The cell holds statements such as CHECK(half(8) == 4), or TEST_CASEs. It fails if a check does,
    and shows the values that were compared. Nothing that it defines or changes in memory stays.
    """
    if not call.body.strip():
        raise call.misuse("Write the checks below that line")
    report = TestReport(call.console)
    call.session.sources.remember(call.cell, call.code())
    try:
        call.session.try_source(
            Source(_cell(call), generated.CELL, follows_edits=False, is_test=True),
            call.console,
            report.take,
        )
    except Interrupted:  # doctest has taken the stop for an exception of the test's.
        raise
    except CellError as error:
        if error.summary != _REQUIRE_FAILED:
            error.report = report.above(error.report)
            raise
    if not report.has_passed:
        summary = report.problems[0].summary if report.problems else report.tally
        raise TestFailure(summary, report.above(report.tally))
    if not report.checks and _defines_main(call.body):
        why = "No CHECK ran, since %%test runs no main: move the checks out of it."
        raise TestFailure(why, why)
    call.console.stdout(f"{report.tally}\n")


def _defines_main(code: str) -> bool:
    return ("int", "main") in itertools.pairwise(token.text for token in code_tokens(code))


def _cell(call: Call) -> str:
    """The statements below the last definition become a test case, so their names are local."""
    code = call.code()
    cut = _end_of_definitions(code)
    line, column = code.count("\n", 0, cut) + 1, cut - code.rfind("\n", 0, cut) - 1
    first_line = code.count("\n", 0, len(code) - len(code[cut:].lstrip())) + 1
    name = string_literal(call.cell)
    return (
        f"{generated.HIDDEN}{''.join(_header(call))}__livecxx_begin_tests();\n"
        f"{generated.as_users_code(call, code[:cut])}"
        f'void {_BODY}(void) __asm__("{_BODY}");\n'
        f"void {_BODY}(void) {{\n#line {line} {name}\n{' ' * column}{code[cut:]}\n\n;}}\n"
        f'{generated.HIDDEN}__livecxx_add_test({_BODY}, "", {name}, {first_line});\n'
        "__livecxx_run_tests();"
    )


def _header(call: Call) -> Iterator[str]:
    """Includes doctest out of the reach of the user's macros: it has templates over an ``N``."""
    macros = [
        each.name
        for each in call.session.queries.entities()
        if each.kind == "macro" and not each.name.startswith(("_", "DOCTEST_"))
    ]
    yield from (f'#pragma push_macro("{name}")\n#undef {name}\n' for name in macros)
    yield f"#include <livecxx/testing{call.session.config.language.header_suffix}>\n"
    # A CHECK of the user's must not come back in place of doctest's.
    yield from (f'#ifndef {name}\n#pragma pop_macro("{name}")\n#endif\n' for name in macros)


def _end_of_definitions(code: str) -> int:
    """The offset below which there is nothing that a function could not hold."""
    nesting, end, is_due = Nesting(), 0, False
    outer: list[Token] = []  # the tokens of this item that no bracket encloses
    tokens = code_tokens(code)
    for token, after in zip(tokens, [*tokens[1:], None], strict=False):
        depth = len(nesting.brackets)
        nesting.take(token)
        if nesting.directive:
            is_due |= not depth and token.text == "include"
            ends_item = after is None or after.starts_line
        else:
            if not (depth and nesting.brackets):
                outer.append(token)
            words = [each.text for each in outer]
            is_type = words[0] in (*_CLASS_KEYS, "typedef") and "(" not in words
            goes_on = is_type or (after is not None and after.text in (";", ","))
            ends_item = token.text == ";" or (token.text == "}" and not goes_on)
        if ends_item and not nesting.brackets:
            if outer and not nesting.directive:
                is_due, outer = is_due or _is_definition(outer), []
            if is_due and not nesting.conditionals and not outer:
                end, is_due = token.end, False
    return end


def _is_definition(outer: Sequence[Token]) -> bool:
    words = [token.text for token in outer]
    if words[0] in _CLASS_KEYS:  # but not `struct point p = {1, 2};`
        return "{" in words and "=" not in words
    if _BEGINS_DEFINITION.fullmatch(words[0]):
        return True
    has_body = words[-1] == "}" and "(" in words
    return has_body and not _BEGINS_STATEMENT.fullmatch(words[0])
