"""Which of a project's sources defines a symbol.

Only compiling a source tells for sure. So the sources' text puts them in order, and they are
compiled in that order until one has the symbol.
"""

import enum
import os
import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from livecxx.executor import log
from livecxx.kernel.session.compiling.watch import stamp_of
from livecxx.kernel.session.mangling import demangle, is_mangled, qualified_name
from livecxx.kernel.session.project.command import Command
from livecxx.kernel.session.project.database import Database
from livecxx.kernel.session.project.translation import Translation
from livecxx.kernel.session.project.translator import Translator

_WORD = (string.ascii_letters + string.digits + "_").encode()
_ONLY_WORDS = bytes(byte if byte in _WORD or byte > 127 else ord(" ") for byte in range(256))
_COMMENT = re.compile(rb"//[^\n]*|/\*.*?\*/", re.DOTALL)
_MAIN = re.compile(rb"\bmain\s*\([^;{]*\{")
_AFTER_FUNCTION = re.compile(rb"(::~\w+|[^\w;{}(]*)\([^;{}]{0,2000}(\{|=\s*default)")
_AFTER_VARIABLE = re.compile(rb"\s*(\[[^\]]*\]\s*)*[=;{,]")
_BEFORE_DEFINITION = re.compile(
    rb"(?!\s*(if|else|for|while|switch|return|case)\b)([\w\s:<>,*&~\"]|\([^()]*\)|\[\[.*\]\])*"
)
# Up to this many sources are compiled to see if one hides a symbol that a library has too.
_WORTH_TRYING = 64


class _Odds(enum.IntEnum):
    DEFINES = enum.auto()  # Its text seems to.
    NAMESAKE = enum.auto()  # of the header
    MENTIONS = enum.auto()
    NONE = enum.auto()  # but a macro or an included file may define it


@dataclass(frozen=True)
class _Text:
    stamp: object
    stem: str
    code: bytes
    words: frozenset[bytes]
    has_main: bool


