"""Turns the units of a cell into machine code, runs them, and recovers when that fails."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from livecxx.executor import log
from livecxx.executor import messages as m
from livecxx.executor.messages import SymbolOffset, Unit
from livecxx.executor.objects import BadObject, ObjectFile
from livecxx.kernel.session.build_profile import CheckLevel
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.errors import (
    CellError,
    Crash,
    Interrupted,
    LinkError,
    UncaughtException,
    UsageError,
)
from livecxx.kernel.session.journal import Loss
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.process.processes import Processes
from livecxx.kernel.session.running.baselines import Baselines, has_baseline
from livecxx.kernel.session.running.code_map import CodeMap, LinkedObject
from livecxx.kernel.session.running.crash_report import CrashReport
from livecxx.kernel.session.running.host import ExecutorDied, Host, TimedOut
from livecxx.kernel.session.running.launcher import Launcher
from livecxx.kernel.session.running.optimisers import Optimisers
from livecxx.kernel.session.running.remote import RemoteHost
from livecxx.kernel.session.running.reporter import Reporter

if TYPE_CHECKING:
    from livecxx.executor.bridge import Bridge
    from livecxx.executor.python.mailbox import Caller
    from livecxx.kernel.session.running.profile import Profile
    from livecxx.kernel.session.running.tiering import Upgrade

OnSend = Callable[[int, int, int], bytes | None]
_Answer = TypeVar("_Answer")
_WORD = 1 << 64
_AFTER_ROLLBACK = {
    Loss.NOTHING: "This cell was rolled back: memory and names are as before it.",
    Loss.LAST_CELL: "This cell was rolled back, and so was the last one that ran.",
    Loss.EVERYTHING: "This cell could not be rolled back, so the session has restarted.",
}


class CutShort(CellError):
    """The step with this index did not finish. The steps before it have run, and no others."""

    def __init__(self, summary: str, report: str, step: int) -> None:
        super().__init__(summary, report)
        self.step = step


class Thrown(CutShort, UncaughtException):
    """An exception left the step."""


class InterruptedAtSafePoint(CutShort, Interrupted):
    """The stop button unwound the step, or came before it."""


class Runner:
    """For each cell: ``begin``, ``link`` and ``run``. Then the journal commits or rolls back.

    Its processes start at once, and nothing waits for them until they are needed. They live until
    ``close``. ``sources`` has the text of each cell by its name, for backtraces.
    """

    def __init__(
        self,
        config: SessionConfig,
        processes: Processes,
        interrupts: Interrupts,
        sources: Mapping[str, str],
        in_process: bool,
    ) -> None:
        self._config = config
        self._interrupts = interrupts
        self._launcher = Launcher(processes)
        self._optimisers = Optimisers(config, self._launcher, interrupts)
        self._host: Host
        if in_process:
            from livecxx.kernel.session.running.local import LocalHost

            self._host = LocalHost(config, self._answer)
        else:
            self._host = RemoteHost(config, processes, self._launcher, interrupts, self._answer)
        self.baselines = Baselines(config, self._launcher, interrupts, self._link_upgrade)
        self.code_map = CodeMap()
        self.reporter = Reporter(config, self.code_map, sources)
        self._console = Console()
        self.on_send: OnSend = lambda *_: None  # It serves a cell's display messages.
        self.on_python: Callable[[m.PythonQuestion], bytes] = lambda _: b""
        self.is_sampling = False  # whether cells are profiled
        self.is_timing = False  # whether they are timed from outside
        self._allows_baseline = True
        self._linked: list[Unit] = []  # and not yet run
        self._first: list[m.Step] = []
        self._objects: dict[m.Compile, bytes] = {}  # of this cell, for when it is linked again
        self.is_answering = False  # The executor's Python waits for ``on_python``.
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

    @property
    def can_roll_back(self) -> bool:
        """Whether the cell in progress could be taken back once it has run."""
        return self._host.can_roll_back

    @property
    def copying_seconds(self) -> float:
        """About how long cells have so far spent on copying large data for checkpoints."""
        return self._host.copying_seconds if isinstance(self._host, RemoteHost) else 0.0

    @property
    def console(self) -> Console:
        """That of the cell in progress."""
        return self._console

    def begin(self, console: Console) -> CellError | None:
        """Begin a cell. If a thread has crashed since the last, give that error: roll back then."""
        self._interrupts.is_pending = False
        self._console = self._interrupts.progress.console = console
        self.reporter.values = ()
        try:
            self._host.begin(console)
        except ExecutorDied as death:
            return self.reporter.crash(death)
        return None

    def machine_code(self, units: Sequence[Unit], urgent: bool = False) -> list[bytes]:
        """An object file for each unit that is not empty. If ``urgent``, baseline code will do."""
        jobs = {
            u: m.Compile(u.bitcode, u.level, urgent and has_baseline(u)) for u in units if u.bitcode
        }
        new = [job for job in jobs.values() if job not in self._objects]
        with log.timed("optimise"), self._interrupts.progress.of("Making machine code"):
            self._objects.update(zip(new, self._optimisers.run(new), strict=True))
        return [u.object or self._objects[jobs[u]] for u in units if u.object or u.bitcode]

    def link(self, units: Sequence[Unit]) -> Sequence[str]:
        """Optimise and link, or give the symbols that are missing and keep nothing."""
        is_measured = (self.is_timing or self.is_sampling) and not self.baselines.is_frozen
        is_timed = is_measured or any(unit.is_timed for unit in units)
        objects = self.machine_code(units, urgent=self._allows_baseline and not is_timed)
        storage = tuple(each for unit in units for each in unit.storage)
        with log.timed("link"):
            if missing := self._link(objects, storage, any(unit.object for unit in units)):
                return missing
        self._linked += units
        for unit, code in zip((u for u in units if u.object or u.bitcode), objects, strict=True):
            if has_baseline(unit):
                self.baselines.add(unit, code)
        if is_timed:
            self.baselines.replace_all()
        return ()

    def load_objects(self, objects: Sequence[bytes]) -> Sequence[str]:
        """As ``link``, for members of archives. Their constructors run before the next step."""
        return self._link(objects, (), is_prebuilt=True)

    def load(self, path: str, first: bool = False, wanted: Sequence[tuple[str, str]] = ()) -> None:
        """Open a shared library, as ``m.Load`` says. Raises ``LinkError``."""
        if first:  # It could take over symbols that baseline code has from elsewhere.
            self.baselines.replace_all()
        self._request(m.Load(path, first, tuple(wanted)), m.Done)

    def export(self, request: m.Export) -> None:
        self._request(request, m.Done)

    def reload(self, request: m.Reload) -> None:
        """As ``load``, for a new build of a library that is loaded."""
        self._request(request, m.Done)

    def retire(self, symbols: Sequence[str], generation: int) -> None:
        self._request(m.Retire(tuple(symbols), generation), m.Done)

    def run_first(self, steps: Sequence[m.Step]) -> None:
        """Have the next ``run`` start with these, which set up the code of whole files."""
        self._first += steps

    def take_steps(self) -> list[m.Step]:
        """The steps of what was linked since the last call."""
        units, self._linked = self._linked, []
        return [step for unit in units for step in unit.steps]

    def stoppable(self) -> contextlib.AbstractContextManager[None]:
        """In this block an interrupt first asks the cell to stop, and ``run`` may be cut short."""
        if isinstance(self._host, RemoteHost):
            return self._interrupts.asking_first(self._host.ask_to_stop)
        return contextlib.nullcontext()

    def run(self, steps: Sequence[m.Step], more: bool = False) -> None:
        """Take steps of a cell, which ends with them unless there are ``more``.

        Raises ``CutShort``, ``Crash``, ``Interrupted``, or what ``on_send`` raises.
        """
        self._interrupts.check()
        self.baselines.replace_ready()
        if self._first:
            first, self._first = tuple(self._first), []
            try:
                self._request(self._run_of(first, more=True), m.Finished)
            except CutShort as error:  # A file that is half set up must not stay.
                kind = Interrupted if isinstance(error, Interrupted) else Crash
                raise kind(error.summary, error.report) from None
        self._request(self._run_of(steps, more), m.Finished)

    def run_helpers(self) -> None:
        """Within ``on_send``, take the steps of what was linked there."""
        self.run(self.take_steps())

    def attempt(self, steps: Sequence[m.Step], timeout: float) -> str | None:
        """Take steps in the middle of a cell. If they fail, say why, and the cell can go on.

        After a crash or the timeout, memory is as it was before them.
        """
        self._interrupts.check()
        with self._raising_crashes(), self.baselines.frozen():
            answer = self._host.attempt(self._run_of(steps, more=True), timeout)
        if isinstance(answer, TimedOut):
            return f"it took over {timeout:g} s"
        if isinstance(answer, ExecutorDied):
            return self.reporter.crash(answer).summary
        try:
            self._expect(answer, m.Finished)
        except Thrown as error:
            return f"it threw {error.summary}"
        return None

    def local_bridge(self, answer: Callable[[bytes], bytes]) -> "Bridge":
        """The bridge of a session in this process. ``answer`` serves it while no cell runs."""
        from livecxx.kernel.session.running.local import LocalHost

        assert isinstance(self._host, LocalHost)
        return self._host.bridge(answer)

    def find_holders(self, request: m.FindHolders) -> m.Holders:
        return self._request(request, m.Holders)

    def run_python(self, task: m.PythonTask | m.CxxRequest) -> object:
        """Give the executor's answer. Raises ``Crash`` or ``Interrupted``."""
        with self._raising_crashes():
            answer = self._host.request(task)
        if isinstance(answer, m.Refused):
            raise UsageError("Python cells need a session that has a process of its own")
        return answer

    def call_again(self, data: bytes, mailbox: "Caller") -> object:
        """As ``run_python``, where the last request was from ``cxx`` too."""
        assert isinstance(self._host, RemoteHost)
        self._interrupts.is_pending = False
        try:
            return self._host.call(data, mailbox)
        except ExecutorDied as death:
            raise self.reporter.crash(death) from None

    def thrown(self, answer: m.Threw) -> CutShort:
        report = CrashReport.parse(answer.report)
        if "stopped" in report.facts:
            text = self.reporter.with_backtrace("interrupted", report)
            return InterruptedAtSafePoint("interrupted", text, answer.step)
        text = self.reporter.with_values(f"uncaught {report.exception}", report)
        return Thrown(report.exception.partition("\n")[0], text, answer.step)

    def commit(self, amend: bool) -> None:
        self._end_cell()
        self._host.commit(amend)

    def rollback(self, error: BaseException | None) -> Loss:
        """Go back to the last commit, or further if that cannot be had. Says what else was lost."""
        self._end_cell()
        loss = self._host.rollback()
        if isinstance(error, Crash | Interrupted) and isinstance(self._host, RemoteHost):
            error.report += f"\n{_AFTER_ROLLBACK[loss]}"
        return loss

    def undo(self, console: Console) -> Loss:
        """Go back to the commit before the last."""
        if not self.can_undo:
            raise UsageError("there is no checkpoint from before the last cell")
        self._interrupts.is_pending = False
        with log.suppress(ExecutorDied):  # It is about to be replaced.
            self._host.begin(console)
        return self._host.undo()

    def reset(self) -> None:
        """Run the destructors, and start afresh."""
        self._interrupts.is_pending = False
        self._end_cell()
        self._allows_baseline = True
        self._host.reset()

    def reconfigure(self) -> None:
        """Give the executor the latest changes to the session's folder and environment."""
        self._host.reconfigure()

    def read(self, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
        """For each (address, size), as many bytes as can be read from its start."""
        self._interrupts.check()
        request = m.Read(tuple((a, size if 0 <= a < _WORD else 0) for a, size in ranges))
        with self._raising_crashes():
            return list(self._expect(self._host.inspect(request), m.Memory).parts)

    def address_of(self, symbol: str) -> int | None:
        with self._raising_crashes():
            answer = self._host.inspect(m.Locate(symbol))
        return answer.value if isinstance(answer, m.Returned) else None

    def symbol_at(self, address: int) -> SymbolOffset | None:
        """The function or variable, of a cell or of a library, that holds ``address``."""
        if linked := self.code_map.find(address):
            return linked.symbol_at(address)
        with self._raising_crashes():
            answer = self._host.inspect(m.Identify(address))
        return answer if isinstance(answer, SymbolOffset) else None

    def block_at(self, address: int) -> m.Block | None:
        """The heap block, live or freed, that holds ``address``."""
        with self._raising_crashes():
            answer = self._host.inspect(m.FindBlock(address % _WORD))
        return answer if isinstance(answer, m.Block) else None

    def call(self, symbol: str, *arguments: int, timeout: float = 5.0) -> int:
        """Within ``on_send``, call a helper in a fork of the executor that ends with the send.

        ``read`` reads that fork from then on. If this raises, the cell is unharmed.
        """
        try:
            with self._raising_crashes():
                answer = self._host.invoke(m.Invoke(symbol, arguments), timeout)
        except TimedOut:
            raise Crash(f"took over {timeout:g} s") from None
        return self._expect(answer, m.Returned).value

    def drop_sandbox(self) -> None:
        """End the fork of ``call`` now."""
        self._host.drop_sandbox()

    def listing(self, unit: Unit, assembly: bool) -> str:
        """The assembly of a unit, or its IR after optimisation."""
        self._interrupts.is_pending = False
        jobs = [m.EmitListing(unit.bitcode, unit.level, assembly)] if unit.bitcode else []
        return b"".join(self._optimisers.run(jobs)).decode()

    def remarks(self, units: Sequence[Unit], patterns: tuple[tuple[str, str], ...]) -> str:
        """What the optimiser says of its work on these units."""
        jobs = [m.EmitRemarks(each.bitcode, each.level, patterns) for each in units if each.bitcode]
        return b"".join(self._optimisers.run(jobs)).decode(errors="replace")

    def take_profile(self) -> "Profile":
        """Where the last cell that was sampled spent its time."""
        with self._raising_crashes():
            samples = self._expect(self._host.inspect(m.TakeSamples()), m.Samples)
        return self.reporter.profile(samples)

    def close(self) -> None:
        """Run the destructors, under a time limit, and let the processes go."""
        if not self._is_closed:
            self._is_closed = True
            self._interrupts.is_pending = False
            for part in (self.baselines, self._optimisers, self._host, self._launcher):
                part.close()

    def _link(
        self,
        objects: Sequence[bytes],
        storage: tuple[m.Storage, ...],
        is_prebuilt: bool = False,
        upgrades: tuple[m.Patch, ...] = (),
    ) -> Sequence[str]:
        if not objects and not storage:
            return ()
        if is_prebuilt:  # As for a library that is loaded first.
            self.baselines.replace_all()
        try:
            images = tuple(ObjectFile(data).image(number) for number, data in enumerate(objects))
        except BadObject as error:
            raise LinkError(str(error)) from error
        with self._raising_crashes():
            answer = self._host.request(m.Link(images, storage, is_prebuilt, upgrades))
        if isinstance(answer, m.Missing):
            return answer.symbols
        placements = self._expect(answer, m.Linked).addresses
        for data, image, addresses in zip(objects, images, placements, strict=True):
            self.code_map.append(LinkedObject(data, image.sizes, addresses))
        return ()

    def _link_upgrade(self, upgrade: "Upgrade") -> None:
        fault = upgrade.fault
        try:
            if not fault and (missing := self._link([upgrade.code], (), upgrades=upgrade.patches)):
                fault = f"nothing defines {missing[0]}"
        except LinkError as error:
            fault = error.summary
        if fault:
            self._allows_baseline = False
            self._console.notice(f"Some library code stays unoptimised: {fault}")

    def _run_of(self, steps: Sequence[m.Step], more: bool) -> m.Run:
        is_checked = self._config.check is not CheckLevel.OFF
        return m.Run(tuple(steps), more, is_checked, self.is_sampling)

    def _request(self, request: object, kind: type[_Answer]) -> _Answer:
        with self._raising_crashes():
            return self._expect(self._host.request(request), kind)

    def _expect(self, answer: object, kind: type[_Answer]) -> _Answer:
        if isinstance(answer, kind):
            return answer
        if isinstance(answer, m.Threw):
            raise self.thrown(answer)
        if isinstance(answer, m.Refused):
            raise LinkError(answer.reason)
        raise Crash(f"the executor answered {type(answer).__name__} out of turn")

    def _answer(self, question: m.Sent | m.InputWanted | m.Warned | m.PythonQuestion) -> bytes:
        if isinstance(question, m.Warned):
            report = CrashReport.parse(question.report)
            if report.facts.get("check") == "status":
                self._console.notice(f"main ended with status {report.number('status')}")
            elif warning := self.reporter.warning(report):
                self._console.warning(warning)
            return b"heard"
        if isinstance(question, m.PythonQuestion):
            was_answering, self.is_answering = self.is_answering, True
            try:
                return self.on_python(question)
            finally:
                self.is_answering = was_answering
        if isinstance(question, m.Sent) and question.message == m.BASELINE_MESSAGE:
            self.baselines.answer()
            return b""
        if isinstance(question, m.Sent):
            with self.baselines.frozen():
                return self.on_send(question.message, question.type, question.address) or b""
        line = self._console.ask(question.prompt)
        return b"" if line is None else f"{line}\n".encode(errors="replace")

    @contextlib.contextmanager
    def _raising_crashes(self) -> Iterator[None]:
        try:
            yield
        except ExecutorDied as death:
            raise self.reporter.crash(death, self._interrupts.is_overdue) from None

    def _end_cell(self) -> None:
        self._linked.clear()
        self._first.clear()
        self._objects.clear()
