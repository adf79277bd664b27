"""A top-level array whose size is known only at run time, as in ``cin >> n; int a[n];``.

The cell is run in parts. What is above the array runs first, its bounds are evaluated, and the rest
is compiled with those for constants. So it is an ordinary array, to all that comes later.
"""

import dataclasses
import re
from collections.abc import Callable, Mapping

from livecxx.kernel.session.compiling.compiled import Source
from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.compiling.diagnostics import NeedsBounds, Stale
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.display.publisher import DisplayPublisher
from livecxx.kernel.session.errors import CompileError, LinkError, UsageError
from livecxx.kernel.session.language import string_literal
from livecxx.kernel.session.lifetime.old_objects import Outcome
from livecxx.kernel.session.linking.libraries import Libraries
from livecxx.kernel.session.running.runner import CutShort, Runner


@dataclasses.dataclass(frozen=True)
class _Array:
    """Offsets into the UTF-8 of a cell, from frontend/Parse/RunTimeArrays.h."""

    name: str
    item: int  # the declaration that has it
    declarators: int  # where that one's specifiers end
    comma: int | None  # before it, unless it is the first declarator
    brackets: tuple[tuple[int, int], ...]

    @classmethod
    def decode(cls, facts: Mapping[str, str]) -> "_Array":
        ends = [int(each) for each in facts["brackets"].split()]
        comma = int(facts["comma"]) if facts["comma"] else None
        brackets = tuple(zip(ends[::2], ends[1::2], strict=True))
        return cls(facts["name"], int(facts["item"]), int(facts["declarators"]), comma, brackets)

    def cut(self, code: bytes) -> tuple[bytes, bytes]:
        """What is above the array, and the rest, in which all keeps its offset."""
        above, specified = _blank(code[: self.item]), code[self.item : self.declarators]
        if self.comma is None:
            return code[: self.item], above + code[self.item :]
        others = _blank(code[self.declarators : self.comma + 1])
        return code[: self.comma] + b";", above + specified + others + code[self.comma + 1 :]


@dataclasses.dataclass
class DividedCell:
    """Runs within a transaction. ``run_part`` is told whether more of the cell is to come."""

    compiler: Compiler
    libraries: Libraries
    runner: Runner
    display: DisplayPublisher
    console: Console
    run_part: Callable[[Source, Console, bool], Outcome]
    _outcome: Outcome | None = None  # None until something has run

    def run(self, source: Source, refusal: NeedsBounds) -> Outcome:
        try:
            # A part of a file must not make it lose what the other parts define.
            self._run_parts(dataclasses.replace(source, is_file=False), refusal)
        except (CompileError, CutShort, LinkError, UsageError) as error:
            if self._outcome is None or (
                isinstance(error, LinkError) and self.runner.can_roll_back
            ):
                raise
            if isinstance(error, LinkError):
                self.compiler.drop_last()
            if not isinstance(error, CutShort):
                self.runner.run(())
            self._outcome.thrown = error
        assert self._outcome
        if self._outcome.stale:
            self._outcome.stale = self._still_stale(self._outcome.stale)
        return self._outcome

    def _run_parts(self, source: Source, refusal: NeedsBounds) -> None:
        origin = source.origin
        for number in range(1, source.code.count("[") + 1):
            array, code = _Array.decode(refusal.facts), source.code.encode()
            if array.brackets[0][0] in source.bounds:
                break
            above, rest = array.cut(code)
            if not self._take(dataclasses.replace(source, code=above.decode()), more=True):
                return
            bounds = {at: self._evaluate(array, source, at, end) for at, end in array.brackets}
            source = dataclasses.replace(
                source, code=rest.decode(), origin=origin and f"{origin}/{number}", bounds=bounds
            )
            try:
                self._take(source, more=False)
                return
            except NeedsBounds as next_refusal:
                refusal = next_refusal
        raise CompileError(refusal.summary, refusal.report)

    def _take(self, part: Source, more: bool) -> bool:
        """Run a part, and give whether it came to its end."""
        outcome = self.run_part(part, self.console, more)
        if before := self._outcome:
            outcome.stale += before.stale
            outcome.notices[:0] = before.notices
        self._outcome = outcome
        return outcome.thrown is None

    def _evaluate(self, array: _Array, source: Source, start: int, end: int) -> int:
        code = source.code.encode()
        bound, line = code[start + 1 : end].decode(), code.count(b"\n", 0, start) + 1
        place = f"#line {line} {string_literal(source.name)}"
        helper = self.compiler.compile_helper(f"{place}\n(long long)({bound}\n)", {})
        self.libraries.link(helper.units, self.console)
        with self.runner.stoppable():
            self.runner.run(self.runner.take_steps(), more=True)
        value = self.display.take_result()
        size = value.data if value else None
        assert isinstance(size, int)
        since = f"{bound.strip()} is {size} at {source.name}:{line}"
        if size < 0:
            raise UsageError(f"{array.name} cannot have a negative size: {since}")
        if size == 0:
            self.console.notice(f"{array.name} has no elements, since {since}")
        return size

    def _still_stale(self, stale: list[Stale]) -> list[Stale]:
        """A later part may have defined again what an earlier one left stale."""
        live = {(each.name, each.file) for each in self.compiler.queries.entities()}
        names = {name for name, _ in live}
        kept = (
            Stale(old.name, [user for user in old.users if user in live or user.name not in names])
            for old in stale
        )
        return [each for each in kept if each.users]


def _blank(code: bytes) -> bytes:
    return re.sub(rb"[^\n]", b" ", code)
