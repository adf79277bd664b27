"""Links and runs the cells of one session, in whichever process it is made."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import itertools
import os
import resource
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from livecxx.executor import log, native
from livecxx.executor import messages as m
from livecxx.executor.heap import MappingKind
from livecxx.executor.jit import Jit, LinkFailure
from livecxx.executor.linker import Linker

if TYPE_CHECKING:
    from livecxx.executor.bridge import Bridge
    from livecxx.executor.reloading import Reloader
    from livecxx.executor.sampler import Sampler

_sessions = itertools.count(1)
_STOPPED = b"stopped \0"  # the report of a stop that no step had to be unwound for
_Argument = TypeVar("_Argument")
_Result = TypeVar("_Result")


class _Uncaught(Exception):
    def __init__(self, report: bytes) -> None:
        self.report = report


class Executor:
    """``ask`` takes the questions of a running cell, on the thread that has them."""

    def __init__(self, runtime: native.Runtime, ask: Callable[[m.Question], bytes]) -> None:
        self._api = runtime.api
        self._runtime = runtime
        self._jit = Jit(runtime)
        self._linker = Linker(runtime, self._jit)
        self._ask = ask
        self._listener = native.Listener(self._listen)
        self._session = next(_sessions)
        self._sampler: Sampler | None = None
        self._is_running = False
        self._is_mid_cell = False  # between two of its ``Run``s

    @functools.cached_property
    def bridge(self) -> Bridge:
        """For Python that runs within a cell."""
        from livecxx.executor.bridge import Bridge, ask_in_cell

        return Bridge(self._runtime, functools.partial(ask_in_cell, self._runtime))

    def handle(self, request: object) -> object:
        """Give the answer to a request."""
        try:
            return self._handle(request) or m.Done()
        except (LinkFailure, OSError, ValueError) as error:
            log.debug("refused %s: %s", type(request).__name__, error)
            return m.Refused(str(error))

    def blocks(self) -> list[tuple[int, int]]:
        """The start and size of each variable and heap block that may have pages of its own."""
        heap = self._runtime.heap.mappings()
        found = [(each.start, each.size) for each in heap if each.kind is MappingKind.LARGE]
        return found + self._linker.variables()

    def prefault(self) -> None:
        """Link and run something with no effect, to take a cell's copy-on-write faults early."""
        self._jit.prefault()
        self.handle(m.Link(()))
        self._run_steps(m.Run((m.Call("getpid"),)))

    def run_python(self, function: Callable[[_Argument], _Result], argument: _Argument) -> _Result:
        """Run a Python function as a cell, in which any thread may ask the kernel."""
        if self._is_running:  # It is a callback's use of cxx.
            return function(argument)
        self._runtime.heap.begin_cell()
        self._api.livecxx_begin_python(self._listener, self._session)
        self._is_running = True
        try:
            return function(argument)
        finally:
            self._api.livecxx_end_python()
            self._is_running = False

    def call_for_report(self, function: int, *arguments: int) -> bytes:
        """Call a function of a cell. If it throws, give the report of that."""
        try:
            self._call(function, *arguments)
        except _Uncaught as error:
            return error.report
        return b""

    def _handle(self, request: object) -> object:
        match request:
            case m.Link():
                return self._linker.link(request)
            case m.Run():
                return self._run_steps(request) if self._is_running else self._run_cell(request)
            case m.Commit():
                self._linker.commit()
                if "_reloader" in vars(self):
                    self._reloader.commit()
                if self._jit.needs_recycling:
                    self._jit.recycle(alone=not self._runtime.threads_of_cells())
            case m.Read(ranges):
                return m.Memory(tuple(itertools.starmap(self._runtime.read, ranges)))
            case m.Invoke(symbol, arguments):
                try:
                    return m.Returned(self._call(self._linker.address(symbol), *arguments))
                except _Uncaught as error:
                    return m.Threw(0, error.report)
            case m.FindHolders():
                from livecxx.executor.holders import find_holders

                return find_holders(request, self._linker, self._runtime)
            case m.Identify(address):
                return self._linker.identify(address)
            case m.FindBlock(address):
                return self._runtime.heap.block_at(address)
            case m.Locate(symbol):
                return m.Returned(self._linker.address(symbol))
            case m.Reload():
                self._reloader.reload(request)
            case m.Retire(symbols, generation):
                self._reloader.retire(symbols, generation)
            case m.Load():
                self._linker.load(request)
            case m.Export():
                self._linker.export(request)
            case m.TakeSamples():
                sampler, self._sampler = self._sampler, None
                return sampler.samples(self._linker.runtime_symbols) if sampler else m.Samples()
            case m.Rollback():
                self._linker.rollback()
                if "_reloader" in vars(self):
                    self._reloader.rollback()
            case m.Configure(folder, variables):
                os.environ.update(variables)
                if folder:
                    os.chdir(folder)
            case m.TakeOver(after_damage=True):
                self._jit.abandon()
            case m.TakeOver():
                pass
            case m.Shutdown():
                self._api.livecxx_end_session(self._session)
            case _:
                return m.Refused(f"{type(request).__name__} is no request to an executor")
        return None

    @functools.cached_property
    def _reloader(self) -> Reloader:
        from livecxx.executor.reloading import Reloader

        return Reloader(self._linker)

    def _run_cell(self, request: m.Run) -> m.Finished | m.Threw:
        if "bridge" in vars(self):
            self.bridge.forget()
        if not self._is_mid_cell:
            self._runtime.heap.begin_cell(request.is_checked)
            self._api.livecxx_begin_cell(self._listener, self._session)
            self._sampler = None
        self._is_running, self._is_mid_cell = True, False
        try:
            if request.is_sampled:
                self._start_sampling()
            answer = self._run_steps(request, may_stop=True)
            self._is_mid_cell = request.more and isinstance(answer, m.Finished)
            return answer
        finally:
            if self._sampler:
                self._sampler.stop()
            self._is_running = False
            if not self._is_mid_cell:
                self._api.livecxx_end_cell()

    def _start_sampling(self) -> None:
        from livecxx.executor.sampler import Sampler

        self._sampler = self._sampler or Sampler(self._runtime, lambda: self._linker.addresses)
        self._sampler.start()

    def _run_steps(self, request: m.Run, may_stop: bool = False) -> m.Finished | m.Threw:
        before = resource.getrusage(resource.RUSAGE_SELF)
        reached = 0
        try:
            for constructor in self._linker.take_constructors():
                self._call(constructor)
            for reached, step in enumerate(request.steps):  # noqa: B007
                if may_stop and _runs_code(step):
                    self._stop_if_asked()
                self._run_step(step)
            reached = len(request.steps)
            if may_stop and any(map(_runs_code, request.steps)):
                self._stop_if_asked()
            if not request.more:
                self._call(self._runtime.run_deferred)
        except _Uncaught as error:
            return m.Threw(reached, error.report)
        after = resource.getrusage(resource.RUSAGE_SELF)
        system = int((after.ru_stime - before.ru_stime) * 1000)
        return m.Finished(after.ru_minflt - before.ru_minflt, system)

    def _stop_if_asked(self) -> None:
        """Between two steps is a safe point too, and one that no ``catch`` can get round."""
        if self._api.livecxx_is_stop_requested():
            raise _Uncaught(_STOPPED)

    def _run_step(self, step: m.Step) -> None:
        if isinstance(step, m.Patch):
            self._linker.patch(step)
            return
        if isinstance(step, m.Redirect | m.Forward):
            self._reloader.run(step)
            return
        address = self._linker.address(step.symbol)
        match step:
            case m.Call():
                self._call(address)
            case m.Overwrite():
                self._overwrite(address, step)
            case m.Destroy(abandon=True):
                self._api.livecxx_forget_destructors(ctypes.c_void_p(address))
            case m.Destroy():
                self._call(self._linker.address("__cxa_finalize"), address)
                self._linker.release(address)

    def _overwrite(self, address: int, step: m.Overwrite) -> None:
        old = self._runtime.read(address, step.size) if step.initialiser else b""
        if step.image and not step.keep:
            ctypes.memmove(address, self._linker.address(step.image), step.size)
        elif not step.keep and not self._linker.release(address):
            ctypes.memset(address, 0, step.size)
        if step.initialiser:
            try:
                self._call(self._linker.address(step.initialiser))
            except _Uncaught:
                ctypes.memmove(address, old, len(old))
                raise

    def _call(self, function: int, *arguments: int) -> int:
        result = ctypes.c_uint64()
        if not self._api.livecxx_call(function, native.Arguments(*arguments), result):
            size = ctypes.c_size_t()
            report = self._api.livecxx_throw_report(size)
            raise _Uncaught(ctypes.string_at(report, size.value))
        return result.value

    def _listen(self, kind: int, first: int, second: int, address: int) -> None:
        question: m.Question
        match kind:
            case native.QuestionKind.SEND:
                question = m.Sent(first, second, address)
            case native.QuestionKind.INPUT:
                question = m.InputWanted()
            case native.QuestionKind.WARN:
                question = m.Warned(ctypes.string_at(address, first))
            case native.QuestionKind.THREADS:
                self._api.livecxx_answer(b"y", bool(self._runtime.threads_of_cells()))
                return
            case _:
                question = m.Closed(first)
        with self._sampler.paused() if self._sampler else contextlib.nullcontext():
            answer = self._ask(question)
        self._api.livecxx_answer(answer, len(answer))

    LISTENER = _listen.__code__  # While this is on the stack, the kernel is being asked.


def _runs_code(step: m.Step) -> bool:
    """Whether the step could throw, so that the kernel is ready for a cell to end there."""
    return isinstance(step, m.Call) or (isinstance(step, m.Overwrite) and bool(step.initialiser))
