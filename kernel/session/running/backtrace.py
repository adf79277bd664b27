"""A stack as its user wrote it: their functions and lines, and the library calls that they made."""

import functools
import itertools
import linecache
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from livecxx.executor import log
from livecxx.kernel import bundle
from livecxx.kernel.session.mangling import demangle, is_generated, qualified_name, shorten
from livecxx.kernel.session.running.code_map import CodeMap, LinkedObject
from livecxx.kernel.session.running.crash_report import CrashReport, Frame
from livecxx.kernel.session.running.line_table import LineTable, SourceLocation

_TRAP = "__clang_trap_msg$"  # Clang's reason for a trap, which it records as an inlined call
_OUTLINED = "omp_outlined"
_MAX_CALLS = 20
_LONGEST_CYCLE = 4
_LONGEST_NAME = 100
_LONGEST_LINE = 200
_LONGEST_VALUE, _MOST_VALUES = 80, 12
_BOLD, _FAINT, _PLAIN = "\x1b[1m", "\x1b[2m", "\x1b[0m"


@dataclass(frozen=True)
class CallSite:
    function: str  # mangled, where that is known
    file: str  # or the library
    line: int
    source: str | None  # the cell's name or the file's path, if it is the user's

    @property
    def is_users(self) -> bool:
        return self.source is not None


@dataclass(frozen=True)
class FrameValues:
    """The text of each argument and local in one call of a function, which has these lines."""

    file: str
    lines: range
    values: Mapping[str, str]


def backtrace(
    report: CrashReport,
    code: CodeMap,
    sources: Mapping[str, str],
    folders: Sequence[Path],
    frames: Sequence[FrameValues] = (),
) -> list[str]:
    """The lines to show, innermost call first. Files are looked for in ``folders``, in order."""
    calls = list(_users_calls(list(_calls(report.frames, code, sources, folders))))
    if calls and not calls[0].is_users and report.facts.get("check") == "precondition":
        del calls[0]  # The summary has named it.
    blocks = []
    values = _values_of(calls, frames)
    for cycle, count in _cycles(calls):
        rounds = list(itertools.islice(values, len(cycle) * count))
        blocks += [
            _describe(call, sources) + _listed(held)
            for call, held in zip(cycle, rounds, strict=False)
        ]
        if count > 1:
            what = "that call" if len(cycle) == 1 else f"those {len(cycle)} calls"
            times = "many" if "deeper" in report.facts else count - 1
            blocks.append([f"  {_FAINT}... and {what} {times} more times{_PLAIN}"])
    if len(blocks) > _MAX_CALLS:
        blocks[_MAX_CALLS - 5 : -4] = [[f"  {_FAINT}... and more calls{_PLAIN}"]]
    return list(itertools.chain.from_iterable(blocks))


def _values_of(
    calls: Sequence[CallSite], frames: Sequence[FrameValues]
) -> Iterator[Mapping[str, str]]:
    """For each call. Some have no frame: those of libraries, source files and coroutines."""
    pending = list(reversed(frames))
    for call in calls:
        is_next = pending and call.line in pending[-1].lines
        is_next = is_next and os.path.basename(call.file) == os.path.basename(pending[-1].file)
        yield pending.pop().values if is_next else {}


def _listed(values: Mapping[str, str]) -> list[str]:
    lines = [
        f"{name} = {shorten(' '.join(map(str.strip, text.splitlines())), _LONGEST_VALUE)}"
        for name, text in values.items()
    ]
    if len(lines) > _MOST_VALUES:
        lines[_MOST_VALUES - 1 :] = [f"... and {len(lines) - _MOST_VALUES + 1} more"]
    return [f"{'':10}{line}" for line in lines]


def users_line(
    calls: Sequence[int], code: CodeMap, sources: Mapping[str, str], folders: Sequence[Path]
) -> str | None:
    """The innermost line of the user's among the addresses of some calls, as ``In[1]:2``."""
    sites = _calls([Frame(each, None, None) for each in calls], code, sources, folders)
    found = next((site for site in sites if site.is_users and site.line), None)
    return f"{found.file.removeprefix('./')}:{found.line}" if found else None


def _calls(
    frames: Sequence[Frame], code: CodeMap, sources: Mapping[str, str], folders: Sequence[Path]
) -> Iterator[CallSite]:
    return itertools.chain.from_iterable(map(call_sites(code, sources, folders), frames))


