"""The cells that this user has run, in this kernel and in earlier ones."""

import dataclasses
import fnmatch
import json
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

from livecxx.executor import log

_FILE_LIMIT = 1 << 20  # bytes; then the file is rotated, and the one before it is dropped
_PRIVATE = 0o600
_CELL_LIMIT = 1 << 14  # characters; nobody recalls a longer cell with an arrow key
# A variable's value is often a password or a token.
_VALUE_OF_ENV = re.compile(
    r"^((?:[^\S\n]|\ufeff)*%env\b[^\S\n]*[^\s=\\]*)(?:\\\r?\n|.)*", re.MULTILINE
)


@dataclass(frozen=True)
class Entry:
    session: int
    line: int
    code: str
    output: str | None = None  # kept for this session only


class History:
    """Kernels share one file of JSON lines. Appending needs no lock, on a network home too."""

    def __init__(self) -> None:
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        self._file = Path(state, "livecxx", "history.jsonl")
        self._older_file = self._file.with_suffix(".old")
        self._session = time.time_ns() // 1000
        self._entries: list[Entry] = []
        for file in (self._file, self._older_file):
            with log.suppress(OSError):  # It may not exist.
                file.chmod(_PRIVATE)

    def add(self, line: int, code: str) -> None:
        if not code.strip():
            return
        code = _VALUE_OF_ENV.sub(r"\1", code)
        self._entries.append(Entry(self._session, line, code))
        if len(code) <= _CELL_LIMIT:
            with log.suppress(OSError):  # A full or read-only home must not stop a cell.
                self._append(json.dumps([self._session, line, code]))

    def add_output(self, text: str) -> None:
        """Note the result of the cell that was added last."""
        self._entries[-1] = dataclasses.replace(self._entries[-1], output=text)

    def range(self, session: int, start: int, stop: int | None) -> list[Entry]:
        """Some lines of a session. Session 0 is this one, and -1 the one before."""
        entries = self._all()
        if session <= 0:
            sessions = sorted({self._session, *(entry.session for entry in entries)})
            index = sessions.index(self._session) + session
            session = sessions[index] if index >= 0 else 0
        return [
            entry
            for entry in entries
            if entry.session == session and start <= entry.line and (not stop or entry.line < stop)
        ]

    def search(self, pattern: str, limit: int | None, unique: bool) -> list[Entry]:
        """The last cells that match a pattern of * and ?, the oldest first."""
        pattern = pattern.replace("[", "[[]")
        found = [entry for entry in self._all() if fnmatch.fnmatchcase(entry.code, pattern)]
        if unique:
            latest = {entry.code: entry for entry in found}
            found = [entry for entry in found if latest[entry.code] is entry]
        return found if limit is None else found[max(len(found) - limit, 0) :]

    def _append(self, record: str) -> None:
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(self._file, "ab", buffering=0, opener=_open_private) as file:
            file.write(f"{record}\n".encode())
            if file.tell() > _FILE_LIMIT:
                self._file.replace(self._older_file)

    def _all(self) -> list[Entry]:
        others = []
        for file in (self._older_file, self._file):
            with log.suppress(OSError):
                for record in file.read_bytes().splitlines():
                    with log.suppress(ValueError, TypeError):  # cut short by a full disk
                        others.append(Entry(*json.loads(record)))
        return [entry for entry in others if entry.session != self._session] + self._entries


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, _PRIVATE)
