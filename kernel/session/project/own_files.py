"""The session's way to the user's own files. Until there is one, the rest is not even imported."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.console import Console
from livecxx.kernel.session.journal import Participant
from livecxx.kernel.session.linking.libraries import Libraries

if TYPE_CHECKING:
    from livecxx.kernel.session.project.program import Module
    from livecxx.kernel.session.project.workspace import Mark, Workspace


class OwnFiles(Participant["Mark | None"]):
    def __init__(
        self, compiler: Compiler, libraries: Libraries, make: Callable[[], Workspace]
    ) -> None:
        self._compiler = compiler
        self._libraries = libraries
        self._make = make
        self._workspace: Workspace | None = None

    @property
    def workspace(self) -> Workspace:
        if self._workspace is None:
            self._workspace = self._make()
        return self._workspace

    @property
    def files(self) -> Sequence[Module]:
        return self._workspace.files if self._workspace else ()

    def follow_edits(self, console: Console) -> None:
        """Take up what has changed on disk, in transactions of its own."""
        if self._workspace or self._compiler.headers:
            self.workspace.follow_edits(console)

    def mark(self) -> Mark | None:
        # What a library needs must be noted now, while the files are those that were loaded.
        if self._workspace or self._libraries.has_own:
            self.workspace.note_libraries()
            return self.workspace.mark()
        return None

    def restore(self, mark: Mark | None) -> None:
        if self._workspace:
            self._workspace.restore(mark)

    def reset(self) -> None:
        self.restore(None)
