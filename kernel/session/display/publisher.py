"""Answers what a running cell sends: its result, its displays, its plots and its diagrams."""

import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import TYPE_CHECKING

from livecxx.executor import log
from livecxx.executor.messages import BlockState
from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.display.printers import CompiledPrinters, PrinterCrashed
from livecxx.kernel.session.errors import CompileError, UsageError
from livecxx.kernel.session.journal import Participant
from livecxx.kernel.session.linking.libraries import Libraries
from livecxx.kernel.session.mangling import demangle
from livecxx.kernel.session.running.runner import Runner
from livecxx.valueprint import Kind, Value, ValueResultManager

if TYPE_CHECKING:
    from livecxx.kernel.session.display.diagrams import Diagrams
    from livecxx.kernel.session.display.plots import Plotter


class Message(IntEnum):
    """``__livecxx::message`` of <livecxx/messages.hpp>, which also states what each points to."""

    RESULT = 0
    DISPLAY = 1
    CLEAR = 2
    PLOT = 3
    DRAW = 4


_DISPLAY = struct.Struct("<3Q?")
_DRAW = struct.Struct("<3Q?7x3Q")
_POINTER = struct.Struct("<Q")
_PLOT = struct.Struct("<9Q")


class _ExecutorMemory:
    """The ``MemoryAccess`` of an executor, in this process or another."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    def read(self, ranges: Sequence[tuple[int, int]]) -> list[bytes | None]:
        parts = zip(self._runner.read(ranges), ranges, strict=True)
        return [part if len(part) == size else None for part, (_, size) in parts]

    def is_freed(self, address: int) -> bool:
        block = self._runner.block_at(address)
        return block is not None and block.state is BlockState.FREED

    def symbol_at(self, address: int) -> str | None:
        symbol = self._runner.symbol_at(address)
        return demangle(symbol.name) if symbol and symbol.offset == 0 else None


class _Image:
    """The ``MemoryAccess`` of a variable's initial bytes, which zeros follow."""

    ADDRESS = 1 << 62  # No process has it, so no pointer in the variable leads here.

    def __init__(self, data: bytes) -> None:
        self._data = data

    def read(self, ranges: Sequence[tuple[int, int]]) -> list[bytes | None]:
        offsets = ((address - self.ADDRESS, size) for address, size in ranges)
        return [
            self._data[at : at + size].ljust(size, b"\0") if at >= 0 else None
            for at, size in offsets
        ]

    def symbol_at(self, address: int) -> None:
        return None


