"""Clang as it stands after some cell, held in a sleeping process."""

import contextlib
import os
from collections.abc import Mapping

from livecxx.executor import log
from livecxx.kernel.session.compiling.frontend import Fields, Frontend, FrontendDied


def spill_policy() -> Fields:
    """When a snapshot moves its heap into files: see frontend/Server/HeapSpiller.h."""
    # /tmp is often in memory, and the home folder often has a quota or is on a network.
    folder = os.environ.get("TMPDIR") or "/var/tmp"
    return {"folder": folder, "growth": 24 << 20, "reserve": 2 << 30}


class SnapshotLost(Exception):
    """Something outside the session has killed all of a snapshot's processes."""


class Snapshot:
    """Owns a frontend, and a *spare*: a fork of it that is made in advance.

    The spare saves the next cell from waiting for a fork, and takes over if the frontend is killed.
    """

    def __init__(
        self, frontend: Frontend, directives: int = 0, headers: Mapping[str, str] | None = None
    ) -> None:
        self.directives = directives  # how many of the flags' directives it has compiled
        self.headers = headers or {}  # the user's that it has read, with their digests
        self._frontend = frontend
        self._spare: Frontend | None = None
        self._settings: Fields = {}

    def is_alive(self) -> bool:
        """Whether it can still fork."""
        if self._frontend.is_alive():
            return True
        if self._spare:
            log.debug("a frontend was killed, and its spare takes over")
            self._frontend.close()
            self._frontend, self._spare = self._spare, None
        return self._frontend.is_alive()

    def fork(self, settings: Fields) -> Frontend:
        """A copy, which the caller owns."""
        if not self.is_alive():
            raise SnapshotLost
        if self._spare and self._settings == settings and self._spare.is_alive():
            copy, self._spare = self._spare, None
            return copy
        self.drop_spare()
        return self._frontend.fork(settings)

    def prefork(self, settings: Fields) -> None:
        """Make the spare, if there is none."""
        if self._spare is None:
            self._spare, self._settings = self._frontend.fork(settings), settings

    def glance(self, operation: str, request: Fields) -> Fields | None:
        """Put to the spare a query that changes nothing, and so needs no fork of its own.

        Gives None if there is no spare, or if it has died.
        """
        spare, self._spare = self._spare, None
        if spare is None:
            return None
        with contextlib.ExitStack() as on_failure, log.suppress(FrontendDied):
            on_failure.enter_context(spare)
            answer, _ = spare.ask(operation, {**request, "fixups": []})
            on_failure.pop_all()
            self._spare = spare
            return answer
        return None

    def change(self, operation: str, request: Fields) -> Fields:
        """Make a request that alters the snapshot itself."""
        self.drop_spare()
        return self._frontend.ask(operation, request)[0]

    def drop_spare(self) -> None:
        if self._spare:
            self._spare.close()
            self._spare = None

    def close(self) -> None:
        self.drop_spare()
        self._frontend.close()