class Finder:
    def __init__(self, database: Database, translator: Translator) -> None:
        self.database = database
        self._translator = translator
        self._texts: dict[str, _Text] = {}
        self._in_programs: set[str] = set()
        self._auxiliary = {c.source for c in database.commands if database.is_auxiliary(c)}

    def refresh(self) -> None:
        """Read the sources that have changed."""
        mains: defaultdict[str, bool] = defaultdict(bool)
        for command in self.database.commands:
            stamp, known = stamp_of(command.source), self._texts.get(command.source)
            if known is None or stamp is None or stamp != known.stamp:
                known = self._texts[command.source] = _read(command.source, stamp)
            mains[_target(command)] |= known.has_main
        self._in_programs = {c.source for c in self.database.commands if mains[_target(c)]}

    def find(
        self,
        wanted: Mapping[str, str],
        without: Callable[[str], bool],
        is_in_library: Callable[[str], bool],
    ) -> list[Translation]:
        """The sources that define ``wanted``, each of which has the file that declares it, or "".

        Sources whose paths are ``without`` are left out. Raises the ``CompileError`` of one that
        seems to define a symbol, if no other does.
        """
        commands = [
            each
            for each in self.database.commands
            if self._texts[each.source].code and not without(each.source)
        ]
        queues = {
            symbol: self._candidates(commands, symbol, header, is_in_library)
            for symbol, header in wanted.items()
        }
        tried: dict[str, Translation] = {}
        found: dict[str, Translation] = {}
        suspects: dict[str, Translation] = {}
        width = 1  # The first guess is mostly right.
        while queues:
            turn = {
                s: [c for _, c in zip(range(width), q, strict=False)] for s, q in queues.items()
            }
            new = [c for each in turn.values() for _, c in each if c.source not in tried]
            tried.update((t.path, self._or_built(t)) for t in self._translator.translate(new))
            for symbol, candidates in turn.items():
                results = [(odds, tried[command.source]) for odds, command in candidates]
                for odds, each in results:
                    if each.error and odds <= _Odds.NAMESAKE:
                        suspects.setdefault(symbol, each)
                owner = next((each for _, each in results if symbol in each.exports), None)
                if owner:
                    found.setdefault(owner.path, owner)
                # A test's stand-in must not be taken for a source that has an error.
                elif symbol in suspects and (error := suspects[symbol].error):
                    raise error
                elif not results:
                    del queues[symbol]
            for symbol in [s for s in queues if any(s in t.exports for t in found.values())]:
                del queues[symbol]
            width = self._translator.jobs
        return list(found.values())

    def _or_built(self, translation: Translation) -> Translation:
        """For a source that only the project's own compiler takes, the object that it made."""
        built = translation.command.built_object
        if translation.error and built:
            with log.suppress(OSError, ValueError):  # Either file may be gone.
                edited = max(os.path.getmtime(path) for path, read in translation.inputs if read)
                if os.path.getmtime(built) >= edited:
                    instead = self._translator.read_object(translation.command, built)
                    return translation if instead.error else instead
        return translation

    def _candidates(
        self,
        commands: Sequence[Command],
        symbol: str,
        header: str,
        is_in_library: Callable[[str], bool],
    ) -> Iterator[tuple[_Odds, Command]]:
        name, stem = _words(symbol), Path(header).stem
        is_ours = bool(header) and self.database.holds(header)
        # Any C function may be the system's, and any class too, but for one that the project has.
        is_worth_a_search = is_ours or (is_mangled(symbol) and not symbol.startswith("_ZT"))
        for is_auxiliary in (False, True):
            ranked = sorted(
                (
                    (self._odds(each, name, stem), each)
                    for each in commands
                    if (each.source in self._auxiliary) == is_auxiliary
                ),
                key=lambda each: (each[0], self._rank(each[1].source, stem)),
            )
            yield from (each for each in ranked if each[0] <= _Odds.NAMESAKE)
            worst = _Odds.NONE if is_ours and not is_auxiliary else _Odds.MENTIONS
            rest = [each for each in ranked if _Odds.NAMESAKE < each[0] <= worst]
            if is_worth_a_search and (len(rest) <= _WORTH_TRYING or not is_in_library(symbol)):
                yield from rest

    def _rank(self, source: str, stem: str) -> tuple[bool, ...]:
        text = self._texts[source]
        return source in self._in_programs, text.has_main, text.stem != stem

    def _odds(self, command: Command, name: Sequence[bytes], stem: str) -> _Odds:
        text = self._texts[command.source]
        is_mentioned = bool(name) and name[-1] in text.words
        if (
            is_mentioned
            and text.words.issuperset(name[-2:])
            and _seems_to_define(text.code, name[-1])
        ):
            return _Odds.DEFINES
        if text.stem == stem:
            return _Odds.NAMESAKE
        return _Odds.MENTIONS if is_mentioned else _Odds.NONE


def _read(path: str, stamp: object) -> _Text:
    try:
        code = _COMMENT.sub(b" ", Path(path).read_bytes())
    except OSError:  # The build may not have generated it yet.
        code = b""
    words = frozenset(code.translate(_ONLY_WORDS).split())
    return _Text(stamp, Path(path).stem, code, words, b"main" in words and bool(_MAIN.search(code)))


def _target(command: Command) -> str:
    """What CMake builds the source into; or else the source."""
    target, marker, _ = (command.built_object or "").rpartition(".dir/")
    return target if marker else command.source


def _words(symbol: str) -> list[bytes]:
    """The identifiers of a symbol's qualified name."""
    parts = qualified_name(demangle(symbol)) if is_mangled(symbol) else (symbol,)
    found = (re.search(r"\w+", part) for part in parts)
    return [each[0].encode() for each in found if each]


def _seems_to_define(code: bytes, name: bytes) -> bool:
    for match in re.finditer(re.escape(name) + rb"\b", code):
        start, end = match.span()
        before = code[code.rfind(b"\n", 0, start) + 1 : start]
        if (before and before[-1] in _WORD) or not _BEFORE_DEFINITION.fullmatch(before[-200:]):
            continue
        if before.startswith((b"extern", b"static")) and not before.startswith(b'extern "C"'):
            continue
        is_outermost = bool(before[:1].strip())
        if _AFTER_FUNCTION.match(code, end) or (is_outermost and _AFTER_VARIABLE.match(code, end)):
            return True
    return False
