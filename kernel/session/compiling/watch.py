"""Which of the files that code was made from differ from what is on disk now."""

import hashlib
import os
import stat
import time
from collections import defaultdict
from collections.abc import Iterable, Set

Input = tuple[str, str]  # a path, and the digest of what was read there
ABSENT = ""  # the digest where no file could be read

_Stamp = tuple[int, ...]
# A file can be written twice within one tick of its file system's clock, and keep its times.
_FINE_TICK, _COARSE_TICK, _SECOND = 50_000_000, 2_000_000_000, 1_000_000_000  # nanoseconds


class Digests:
    """Gives the digest that the frontend would, and reads a file again only if it has changed."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[_Stamp, str]] = {}

    def of(self, path: str) -> str:
        stamp = stamp_of(path)
        known = self._known.get(path)
        if known and known[0] == stamp:
            return known[1]
        digest = _read_digest(path)
        if stamp:
            self._known[path] = stamp, digest
        return digest


class Watch:
    """Costs one ``stat`` for each file, and one for each folder where files were absent.

    Unlike inotify, that works on network disks too.
    """

    def __init__(self, digests: Digests) -> None:
        self.revision = 0  # It grows whenever a change is seen.
        self._digests = digests
        self._expected: defaultdict[str, set[str]] = defaultdict(set)
        self._paths: defaultdict[str, set[str]] = defaultdict(set)  # by what tells of their change
        self._stamps: dict[str, _Stamp | None] = {}
        self._present: dict[str, str] = {}
        self._outdated: set[Input] = set()

    def add(self, inputs: Iterable[Input]) -> None:
        for path, digest in inputs:
            if digest not in self._expected[path]:
                self._expected[path].add(digest)
                sign = os.path.dirname(path) if digest == ABSENT else path
                self._paths[sign].add(path)
                self._stamps[sign] = None

    def outdated(self) -> Set[Input]:
        """Those of the inputs that were ever added, and that the disk does not have now."""
        for sign, old in self._stamps.items():
            stamp = stamp_of(sign)
            if stamp is None or stamp != old:
                self._stamps[sign] = stamp
                for path in self._paths[sign]:
                    self._compare(path)
        return self._outdated

    def _compare(self, path: str) -> None:
        present = self._digests.of(path)
        self.revision += self._present.get(path) != present
        self._present[path] = present
        self._outdated.update((path, digest) for digest in self._expected[path])
        self._outdated.discard((path, present))


def stamp_of(path: str) -> _Stamp | None:
    """What changes when a file does. None if it is so new that it could change unseen."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    changed = status.st_ctime_ns
    if time.time_ns() - changed < (_FINE_TICK if changed % _SECOND else _COARSE_TICK):
        return None
    return changed, status.st_mtime_ns, status.st_size, status.st_ino


def modified(path: str) -> float:
    return os.path.getmtime(path) if os.path.exists(path) else 0.0


def digest_of(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def _read_digest(path: str) -> str:
    try:
        mode = os.stat(path).st_mode
        if not stat.S_ISREG(mode):  # A pipe could be read for ever.
            return "folder" if stat.S_ISDIR(mode) else ABSENT
        with open(path, "rb") as file:
            return digest_of(file.read())
    except OSError:
        return ABSENT
