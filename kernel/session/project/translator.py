"""Compiles source files side by side, each in a frontend of its own, and caches the results."""

import collections
import dataclasses
import functools
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence

from livecxx.executor import log
from livecxx.executor.cache import ObjectCache
from livecxx.executor.objects import BadObject
from livecxx.kernel import cache
from livecxx.kernel.session.compiling import diagnostics, prelude
from livecxx.kernel.session.compiling.frontend import Fields, Frontend, FrontendDied
from livecxx.kernel.session.compiling.header_policy import header_policy
from livecxx.kernel.session.compiling.watch import Digests, digest_of
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.errors import CompileError
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.process.processes import Processes
from livecxx.kernel.session.project.command import Command
from livecxx.kernel.session.project.translation import Translation

_CACHE_BYTES = 1 << 30
_MAX_JOBS = 8  # A frontend may take a gigabyte.


class Translator:
    """A cached result is used only if every file that it read, or found absent, is as it was."""

    def __init__(
        self,
        config: SessionConfig,
        processes: Processes,
        interrupts: Interrupts,
        digests: Digests,
    ) -> None:
        self.jobs = min(len(os.sched_getaffinity(0)), _MAX_JOBS)
        self._config = config
        self._processes = processes
        self._interrupts = interrupts
        self._digests = digests
        self._newest: dict[str, Translation] = {}
        self._toolchain = prelude.toolchain_identity()
        self._cache = ObjectCache(cache.optional_folder("sources"), "", _CACHE_BYTES)

    def translate(self, commands: Sequence[Command]) -> list[Translation]:
        """Those that fail have an ``error``. Raises ``Interrupted``."""
        digest = functools.cache(self._digests.of)
        done: dict[Command, Translation] = {}
        for command in commands:
            self._interrupts.check()
            if command.is_object:
                done[command] = self.read_object(command, command.source)
            elif cached := self._cached(command, digest):
                done[command] = cached
        with log.timed("compile sources"), self._interrupts.progress.of("Compiling"):
            for each in self._compile([each for each in commands if each not in done]):
                done[each.command] = each
        return [done[command] for command in commands]

    def read_object(self, command: Command, path: str) -> Translation:
        """Takes the object file at ``path`` for the result of ``command``."""
        inputs = {(each, self._digests.of(each)) for each in (command.source, path)}
        try:
            with open(path, "rb") as file:
                code = file.read()
            inputs = {each for each in inputs if each[0] != path} | {(path, digest_of(code))}
            return Translation.of_object(command, code, inputs)
        except (OSError, BadObject) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            failure = CompileError(f"cannot load {path}: {reason}")
            return Translation(command, frozenset(inputs), error=failure)

    def complaints(self, flags: Sequence[str], is_c: bool) -> list[str]:
        """What Clang's driver says against these flags."""
        command = Command("-", os.sep, tuple(flags), is_c=is_c)
        with Frontend(self._processes.spawn(self._arguments(command)), self._interrupts) as clang:
            with log.suppress(FrontendDied):
                return [each["message"] for each in clang.greeting().get("diagnostics", ())]
            return []

    def _arguments(self, command: Command) -> list[str]:
        # Headers must give a source the layouts that they give cells, which is as for any processor
        # unless the session's flags name one.
        is_native = header_policy(self._config.flags)["is_native"]
        baseline = () if is_native else ("-march=x86-64", "-mtune=native")
        processor = [flag for flag in self._config.flags if flag.startswith("-m")]
        return prelude.source_arguments([*baseline, *command.arguments, *processor], command.is_c)

    def _key(self, command: Command) -> str:
        parts = (self._toolchain, self._arguments(command))
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def _cached(self, command: Command, digest: Callable[[str], str]) -> Translation | None:
        key = self._key(command)
        found = self._newest.get(key)
        if found is None and (stored := self._cache.get(key)):
            text, _, code = stored.partition(b"\0")
            found = _decode(command, json.loads(text), code)
        if found is None or any(digest(path) != read for path, read in found.inputs):
            return None
        if found.command != command:
            found = dataclasses.replace(found, command=command)
        self._newest[key] = found
        return found

    def _compile(self, commands: Sequence[Command]) -> Iterator[Translation]:
        queue = collections.deque(dict.fromkeys(commands))
        busy: dict[int, tuple[Frontend, Command]] = {}
        try:
            while queue or busy:
                self._interrupts.check()
                while queue and len(busy) < self.jobs:
                    command = queue.popleft()
                    log.debug("compiling %s", command.source)
                    connection = self._processes.spawn(self._arguments(command))
                    busy[connection.fileno()] = Frontend(connection, self._interrupts), command
                names = (os.path.basename(each.source) for _, each in busy.values())
                self._interrupts.progress.activity = f"Compiling {', '.join(names)}"
                for ready in self._interrupts.wait(busy):
                    if translation := self._advance(*busy[ready]):
                        busy.pop(ready)[0].close()
                        yield translation
        finally:
            for frontend, _ in busy.values():
                frontend.close()

    def _advance(self, frontend: Frontend, command: Command) -> Translation | None:
        """Take the frontend's greeting, or else its answer."""
        try:
            if frontend.is_busy:
                answer, code = frontend.take_answer()
            elif (answer := frontend.greeting()).get("ready"):
                frontend.begin("compile_source", {})
                return None
        except FrontendDied as death:
            return self._failed(command, {}, CompileError(f"{command.source}: {death}"))
        if "exhausted" in answer:
            limit = prelude.MEMORY_LIMIT >> 30
            error = CompileError(f"compiling {command.source} takes more than {limit} GB of memory")
            return self._failed(command, answer, error)
        if "symbols" not in answer:
            failed = self._failed(command, answer, self._refusal(answer))
            self._newest[self._key(command)] = failed
            return failed
        translation = _decode(command, answer, code)
        if not answer["reads_clock"]:
            key = self._key(command)
            self._newest[key] = translation
            self._cache.put(key, json.dumps(answer).encode() + b"\0" + code)
        return translation

    def _refusal(self, answer: Fields) -> CompileError:
        error = diagnostics.refusal(answer["diagnostics"], self._config.environment)
        folder = os.path.join(self._config.folder, "")
        report = re.sub(f"(?<=[ m]){re.escape(folder)}(?=\\S+:\\d)", "", error.report)
        return CompileError(error.summary, report)

    def _failed(self, command: Command, answer: Fields, error: CompileError) -> Translation:
        inputs = {command.source: self._digests.of(command.source), **answer.get("inputs", {})}
        return Translation(command, frozenset(inputs.items()), error=error)


def _decode(command: Command, answer: Fields, code: bytes) -> Translation:
    return Translation.decode(command, answer, code, diagnostics.render(answer["diagnostics"]))