class DisplayPublisher(Participant[None]):
    """Shows the values of one session.

    It has only caches to take back, of types and of helpers, and any rollback empties them.
    """

    def __init__(self, compiler: Compiler, libraries: Libraries, runner: Runner) -> None:
        self._compiler = compiler
        self._libraries = libraries
        self._runner = runner
        self._memory = _ExecutorMemory(runner)
        self._values = ValueResultManager(lambda query: compiler.queries.describe_types(query))
        self._printers = CompiledPrinters(compiler, libraries, runner)
        self._console = Console()
        self._result: Value | None = None
        self._plotter: Plotter | None = None
        self._diagrams: Diagrams | None = None
        self._is_serving = False

    @property
    def diagrams(self) -> "Diagrams":
        if self._diagrams is None:
            from livecxx.kernel.session.display.diagrams import Diagrams

            parts = (self._compiler, self._libraries, self._runner)
            self._diagrams = Diagrams(*parts, self._values.types, self._memory)
        return self._diagrams

    def close(self) -> None:
        if self._diagrams:
            self._diagrams.close()

    def begin(self, console: Console, printing_revision: int | None = None) -> None:
        """Get ready for a cell that is about to run. One with no revision has no new C++."""
        self._console, self._result, self._plotter = console, None, None
        if printing_revision is not None:
            self._values.code_added(printing_revision)
        self._printers.begin(console)

    def on_send(self, message: int, capture_id: int, address: int) -> bytes | None:
        """Serve one message while the cell waits. An answer is an error for the cell to throw."""
        if self._is_serving:
            return None  # It comes from a printer, which could show itself without end.
        self._is_serving = True
        try:
            return self._serve(message, capture_id, address)
        finally:
            self._is_serving = False

    def take_result(self) -> Value | None:
        """End the cell: show the figure that it left open, and give its result."""
        self.finish_figure()
        result, self._result = self._result, None
        return result

    def finish_figure(self) -> None:
        plotter, self._plotter = self._plotter, None
        if plotter and (error := plotter.finish()):
            self._console.notice(error)

    def peek(self, type_id: int, address: int) -> Value:
        """Read a variable between cells, from memory alone."""
        return self._values.peek(type_id, address, self._memory)

    def array_type(self, element_id: int, lengths: Sequence[int], is_pointer: bool) -> int:
        return self._values.types.array_of(element_id, lengths, is_pointer)

    def peek_image(self, type_id: int, data: bytes) -> Value:
        """As ``peek``, for a variable that no code has reached, and that is in no memory yet."""
        return self._values.peek(type_id, _Image.ADDRESS, _Image(data))

    def mark(self) -> None:
        return None

    def restore(self, mark: None) -> None:
        self.reset()

    def reset(self) -> None:
        self._values.forget()
        self._printers.forget()

    def _serve(self, message: int, capture_id: int, address: int) -> bytes | None:
        match message:
            case Message.RESULT if self._diagrams and self._diagrams.pointers is not None:
                self._diagrams.pointers.append((capture_id, self._unpack(_POINTER, address)[0]))
            case Message.RESULT:
                self._result = self.read(capture_id, address)
            case Message.DISPLAY:
                shown, *name, update = self._unpack(_DISPLAY, address)
                bundle = self.read(capture_id, shown).mime_bundle()
                display_id = self._text(*name) or None
                self._console.display(bundle, display_id, bool(update and display_id))
            case Message.CLEAR:
                self._console.clear(wait=self._bytes(address, 1) != b"\0")
            case Message.PLOT:
                return self._plot(*self._unpack(_PLOT, address))
            case Message.DRAW:
                return self._draw(capture_id, address)
        return None

    def _draw(self, capture_id: int, request: int) -> bytes | None:
        shown, id_at, id_size, update, stack_end, *name = self._unpack(_DRAW, request)
        try:
            bundle = self.diagrams.show_sent(self._text(*name), capture_id, shown, stack_end)
        except UsageError as error:
            return error.summary.encode(errors="replace")
        display_id = self._text(id_at, id_size) or None
        self._console.display(bundle, display_id, bool(update and display_id))
        return None

    def read(self, capture_id: int, address: int) -> Value:
        """Read an object that the running cell has sent."""
        # Each crash rules out one printer, and loses what the others had made.
        while True:
            try:
                return self._values.deliver(capture_id, address, self._memory, self._printers)
            except PrinterCrashed:
                continue
            except CompileError as error:
                log.debug("cannot describe the type of a value: %s", error.report)
                return Value("?", Kind.UNREAD, "<Clang could not describe this type>")

    def _plot(self, *words: int) -> bytes | None:
        from livecxx.kernel.session.display.plots import Plotter, Request

        command, label, style = (self._text(*words[at : at + 2]) for at in (0, 2, 4))
        numbers, count, parameter = words[6:]
        self._plotter = self._plotter or Plotter(self._console)
        request = Request(command, label, style, self._bytes(numbers, 8 * count), parameter)
        error = self._plotter.apply(request)
        return error.encode(errors="replace") if error else None

    def _bytes(self, address: int, size: int) -> bytes:
        return self._runner.read([(address, size)])[0] if size else b""

    def _text(self, address: int, size: int) -> str:
        return self._bytes(address, size).decode(errors="replace")

    def _unpack(self, layout: struct.Struct, address: int) -> tuple[int, ...]:
        return layout.unpack(self._bytes(address, layout.size).ljust(layout.size, b"\0"))
