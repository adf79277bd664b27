"""Changes to the user's files are committed between cells, each as a cell of its own would be."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from livecxx.executor.messages import Call
from livecxx.kernel.session.compiling.compiled import Source
from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.compiling.diagnostics import stale_notice
from livecxx.kernel.session.compiling.objects import Fate
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.errors import Crash, UsageError
from livecxx.kernel.session.journal import Journal
from livecxx.kernel.session.lifetime.old_objects import OldObjects
from livecxx.kernel.session.linking.libraries import Libraries
from livecxx.kernel.session.running.runner import Runner, Thrown

_CELL = "(an edit)"
_STATEMENT = "__livecxx_statement_"


class Transactions:
    """``begin`` makes the executor ready for a cell."""

    def __init__(
        self,
        compiler: Compiler,
        runner: Runner,
        libraries: Libraries,
        journal: Journal,
        old_objects: OldObjects,
        begin: Callable[[Console], None],
    ) -> None:
        self._compiler = compiler
        self._runner = runner
        self._libraries = libraries
        self._journal = journal
        self._old_objects = old_objects
        self._begin = begin

    @contextlib.contextmanager
    def transaction(self, console: Console) -> Iterator[None]:
        """Run what the block has linked, and commit; or roll back. A cell can follow at once."""
        try:
            with self._journal.transaction():
                yield
                self._runner.run(self._runner.take_steps())
        except Thrown as error:
            raise Crash(error.summary, error.report) from None
        finally:
            self._begin(console)

    def read_again(
        self, code: str, console: Console, link: Callable[[Sequence[str]], None]
    ) -> Sequence[str]:
        """Compile ``code``, which includes edited headers, call ``link``, and run it.

        ``link`` is given the variables that it replaces. Gives the notices on what earlier code
        cannot follow.
        """
        cell = self._compiler.compile(
            Source(code, _CELL, is_edit=True), self._old_objects.any_linger
        )
        steps = (step for unit in cell.units for step in unit.steps)
        if any(isinstance(step, Call) and _STATEMENT in step.symbol for step in steps):
            raise UsageError("it has statements or a main, which only your own #include runs again")
        retired = [each.symbol for each in cell.replacements if each.fate is not Fate.OVERWRITTEN]
        self._runner.retire(retired, cell.generation)
        link(retired)
        self._libraries.link(cell.units, console)
        if cell.warnings:
            console.warning(cell.warnings)
        outcome = self._old_objects.run(cell, console)
        if outcome.thrown:
            raise outcome.thrown
        return [each for each in (stale_notice(outcome.stale), *outcome.notices) if each]
