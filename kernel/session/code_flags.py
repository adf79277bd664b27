"""The flags that change only code, and so apply to the next cell at once.

Each sets or clears some options of the functions that are compiled from then on.
frontend/CodeGen/CodeOptions.cpp carries those out.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from livecxx.kernel.session.errors import UsageError

_FINITE = "nnan ninf"
_UNSAFE = "reassoc nsz arcp afn contract"
_FAST = f"{_UNSAFE} {_FINITE} no-errno"

# Each flag with its options. Its opposite, with or without "no-", clears them.
_SWITCHES = {
    "-ffast-math": _FAST,
    "-funsafe-math-optimizations": _UNSAFE,
    "-ffinite-math-only": _FINITE,
    "-fno-honor-nans": "nnan",
    "-fno-honor-infinities": "ninf",
    "-fassociative-math": "reassoc",
    "-freciprocal-math": "arcp",
    "-fapprox-func": "afn",
    "-fno-signed-zeros": "nsz",
    "-fno-math-errno": "no-errno",
    "-fno-unroll-loops": "no-unroll",
    "-fno-vectorize": "no-vectorize",
    "-fno-slp-vectorize": "no-slp",
    "-fno-tree-vectorize": "no-vectorize no-slp",
    "-fno-inline": "no-inline",
    "-fno-inline-functions": "no-inline",
    "-fno-omit-frame-pointer": "frame-pointer",
    "-fno-strict-aliasing": "no-tbaa",
}
# Each flag with the options that it sets, and those that it clears.
_EFFECTS = {
    **{flag: (options, "") for flag, options in _SWITCHES.items()},
    **{
        flag.replace("-fno-", "-f") if "-fno-" in flag else f"-fno-{flag[2:]}": ("", options)
        for flag, options in _SWITCHES.items()
    },
    "-Ofast": (_FAST, ""),
    "-fno-trapping-math": ("", ""),
    "-ffp-contract=fast": ("contract", "no-contract"),
    "-ffp-contract=on": ("", "contract no-contract"),
    "-ffp-contract=off": ("no-contract", "contract"),
}
_REMARKS = re.compile(r"-R(?P<off>no-)?(?P<kind>pass(?:-missed|-analysis)?)(?:=(?P<passes>.*))?")


@dataclass(frozen=True)
class CodeFlags:
    options: frozenset[str] = frozenset()
    remarks: tuple[tuple[str, str], ...] = ()  # "pass-missed" or the like, and a pattern of passes

    def directives_since(self, before: "CodeFlags") -> list[str]:
        """The preprocessor lines that tell later code of the change."""
        was_fast, is_fast = (each.options.issuperset(_FAST.split()) for each in (before, self))
        line = "#define __FAST_MATH__ 1" if is_fast else "#undef __FAST_MATH__"
        return [line] * (was_fast != is_fast)

    def adding(self, flags: Iterable[str]) -> "CodeFlags":
        options, remarks = self.options, dict(self.remarks)
        for flag in flags:
            if match := _REMARKS.fullmatch(flag):
                remarks[match["kind"]] = "" if match["off"] else match["passes"] or ".*"
            else:
                added, cleared = _EFFECTS[flag]
                options = options.union(added.split()).difference(cleared.split())
        return CodeFlags(options, tuple(each for each in remarks.items() if each[1]))


def changes_only_code(flag: str) -> bool:
    """Raises ``UsageError`` for a pattern of passes that is none."""
    if match := _REMARKS.fullmatch(flag):
        try:
            re.compile(match["passes"] or "")
        except re.error as error:
            raise UsageError(f"{flag} needs a regular expression: {error}") from error
    return bool(match) or flag in _EFFECTS
