"""Runs cells that may hold magics."""

from __future__ import annotations

import contextlib
from string import Template
from typing import TYPE_CHECKING

from livecxx.kernel.magics import parser, registry
from livecxx.kernel.magics.output import LimitedConsole, OutputLimit
from livecxx.kernel.session.errors import CompileError, Crash, Interrupted, UsageError

if TYPE_CHECKING:
    from collections.abc import Iterator
    from contextlib import AbstractContextManager

    from livecxx.kernel.session import Session
    from livecxx.kernel.session.console import Console
    from livecxx.valueprint import Value


class Shell:
    """Adds the magics to a session, which it does not own."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._output_limit = OutputLimit()
        self._interrupted = False

    def execute(
        self, cell: str, *, name: str, console: Console, cell_id: str | None = None
    ) -> Value | None:
        """Run a cell's C++ and magics in order, and give the result of the last of them.

        Raises the ``CellError`` of the first that fails; those before it are kept.
        """
        with contextlib.closing(LimitedConsole(console, self._output_limit)) as limited:
            return self._execute(cell, name, limited, cell_id)

    def _execute(self, cell: str, name: str, console: Console, cell_id: str | None) -> Value | None:
        self._interrupted = False
        result = None
        part = 0  # Magics cut the C++ into parts, and one must not count as an edit of another.
        for number, piece in enumerate(parser.split(parser.normalise(cell), self.is_declared)):
            if self._interrupted:
                raise Interrupted("The cell was interrupted.")
            part_id = f"{cell_id}/{part}" if cell_id else None
            with _noting_what_stays(piece) if number else contextlib.nullcontext():
                if isinstance(piece, parser.Code):
                    part += 1
                    result = self._run_code(piece.text, name, console, part_id)
                else:
                    result = self._run(piece, name, console, part_id)
        return result

    def _run_code(
        self, code: str, name: str, console: Console, cell_id: str | None
    ) -> Value | None:
        session = self.session
        own_flags: AbstractContextManager[None] = contextlib.nullcontext()
        if "//%" in code:
            from livecxx.kernel.magics.flag_comments import obeying
            from livecxx.kernel.magics.whole_programs import run_for_comments

            if run_for_comments(session, console, code, name):
                return None
            own_flags = obeying(code, session, console)
        try:
            with own_flags:
                return session.execute(code, name=name, console=console, cell_id=cell_id)
        except CompileError as refusal:
            from livecxx.kernel.magics.whole_programs import run_without_macros

            if run_without_macros(session, console, code, name, refusal):
                return None
            raise

    def interrupt(self) -> None:
        """Stop the cell that is running. Any thread or signal handler may call this."""
        self._interrupted = True
        self.session.interrupt()

    def is_declared(self, name: str) -> bool:
        """Whether a cell has declared that name at the top level."""
        return self.session.queries.is_declared(name)

    def _run(
        self, command: parser.Command, cell: str, console: Console, cell_id: str | None
    ) -> Value | None:
        magic = registry.find(command.name)
        argument = command.argument
        if command.is_pragma:  # as in add_include_path("$CONDA_PREFIX/include")
            argument = Template(argument).safe_substitute(self.session.config.environment)
        if magic.usage.islower():  # Its argument is not free text, so it may end in ; or a comment.
            argument = argument.partition("//")[0].rstrip("; ")
        call = registry.Call(
            magic,
            self.session,
            console,
            self._output_limit,
            argument,
            command.body,
            cell,
            command.line,
            command.column,
            cell_id,
        )
        if "\0" in argument:
            raise call.misuse("The line holds a NUL character")
        if argument and magic.usage == magic.name:
            raise call.misuse("It takes no argument")
        try:
            return magic.function(call)
        except OSError as error:
            subject = f"{error.filename}: " if error.filename else ""
            raise UsageError(f"{magic.name}: {subject}{error.strerror or error}") from error
        except UnicodeError as error:
            raise UsageError(f"{magic.name}: {error}") from error


@contextlib.contextmanager
def _noting_what_stays(piece: parser.Code | parser.Command) -> Iterator[None]:
    """A report speaks of the whole cell, but a rollback takes back only one piece of it."""
    try:
        yield
    except (Crash, Interrupted) as error:
        error.report += f"\nA magic divides this cell: what is above line {piece.line} stays."
        raise
