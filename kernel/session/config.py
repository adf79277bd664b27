"""A session's settings: its folder, its environment, its flags and its search paths."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from livecxx.executor.messages import Configure
from livecxx.kernel.session.build_profile import BuildProfile, CheckLevel
from livecxx.kernel.session.code_flags import CodeFlags
from livecxx.kernel.session.errors import UsageError
from livecxx.kernel.session.flags import FlagEffects, holds_installed_headers
from livecxx.kernel.session.language import Language

StrPath = str | os.PathLike[str]

_MAX_JOBS = 4


class SessionConfig:
    """The one copy of the settings, which every part of a session reads when it needs them.

    No rollback, undo or reset changes them. A method raises ``UsageError`` for a bad value.
    """

    def __init__(self, std: str) -> None:
        self.language = Language.of(std)
        self.flags: list[str] = []  # as the user gave them
        self.startup_flags = [f"-std={std}"]  # A frontend takes these only when it starts.
        self.directives: list[str] = []  # preprocessor lines that stand for -D, -U and -W flags
        self.include_paths: dict[Path, bool] = {}  # and whether each is a system folder to Clang
        self.library_paths: list[Path] = []
        self.libraries: list[str] = []  # the -l flags
        self.optimisation = 2
        self.check = CheckLevel.ON  # as it was asked for: all checks need processes of their own
        self.is_observed = False  # whether cells have the debugger's hooks
        self.code_flags: CodeFlags | None = None  # until the first is given
        # An executor has a folder and an environment of its own, and one that is restored from a
        # checkpoint has missed the latest changes. So each change has the next revision number.
        self.revision = 0
        self._folders: dict[Path, int] = {}  # each that was chosen, the latest last
        self._variables: dict[str, tuple[str, int]] = {}
        self._process_folder = Path(os.sep)

    @property
    def folder(self) -> Path:
        """The cells' current folder. Until ``chdir``, it is this process's."""
        if self._folders:
            return next(reversed(self._folders))
        with contextlib.suppress(FileNotFoundError):  # A kernel's folder may be deleted under it.
            self._process_folder = Path.cwd()
        return self._process_folder

    @property
    def past_folders(self) -> Sequence[Path]:
        """Every folder that a cell may have been compiled in, the latest first."""
        return [*reversed(self._folders), Path()]

    @property
    def environment(self) -> Mapping[str, str]:
        """The cells' environment variables."""
        return {**os.environ, **{name: value for name, (value, _) in self._variables.items()}}

    @property
    def profile(self) -> BuildProfile:
        """What the next frontend and executor are to start with."""
        return BuildProfile(tuple(self.startup_flags), self.check is CheckLevel.FULL, self.language)

    @property
    def jobs(self) -> int:
        """How many optimisers may work at once."""
        return min(len(os.sched_getaffinity(0)), _MAX_JOBS)

    def path(self, name: StrPath) -> Path:
        """The file that ``name`` means to a cell, with ``~`` expanded."""
        return self.folder / os.path.expanduser(name)

    def chdir(self, folder: StrPath) -> None:
        path = self._existing_folder(folder).resolve()
        self.revision += 1
        self._folders.pop(path, None)
        self._folders[path] = self.revision

    def setenv(self, name: str, value: str) -> None:
        if not name or "=" in name or "\0" in name + value:
            raise UsageError(f"{name!r} cannot be set to {value!r}")
        self.revision += 1
        self._variables[name] = (value, self.revision)

    def changes_since(self, revision: int) -> Configure:
        """The request that brings an executor from ``revision`` up to date.

        It holds nothing older, which would overwrite what cells have set themselves since.
        """
        has_moved = self._folders.get(self.folder, 0) > revision
        variables = (
            (name, value) for name, (value, at) in self._variables.items() if at > revision
        )
        return Configure(str(self.folder) if has_moved else None, tuple(variables))

    def add_flags(self, effects: FlagEffects) -> None:
        for folder, is_system in effects.include_paths:
            self.add_include_path(folder, is_system)
        for folder in effects.library_paths:
            self.add_library_path(folder)
        self.libraries += effects.libraries
        self.directives += effects.directives
        if effects.level is not None:
            self.optimisation = effects.level
        if effects.full_check_flags:
            self.check = CheckLevel.FULL
        if effects.code_flags:
            before = self.code_flags or CodeFlags()
            self.code_flags = before.adding(effects.code_flags)
            self.directives += self.code_flags.directives_since(before)
        self.startup_flags += effects.startup_flags
        self.flags += effects.flags

    def add_include_path(self, folder: StrPath, is_system: bool = False) -> None:
        path = self._existing_folder(folder).resolve()
        self.include_paths.setdefault(path, is_system or holds_installed_headers(path))

    def add_library_path(self, folder: StrPath) -> None:
        if (path := self._existing_folder(folder)) not in self.library_paths:
            self.library_paths.append(path)

    def _existing_folder(self, folder: StrPath) -> Path:
        if not os.path.isdir(path := self.path(folder)):
            raise UsageError(f"{os.fspath(folder)} is not a folder")
        return path
