"""What each level of checks means to the compiler and to the executor. See docs/checks.md."""

import enum
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from livecxx.kernel.session.errors import UsageError
from livecxx.kernel.session.language import CXX, Language


class CheckLevel(enum.StrEnum):
    OFF = "off"
    ON = "on"
    FULL = "full"

    @classmethod
    def parse(cls, name: str) -> "CheckLevel":
        try:
            return cls(name)
        except ValueError:
            raise UsageError(f"checks can be off, on or full, and not {name!r}") from None


class _Overflow(enum.IntEnum):
    """``CheckPolicy::Overflow`` of frontend/CodeGen/Checks.h."""

    AS_EMITTED, IGNORE, WARN = range(3)


class _Frames(enum.IntEnum):
    """``CheckPolicy::Frames`` of the same."""

    NONE, FOR_REPORTS, WITH_STOPS = range(3)


# Clang emits these at every level, and the frontend takes them out of a unit while checks are off.
_DEFAULT = (
    "-fsanitize=array-bounds,signed-integer-overflow",
    "-fno-sanitize-merge",
    "-ftrivial-auto-var-init=pattern",
    "-fstack-protector-strong",
)
# Each of these is nearly always a bug. Many more are on in Clang by default.
_WARNINGS = (
    "uninitialized",
    "bool-operation",
    "for-loop-analysis",
    "infinite-recursion",
    "int-in-bool-context",
    "self-move",
    "tautological-bitwise-compare",
    "tautological-overlap-compare",
    "tautological-unsigned-zero-compare",
)
_SANITIZED = (
    # The last two need UBSan's own runtime, and room before a function where we patch it.
    *("-fsanitize=address,undefined", "-fno-sanitize=object-size,vptr,function"),
    "-fno-omit-frame-pointer",
    # Unlike the library's debug mode, these change no layout.
    *("-D_GLIBCXX_ASSERTIONS", "-D_GLIBCXX_SANITIZE_VECTOR", "-D_GLIBCXX_SANITIZE_STD_ALLOCATOR"),
)
_OWN_OVERFLOW_RULES = {"-fwrapv", "-fno-strict-overflow", "-ftrapv"}
_SANITIZE = "-fsanitize="


@dataclass(frozen=True)
class BuildProfile:
    """What a frontend and an executor are started with, and keep until the session is reset."""

    user_flags: tuple[str, ...]
    is_sanitized: bool  # Whether AddressSanitizer is the executor's allocator.
    language: Language

    @property
    def flags(self) -> tuple[str, ...]:
        """For Clang, after those of every session."""
        return tuple(self._flags())

    @property
    def uses_instances(self) -> bool:
        """Whether the prebuilt templates do what these flags would make them do."""
        is_plain = all(each.startswith("-std=") for each in self.user_flags)
        return self.language is CXX and is_plain and not self.is_sanitized

    def in_force(self, wanted: CheckLevel) -> CheckLevel:
        return CheckLevel.ON if wanted is CheckLevel.FULL and not self.is_sanitized else wanted

    def passes(self, wanted: CheckLevel, is_observed: bool) -> Mapping[str, int]:
        """The fields of the frontend's ``CheckPolicy``."""
        level = self.in_force(wanted)
        is_on = level is not CheckLevel.OFF
        overflow = _Overflow.WARN if is_on else _Overflow.IGNORE
        frames = _Frames.FOR_REPORTS if level is CheckLevel.FULL else _Frames.NONE
        return {
            "frames": _Frames.WITH_STOPS if is_observed else frames,
            "bounds": is_on,
            # The sanitizer's blocks have no guard pages, so only its own checks can see them.
            "addresses": is_on and self.is_sanitized,
            "undefined": level is CheckLevel.FULL or (is_on and bool(self._own_sanitizers)),
            "has_sanitizer": self.is_sanitized,
            "overflow": _Overflow.AS_EMITTED if "-ftrapv" in self.user_flags else overflow,
        }

    @property
    def _own_sanitizers(self) -> Sequence[str]:
        return [each for each in self.user_flags if each.startswith(_SANITIZE)]

    def _flags(self) -> Iterator[str]:
        yield from _DEFAULT
        yield from (f"-W{name}" for name in _WARNINGS)
        if self.is_sanitized:
            yield from _SANITIZED
        if _OWN_OVERFLOW_RULES.intersection(self.user_flags):
            yield "-fno-sanitize=signed-integer-overflow"
        yield from self.user_flags
