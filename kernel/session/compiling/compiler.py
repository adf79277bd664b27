"""Takes cells to bitcode, each in a fork of the Clang that compiled those before it."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from livecxx.executor.messages import Unit
from livecxx.kernel.session.compiling import diagnostics, prelude
from livecxx.kernel.session.compiling.compiled import Compiled
from livecxx.kernel.session.compiling.frontend import Fields, Frontend, Gone
from livecxx.kernel.session.compiling.snapshot import Snapshot, SnapshotLost
from livecxx.kernel.session.errors import CompileError
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.process.processes import Processes
from livecxx.kernel.session.running import optimisers

_MOST_CHARACTERS = 4_000_000  # in a cell
_MOST_TRIES = 100  # Each mends all that it finds, so a cell needs more only if mends beget mends.

_POLICY = {
    # Up to this many instructions, each module has its own copy of a function, to inline and drop.
    "copy_limit": 150,
    # Up to this many, a function that is linked already comes along, for the optimiser to inline.
    "import_limit": 300,
    # From this many bytes, a zeroed variable is mapped by the executor and is in no object file.
    "storage_limit": 64 << 10,
    # This many instructions, counting those to be inlined, are worth an optimiser of their own.
    "share_size": 2500,
}


class Surroundings(Protocol):
    """Where the cells are, which may change from one to the next."""

    @property
    def folder(self) -> Path: ...
    @property
    def environment(self) -> Mapping[str, str]: ...


class CompilerLost(CompileError):
    """What the committed cells declared is gone: only ``undo`` or ``reset`` can go on."""


class Compiler:
    """For each cell: ``compile``, and then ``commit`` or ``rollback``.

    It starts at once, and nothing waits for it until it is needed. It lives until ``close``.
    """

    def __init__(
        self,
        processes: Processes,
        interrupts: Interrupts,
        options: Sequence[str],
        surroundings: Callable[[], Surroundings],
    ) -> None:
        self.level = 2
        self.folders: dict[Path, bool] = {}  # to search for headers, and whether for a library's
        self.directives: list[str] = []  # what every cell from now on comes after
        self._processes = processes
        self._interrupts = interrupts
        self._surroundings = surroundings
        self._options = tuple(options)
        self._startup = prelude.Startup(processes, options)
        self._blank: Snapshot | None = None  # It outlives a reset.
        self._previous: Snapshot | None = None
        self._committed: Snapshot | None = None
        self._pending: list[Snapshot] = []  # the cell in hand, and then its helpers

    def wait(self, notify: Callable[[str], None] = lambda _: None) -> Snapshot:
        """Wait until Clang has started, and give its newest state."""
        if self._committed is None:
            frontend = self._startup.wait(self._interrupts, notify)
            frontend.interrupts = self._interrupts
            self._committed = self._blank = Snapshot(frontend)
        return self._pending[-1] if self._pending else self._committed

    def compile(self, code: str, name: str) -> Compiled:
        """Raises ``CompileError`` or ``Interrupted``, and then keeps nothing."""
        return self._keep(self._request(code, name))

    def compile_helper(self, code: str, types: Mapping[str, int]) -> Compiled:
        """Add generated code to the cell in hand. Each of ``types`` names the type of its id."""
        policy = self._policy(level=0)
        return self._keep(self._request(code, "helper", policy=policy, helper=True, types=types))

    def drop_helper(self) -> None:
        self._pending.pop().close()

    def preview(self, code: str, name: str, members: bool = False) -> Sequence[Unit]:
        """All the code that a cell defines, whether or not it would run. Nothing is kept.

        Functions that are written in a class are built where they are used, or with ``members``.
        """
        self._ignore_idle_interrupt()
        policy = self._policy(most_shares=1)
        request = self._request(code, name, policy=policy, everything=True, members=members)
        frontend, compiled = self._compile(request)
        frontend.close()
        self._prepare()
        return compiled.units

    def query(self, request: Fields) -> Any:
        """Ask one of frontend/Queries.cpp's questions, in a fork that is then thrown away."""
        self._ignore_idle_interrupt()
        frontend, answer, _ = self._ask(request)
        frontend.close()
        self._prepare()
        return answer["answer"]

    def retract(self, position: int) -> str:
        """Take back what the cell in hand would have built from ``position`` on.

        Gives the notice of stale code as it now stands.
        """
        with contextlib.suppress(Gone):  # The next cell finds that out.
            answer = self.wait().change({"op": "retract", "position": position})
            return diagnostics.stale_notice(answer["stale"])
        return ""

    def commit(self) -> None:
        newest = self._pending.pop()
        self._release(self._previous, *self._pending)
        self._pending.clear()
        self._previous, self._committed = self._committed, newest
        if self._previous:
            self._previous.rest()
        self._prepare()

    def rollback(self) -> None:
        self._release(*self._pending)
        self._pending.clear()
        self._prepare()

    def undo(self) -> None:
        """Go back to the commit before the last."""
        self._release(self._committed)
        self._committed, self._previous = self._previous, None
        self.rollback()

    def reset(self, options: Sequence[str]) -> None:
        self._release(self._previous, self._committed, *self._pending)
        self._pending.clear()
        self._previous = None
        if tuple(options) != self._options or not (self._blank and self._blank.is_alive()):
            self.close()
            self._options, self._blank = tuple(options), None
            self._startup = prelude.Startup(self._processes, options)
        self._committed = self._blank
        self._prepare()

    def close(self) -> None:
        for snapshot in (self._blank, self._previous, self._committed, *self._pending):
            if snapshot:
                snapshot.close()
        self._startup.close()

    def _request(self, code: str, name: str, **fields: object) -> Fields:
        _check_text(code)
        defaults = {"policy": self._policy(), "types": {}, "helper": False, "everything": False}
        return {"op": "compile", "name": name, "code": code, **defaults, **fields}

    def _policy(self, **changes: int) -> Fields:
        return {**_POLICY, "level": self.level, "most_shares": optimisers.width(), **changes}

    def _keep(self, request: Fields) -> Compiled:
        frontend, compiled = self._compile(request)
        self._pending.append(Snapshot(frontend, len(self.directives)))
        self._prepare()
        return compiled

    def _compile(self, request: Fields) -> tuple[Frontend, Compiled]:
        frontend, answer, bitcode = self._ask(request)
        if "units" not in answer:
            frontend.close()
            raise diagnostics.refusal(answer["diagnostics"], self._surroundings().environment)
        return frontend, Compiled.decode(answer, bitcode)

    def _ask(self, request: Fields) -> tuple[Frontend, Fields, bytes]:
        """Give the first fork that needs no further mend, and its answer."""
        mends: Sequence[object] = []
        for _ in range(_MOST_TRIES):
            with contextlib.ExitStack() as stack:
                try:
                    frontend = stack.enter_context(self.wait().fork(self._settings()))
                    if mends:
                        self._prepare()
                    self._apply_directives(frontend)
                    answer, data = frontend.ask({**request, "mends": mends})
                except SnapshotLost:
                    raise CompilerLost("the compiler's process was killed") from None
                except Gone:
                    raise CompileError("Clang crashed or was killed, so nothing ran") from None
                if "exhausted" in answer:
                    limit = prelude.MEMORY_LIMIT >> 30
                    raise CompileError(f"compiling this takes more than {limit} GB of memory")
                if "mends" not in answer:
                    stack.pop_all()
                    return frontend, answer, data
                mends = answer["mends"]
        raise CompileError("this cell defines too much again at once: split it in two")

    def _apply_directives(self, frontend: Frontend) -> None:
        if directives := self.directives[self.wait().directives :]:
            request = self._request("\n".join(directives), "%flags", helper=True, mends=[])
            answer, _ = frontend.ask(request)
            if "units" not in answer:
                del self.directives[-len(directives) :]
                raise diagnostics.refusal(answer["diagnostics"], {})

    def _settings(self) -> Fields:
        folders = [{"path": str(path), "is_library": kind} for path, kind in self.folders.items()]
        return {"folder": str(self._surroundings().folder), "include_paths": folders}

    def _prepare(self) -> None:
        if self._committed:
            self.wait().prepare(self._settings())

    def _release(self, *snapshots: Snapshot | None) -> None:
        for snapshot in filter(None, snapshots):
            if snapshot is self._blank:
                snapshot.rest()
            else:
                snapshot.close()

    def _ignore_idle_interrupt(self) -> None:
        if not self._pending:
            self._interrupts.is_pending = False


def _check_text(code: str) -> None:
    if len(code) > _MOST_CHARACTERS:
        raise CompileError(
            f"a cell may hold {_MOST_CHARACTERS:,} characters, and this has {len(code):,}: "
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
