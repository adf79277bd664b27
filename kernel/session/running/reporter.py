"""Turns what the runtime says of a failure or a mistake into the text that a user reads."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from livecxx.executor.messages import Samples
from livecxx.kernel.session.build_profile import CheckLevel
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.errors import CellError, Crash, Interrupted
from livecxx.kernel.session.running.code_map import CodeMap
from livecxx.kernel.session.running.crash_report import CrashReport, cause
from livecxx.kernel.session.running.host import ExecutorDied

if TYPE_CHECKING:
    from livecxx.kernel.session.running.backtrace import FrameValues
    from livecxx.kernel.session.running.profile import Profile

_WARNING = "\x1b[1;35mwarning:\x1b[0m "
_SUGGESTION = "To find the line, run %check full and %reset, and then run your cells again."


class Reporter:
    """``sources`` has the text of each cell by its name.

    What reads line tables is slow to import, so that waits for the first failure.
    """

    def __init__(self, config: SessionConfig, code: CodeMap, sources: Mapping[str, str]) -> None:
        self._config = config
        self._code = code
        self._sources = sources
        self.values: Sequence[FrameValues] = ()  # at the last stop of the failure that is coming

    def crash(self, death: ExecutorDied, is_stop_overdue: bool = False) -> CellError:
        from livecxx.kernel.session.running import mistakes

        report = CrashReport.parse(death.crash_report)
        if death.cause:
            return Crash(death.cause, self.with_backtrace(death.cause, report))
        if death.interrupted or report.is_interrupt:
            text = self.with_backtrace("interrupted", report)
            if is_stop_overdue:
                text += "\nIt did not come to a loop, a sleep or an input at which it could stop."
            return Interrupted("interrupted", text)
        summary = self.summary(report, death.status)
        text = self.with_values(summary, report)
        is_unplaced = report.is_bad_access and not self._line_of([f.address for f in report.frames])
        if (is_unplaced or mistakes.is_found_late(report)) and not self._has_all_checks:
            text += f"\n{_SUGGESTION}"
        crash = Crash(summary.partition("\n")[0], text)
        if "exit" in report.facts:
            crash.exit_status = report.number("exit")
        elif not report.facts and death.status is not None and death.status >= 0:
            crash.exit_status = death.status
        return crash

    def summary(self, report: CrashReport, status: int | None = None) -> str:
        from livecxx.kernel.session.running import mistakes

        if "uncaught" in report.facts:
            return f"uncaught {report.exception}"
        summary = mistakes.explain(report, self._line_of) or cause(report, status)
        return f"in a thread, {summary}" if "thread" in report.facts else summary

    def warning(self, report: CrashReport) -> str | None:
        from livecxx.kernel.session.running import mistakes

        is_leak = report.facts.get("check") == "leak"
        if is_leak and not self._has_all_checks:
            return None
        if summary := mistakes.explain(report, self._line_of):
            return f"{_WARNING}{summary if is_leak else self.with_backtrace(summary, report)}\n"
        return None

    def with_values(self, summary: str, report: CrashReport) -> str:
        """As ``with_backtrace``, for a failure that may have had a last stop."""
        values, self.values = self.values, ()
        return self.with_backtrace(summary, report, values)

    def with_backtrace(
        self, summary: str, report: CrashReport, values: Sequence["FrameValues"] = ()
    ) -> str:
        if not report.frames:
            return summary
        from livecxx.kernel.session.running.backtrace import backtrace

        calls = backtrace(report, self._code, self._sources, self._config.past_folders, values)
        return "\n".join([summary, *calls])

    def _line_of(self, calls: Sequence[int]) -> str | None:
        """The user's innermost line among the addresses of some calls, such as ``In[1]:2``."""
        from livecxx.kernel.session.running.backtrace import users_line

        return users_line(calls, self._code, self._sources, self._config.past_folders)

    def profile(self, samples: Samples) -> "Profile":
        from livecxx.kernel.session.running.backtrace import call_sites
        from livecxx.kernel.session.running.profile import summarise

        sites = call_sites(self._code, self._sources, self._config.past_folders)
        return summarise(samples, sites, self._sources)

    @property
    def _has_all_checks(self) -> bool:
        return self._config.check is CheckLevel.FULL
