"""Compiles cells to bitcode, each in a fork of the Clang that compiled those before it."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from livecxx.executor import log
from livecxx.executor.messages import Unit
from livecxx.kernel.session.build_profile import BuildProfile, CheckLevel
from livecxx.kernel.session.compiling import diagnostics, instance_cache, prelude
from livecxx.kernel.session.compiling.compiled import CompiledCell, Source
from livecxx.kernel.session.compiling.frontend import Fields, Frontend, FrontendDied, TryAgain
from livecxx.kernel.session.compiling.header_policy import header_policy
from livecxx.kernel.session.compiling.headers.precompiled import PrecompiledHeaders
from livecxx.kernel.session.compiling.snapshot import Snapshot, SnapshotLost, spill_policy
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.errors import CompileError, UsageError
from livecxx.kernel.session.journal import Participant
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.process.processes import Processes

if TYPE_CHECKING:
    from livecxx.kernel.session.compiling.queries import Queries

_MAX_CHARACTERS = 4_000_000  # in a cell
# One try reports every fixup that it finds, so another is needed only if those uncover more.
_MAX_TRIES = 100
_FIXUPS = "fixups"  # their key in requests and answers; only the frontend reads the entries

# The thresholds of the frontend's link plans.
# Up to this many instructions, each module has its own copy of a function, to inline and drop.
_COPY_LIMIT = 150
# Up to this many, a function that is linked already is imported, for the optimiser to inline.
_IMPORT_LIMIT = 300
# From this many bytes, a zeroed variable is mapped by the executor and is in no object file.
_STORAGE_LIMIT = 64 << 10
# This many instructions, counting those to be inlined, are worth a partition of their own.
_PARTITION_SIZE = 2500
# From this many instructions, library code takes about half a second to optimise, and is tiered.
_TIERED_SIZE = 8000
# A tiered function with a loop and this many instructions under it is called, and never inlined.
# This many are also enough for new code around such a function to be tiered.
_BULKY_SIZE = 2000

Notify = Callable[[str], None]


def _ignore(_: str) -> None:
    pass


class CompilerLost(CompileError):
    """The snapshot of the committed cells was killed. Only an undo or a reset recovers."""


class Compiler(Participant[Snapshot | None]):
    """What it compiles is pending until the journal commits it or rolls it back.

    Its mark is a snapshot, or None for the blank one, which has compiled only the prelude.
    Clang starts at once, and nothing waits for it until it is needed. It lives until ``close``.
    """

    def __init__(self, config: SessionConfig, processes: Processes, interrupts: Interrupts) -> None:
        self._config = config
        self._processes = processes
        self._interrupts = interrupts
        self._startup = prelude.Startup(processes, config.profile)
        self.precompiled = PrecompiledHeaders(processes)
        self._blank: Snapshot | None = None  # None until Clang has started; it outlives a reset.
        self._committed: Snapshot | None = None
        self._pending: list[Snapshot] = []  # the cell in progress, and then its helpers

    @property
    def std(self) -> str:
        """The language standard that Clang was started with."""
        choices = [flag for flag in self.profile.user_flags if flag.startswith("-std=")]
        return choices[-1].removeprefix("-std=")

    @property
    def profile(self) -> BuildProfile:
        """What Clang, and with it the executor, was started with."""
        return self._startup.profile

    @property
    def headers(self) -> Mapping[str, str]:
        """The user's headers that cells have read, each with the digest of what they read."""
        newest = self._pending[-1] if self._pending else self._committed
        return newest.headers if newest else {}

    @property
    def language_flags(self) -> Sequence[str]:
        """Those of the user's flags that Clang was started with."""
        return self.profile.user_flags

    @functools.cached_property
    def queries(self) -> Queries:
        # Defining the types of its answers takes milliseconds, which launch need not wait for.
        from livecxx.kernel.session.compiling.queries import Queries

        return Queries(self._query)

    def wait(self, notify: Notify = _ignore) -> Snapshot:
        """Wait until Clang has started, and give its newest snapshot."""
        if self._blank is None:
            frontend = self._startup.wait(self._interrupts, notify)
            frontend.interrupts = self._interrupts
            self._blank = Snapshot(frontend)
        return self._pending[-1] if self._pending else self._committed or self._blank

    def check_flags(self, flags: Sequence[str]) -> None:
        """Raise ``UsageError`` unless Clang could start with these flags added."""
        profile = self._config.profile
        added = dataclasses.replace(profile, user_flags=(*profile.user_flags, *flags))
        prelude.check(self._processes, added)

    def compile(
        self, source: Source, holders: bool = False, notify: Notify = _ignore
    ) -> CompiledCell:
        """Compile a cell. Raises ``CompileError`` or ``Interrupted``, and then keeps nothing.

        With ``holders``, the answer has them even if the cell replaces no object.
        """
        request = self._request(
            source.code,
            source.name,
            origin=source.origin,
            is_file=source.is_file,
            is_edit=source.is_edit,
            is_program=source.is_program,
            is_test=source.is_test,
            bounds=[{"offset": at, "value": value} for at, value in source.bounds.items()],
            delete=source.deleted,
            holders=holders,
        )
        return self._keep(request, notify)

    def compile_exports(self, symbols: Sequence[str]) -> CompiledCell:
        """Add to what is pending the code of these symbols, which a library needs."""
        return self._keep(self._request("", "exports", helper=True, exports=symbols))

    def compile_helper(
        self, code: str, types: Mapping[str, object], level: int = 0, sees_private: bool = False
    ) -> CompiledCell:
        """Add generated code to the pending cell.

        ``types`` gives it aliases, for type ids or for what frontend/Query/Reflection.h describes.
        """
        # Only what Python calls is optimised, and Python may be timing it.
        request = self._request(
            code,
            "helper",
            level=level,
            helper=True,
            types=types,
            sees_private=sees_private,
            timed=level > 0,
        )
        return self._keep(request)

    def relink_users(self, symbols: Sequence[str]) -> None:
        """Have the code that names these imports linked again when it is next needed."""
        self._keep(self._request("", "helper", helper=True, moved=symbols))

    def drop_last(self) -> None:
        """Take back the pending cell or helper that was compiled last."""
        self._pending.pop().close()

    def preview(
        self,
        code: str,
        name: str,
        members: bool = False,
        show: str | None = None,
        notify: Notify = _ignore,
    ) -> Sequence[Unit]:
        """All the code that a cell defines, whether or not it would run. Nothing is kept.

        Functions that are defined in a class are built only if they are used, or with ``members``.
        The earlier functions that ``show`` names are built too.
        """
        self._ignore_idle_interrupt()
        request = self._request(
            code,
            name,
            partitions=1,
            check=CheckLevel.OFF,
            everything=True,
            members=members,
            show=show,
        )
        frontend, compiled = self._compile(request, notify)
        frontend.close()
        self._prefork()
        return compiled.units

    def retract(self, position: int) -> tuple[Sequence[diagnostics.Stale], bool]:
        """Take back what the pending cell would have built from ``position`` on.

        Gives what is stale as it now stands, and whether the cell's replacements still hold. If
        they do not, a later cell has those again that lose their names.
        """
        with log.suppress(FrontendDied):  # The next cell recovers from that.
            answer = self.wait().change("retract", {"position": position})
            stale = [diagnostics.Stale.decode(each) for each in answer["stale"]]
            return stale, answer["stay_released"]
        return (), False

    def mark(self) -> Snapshot | None:
        if self._pending:
            newest = self._pending.pop()
            self._drop_pending()
            self.wait().drop_spare()
            self._committed = newest
            self._prefork()
        return self._committed

    def restore(self, mark: Snapshot | None) -> None:
        self._drop_pending()
        self._committed = mark
        self._prefork()

    def release(self, mark: Snapshot | None) -> None:
        if mark:
            mark.close()

    def reset(self) -> None:
        """Go back to the blank snapshot, or start Clang again if the flags have changed."""
        profile = self._config.profile
        if profile != self.profile or not (self._blank and self._blank.is_alive()):
            self.close()
            self._startup, self._blank = prelude.Startup(self._processes, profile), None
        self.restore(None)

    def close(self) -> None:
        """End every frontend but those of marks, which the journal releases."""
        self._drop_pending()
        self.release(self._blank)
        self._startup.close()

    def _request(
        self,
        code: str,
        name: str,
        *,
        level: int | None = None,
        partitions: int | None = None,
        check: CheckLevel | None = None,
        **options: object,
    ) -> Fields:
        """The fields of a compile request. frontend/Server/Server.h lists the options."""
        _check_text(code)
        # A caller's code flags apply to the library code in its own unit alone.
        is_tiered = not (partitions or self._config.code_flags or self.profile.is_sanitized)
        policy = {
            "copy_limit": _COPY_LIMIT,
            "import_limit": _IMPORT_LIMIT,
            "storage_limit": _STORAGE_LIMIT,
            "partition_size": _PARTITION_SIZE,
            # A helper has this level too: showing an expression template may run a whole solver.
            "tiered_level": self._config.optimisation if is_tiered else 0,
            "tiered_size": _TIERED_SIZE,
            "bulky_size": _BULKY_SIZE,
            "most_partitions": partitions or self._config.jobs,
            **self.profile.passes(
                check or self._config.check, self._config.is_observed and not check
            ),
        }
        if self._config.code_flags and not options.get("helper"):
            options["code_options"] = ",".join(sorted(self._config.code_flags.options))
        if is_tiered and not options.get("sees_private"):  # Access can choose an overload.
            settings = (self._startup.prelude, self._config.flags, policy)
            options["instance_cache"] = instance_cache.file_prefix(*settings)
        policy["level"] = self._config.optimisation if level is None else level
        if log.is_on():
            options["trace"] = True
        defaults: Fields = {"types": {}, "origin": "", "delete": [], _FIXUPS: []}
        return {"name": name, "code": code, "policy": policy, **defaults, **options}

    def _keep(self, request: Fields, notify: Notify = _ignore) -> CompiledCell:
        frontend, compiled = self._compile(request, notify)
        headers = self.headers if compiled.headers is None else compiled.headers
        self._pending.append(Snapshot(frontend, len(self._config.directives), headers))
        self._prefork()
        return compiled

    def _compile(self, request: Fields, notify: Notify) -> tuple[Frontend, CompiledCell]:
        with log.timed("compile"), self._interrupts.progress.of("Compiling"):
            frontend, answer, bitcode = self._ask("compile", request)
        libraries: Sequence[str] = ()
        if answer.get("pragmas") or diagnostics.missing_header(answer.get("diagnostics", ())):
            from livecxx.kernel.session.compiling import header_search

            if header_search.extend_search(answer, self._config, notify):
                frontend.close()
                return self._compile(request, notify)
            libraries = header_search.libraries_to_load(answer, self._config)
        for line in answer.get("trace", ()):
            log.debug("frontend: %s", line)
        if "phases" not in answer:
            frontend.close()
            if "undefined" in answer:
                raise UsageError(f"no cell has defined {answer['undefined']}")
            raise diagnostics.refusal(answer["diagnostics"], self._config.environment)
        self.precompiled.prepare(answer["inclusions"])
        compiled = CompiledCell.decode(answer, bitcode, libraries)
        if log.is_on():
            for line in compiled.link_plan():
                log.debug("%s", line)
        return frontend, compiled

    def _query(self, name: str, request: Fields) -> object:
        self._ignore_idle_interrupt()
        with log.timed(f"query {name}"):
            frontend, answer, _ = self._ask(name, request)
        frontend.close()
        self._prefork()
        return answer["answer"]

    def _ask(self, operation: str, request: Fields) -> tuple[Frontend, Fields, bytes]:
        """Try a request in new forks until one reports no more fixups. Give it, and its answer."""
        fixups: Sequence[object] = []
        self.wait()
        settings = self._fork_settings()
        self.precompiled.begin(self._startup.prelude, settings)
        for retry in range(_MAX_TRIES):
            with contextlib.ExitStack() as stack:
                try:
                    frontend = stack.enter_context(self.wait().fork(settings))
                    if retry:
                        log.debug("retry %d, with the fixups %s", retry, fixups)
                        self._prefork()
                    self._apply_directives(frontend)
                    answer, data = self._converse(frontend, operation, {**request, _FIXUPS: fixups})
                except TryAgain:
                    fixups = []  # They count tokens, and the header's text brings more.
                    continue
                except SnapshotLost:
                    raise CompilerLost("the compiler's process was killed") from None
                except FrontendDied as death:
                    raise CompileError(str(death)) from None
                if "exhausted" in answer:
                    limit = prelude.MEMORY_LIMIT >> 30
                    raise CompileError(f"compiling this takes more than {limit} GB of memory")
                if _FIXUPS not in answer:
                    stack.pop_all()
                    return frontend, answer, data
                fixups = answer[_FIXUPS]
        raise CompileError("this cell defines too much again at once: split it in two")

    def _converse(
        self, frontend: Frontend, operation: str, request: Fields
    ) -> tuple[Fields, bytes]:
        """Raises ``TryAgain`` wherever a precompiled header could be the cause of a failure."""

        def hear(aside: Fields) -> None:
            if aside["aside"] == "progress":
                self._note_progress(aside)
            else:
                self.precompiled.answer(frontend, aside)

        # A program's frontend ends with it, before any header could be precompiled.
        request = {**request, "precompiled": not request.get("is_program")}
        try:
            answer, data = frontend.ask(operation, request, hear)
        except FrontendDied:
            self.precompiled.doubt()
            raise
        if any(e["is_error"] and not e["in_user_code"] for e in answer.get("diagnostics", ())):
            self.precompiled.doubt()
        return answer, data

    def _note_progress(self, aside: Fields) -> None:
        progress = self._interrupts.progress
        if progress.activity:  # Nothing is shown of a query.
            subject = aside.get("template") or (aside.get("header") and f"<{aside['header']}>")
            progress.activity = f"Compiling {subject}" if subject else "Compiling"

    def _apply_directives(self, frontend: Frontend) -> None:
        """Compile the directives of the flags that were added since the snapshot was made."""
        if directives := self._config.directives[self.wait().directives :]:
            request = self._request("\n".join(directives), "%flags", helper=True)
            answer, _ = self._converse(frontend, "compile", request)
            if "phases" not in answer:
                del self._config.directives[-len(directives) :]  # or they would fail every cell
                raise diagnostics.refusal(answer["diagnostics"], {})

    def _fork_settings(self) -> Fields:
        paths = self._config.include_paths.items()
        return {
            "folder": str(self._config.folder),
            "include_paths": [{"path": str(path), "is_library": system} for path, system in paths],
            "header_policy": header_policy(self._config.flags),
            "spill": spill_policy(),
        }

    def _prefork(self) -> None:
        if self._blank:
            self.wait().prefork(self._fork_settings())

    def _drop_pending(self) -> None:
        while self._pending:
            self.drop_last()

    def _ignore_idle_interrupt(self) -> None:
        """An interrupt that came between cells must not stop the next request."""
        if not self._pending:
            self._interrupts.is_pending = False


def _check_text(code: str) -> None:
    if len(code) > _MAX_CHARACTERS:
        raise CompileError(
            f"a cell may hold {_MAX_CHARACTERS:,} characters, and this has {len(code):,}: "
            "put the text in a file, and read or #include that"
        )
    try:
        code.encode()
    except UnicodeEncodeError as error:
        at, fault = error.start, "half of a surrogate pair, which is no character"
    else:
        at, fault = code.find("\0"), "a NUL character"
    if at >= 0:
        line = code.count("\n", 0, at) + 1
        raise CompileError(f"line {line} holds {fault}")
