"""Answers the questions of ``cxx``, which executor/bridge/clang.py asks."""

import json
import re
from collections.abc import Mapping, Sequence

from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.errors import CompileError, LinkError, UncaughtException
from livecxx.kernel.session.linking.libraries import Libraries
from livecxx.kernel.session.mangling import GENERATION_TAG
from livecxx.kernel.session.running.runner import Runner

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_DIAGNOSTIC = re.compile(r"^(?=\S.*?:\d+:\d+: (?:fatal )?(?:error|note|warning): )", re.MULTILINE)
_GENERATED = re.compile(r"helper:|livecxx/python/")


class BridgeService:
    """What it builds is pending, and so commits or rolls back with the cell in progress."""

    def __init__(
        self, config: SessionConfig, compiler: Compiler, libraries: Libraries, runner: Runner
    ) -> None:
        self._config = config
        self._compiler = compiler
        self._libraries = libraries
        self._runner = runner
        self._levels: dict[str, int] = {}  # at which each thunk was optimised

    def answer(self, request: bytes) -> bytes:
        """Raises ``Interrupted`` or ``Crash``. Any other failure is in the answer."""
        operation, fields = json.loads(request)
        if operation == "language":  # Python asks as it starts, and need not wait for Clang.
            return json.dumps({"answer": self._config.language.id}).encode()
        self._compiler.wait(self._runner.console.notice)
        answer: Mapping[str, object]
        try:
            if operation == "build":
                answer = {"answer": self._build(**fields)}
            elif operation == "look_up":
                answer = {"answer": self._look_up(fields)}
            elif operation == "current_thunks":
                answer = {"answer": self._current_thunks(**fields)}
            else:
                answer = {"answer": self._compiler.queries.reflect(operation, fields)}
        except CompileError as error:
            answer = {"refused": _without_generated_code(error.report)}
        except (LinkError, UncaughtException) as error:
            answer = {"failed": _COLOUR.sub("", error.report)}
        return re.sub(GENERATION_TAG, "", json.dumps(answer)).encode()

    def _look_up(self, fields: Mapping[str, object]) -> object:
        """A first call would otherwise wait for a second fork of Clang."""
        snapshot = self._compiler.wait()
        # Looking into a class may instantiate it, and a new flag may define the name.
        is_harmless = not fields["type"] and snapshot.directives == len(self._config.directives)
        if is_harmless and (answer := snapshot.glance("look_up", fields)):
            return answer["answer"]
        return self._compiler.queries.reflect("look_up", fields)

    def _current_thunks(self, symbols: Sequence[str]) -> object:
        alike = [each for each in symbols if self._levels.get(each) == self._config.optimisation]
        return self._compiler.queries.reflect("current_thunks", {"symbols": alike})

    def _build(self, code: str, symbol: str, types: Mapping[str, object]) -> int:
        # The user's functions are built along with the thunk that first reaches them.
        helper = self._compiler.compile_helper(code, types, self._config.optimisation)
        try:
            self._libraries.load_flagged(self._runner.console)
            self._libraries.link(helper.units, self._runner.console)
        except LinkError:
            self._compiler.drop_last()
            raise
        self._runner.run_helpers()
        self._levels[symbol] = self._config.optimisation
        return (self._runner.address_of(symbol) or 0) if symbol else 0


def _without_generated_code(report: str) -> str:
    """Of a diagnostic in a thunk, only an error's message concerns the user."""
    kept = []
    for diagnostic in _DIAGNOSTIC.split(_COLOUR.sub("", report)):
        place, _, message = diagnostic.partition("\n")[0].partition(": ")
        if not _GENERATED.search(place):
            kept.append(diagnostic.rstrip("\n"))
        elif "error: " in message:
            kept.append(message)
    return "\n".join(dict.fromkeys(filter(None, kept)))
