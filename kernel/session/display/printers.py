"""Runs users' printers and walks ranges, through helpers that are compiled when first needed.

A helper runs in a fork of the executor, so whatever it does to memory is thrown away.
"""

import io
import itertools
import struct
from collections.abc import Sequence
from enum import IntEnum

from livecxx.executor import log
from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.errors import CellError, Crash, Interrupted, UncaughtException
from livecxx.kernel.session.linking.libraries import Libraries
from livecxx.kernel.session.running.runner import Runner
from livecxx.valueprint import Elements, Form, Printer, Type, limits

_MAX_BYTES = 4 * limits.CHARACTERS + 4


def _for_each(body: str) -> str:
    write = f"[](decltype(*_Objects) _Object) {{ {body} }}"
    return f"return __livecxx::written(_Objects, _Count, {_MAX_BYTES}, {write});"


# The call to a printer stands outside any template, so that it finds what the top level would:
# also an operator for a standard type, and one that was declared after <livecxx/printing.hpp>.
# The variables have reserved names, since a user may have a macro such as `count`.
_BODIES = {
    Form.MIME: "return __livecxx::bundle(mime_bundle_repr(*_Objects));",
    Form.MATRIX: f"return __livecxx::cells(*_Objects, {limits.ELEMENTS});",
    Form.STREAM: _for_each(f"""
        __livecxx::text_sink _Sink({_MAX_BYTES});
        try {{ _Sink.stream << _Object; }} catch (__livecxx::text_sink::full) {{}}
        return _Sink.finish();"""),
    Form.FORMAT: _for_each(f'return std::format("{{}}", _Object).substr(0, {_MAX_BYTES});'),
    Form.RANGE: f"return __livecxx::elements(*_Objects, {limits.ELEMENTS});",
}
_HELPER = """
extern "C" const __livecxx::answer *{symbol}({symbol}_type *_Objects, std::size_t _Count) {{
    {body}
}}
"""
_NAMES = {
    Form.MIME: "mime_bundle_repr",
    Form.MATRIX: "operator()",
    Form.STREAM: "operator<<",
    Form.FORMAT: "std::formatter",
    Form.RANGE: "iteration",
}

_ANSWER = struct.Struct("<4QqQ")
_SIZE_BYTES = 8


class _Outcome(IntEnum):
    """``__livecxx::answer::outcome``."""

    TEXTS = 0
    OBJECTS = 1


class PrinterCrashed(Exception):
    """The fork is lost, with the objects that helpers made in it. Read the value again."""


class CompiledPrinters:
    """The ``Printers`` of a session."""

    def __init__(self, compiler: Compiler, libraries: Libraries, runner: Runner) -> None:
        self._compiler = compiler
        self._libraries = libraries
        self._runner = runner
        self._console = Console()
        self._numbers = itertools.count(1)
        self._symbols: dict[tuple[int, Printer], str] = {}
        self._failed: set[tuple[int, Printer]] = set()

    def begin(self, console: Console) -> None:
        """Start a cell, which may have fixed a printer that failed."""
        self._console = console
        self._failed.clear()

    def forget(self) -> None:
        self._symbols.clear()

    def run(
        self, printer: Printer, type: Type, address: int, count: int
    ) -> Sequence[str | Elements]:
        key = (type.id, printer)
        if key in self._failed:
            return ()
        try:
            if key not in self._symbols:
                self._symbols[key] = self._compile(printer.form, type)
            return self._decode(self._runner.call(self._symbols[key], address, count))
        except Interrupted:
            raise
        except CellError as error:
            log.debug(
                "the %s printer of %s failed: %s", printer.form.value, type.name, error.report
            )
            self._failed.add(key)
            # That a class is a range or a matrix is a guess, so a compile error needs no notice.
            is_guess = printer.form in (Form.RANGE, Form.MATRIX)
            if not is_guess or isinstance(error, Crash | UncaughtException):
                name = _NAMES[printer.form]
                self._console.notice(f"{type.name} is shown without its {name}: {error.summary}")
            if isinstance(error, Crash):
                raise PrinterCrashed from error
            return ()

    def _compile(self, form: Form, type: Type) -> str:
        symbol = f"__livecxx_print_{next(self._numbers)}"
        code = _HELPER.format(symbol=symbol, body=_BODIES[form])
        helper = self._compiler.compile_helper(code, {f"{symbol}_type": type.id})
        try:
            self._libraries.link(helper.units, self._console)
        except CellError:
            self._compiler.drop_last()
            raise
        self._runner.run_helpers()
        return symbol

    def _decode(self, address: int) -> Sequence[str | Elements]:
        outcome, capture_id, data, size, total, columns = _ANSWER.unpack(
            self._read(address, _ANSWER.size)
        )
        if outcome == _Outcome.OBJECTS:
            addresses = memoryview(self._read(data, 8 * size)).cast("Q").tolist()
            return [Elements(capture_id, addresses, None if total < 0 else total, columns)]
        if size > limits.MEDIA_BYTES:
            raise CellError(f"what it made is larger than {limits.MEDIA_BYTES >> 20} MiB")
        block, texts = io.BytesIO(self._read(data, size)), []
        while head := block.read(_SIZE_BYTES):
            text = block.read(min(int.from_bytes(head, "little"), size))
            texts.append(text.decode(errors="backslashreplace"))
        return texts

    def _read(self, address: int, size: int) -> bytes:
        (data,) = self._runner.read([(address, size)])
        if len(data) != size:
            raise Crash("it damaged memory")
        return data
