"""Puts into words the records of <livecxx/test_runner.hpp>."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from livecxx.kernel.session.console import Console

_BOLD, _PLAIN = "\x1b[1m", "\x1b[0m"
_FINDINGS = {
    "threw": "it threw {found}",
    "fail": "{found}",
    "uncaught": "the test threw {found}",
    "slow": "the test took longer than its timeout",
    "unexpected": "the test did not fail as it was marked to",
    "stray subcase": "a SUBCASE among definitions must be inside a TEST_CASE",
}


@dataclass(frozen=True)
class Problem:
    kind: str
    file: str
    line: str
    macro: str  # empty, unless a check failed
    code: str
    found: str  # the values, or an exception's message
    titles: str  # of its test case and subcases, a line each
    notes: str  # from INFO and CAPTURE, a line each

    @property
    def finding(self) -> str:
        if self.kind != "false":
            return _FINDINGS[self.kind].format(found=self.found)
        if "THROWS" in self.macro:
            return "it threw nothing"
        return "with values: " + re.sub(" ([<>])  ", r" \1 ", self.found, count=1)  # doctest pads.

    @property
    def summary(self) -> str:
        check = f"{self.macro}({self.code}) failed, " if self.macro else ""
        return re.sub(r"\n *", " ", check + self.finding)

    def lines(self) -> Iterator[str]:
        titles = " / ".join(filter(None, map(str.strip, self.titles.splitlines())))
        place = f"{_BOLD}{self.file}:{self.line}:{_PLAIN}" + f' in "{titles}":' * bool(titles)
        if self.macro:
            yield f"{place} {self.macro}({self.code}) failed"
            yield from (f"  {line}" for line in self.finding.splitlines())
        else:
            yield f"{place} {self.finding}"
        yield from (f"  {note}" for note in self.notes.splitlines())


class TestReport:
    """Takes the records of one cell. Remarks go to ``console`` at once, and failures are kept."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self.problems: list[Problem] = []
        self.checks = self._failures = 0
        self._verdict = ""  # empty until the last test has ended

    def take(self, record: bytes) -> None:
        kind, *fields = record.decode(errors="replace").split("\0")[:-1]
        if kind == "end":
            self.checks, self._failures, self._verdict = int(fields[0]), int(fields[1]), fields[2]
        elif kind == "message":
            self._console.stdout(f"{fields[0]}\n")
        elif (problem := Problem(kind, *fields)).macro.startswith("WARN"):
            self._console.warning("".join(f"{line}\n" for line in problem.lines()))
        else:
            self.problems.append(problem)

    @property
    def has_passed(self) -> bool:
        has_stray = any(each.kind == "stray subcase" for each in self.problems)
        return self._verdict == "passed" and not has_stray

    @property
    def tally(self) -> str:
        checks = f"{self.checks:,} check{'s' * (self.checks != 1)}"
        if not self._verdict:
            return "The test stopped there."
        if self.has_passed:
            return f"{checks} passed." if self.checks else "No CHECK ran."
        if not self._failures:
            return "The test failed."
        unlisted = self._failures > len(self.problems)
        shown = f" The first {len(self.problems)} are shown." if unlisted else ""
        share = "The check" if self.checks == 1 else f"{self._failures:,} of {checks}"
        return f"{share} failed.{shown}"

    def above(self, last: str) -> str:
        """The failures so far, and then ``last``."""
        return "\n".join([*(line for each in self.problems for line in each.lines()), last])
