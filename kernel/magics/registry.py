"""What a magic is: one function of a ``Call``, whose docstring is its help."""

from __future__ import annotations

import functools
import importlib
import inspect
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from livecxx.kernel.session.errors import UsageError

if TYPE_CHECKING:
    from livecxx.kernel.magics.output import OutputLimit
    from livecxx.kernel.session import Session
    from livecxx.kernel.session.console import Console
    from livecxx.valueprint import Value

# The modules that define magics, in the order of %help.
_MODULES = (
    "help",
    "state",
    "names",
    "standalone",
    "testing",
    "seeing",
    "timing",
    "profile",
    "listings",
    "files",
    "export",
    "libraries",
    "python",
)
_IPYTHON_ONLY = {  # IPython's magics that we lack, and what to use instead
    "%pwd": "%cd",
    "%%bash": "!COMMAND",
    "%%sh": "!COMMAND",
    **{f"%{command}": f"!{command}" for command in ("cat", "conda", "ls", "mkdir", "pip", "rm")},
}


@dataclass(frozen=True)
class Call:
    """One use of a magic."""

    magic: Magic
    session: Session
    console: Console
    output_limit: OutputLimit
    argument: str  # the rest of its line, trimmed
    body: str  # for a cell magic, the lines below
    cell: str  # the cell's name
    line: int  # from 1
    column: int  # of the argument, from 0
    cell_id: str | None = None  # for the C++ that it runs

    def words(self) -> list[str]:
        """The argument, split as a shell would."""
        try:
            return shlex.split(self.argument)
        except ValueError as error:
            raise self.misuse(str(error)) from error

    def word(self) -> str:
        """The whole argument as one word, which may hold spaces, with or without quotes."""
        if not self.argument:
            raise self.misuse()
        return unquote(self.argument)

    def option_and_word(self, *spellings: str) -> tuple[bool, str]:
        """Whether an option stands before or after the one word, and that word."""
        first, _, rest = self.argument.partition(" ")
        start, _, last = self.argument.rpartition(" ")
        word = rest if first in spellings else start if last in spellings else self.argument
        if not unquote(word.strip()):
            raise self.misuse()
        return word != self.argument, unquote(word.strip())

    def path(self, word: str | None = None) -> Path:
        """The file that a word names, seen from the session's folder."""
        return self.session.config.path(word or self.word())

    def code(self, skip: int = 0) -> str:
        """The body, or the argument from ``skip`` on, padded to keep its place in the cell."""
        above = "\n" * (self.line - 1)
        if self.magic.takes_cell:
            return f"{above}\n{self.body}"
        return above + " " * (self.column + skip) + self.argument[skip:]

    def misuse(self, reason: str = "") -> UsageError:
        """The error to raise for an argument that the magic cannot take."""
        usage = f"Usage: {self.magic.usage}"
        return UsageError(f"{reason}. {usage}" if reason else usage)


Function = Callable[[Call], "Value | None"]
_Function = TypeVar("_Function", bound=Function)


@dataclass(frozen=True)
class Magic:
    usage: str
    aliases: tuple[str, ...]
    function: Function

    @property
    def name(self) -> str:
        return self.usage.split()[0] if self.usage.startswith("%") else self.usage[0]

    @property
    def takes_cell(self) -> bool:
        return self.name.startswith("%%")

    @property
    def summary(self) -> str:
        return self.description.partition("\n")[0]

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""


_registered: list[Magic] = []


def magic(usage: str, *aliases: str) -> Callable[[_Function], _Function]:
    """Make a function the magic that ``usage`` starts with, and that ``aliases`` spell too.

    Tab completes paths for a usage that has FILE, FOLDER or LIBRARY in it, and C++ for one that has
    CODE, EXPRESSION, NAME or TYPE.
    """

    def register(function: _Function) -> _Function:
        _registered.append(Magic(usage, aliases, function))
        return function

    return register


@functools.cache
def magics() -> Mapping[str, Magic]:
    """Every magic by each of its spellings. Their modules are imported on first use."""
    modules = [importlib.import_module(f"{__package__}.{name}").__name__ for name in _MODULES]
    ordered = sorted(_registered, key=lambda each: modules.index(each.function.__module__))
    return {name: each for each in ordered for name in (each.name, *each.aliases)}


def find(name: str) -> Magic:
    """The magic of that name. Raises ``UsageError``, with a suggestion where there is one."""
    if name in magics():
        return magics()[name]
    if instead := _IPYTHON_ONLY.get(name):
        raise UsageError(f"There is no magic {name}. Use {instead}")
    import difflib

    close = difflib.get_close_matches(name.lower(), magics(), n=1, cutoff=0.7)
    hint = f"Did you mean {close[0]}?" if close else "%help lists them all."
    raise UsageError(f"There is no magic {name}. {hint}")


def unquote(text: str) -> str:
    """One word without its quotes or escapes; or ``text`` itself, if a shell would split it."""
    try:
        words = shlex.split(text)
    except ValueError:
        return text
    return words[0] if len(words) == 1 else text
