"""The functions and variables of cells that libraries need."""

import dataclasses
from collections.abc import Callable, Collection, Mapping, Sequence

from livecxx.executor.messages import Export, Patch, Unit
from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.errors import LinkError
from livecxx.kernel.session.mangling import demangle, qualified_name
from livecxx.kernel.session.running.runner import Runner

_STUB = "__livecxx_stub."  # frontend/CodeGen/LibraryInterop.cpp starts the name of each so


class CellDropped(Exception):
    """The cell that was being linked has been taken back, and must be compiled again."""


class CellExports:
    """Lives while one cell is linked, or one library is loaded.

    A library is given the entry of a cell's function, so it follows each redefinition. For a
    function that has none yet, the executor makes a stub, which throws until it is defined.

    A cell's code cannot be linked before the library, nor the library before the variables that it
    needs. So the first export takes the pending cell back, and its caller compiles it again.
    """

    def __init__(self, compiler: Compiler, runner: Runner) -> None:
        self._compiler = compiler
        self._runner = runner
        self.has_cell = False  # whether the compiler's newest pending snapshot is the cell's
        self._unlinked: list[Unit] = []
        self._exported: set[str] = set()

    def defined(self, symbols: Collection[str]) -> Mapping[str, bool]:
        """Those that cells define and have not exported, each with whether it is a function."""
        return self._compiler.queries.definitions(set(symbols) - self._exported)

    def is_declared(self, symbol: str) -> bool:
        """Whether a cell, or a header that it has included, declares a function of that name."""
        name = "::".join(qualified_name(demangle(symbol)))
        entities = self._compiler.queries.inspect("", name, is_called=False)
        return any(each.kind == "function" for each in entities)

    def export(self, symbols: Mapping[str, bool], user: str) -> None:
        """Give ``user``, and any later library, these symbols. Raises ``LinkError``."""
        self._exported.update(symbols)
        if self.has_cell:
            self._compiler.drop_last()
            self.has_cell = False
        if variables := [name for name, is_function in symbols.items() if not is_function]:
            names = self._compile(variables)
            if late := [name for name in variables if names[name].startswith(_STUB)]:
                raise LinkError(f"it needs {demangle(late[0])}: define that in an earlier cell")
            if missing := self._try_to_link():
                raise LinkError(
                    f"a variable that it needs cannot be had without {demangle(missing[0])}"
                )
            self._runner.export(Export(tuple(names.items())))
        if functions := [name for name, is_function in symbols.items() if is_function]:
            names = self._compile(functions)
            stubs = tuple(
                (entry, f"{user} called {demangle(name)}, which no cell has defined yet")
                for name, entry in names.items()
                if entry.startswith(_STUB)
            )
            self._runner.export(Export(tuple(names.items()), stubs))
            self._try_to_link()  # for the library's constructors, unless this needs the library

    def check_cell(self) -> None:
        if not self.has_cell:
            raise CellDropped

    def link_rest(self, link: Callable[[Sequence[Unit]], object]) -> None:
        """Have ``link`` link the code that was waiting for a library, and lead the stubs to it."""
        while self._unlinked:
            units, self._unlinked = self._unlinked, []
            link(_without_steps(units))
            self._patch(units)

    def _try_to_link(self) -> Sequence[str]:
        """Link the code of what was exported, or give the symbols that it is missing."""
        if missing := self._runner.link(_without_steps(self._unlinked)):
            return missing
        self._patch(self._unlinked)
        self._unlinked = []
        return ()

    def _patch(self, units: Sequence[Unit]) -> None:
        steps = (step for each in units for step in each.steps)
        self._runner.export(Export(patches=tuple(s for s in steps if isinstance(s, Patch))))

    def _compile(self, symbols: Sequence[str]) -> Mapping[str, str]:
        compiled = self._compiler.compile_exports(symbols)
        self._unlinked += compiled.units
        return compiled.exports


def _without_steps(units: Sequence[Unit]) -> list[Unit]:
    """Their patches cannot wait for the cell to run, nor be counted among its steps."""
    return [dataclasses.replace(each, steps=()) for each in units]
