"""Takes the units of a cell to machine code, runs them, and takes them back."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from livecxx.executor import messages as m
from livecxx.executor.messages import Symbol, Unit
from livecxx.executor.objects import BadObject, ObjectFile
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.errors import (
    CellError,
    Crash,
    Interrupted,
    LinkError,
    UncaughtException,
    UsageError,
)
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.process.processes import Processes
from livecxx.kernel.session.running.code_map import CodeMap, Placed
from livecxx.kernel.session.running.crash_report import CrashReport, cause
from livecxx.kernel.session.running.host import Died, Host, Loss, Overdue
from livecxx.kernel.session.running.launcher import Launcher
from livecxx.kernel.session.running.optimisers import Optimisers
from livecxx.kernel.session.running.remote import RemoteHost

__all__ = ["Loss", "OnSend", "Runner", "Symbol", "Thrown"]

OnSend = Callable[[int, int, int], bytes | None]
_Answer = TypeVar("_Answer")
_WORD = 1 << 64


class Thrown(UncaughtException):
    """An exception left this step. The steps before it have run, and no others."""

    def __init__(self, summary: str, report: str, step: int) -> None:
        super().__init__(summary, report)
        self.step = step


class Runner:
    """For each cell: ``prepare``, ``link``, ``run``, and then ``commit`` or ``rollback``.

    Its processes start at once, and nothing waits for them until they are needed. They live until
    ``close``.
    """

    def __init__(self, processes: Processes, interrupts: Interrupts, in_process: bool) -> None:
        self._interrupts = interrupts
        self._launcher = Launcher(processes)
        self._optimisers = Optimisers(self._launcher, self._interrupts)
        self._host: Host
        if in_process:
            from livecxx.kernel.session.running.local import LocalHost

            self._host = LocalHost(self._answer)
        else:
            self._host = RemoteHost(processes, self._launcher, self._interrupts, self._answer)
        self._code = CodeMap()
        self._console = Console()
        self._sources: Mapping[str, str] = {}
        self._folders = [os.curdir]  # that cells were compiled in, the latest first
        self._on_send: OnSend = lambda *_: None
        self._linked: list[Unit] = []  # and not yet run
        self._objects: dict[m.Compile, bytes] = {}  # of this cell, for when it is linked again
        self._is_closed = False

    @property
    def checkpoints(self) -> bool:
        """Whether a crash is rolled back. If not, it restarts the session."""
        return self._host.checkpoints

    @checkpoints.setter
    def checkpoints(self, keep: bool) -> None:
        self._host.checkpoints = keep

    @property
    def can_undo(self) -> bool:
        return self._host.can_undo

    def prepare(self, console: Console, sources: Mapping[str, str] | None = None) -> Loss:
        """Begin a cell. If a thread has crashed since the last, say so, and recover."""
        self._interrupts.is_pending = False
        self._console = console
        self._sources = sources or self._sources
        try:
            self._host.begin(console)
        except Died as death:
            console.stderr(f"Since the last cell: {self._crash(death).report}\n")
            return self.rollback()
        return Loss.NOTHING

    def link(self, units: Sequence[Unit]) -> Sequence[str]:
        """Compile and link, or give the symbols that are missing and keep nothing."""
        jobs = [m.Compile(unit.bitcode, unit.level) for unit in units if unit.bitcode]
        new = [job for job in jobs if job not in self._objects]
        self._objects.update(zip(new, self._optimisers.run(new), strict=True))
        storage = tuple(each for unit in units for each in unit.storage)
        if missing := self._link([self._objects[job] for job in jobs], storage):
            return missing
        self._linked += units
        return ()

    def load_objects(self, objects: Sequence[bytes]) -> Sequence[str]:
        """As ``link``, for members of archives. Their constructors run before the next step."""
        return self._link(objects, ())

    def load(self, path: str, first: bool = False) -> None:
        """Open a shared library, to be searched first or last. Raises ``LinkError``."""
        self._request(m.Load(path, first), m.Done)

    def run(self, console: Console, on_send: OnSend, sources: Mapping[str, str]) -> None:
        """Take the steps of what was linked. ``sources`` has the text of each cell, by its name.

        Raises ``Thrown``, ``Crash``, ``Interrupted``, or what ``on_send`` raises.
        """
        self._console, self._on_send, self._sources = console, on_send, sources
        self.run_helpers()

    def run_helpers(self) -> None:
        """Within ``on_send``, take the steps of what was linked there."""
        units, self._linked = self._linked, []
        self._interrupts.check()
        self._request(m.Run(tuple((unit.patches, unit.steps) for unit in units)), m.Finished)

    def commit(self) -> None:
        self._end_cell()
        self._host.commit()
        self._code.commit()

    def rollback(self) -> Loss:
        """Go back to the last commit, or further if that cannot be had. Says what else was lost."""
        self._end_cell()
        return self._follow(self._host.rollback())

    def undo(self, console: Console) -> Loss:
        """Go back to the commit before the last."""
        if not self.can_undo:
            raise UsageError("there is no checkpoint from before the last cell")
        self._interrupts.is_pending = False
        with contextlib.suppress(Died):
            self._host.begin(console)
        return self._follow(self._host.undo())

    def reset(self) -> None:
        """Run the destructors, and start afresh. What ``chdir`` and ``setenv`` set stays."""
        self._interrupts.is_pending = False
        self._end_cell()
        self._host.reset()
        self._code.reset()

    def chdir(self, folder: str | os.PathLike[str]) -> None:
        path = os.fspath(folder)
        self._folders = list(dict.fromkeys([path, *self._folders]))
        self._host.configure(m.Configure(path, ()))

    def setenv(self, name: str, value: str) -> None:
        self._host.configure(m.Configure(None, ((name, value),)))

    def read(self, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
        """For each (address, size), as many bytes as can be read from its start."""
        self._interrupts.check()
        request = m.Read(tuple((a, size if 0 <= a < _WORD else 0) for a, size in ranges))
        with self._reporting():
            return list(self._expect(self._host.inspect(request), m.Memory).parts)

    def address_of(self, symbol: str) -> int | None:
        with self._reporting():
            answer = self._host.inspect(m.Locate(symbol))
        return answer.value if isinstance(answer, m.Returned) else None

    def symbol_at(self, address: int) -> Symbol | None:
        """The function or variable, of a cell or of a library, that holds ``address``."""
        if placed := self._code.find(address):
            return placed.symbol_at(address)
        with self._reporting():
            answer = self._host.inspect(m.Identify(address))
        return answer if isinstance(answer, Symbol) else None

    def call(self, symbol: str, *arguments: int, patience: float = 5.0) -> int:
        """Within ``on_send``, call a helper in a copy of the executor that ends with the send.

        ``read`` reads that copy from then on. If this raises, the cell is unharmed.
        """
        try:
            with self._reporting():
                answer = self._host.invoke(m.Invoke(symbol, arguments), patience)
        except Overdue:
            raise Crash(f"took over {patience:g} s") from None
        return self._expect(answer, m.Returned).value

    def listing(self, unit: Unit, assembly: bool) -> str:
        """The assembly of a unit, or its IR after optimisation."""
        self._interrupts.is_pending = False
        jobs = [m.List(unit.bitcode, unit.level, assembly)] if unit.bitcode else []
        return b"".join(self._optimisers.run(jobs)).decode()

    def close(self) -> None:
        """Run the destructors, under a time limit, and let the processes go."""
        if not self._is_closed:
            self._is_closed = True
            self._interrupts.is_pending = False
            for part in (self._optimisers, self._host, self._launcher):
                part.close()

    def _link(self, objects: Sequence[bytes], storage: tuple[m.Storage, ...]) -> Sequence[str]:
        if not objects and not storage:
            return ()
        try:
            images = tuple(ObjectFile(data).image(number) for number, data in enumerate(objects))
        except BadObject as error:
            raise LinkError(str(error)) from error
        with self._reporting():
            answer = self._host.request(m.Link(images, storage))
        if isinstance(answer, m.Missing):
            return answer.symbols
        placements = self._expect(answer, m.Linked).addresses
        for data, image, addresses in zip(objects, images, placements, strict=True):
            self._code.add(Placed(data, image.sizes, addresses))
        return ()

    def _request(self, request: object, kind: type[_Answer]) -> _Answer:
        with self._reporting():
            return self._expect(self._host.request(request), kind)

    def _expect(self, answer: object, kind: type[_Answer]) -> _Answer:
        if isinstance(answer, kind):
            return answer
        if isinstance(answer, m.Threw):
            account = CrashReport.parse(answer.report)
            report = self._with_backtrace(f"uncaught {account.exception}", account)
            raise Thrown(account.exception.partition("\n")[0], report, answer.step)
        if isinstance(answer, m.Refused):
            raise LinkError(answer.reason)
        raise Crash(f"the executor answered {type(answer).__name__} out of turn")

    def _answer(self, question: m.Sent | m.InputWanted) -> bytes:
        if isinstance(question, m.Sent):
            return self._on_send(question.message, question.type, question.address) or b""
        line = self._console.read_line()
        return b"" if line is None else f"{line}\n".encode(errors="replace")

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except Died as death:
            raise self._crash(death) from None

    def _crash(self, death: Died) -> CellError:
        account = CrashReport.parse(death.last_words)
        if death.interrupted or account.is_interrupt:
            return Interrupted("interrupted", self._with_backtrace("interrupted", account))
        summary = cause(account, death.status)
        if "thread" in account.facts:
            summary = f"in a thread, {summary}"
        return Crash(summary.partition("\n")[0], self._with_backtrace(summary, account))

    def _with_backtrace(self, summary: str, account: CrashReport) -> str:
        if not account.frames:
            return summary
        from livecxx.kernel.session.running.backtrace import backtrace

        return "\n".join([summary, *backtrace(account, self._code, self._sources, self._folders)])

    def _end_cell(self) -> None:
        self._linked.clear()
        self._objects.clear()

    def _follow(self, loss: Loss) -> Loss:
        match loss:
            case Loss.NOTHING:
                self._code.rollback()
            case Loss.LAST_CELL:
                self._code.undo()
            case Loss.EVERYTHING:
                self._code.reset()
        return loss
