"""A compiled source file, and what the frontend tells of its symbols."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from livecxx.executor.objects import ObjectFile
from livecxx.executor.sharing import guard_of
from livecxx.kernel import bundle
from livecxx.kernel.session.compiling.frontend import Fields
from livecxx.kernel.session.compiling.queries import ClassLayout
from livecxx.kernel.session.compiling.watch import Input
from livecxx.kernel.session.errors import CompileError
from livecxx.kernel.session.flags import holds_installed_headers
from livecxx.kernel.session.project.command import Command

# The standard library's symbols, and the frontend's own.
RESERVED = re.compile(r"__|_Z(T[VTIS])?N?K?(S[tabsiod]|9__gnu_cxx|10__cxxabiv1)|_Unwind_")


@dataclass(frozen=True)
class SourceSymbol:
    """A function or a variable that pointers from outside its file can lead to."""

    name: str
    is_function: bool
    is_local: bool = False
    is_weak: bool = False
    type: str = ""  # a digest; in an object file, only a variable's size
    classes: Sequence[int] = ()  # that its type names, as indexes into its translation's
    is_constant: bool = False
    start: str = ""  # a digest of all that gives a variable its first value
    mentions: Sequence[str] = ()  # the symbols in that
    size: int | None = None  # of a function that has no room set aside for a patch


@dataclass(frozen=True)
class Initialiser:
    symbol: str
    variable: str | None = None  # Without one, it has a start and mentions of its own.
    start: str = ""
    mentions: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Translation:
    """One version of a file."""

    command: Command
    inputs: frozenset[Input]
    code: bytes = b""  # bitcode, or an object file
    error: CompileError | None = None
    warnings: str = ""
    symbols: Sequence[SourceSymbol] = ()
    classes: Sequence[ClassLayout] = ()
    initialisers: Sequence[Initialiser] = ()
    declared_in: Mapping[str, str] = field(default_factory=dict)  # for what it needs of the user's
    is_prebuilt: bool = False  # Then ``code`` is an object file, from another compiler.

    @classmethod
    def decode(cls, command: Command, answer: Fields, code: bytes, warnings: str) -> Translation:
        return cls(
            command,
            frozenset(answer["inputs"].items()),
            code,
            warnings=warnings,
            symbols=[SourceSymbol(**each) for each in answer["symbols"]],
            classes=[ClassLayout(**each) for each in answer["classes"]],
            initialisers=[Initialiser(**each) for each in answer["initialisers"]],
            declared_in=answer["declared_in"],
        )

    @classmethod
    def of_object(cls, command: Command, code: bytes, inputs: Iterable[Input]) -> Translation:
        """Raises ``BadObject``. An object file tells no types, so no variable outlasts it."""
        file = ObjectFile(code)
        file.image(0)  # It refuses what the JIT cannot link.
        guarded = {guard_of(each.name): each.name for each in file.exports()}
        symbols = [
            # As in a source, each file has its own inline functions and vtables.
            SourceSymbol(
                each.name,
                each.is_function,
                is_local=each.is_weak and (each.is_function or each.name.startswith("_ZT")),
                is_weak=each.is_weak,
                type="" if each.is_function or each.name.startswith("_ZT") else str(each.size),
                mentions=(guarded[each.name],) if each.name in guarded else (),
                size=each.size if each.is_function else None,
            )
            for each in file.exports()
            if each.name != "main"
        ]
        return cls(command, frozenset(inputs), code, symbols=symbols, is_prebuilt=True)

    @property
    def path(self) -> str:
        return self.command.source

    @functools.cached_property
    def own_inputs(self) -> frozenset[Input]:
        """Those that the user may edit."""
        return frozenset(
            each for each in self.inputs if not _is_installed(os.path.dirname(each[0]))
        )

    @functools.cached_property
    def exports(self) -> Mapping[str, SourceSymbol]:
        return {each.name: each for each in self.symbols if not each.is_local}


def reached(classes: Sequence[ClassLayout], named: Sequence[int]) -> list[int]:
    """The indexes ``named``, and those of all the classes that they lead to."""
    found, pending = set(named), list(named)
    while pending:
        new = set(classes[pending.pop()].reaches) - found
        found |= new
        pending += new
    return sorted(found)


def layouts(classes: Sequence[ClassLayout], named: Sequence[int]) -> dict[str, str]:
    """The hash of each class that ``named`` lead to, by its name."""
    return {classes[index].name: classes[index].hash for index in reached(classes, named)}


def disagreements(first: Mapping[str, str], second: Mapping[str, str]) -> list[str]:
    """The classes that both know, and lay out differently."""
    return [name for name, hashed in first.items() if name and second.get(name, hashed) != hashed]


@functools.cache
def _is_installed(folder: str) -> bool:
    return folder.startswith(str(bundle.ROOT)) or holds_installed_headers(Path(folder))
