"""What a failed check means, in the user's terms. The runtime's checks.cpp gives the facts."""

import collections
import re
import signal
from collections.abc import Callable, Sequence

from livecxx.executor.messages import BlockState
from livecxx.kernel.session.mangling import demangle
from livecxx.kernel.session.running.crash_report import CrashReport

Locator = Callable[[Sequence[int]], str | None]
"""Gives the user's innermost line among the addresses of some calls, such as ``In[1]:2``."""

_CONTAINERS = {
    "basic_string.h": "string",
    "bitset": "bitset",
    "forward_list.h": "forward_list",
    "ranges_util.h": "ranges::view",
    "shared_ptr_base.h": "shared_ptr",
    "stl_bvector.h": "vector<bool>",
    "stl_heap.h": "heap",
    "stl_queue.h": "queue",
    "unique_ptr.h": "unique_ptr",
}
_INDEX = re.compile(r"\w+ <=? (this->)?(size\(\)|_M_len|extent<_Tp>::value)")
_NOT_EMPTY = re.compile(r"!(this->)?empty\(\)|this->_M_len > 0|_M_size > 0")
_INTEGERS = {32: "an int", 64: "a long"}
_PAGE_WRITE = 2  # a bit of x86's page fault code

# By the numbers that Clang gives UBSan's checks.
_OUT_OF_BOUNDS, _SHIFT, _POINTER_USE = 18, 20, 22
_UNDEFINED = {
    5: "a floating-point value does not fit in the integer type that it is converted to",
    7: "an implicit conversion changed a value",
    8: "a builtin function, such as one that counts leading zeros, was given 0",
    10: "read of a bool or an enum that holds no valid value, as when it is not initialised",
    16: "a null pointer was passed to a function that does not take one",
    17: "a function that is declared not to return a null pointer returned one",
    19: "arithmetic on a null pointer, or arithmetic that took a pointer round the address space",
    23: "a pointer is not as aligned as it was assumed to be",
    24: "the size of a variable-length array is not positive",
}
# By the names that AddressSanitizer gives its findings.
_ACCESSES = {
    "stack-buffer-overflow": "outside a local array or variable",
    "stack-buffer-underflow": "before the start of a local array or variable",
    "dynamic-stack-buffer-overflow": "outside a local array",
    "stack-use-after-return": "of a local variable of a function that has returned",
    "stack-use-after-scope": "of a local variable or a temporary whose scope has ended",
    "container-overflow": "past the last element of a std::vector, "
    "as through end() or an iterator that is no longer valid",
}
_FINDINGS = {
    "new-delete-type-mismatch": "an object was deleted as a type of another size, "
    "as through a base class whose destructor is not virtual",
    "negative-size-param": "a negative size was given to a function that copies or fills memory",
    "out-of-memory": "out of memory",
    "allocation-size-too-big": "out of memory",
}
_SPELLINGS = {"operator ": "", " []": "[]"}


def explain(report: CrashReport, locate: Locator) -> str | None:
    """One line, or None if the report is not of a mistake that the checks know."""
    facts, memory = report.facts, _Memory(report, locate)
    match facts.get("check"):
        case "precondition":
            return _precondition(report)
        case "undefined":
            return _undefined(report.number("kind"), report.number("left"), report.number("right"))
        case "index":
            return memory.bad_index(report.number("index"), report.number("stride"))
        case "room":
            return _no_room(report, memory)
        case "free":
            return memory.bad_free()
        case "stray-write":
            return f"found a {memory.bad_access('write') or 'write that damaged the heap'}"
        case "stack":
            return "this function, or one that it called, wrote past the end of a local array"
        case "end":
            return "use of the element at end() of a std::map or std::set, where there is none"
        case "sanitizer":
            return _finding(report, memory)
        case "overflow":
            return _overflow(report)
        case "leak":
            return _leaks(report, locate)
    if facts.get("filled") == "freed":
        return "use of a pointer that was read from freed memory, or from outside a block"
    if facts.get("filled") == "unset":
        return "use of a pointer that was never given a value"
    if report.number("signal") == signal.SIGSEGV:
        return memory.bad_access("write" if report.number("access") & _PAGE_WRITE else "read")
    return None


