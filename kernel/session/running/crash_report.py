"""Why a cell failed, in words that a beginner can act on."""

import re
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from livecxx.executor.messages import CHANNEL_LOST, INTERRUPT_SIGNAL
from livecxx.kernel.session.mangling import demangle

# How a mangled name numbers the types that have no name, which include those of lambdas.
_UNNAMED = re.compile(r"\$_\d+|\{unnamed type#\d+\}")
_NULL_REGION = 1 << 16
_NEAR_THE_STACK = range(-(1 << 16), 1 << 26)  # an address, less the stack pointer
_WRITE, _FETCH = 2, 16  # bits of x86's page fault code
_SI_KERNEL = 0x80
_SEGV_ACCERR = 2
_FPE_INTDIV = 1
# Clang's traps are `ud1 eax, [eax + N]`, where N is the number of the check that failed.
_TRAP = bytes.fromhex("670fb940")
_CHECKS = {
    0: "signed overflow in an addition",
    1: "reached code that was marked unreachable",
    3: "integer division by zero",
    11: "a function reached its end without returning a value",
}
_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT)
_HEAP_WORDS = ("free", "alloc", "corrupt", "munmap_chunk", "tcache")
_OTHER_SIGNALS: dict[int, str] = {
    signal.SIGBUS: "access to mapped memory that has nothing behind it",
    signal.SIGPIPE: "write to a pipe or socket that nobody reads",
    signal.SIGKILL: "killed, perhaps because the system ran out of memory",
}


@dataclass(frozen=True)
class Frame:
    address: int
    library: str | None  # None in the code of cells
    symbol: str | None


@dataclass(frozen=True)
class CrashReport:
    """What the runtime's report.cpp wrote of a crash or an exception. It may be cut short."""

    facts: Mapping[str, str]
    frames: tuple[Frame, ...]

    @classmethod
    def parse(cls, data: bytes) -> "CrashReport":
        facts: dict[str, str] = {}
        frames: list[dict[str, str]] = []
        for record in data.decode(errors="replace").split("\0")[:-1]:
            key, _, value = record.partition(" ")
            if key == "frame":
                frames.append({})
            (frames[-1] if frames and key in ("frame", "library", "symbol") else facts)[key] = value
        return cls(
            facts,
            tuple(Frame(_number(f["frame"]), f.get("library"), f.get("symbol")) for f in frames),
        )

    def number(self, key: str) -> int:
        return _number(self.facts.get(key, ""))

    def numbers(self, key: str) -> Sequence[int]:
        return [_number(each) for each in self.facts.get(key, "").split()]

    @property
    def blames_the_heap(self) -> bool:
        """Whether glibc's allocator gave up."""
        return any(word in self.facts.get("message", "") for word in _HEAP_WORDS)

    @property
    def is_bad_access(self) -> bool:
        return "check" in self.facts or self.number("signal") == signal.SIGSEGV

    @property
    def is_interrupt(self) -> bool:
        return self.number("signal") in (signal.SIGINT, INTERRUPT_SIGNAL)

    @property
    def is_fault_of_main_thread(self) -> bool:
        has_other_cause = "thread" in self.facts or "exhausted" in self.facts
        return not has_other_cause and self.number("signal") in _FAULTS

    @property
    def exception(self) -> str:
        """Its type and its message."""
        if "type" not in self.facts:
            return "an exception of another language"
        name = demangle("_ZTS" + self.facts["type"].lstrip("*")).removeprefix("typeinfo name for ")
        name = _UNNAMED.sub("(unnamed type)", name)
        return f"{name}: {self.facts['what']}" if self.facts.get("what") else name


def cause(report: CrashReport, status: int | None) -> str:
    """One line on what ended a process."""
    facts = report.facts
    if "exhausted" in facts:
        return (
            "out of memory (std::bad_alloc)"
            if "bad_alloc" in facts.get("type", "")
            else "out of memory"
        )
    if "assertion" in facts:
        return f"assertion failed: {facts['assertion']}"
    if "terminate" in facts and "type" in facts:
        return f"std::terminate was called, since nothing could catch {report.exception}"
    if "terminate" in facts:
        return (
            "std::terminate was called, as when a std::thread is destroyed and was not joined, "
            "or `throw;` has nothing to throw"
        )
    if "pure" in facts:
        return "a pure virtual function was called, as from a constructor or a destructor"
    if "exit" in facts:
        return f"exit({facts['exit']}) was called"
    if "signal" in facts:
        return _with_name(_signal_in_words(report), report.number("signal"))
    if status is None:
        return "the process stopped answering, as after exec or a write to a stray descriptor"
    if status == CHANNEL_LOST:
        return "a descriptor that the kernel needs was closed or replaced"
    if status >= 0:
        return f"the process ended with status {status}"
    if status == -signal.SIGSEGV:
        # Only the main thread has a signal stack for the handler.
        return _with_name("invalid memory access, perhaps a stack overflow in a thread", -status)
    return _with_name(_plain_signal(-status), -status)


def _signal_in_words(report: CrashReport) -> str:
    number, code = report.number("signal"), report.number("code")
    if number == signal.SIGABRT:
        message = report.facts.get("message", "").strip()
        if report.blames_the_heap:
            return "the heap is corrupt: memory was freed twice, or written outside its bounds"
        return message or "abort() was called"
    if code <= 0:  # It was sent, and no instruction is at fault.
        return _plain_signal(number)
    if number == signal.SIGSEGV:
        return _bad_access(report)
    if number == signal.SIGFPE:
        return (
            "integer division by zero, or overflow"
            if code == _FPE_INTDIV
            else "floating-point trap"
        )
    if number == signal.SIGILL:
        instruction = (report.number("instruction") % 2**64).to_bytes(8, "little")
        if instruction.startswith(_TRAP):
            return _CHECKS.get(instruction[len(_TRAP)], "a check for undefined behaviour failed")
        if instruction.startswith(b"\x0f\x0b"):
            return "reached a trap, which the compiler puts where behaviour is undefined"
    return _plain_signal(number)


def _bad_access(report: CrashReport) -> str:
    address, access = report.number("address") % 2**64, report.number("access")
    if report.number("code") == _SI_KERNEL:
        return "use of an invalid or misaligned pointer"
    verb = "call" if access & _FETCH else "write" if access & _WRITE else "read"
    if address < _NULL_REGION:
        return f"{verb} through a null pointer"
    if verb != "call" and address - report.number("stack") in _NEAR_THE_STACK:
        return "stack overflow: the recursion is too deep, or a local variable too large"
    if verb == "write" and report.number("code") == _SEGV_ACCERR:
        return "write to read-only memory, such as a string literal or a constant"
    return f"{verb} through an invalid pointer, {address:#x}"


def _plain_signal(number: int) -> str:
    if number not in signal.valid_signals():
        return "killed by a signal"
    return _OTHER_SIGNALS.get(number) or (signal.strsignal(number) or "killed").lower()


def _with_name(words: str, number: int) -> str:
    name = next((each.name for each in signal.Signals if each == number), f"signal {number}")
    return f"{words} ({name})"


def _number(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        return 0
