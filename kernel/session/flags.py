"""The compiler's flags: those of every session, and how the user's own apply to a running one."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from livecxx.kernel import bundle
from livecxx.kernel.session.code_flags import changes_only_code
from livecxx.kernel.session.errors import UsageError

_TRAPS = "return,integer-divide-by-zero,unreachable"

COMMON = (
    f"--target={bundle.TRIPLE}",
    "--no-default-config",
    "-march=native",
    "-fPIC",
    "-fopenmp",
    # Headers and CodeGen behave as for -O2. The passes run later, and only where they pay.
    *("-O2", "-Xclang", "-disable-llvm-passes"),
    # A later cell could not link to a constructor that was folded into an alias.
    *("-Xclang", "-mno-constructor-aliases"),
    # A class's vtable may exist in a cell, and again in a library or a source file.
    "-fno-assume-unique-vtables",
    "-fregister-global-dtors-with-atexit",
    # Without these, the optimiser turns a beginner's mistakes into garbage instead of a report.
    "-fno-delete-null-pointer-checks",
    "-fno-finite-loops",
    f"-fsanitize={_TRAPS}",
    # The frontend turns traps into reports, so no check needs UBSan's runtime.
    "-fsanitize-trap=all",
    "-fno-sanitize-ignorelist",
    # For backtraces. No folder is named, so that cached code serves in any.
    *("-gdwarf-4", "-gline-tables-only", "-gno-call-site-info", "-fdebug-compilation-dir=."),
    *("-gno-column-info", "-gno-key-instructions", "-fsanitize-debug-trap-reasons=none"),
    "-fasynchronous-unwind-tables",
    "-fparse-all-comments",
    *("-Xclang", "-fcolor-diagnostics"),
    "-ferror-limit=100",
    "-ftemplate-backtrace-limit=0",
    "-Wno-unicode-whitespace",
)

_TAKE_A_VALUE = ("-isystem", "-I", "-D", "-U", "-L", "-l")
_LEVELS = {
    "-O": 1,
    "-O0": 0,
    "-Og": 1,
    "-O1": 1,
    "-O2": 2,
    "-Os": 2,
    "-Oz": 2,
    "-O3": 3,
    "-Ofast": 3,
}
_ALWAYS_ON = ("-pthread", "-fopenmp", "-fPIC", "-g", "-march=native", "-D_REENTRANT", "-lstdc++fs")
_SANITIZE = "-fsanitize="
_IN_ALL_CHECKS = {"address", "leak", "undefined"}
_OTHER_RUNTIMES = {"hwaddress", "memory", "thread"}


@dataclass
class FlagEffects:
    """Some flags, sorted by how each takes effect."""

    flags: list[str]
    include_paths: list[tuple[str, bool]] = field(default_factory=list)  # and whether by -isystem
    directives: list[str] = field(default_factory=list)  # preprocessor lines that stand for flags
    library_paths: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    level: int | None = None
    code_flags: list[str] = field(default_factory=list)
    startup_flags: list[str] = field(default_factory=list)  # These change the language or prelude.
    full_check_flags: list[str] = field(default_factory=list)  # These ask for all checks.


def classify(flags: Sequence[str]) -> FlagEffects:
    """Raises ``UsageError`` for a flag that lacks its value, or that no session can honour."""
    if isinstance(flags, str):
        raise UsageError(f"flags are a list of words, as in {flags.split()}")
    effects = FlagEffects(list(flags))
    for name, value in _pairs(flags):
        if name + value in _ALWAYS_ON:
            continue
        if name.startswith(_SANITIZE):
            _add_sanitizers(name, effects)
        elif name in ("-I", "-isystem"):
            effects.include_paths.append((value, name == "-isystem"))
        elif name == "-L":
            effects.library_paths.append(value)
        elif name == "-l":
            effects.libraries.append(name + value)
        elif changes_only_code(name):
            effects.code_flags.append(name)
            effects.level = _LEVELS.get(name, effects.level)
        elif name in _LEVELS:
            effects.level = _LEVELS[name]
        elif directive := _directive(
            name, value, warning="error" if "-Werror" in flags else "warning"
        ):
            effects.directives.append(directive)
        else:
            effects.startup_flags.append(name + value)
    return effects


def _add_sanitizers(flag: str, effects: FlagEffects) -> None:
    names = flag.removeprefix(_SANITIZE).split(",")
    if _OTHER_RUNTIMES.intersection(names):
        raise UsageError(
            f"{flag} needs a process that starts under it: %export the session, and build that"
        )
    if others := [name for name in names if name not in _IN_ALL_CHECKS]:
        effects.startup_flags.append(_SANITIZE + ",".join(others))
    if included := [name for name in names if name in _IN_ALL_CHECKS]:
        effects.full_check_flags.append(_SANITIZE + ",".join(included))


def preprocessor_flags(flags: Sequence[str]) -> list[str]:
    """Those of ``flags`` that reach cells as directives."""
    return [name + value for name, value in _pairs(flags) if _directive(name, value)]


def holds_installed_headers(folder: Path) -> bool:
    """Whether the headers there were installed, and are not the user's work in progress."""
    roots = [Path("/usr/include"), Path("/usr/lib"), Path("/usr/local/include")]
    roots += [prefix / part for prefix in bundle.environments() for part in ("include", "lib")]
    return any(Path(os.path.realpath(folder)).is_relative_to(root) for root in roots)


def _pairs(flags: Sequence[str]) -> Iterator[tuple[str, str]]:
    remaining = iter(flags)
    for flag in remaining:
        name = next((each for each in _TAKE_A_VALUE if flag.startswith(each)), flag)
        value = flag.removeprefix(name)
        if name in _TAKE_A_VALUE and not (value := value or next(remaining, "")):
            raise UsageError(f"{name} needs a value")
        if not (name + value).isprintable():
            raise UsageError(f"the flag {name + value!r} holds a control character")
        yield name, value


def _directive(name: str, value: str, warning: str = "warning") -> str | None:
    """``warning`` is what -W asks for, since a pragma takes no notice of -Werror."""
    if name in ("-D", "-U"):
        macro, equals, text = value.partition("=")
        identifier = macro.partition("(")[0]
        if not identifier.isidentifier():
            raise UsageError(f"{name}{value} names no macro")
        if identifier.startswith("_"):  # Such macros configure the standard headers.
            return None
        lines = [f"#undef {identifier}"]
        if name == "-D":
            lines.append(f"#define {macro} {text if equals else 1}")
        if identifier == "NDEBUG":
            lines.append("#include <assert.h>")
        return "\n".join(lines)
    for prefix, action in (("-Werror=", "error"), ("-Wno-", "ignored"), ("-W", warning)):
        group = name.removeprefix(prefix)
        if group != name and group != "error" and group.replace("-", "").replace("+", "").isalnum():
            return f'#pragma clang diagnostic {action} "-W{group}"'
    return None
