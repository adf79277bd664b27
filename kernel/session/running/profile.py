"""The stacks that were sampled from a cell, with the names and lines that its user knows."""

import collections
import functools
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from livecxx.executor.messages import Samples
from livecxx.kernel.session.mangling import demangle, is_generated, is_mangled, qualified_name
from livecxx.kernel.session.running.backtrace import CallSite, function_name, source_line
from livecxx.kernel.session.running.crash_report import Frame

_TEMPLATE_ARGUMENTS = re.compile(r"(?<!operator)(?<!operator<)<[^<=].*>$")
_INTERPRETER = ("python", "libpython", "_ctypes")  # how the names of its files start


@dataclass(frozen=True)
class Line:
    place: str  # as In[1]:3
    text: str


@dataclass(frozen=True)
class Profile:
    """Each count is of samples."""

    stacks: Mapping[tuple[str, ...], int]  # of functions' names, the outermost first
    lines: Mapping[Line, int]  # the innermost of the user's in each stack
    threads: int
    seconds: float  # of the processor's time, in all threads
    is_cut_short: bool

    @property
    def total(self) -> int:
        return sum(self.stacks.values())


def summarise(
    samples: Samples, sites_of: Callable[[Frame], Sequence[CallSite]], sources: Mapping[str, str]
) -> Profile:
    libraries = {address: Frame(address, *names) for address, *names in samples.libraries}
    name_of = functools.cache(_name)
    stacks: collections.Counter[tuple[str, ...]] = collections.Counter()
    lines: collections.Counter[CallSite] = collections.Counter()
    for addresses, count in samples.stacks:
        frames = _without_executor(
            [libraries.get(each, Frame(each, None, None)) for each in addresses]
        )
        sites = [site for frame in frames for site in sites_of(frame)]
        # A library's unnamed functions, and the wrappers around a statement, are one call each.
        names: list[str] = []
        for site in reversed(sites):
            is_filler = not site.function or is_generated(site.function)
            if not (is_filler and names[-1:] == [name_of(site)]):
                names.append(name_of(site))
        if names:
            stacks[tuple(names)] += count
        if line := next((each for each in sites if each.is_users and each.line), None):
            lines[CallSite("", line.file, line.line, line.source)] += count
    described = {
        Line(
            f"{site.file.removeprefix('./')}:{site.line}", source_line(site, sources).strip()
        ): count
        for site, count in lines.items()
    }
    return Profile(stacks, described, samples.threads, samples.seconds, samples.is_cut_short)


def _without_executor(frames: Sequence[Frame]) -> Sequence[Frame]:
    """Those from the outermost of the cells' code on. A library's own thread keeps all."""
    ours = [index for index, frame in enumerate(frames) if frame.library is None]
    if ours:
        return frames[: ours[-1] + 1]
    files = (os.path.basename(frame.library or "") for frame in frames)
    return () if any(name.startswith(_INTERPRETER) for name in files) else frames


def _name(site: CallSite) -> str:
    """It has no parameters, since line tables give none for a function that was inlined."""
    if not site.function and site.file and not site.is_users:
        return f"[{os.path.basename(site.file)}]"
    if not is_mangled(site.function):  # Line tables give the arguments of a template, and no scope.
        return function_name(_TEMPLATE_ARGUMENTS.sub("", site.function))
    name = function_name(site.function)
    is_plain = name == demangle(site.function) or "(" in name.removesuffix("()")
    return ("::".join(qualified_name(demangle(site.function))) if is_plain else name) or name
