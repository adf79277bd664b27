"""The processes that compile bitcode.

They are separate from the executor, so that interrupting or crashing one costs a session nothing,
and so that LLVM's heap is not among the pages that each checkpoint makes the executor copy.
"""

import collections
import os
from collections.abc import Sequence

from livecxx.executor import messages as m
from livecxx.executor.channel import ChannelClosed
from livecxx.executor.memory_file import memory_file
from livecxx.kernel import cache
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.errors import CompileError
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.running.launcher import Launcher

# Less bitcode than this is compiled in about the time that starting another process takes.
_WORTH_A_PROCESS = 10_000
# An optimiser is replaced after this much, since LLVM keeps some memory from every module.
_BITCODE_PER_LIFE = 16_000_000
_MAX_ERROR_BYTES = 4000

Job = m.Compile | m.EmitListing | m.EmitRemarks


class _Optimiser:
    def __init__(self, launcher: Launcher) -> None:
        self.bitcode_bytes = 0  # in all of its jobs so far
        self._stderr = memory_file("livecxx-optimiser-log")
        folder = cache.optional_folder("objects")
        self.worker = launcher.start(m.StartOptimiser(folder), [self._stderr])

    def submit(self, job: Job) -> None:
        # One that has made remarks would go on making them.
        is_last = isinstance(job, m.EmitRemarks)
        self.bitcode_bytes += _BITCODE_PER_LIFE if is_last else len(job.bitcode)
        self.worker.channel.send(job)

    def receive(self) -> bytes | None:
        """Read one message. Give the job's output, or None if the message is the greeting."""
        try:
            answer = self.worker.receive()
        except ChannelClosed:
            # LLVM ends its process at an error, as in inline assembly.
            printed = os.pread(self._stderr, _MAX_ERROR_BYTES, 0).decode(errors="replace").strip()
            answer = m.Refused(printed or "the optimiser was killed")
        match answer:
            case m.Ready(pid):
                self.worker.pid = pid
                return None
            case m.Output(data):
                return data
        reason = answer.reason if isinstance(answer, m.Refused) else "the optimiser made no sense"
        summary = f"cannot make machine code: {reason.splitlines()[0].removeprefix('error: ')}"
        raise CompileError(summary, f"Cannot make machine code of this cell:\n{reason}")

    def close(self) -> None:
        self.worker.kill()
        os.close(self._stderr)


class Optimisers:
    """Keeps one optimiser ready, and starts more while a cell has several large units."""

    def __init__(self, config: SessionConfig, launcher: Launcher, interrupts: Interrupts) -> None:
        self._config = config
        self._launcher = launcher
        self._interrupts = interrupts
        self._idle = [_Optimiser(launcher)]

    def run(self, jobs: Sequence[Job]) -> list[bytes]:
        """Give each job's output. Raises ``CompileError`` or ``Interrupted``."""
        queue = collections.deque(sorted(enumerate(jobs), key=lambda each: -_effort(each[1])))
        large = sum(_effort(job) > _WORTH_A_PROCESS for job in jobs)
        at_once = min(large, self._config.jobs) or 1
        busy: dict[int, tuple[_Optimiser, int]] = {}
        outputs = [b""] * len(jobs)
        try:
            while queue or busy:
                self._interrupts.check()
                while queue and len(busy) < at_once:
                    index, job = queue.popleft()
                    optimiser = self._next()
                    busy[optimiser.worker.channel.fileno()] = (optimiser, index)
                    optimiser.submit(job)
                for ready in self._interrupts.wait(busy):
                    optimiser, index = busy[ready]
                    if (output := optimiser.receive()) is not None:
                        outputs[index] = output
                        self._idle.append(busy.pop(ready)[0])
        finally:
            for optimiser, _ in busy.values():
                optimiser.close()
            while len(self._idle) > 1:
                self._idle.pop(0).close()
        return outputs

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _next(self) -> _Optimiser:
        while self._idle:
            optimiser = self._idle.pop()
            if (
                optimiser.bitcode_bytes < _BITCODE_PER_LIFE
                and not optimiser.worker.channel.is_hung_up()
            ):
                return optimiser
            optimiser.close()
        return _Optimiser(self._launcher)


def _effort(job: Job) -> int:
    return len(job.bitcode) if job.level else len(job.bitcode) // 4