def call_sites(
    code: CodeMap, sources: Mapping[str, str], folders: Sequence[Path]
) -> Callable[[Frame], list[CallSite]]:
    """A function that gives the call of a frame, after those that were inlined there."""

    @functools.cache
    def table(linked: LinkedObject) -> LineTable:
        return LineTable(linked.for_debugging())

    @functools.cache
    def expand(frame: Frame) -> list[CallSite]:
        if frame.library or not (linked := code.find(frame.address)):
            return [CallSite(frame.symbol or "", frame.library or "", 0, source=None)]
        symbol = linked.symbol_at(frame.address)
        try:
            locations = table(linked).locations(frame.address)
        except Exception:  # The crash must be reported, whatever pyelftools raises.
            log.debug("cannot read a line table", exc_info=True)
            locations = []
        return [
            CallSite(
                location.function or (symbol.name if symbol else ""),
                location.file,
                location.line,
                location.file if location.file in sources else _users_file(location.file, folders),
            )
            for location in locations or [SourceLocation(None, "", 0)]
            if not (location.function or "").startswith(_TRAP)
        ]

    return expand


def _users_file(name: str, folders: Sequence[Path]) -> str | None:
    installed = (
        str(bundle.ROOT),
        os.path.realpath(bundle.ROOT),
        *map(str, bundle.include_folders()),
    )
    paths = (os.path.abspath(os.path.join(folder, name)) for folder in folders)
    path = next(filter(os.path.isfile, paths), None)
    return None if path is None or path.startswith(installed) else path


def _users_calls(calls: Sequence[CallSite]) -> Iterator[CallSite]:
    """The user's calls, after the library function that the innermost of them called."""
    first = next((index for index, call in enumerate(calls) if call.is_users), None)
    if first is None:
        return
    if first and _is_public_function(calls[first - 1]):
        yield calls[first - 1]
    for index, call in enumerate(calls[first:], first):
        is_top_level = is_generated(call.function) and _OUTLINED not in call.function
        if call.is_users and not (index > first and _is_forwarder(calls[index - 1], call)):
            yield call
        # Beyond it are only the wrappers that the frontend made, and the executor.
        if call.is_users and is_top_level:
            return


def _is_forwarder(inner: CallSite, outer: CallSite) -> bool:
    """Whether ``outer`` only forwards to ``inner``, as variants of one constructor or lambda do."""
    name = demangle(outer.function)
    is_thunk = "::__invoke(" in name or name == "__invoke"
    return is_thunk or (inner.function != outer.function and demangle(inner.function) == name)


def _is_runtime(library: str) -> bool:
    return os.path.basename(library).startswith(
        ("liblivecxx_runtime", "liblivecxx_heap", "libclang_rt")
    )


def _is_public_function(call: CallSite) -> bool:
    name = qualified_name(demangle(call.function))
    is_ours = _is_runtime(call.file) or any("livecxx" in part for part in name)
    return bool(name) and not is_ours and not name[-1].startswith("_")


def _cycles(calls: Sequence[CallSite]) -> Iterator[tuple[Sequence[CallSite], int]]:
    """Split calls into runs of a short cycle, each with its number of rounds."""
    start = 0
    while start < len(calls):
        cycle, rounds = calls[start : start + 1], 1
        for length in range(1, _LONGEST_CYCLE + 1):
            candidate, end = calls[start : start + length], start + length
            while end < len(calls) and calls[end] == calls[end - length]:
                end += 1
            if end - start >= 3 * length:
                # A last round that the stack's limit cut short is counted with the others.
                count = (end - start) // length
                cycle, rounds = candidate, count
                start = end - length * count if end == len(calls) else start
                break
        yield cycle, rounds
        start += len(cycle) * rounds


def _describe(call: CallSite, sources: Mapping[str, str]) -> list[str]:
    name = f"{_BOLD}{function_name(call.function)}{_PLAIN}"
    if call.source is None:
        return [f"  {name}, in {os.path.basename(call.file)}" if call.file else f"  {name}"]
    if not call.line:
        return [f"  {name}, in {call.file}"]
    text = source_line(call, sources)
    source = [f"  {_FAINT}{call.line:5} |{_PLAIN} {shorten(text.strip(), _LONGEST_LINE)}"]
    return [
        f"  {name}, at {call.file.removeprefix('./')}:{call.line}",
        *(source if text.strip() else ()),
    ]


def source_line(call: CallSite, sources: Mapping[str, str]) -> str:
    """The text of the line of a call of the user's."""
    if call.file in sources:
        lines = sources[call.file].replace("\r\n", "\n").split("\n")
        return "".join(lines[call.line - 1 : call.line])
    linecache.checkcache(call.source)
    return linecache.getline(call.source or "", call.line)


def function_name(symbol: str) -> str:
    if _OUTLINED in symbol:
        return "a parallel region"
    if is_generated(symbol) or not symbol:
        return "top-level code"
    name = demangle(symbol)
    if name.startswith("DOCTEST_ANON_FUNC_"):
        return "a test case"
    if name == "operator()":  # Line tables give no more of a function that was inlined.
        return "a lambda or operator()"
    if "{lambda" in name.rpartition("::operator()")[0] or "$_" in name:
        if "operator()" in name:
            return "a lambda"
        return "::".join(part for part in qualified_name(name) if "$_" not in part)
    if len(name) > _LONGEST_NAME:
        name = "::".join(qualified_name(name))
    return shorten(name, _LONGEST_NAME)