def is_found_late(report: CrashReport) -> bool:
    """Whether the report's calls are only where the damage came to light."""
    is_from_glibc = report.number("signal") == signal.SIGABRT and report.blames_the_heap
    is_stale = report.facts.get("filled") == "freed"
    return report.facts.get("check") in ("stray-write", "stack") or is_from_glibc or is_stale


class _Memory:
    """The address that a report is about, and the block or the variable that lies there."""

    def __init__(self, report: CrashReport, locate: Locator) -> None:
        self._report = report
        self._locate = locate
        self.state = BlockState(report.number("block"))
        self.size = report.number("size")
        self.offset = report.number("address") - report.number("start")

    def bad_access(self, verb: str) -> str | None:
        if self.state is BlockState.FREED:
            return f"{'write to' if verb == 'write' else 'read of'} {self._freed()}"
        if self.state is BlockState.UNUSED or 0 <= self.offset < self.size:
            return None
        side = "before the start" if self.offset < 0 else "past the end"
        return f"{verb} {side} of {self.name(_count(self.size, 'byte'))}"

    def bad_index(self, index: int, stride: int) -> str:
        if self.state is BlockState.UNUSED:
            return f"index {index} is out of range for its array"
        whole = self.name(_count(self.size // stride, "element"))
        if self.offset:
            return f"index {index}, from element {self.offset // stride}, is outside {whole}"
        return f"index {index} is out of range for {whole}"

    def bad_free(self) -> str:
        if self.state is BlockState.FREED:
            return f"second delete or free of {self._freed()}"
        if self.state is BlockState.LIVE:
            whole = self.name(_count(self.size, "byte"))
            return f"delete or free of a pointer that is not the start of {whole}"
        return "delete or free of memory that did not come from new or malloc"

    def name(self, extent: str) -> str:
        if symbol := self._report.facts.get("variable"):
            name = demangle(symbol.removeprefix("__livecxx_data.").partition(".")[0])
            return f"'{name}', which has {extent}"
        place = self.place("allocated")
        return f"a block of {extent}" + (f" that was allocated at {place}" if place else "")

    def place(self, key: str) -> str | None:
        return self._locate(self._report.numbers(key))

    def _freed(self) -> str:
        freed, allocated = self.place("freed"), self.place("allocated")
        text = f"memory that was freed at {freed}" if freed else "memory that was freed"
        return f"{text}, and allocated at {allocated}" if allocated else text


def _precondition(report: CrashReport) -> str:
    file, _, condition = report.facts.get("condition", "").partition(" ")
    function = report.facts.get("function", "")
    call = function if function.startswith("operator") else f"{function}()"
    kind = "std::" + _CONTAINERS.get(file, file.removeprefix("stl_").removesuffix(".h"))
    if kind == "std::queue" and function == "top":
        kind = "std::priority_queue"
    if condition == "irreflexive":
        return (
            f"the comparison given to std::{function} puts an element before itself: "
            "it must be strict, as < is and <= is not"
        )
    if function == "operator[]" and _INDEX.fullmatch(condition):
        index, size = report.number("left"), report.number("right")
        return f"index {index} is out of range for a {kind} of size {size}"
    if _NOT_EMPTY.fullmatch(condition):
        return f"{call} was called on an empty {kind}"
    if file == "optional":
        return f"{call} was called on a std::optional that has no value"
    if file == "expected":
        lacking = "error" if "!" in condition else "value"
        return f"{call} was called on a std::expected that has no {lacking}"
    if kind.endswith("_ptr") and "!=" in condition and function.startswith("operator"):
        return f"{call} was called on a null {kind}"
    if condition.endswith("!= end()"):
        return f"{call} was given end(), where there is no element"
    wanted = re.sub(r"this->|\b_M_|\b__", "", condition)
    return f"{call} in <{file}> was called against its precondition, {wanted}"


def _undefined(kind: int, left: int, right: int) -> str:
    if kind == _OUT_OF_BOUNDS:
        if not left and not right:
            return "an index is out of range for its array"
        return f"index {left} is out of range for an array of size {right}"
    if kind == _SHIFT and not 0 <= left <= right:
        return f"shift by {left}, where the type has {right + 1} bits"
    if kind == _SHIFT:
        return "shift of a negative number, or by too many bits"
    if kind == _POINTER_USE:
        return "use of a misaligned pointer" if left else "use of a null pointer"
    return _UNDEFINED.get(kind, "a check for undefined behaviour failed")


def _no_room(report: CrashReport, memory: _Memory) -> str:
    function, needed, room = (
        report.facts["function"],
        report.number("needed"),
        report.number("room"),
    )
    verb, where = ("write", "to") if report.number("write") else ("read", "from")
    target = f"an array of {_count(room, 'byte')}"
    if memory.state is not BlockState.UNUSED:
        target = memory.name(_count(memory.size, "byte"))
        if room != memory.size:
            target = f"the {_count(room, 'byte')} that it may use of {target}"
    return f"{function} would {verb} {_count(needed % 2**64, 'byte')} {where} {target}"


def _finding(report: CrashReport, memory: _Memory) -> str:
    kind, verb = report.facts.get("kind", ""), "write" if report.number("write") else "read"
    # The sanitizer misnames poison in the last eight bytes of a block.
    is_inside = 0 <= memory.offset <= memory.size - report.number("length")
    if kind == "heap-buffer-overflow" and is_inside:
        kind = "container-overflow"
    if kind in _ACCESSES:
        return f"{verb} {_ACCESSES[kind]}"
    if kind in ("double-free", "bad-free"):
        return memory.bad_free()
    if kind == "alloc-dealloc-mismatch":
        pair = report.facts.get("pair", "")
        for theirs, ours in _SPELLINGS.items():
            pair = pair.replace(theirs, ours)
        made, _, freed = pair.partition(" vs ")
        place = memory.place("allocated")
        return f"{freed} of memory that came from {made}" + (f", at {place}" if place else "")
    if kind.endswith("-param-overlap"):
        return f"the source and the destination of {kind.partition('-')[0]} overlap"
    if kind in _FINDINGS:
        return _FINDINGS[kind]
    # An access that starts inside a block is reported only if it runs past the end.
    if memory.state in (BlockState.LIVE, BlockState.VARIABLE) and memory.offset >= 0:
        memory.offset = memory.size
    return memory.bad_access(verb) or f"invalid {verb} ({kind.replace('-', ' ')})"


def _overflow(report: CrashReport) -> str:
    left, right, bits = report.number("left"), report.number("right"), report.number("bits")
    operator = report.facts["operator"]
    if bits > 64:
        return f"signed overflow in {operator}, on integers of {bits} bits"
    exact = {"+": left + right, "-": left - right, "*": left * right}[operator]
    wrapped = (exact + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)
    kind = _INTEGERS.get(bits, f"{bits} bits")
    operand = f"({right})" if right < 0 else right
    expression = f"{left} {operator} {operand}"
    return f"signed overflow: {expression} does not fit in {kind}, and wraps to {wrapped}"


def _leaks(report: CrashReport, locate: Locator) -> str | None:
    """A block that no line of the user's asked for is a library's own affair."""
    blocks: collections.Counter[str] = collections.Counter()
    sizes: collections.Counter[str] = collections.Counter()
    for number in range(report.number("places")):
        if place := locate(report.numbers(f"leak-{number}-calls")):
            blocks[place] += report.number(f"leak-{number}-blocks")
            sizes[place] += report.number(f"leak-{number}-bytes")
    lines = [
        f"  {_count(size, 'byte')} in {_count(blocks[place], 'block')}, allocated at {place}"
        for place, size in sizes.most_common()
    ]
    return "\n".join(["main leaked memory, which was never freed:", *lines]) if lines else None


def _count(number: int, unit: str) -> str:
    return f"{number:,} {unit}{'' if number == 1 else 's'}"
