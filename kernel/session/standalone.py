"""Builds and runs one whole program, with a Clang and an executor that end with it."""

import contextlib
import copy
import dataclasses
from collections.abc import Sequence
from pathlib import Path

from livecxx.kernel.session.compiling.compiled import Source
from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.display.publisher import DisplayPublisher
from livecxx.kernel.session.errors import Crash, SetupError, UsageError
from livecxx.kernel.session.flags import classify
from livecxx.kernel.session.language import Language, string_literal
from livecxx.kernel.session.linking.libraries import Libraries
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.process.processes import Processes
from livecxx.kernel.session.running.runner import Runner

_NO_HEADERS = "-D__LIVECXX_PROGRAM"  # With it, a prelude has only the checks.
_BEGIN = """
#ifdef __cplusplus
extern "C"
#endif
void __livecxx_begin_program(int, const char *, const char *);
__livecxx_begin_program({count}, {arguments}, {input});
"""


@dataclasses.dataclass(frozen=True)
class StandaloneProgram:
    code: str
    name: str  # in diagnostics and backtraces
    arguments: Sequence[str] = ()
    input: Path | None = None  # Without one, it asks the console.
    libraries: Sequence[str] = ()  # to load whether or not it needs them
    language: Language | None = None  # if it is not the session's
    flags: Sequence[str] = ()  # after the session's

    def run(self, settings: SessionConfig, interrupts: Interrupts, console: Console) -> int:
        """Give its exit status. Raises a ``CellError`` if it is refused, crashes or is stopped."""
        config = copy.deepcopy(settings, {id(settings.language): settings.language})
        if self.language:
            config.language = self.language
            config.startup_flags.append(f"-std={self.language.default_standard}")
        config.is_observed = False  # The debugger hears only the session's own executor.
        config.add_flags(classify(self.flags))
        config.startup_flags.append(_NO_HEADERS)
        with contextlib.ExitStack() as parts:
            processes = parts.enter_context(Processes())
            compiler = Compiler(config, processes, interrupts)
            parts.callback(compiler.close)
            runner = Runner(config, processes, interrupts, {self.name: self.code}, in_process=False)
            parts.callback(runner.close)
            libraries = Libraries(config, compiler, runner)
            parts.callback(libraries.close)
            display = DisplayPublisher(compiler, libraries, runner)
            parts.callback(display.close)
            parts.callback(display.finish_figure)
            runner.on_send = display.on_send

            runner.begin(console)
            try:
                compiler.wait()
            except SetupError as error:  # as for a flag that Clang refuses; the session goes on
                raise UsageError(str(error)) from None
            libraries.link(compiler.compile_helper(self._preamble(), {}).units, console)
            for library in self.libraries:
                libraries.load(library, console)
            source = Source(self.code, self.name, is_program=True)
            with interrupts.progress.of("Compiling"):
                cell = libraries.link_cell(
                    lambda: compiler.compile(source, notify=console.notice), console
                )
            if cell.warnings:
                console.warning(cell.warnings)
            display.begin(console, cell.printing_revision)
            try:
                runner.run(runner.take_steps())
            except Crash as end:
                if end.exit_status is None:
                    raise
                return end.exit_status % 256
        return 0

    def _preamble(self) -> str:
        words = ["main", *self.arguments]
        arguments, path = string_literal("\0".join(words)), string_literal(str(self.input or ""))
        return _BEGIN.format(count=len(words), arguments=arguments, input=path)
