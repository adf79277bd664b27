"""How one source file is compiled."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from livecxx.kernel.session.build_profile import CheckLevel
from livecxx.kernel.session.config import SessionConfig
from livecxx.kernel.session.flags import preprocessor_flags
from livecxx.kernel.session.language import CXX, LENIENT_C, C

C_SUFFIXES, CXX_SUFFIXES = C.suffixes, CXX.suffixes
OBJECT_SUFFIXES = (".o",)
# Those of the cells' checks that need no pass of ours, and change no layout.
_CHECKS = (
    "-D_GLIBCXX_ASSERTIONS",
    "-fsanitize=array-bounds",
    "-fstack-protector-strong",
    "-ftrivial-auto-var-init=pattern",
)


@dataclass(frozen=True)
class Command:
    source: str  # absolute; it may be an object file, which needs no compiling
    folder: str  # that relative paths in the flags count from
    flags: tuple[str, ...] = ()
    level: int = 0
    is_c: bool = False
    built_object: str | None = None  # where the project's own build puts it

    @property
    def is_object(self) -> bool:
        return self.source.endswith(OBJECT_SUFFIXES)

    @property
    def arguments(self) -> Sequence[str]:
        """For Clang, after those of the session."""
        return (
            f"-working-directory={self.folder}",
            *(LENIENT_C if self.is_c else ()),
            *self.flags,
            f"-O{self.level}",
            "-xc" if self.is_c else "-xc++",
            self.source,
        )


def session_command(source: str, config: SessionConfig, startup_flags: Sequence[str]) -> Command:
    """Compiles ``source`` with the flags of the cells."""
    is_c = source.endswith(C_SUFFIXES)
    flags = [] if config.check is CheckLevel.OFF else list(_CHECKS)
    flags += startup_flags
    if (language := C if is_c else CXX) is not config.language:
        flags.append(f"-std={language.default_standard}")  # Only the last counts.
    flags += preprocessor_flags(config.flags)
    for folder, is_system in config.include_paths.items():
        flags.append(f"{'-isystem' if is_system else '-I'}{folder}")
    flags.append(f"-iquote{config.folder}")
    return Command(source, os.path.dirname(source), tuple(flags), config.optimisation, is_c)


def shown(path: str, config: SessionConfig) -> str:
    """``path`` as the user would write it."""
    return os.path.normpath(path).removeprefix(os.path.join(config.folder, ""))


def is_source_or_object(name: str) -> bool:
    return name.rstrip("\"'").endswith(C_SUFFIXES + CXX_SUFFIXES + OBJECT_SUFFIXES)
