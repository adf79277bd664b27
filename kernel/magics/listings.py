"""Magics that show what the compiler makes of the user's functions."""

import re
from collections.abc import Iterator

from livecxx.executor.messages import Unit
from livecxx.kernel.magics.registry import Call, magic
from livecxx.kernel.session.errors import UsageError
from livecxx.kernel.session.mangling import demangle, is_generated, qualified_name

_MANGLED = re.compile(r"\b_Z\w+(?:\.\w+)*")
_DATA_PREFIX = "__livecxx_data."

_IR_FUNCTION = re.compile(
    r'^define [^@]*@"?(?P<symbol>[^"(]+)"?\(.* !dbg (?P<scope>!\d+) \{\n(?s:.*?)^\}$', re.MULTILINE
)
_IR_SCOPE = re.compile(r"^(!\d+) = distinct !DISubprogram\(.*?\bfile: (!\d+)", re.MULTILINE)
_IR_FILE = re.compile(r'^(!\d+) = !DIFile\(filename: "([^"]*)"', re.MULTILINE)
_IR_NOISE = re.compile(
    r"\n +#dbg_.*|,? ![\w.]+ !\d+| #\d+| +; preds = .*| (?:local_)?unnamed_addr| noundef"
)

_ASM_NOISE = re.compile(r"\s*(?:$|#|\.(?!LBB|LCPI)|nop)")
_ASM_CONSTANT = re.compile(
    r"^(\.L[\w.]+):\n(?:\t\.(?:byte|short|long|quad|zero|asci[iz])\b.*\n)+", re.MULTILINE
)


@magic("%asm NAME")
@magic("%%asm")
def assembly(call: Call) -> None:
    """Show the machine code of an earlier function, or of the cell's functions.

    It is as optimised for this processor. Nothing runs, and nothing is defined. NAME may be a
    class, or have parameters to choose an overload. A template shows only where it is used.
    """
    listings = []
    for unit, functions in _compile(call):
        text = call.session.listing(unit, assembly=True)
        listings += [_renamed(each, _assembly_of(each["symbol"], text)) for each in functions]
    _print(call, listings)


@magic("%ir NAME")
@magic("%%ir")
def intermediate(call: Call) -> None:
    """Show the optimised LLVM IR of an earlier function, or of the cell's functions.

    Nothing runs, and nothing is defined. NAME may be a class, or have parameters to choose an
    overload. A template shows only where it is used.
    """
    functions = [function for _, functions in _compile(call) for function in functions]
    _print(call, [_renamed(each, _IR_NOISE.sub("", each[0])) for each in functions])


def _compile(call: Call) -> Iterator[tuple[Unit, list[re.Match[str]]]]:
    """Each unit that was built, with the IR of those of its functions that were asked for."""
    if not call.magic.takes_cell:
        return _compile_named(call)
    return _compile_cell(call)


def _compile_named(call: Call) -> Iterator[tuple[Unit, list[re.Match[str]]]]:
    written = call.word().rstrip("; ")
    name = qualified_name(written)
    if not name:
        raise call.misuse()
    for unit in call.session.compiler.preview("", call.cell, show="::".join(name)):
        text = call.session.listing(unit, assembly=False)
        functions = _IR_FUNCTION.finditer(text)
        if named := [each for each in functions if _is_called(each["symbol"], written)]:
            yield unit, named


def _is_called(symbol: str, written: str) -> bool:
    """Whether the function or its class has that name, and the parameters, if any were written."""
    signature, name = demangle(symbol), qualified_name(written)
    full = qualified_name(signature)
    if name not in (full[-len(name) :], full[:-1][-len(name) :]) or is_generated(symbol):
        return False
    parameters = written.partition(name[-1])[2].lstrip()
    return (
        _words(parameters) == _words(signature.rpartition(name[-1])[2])[: len(_words(parameters))]
    )


def _words(text: str) -> list[str]:
    """The tokens of some types, without `const`, which may stand on either side."""
    return [word for word in re.findall(r"\w+|\S", text) if word != "const"]


def _compile_cell(call: Call) -> Iterator[tuple[Unit, list[re.Match[str]]]]:
    compiler = call.session.compiler
    for unit in compiler.preview(call.code(), call.cell, members=True, notify=call.console.notice):
        if not unit.bitcode:
            continue
        text = call.session.listing(unit, assembly=False)
        files = {node for node, name in _IR_FILE.findall(text) if name == call.cell}
        scopes = {node for node, file in _IR_SCOPE.findall(text) if file in files}
        functions = [
            function
            for function in _IR_FUNCTION.finditer(text)
            if function["scope"] in scopes and not is_generated(function["symbol"])
        ]
        if functions:
            yield unit, functions


def _assembly_of(symbol: str, text: str) -> str:
    """A function's instructions and labels, and the constants that they refer to."""
    start = re.search(rf'^"?{re.escape(symbol)}"?:.*\n', text, re.MULTILINE)
    body = text[start.end() :].partition("\n.Lfunc_end")[0] if start else ""
    lines = [f"{symbol}:", *(line for line in body.split("\n") if not _ASM_NOISE.match(line))]
    used = set(re.findall(r"\.L[\w.]+", "\n".join(lines)))
    lines += [each[0].rstrip() for each in _ASM_CONSTANT.finditer(text) if each[1] in used]
    return "\n".join(lines).expandtabs()


def _renamed(function: re.Match[str], listing: str) -> str:
    """A function that is built again has a numbered symbol, which in C no demangling removes."""
    symbol = function["symbol"]
    return listing.replace(symbol, symbol.partition(".")[0] or symbol)


def _print(call: Call, listings: list[str]) -> None:
    if not listings and not call.magic.takes_cell:
        raise UsageError(
            f"no cell has defined a function {call.word()}; "
            "a template has code only once something calls it"
        )
    if not listings:
        raise UsageError(
            f"{call.magic.name} shows functions, and this cell defines none; "
            "a template has code only where a function calls it"
        )
    plain = (_MANGLED.sub(lambda match: demangle(match[0]), each) for each in listings)
    # A constructor is two functions, which are mostly alike.
    call.console.stdout("\n\n".join(dict.fromkeys(plain)).replace(_DATA_PREFIX, "") + "\n")
