"""This user's cache. It holds code that sessions run, so only this user may write to it."""

import fcntl
import os
import shutil
import stat
from pathlib import Path

from livecxx.executor import log

_PRIVATE = 0o700
_WRITABLE_BY_OTHERS = 0o022
# Marks a folder that has been closed to others and not yet emptied, should its kernel be killed.
_UNSWEPT = stat.S_ISVTX


def path() -> Path:
    """Where the cache is, whether or not it exists. Raises RuntimeError for a user with no home."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "livecxx"


def root() -> Path:
    """The cache, made if need be and closed to others. Raises OSError where that cannot be done."""
    top = path()
    if _own_folder(top).st_mode & 0o077:
        _close(top, _PRIVATE)
    return top


def folder(name: str) -> Path:
    """A folder of the cache in which nobody else can have changed anything. Raises OSError.

    Kubernetes makes all of a home group-writable when a pod with an ``fsGroup`` starts. Such a
    folder is made private again, and emptied.
    """
    place = root() / name
    mode = _own_folder(place).st_mode
    if mode & (_WRITABLE_BY_OTHERS | _UNSWEPT):
        _sweep(place)
    elif mode & 0o077:
        _close(place, _PRIVATE)
    return place


def optional_folder(name: str) -> str | None:
    """As ``folder``, for a cache that checks the owner and mode of each file, and never fails."""
    try:
        place = path() / name
    except RuntimeError:
        return None
    with log.suppress(OSError):
        folder(name)
    return str(place)


def _own_folder(place: Path) -> os.stat_result:
    place.mkdir(mode=_PRIVATE, parents=True, exist_ok=True)
    status = place.stat()
    if status.st_uid != os.geteuid() or place.lstat().st_uid not in (0, os.geteuid()):
        raise PermissionError(f"{place} is another user's")
    return status


def _close(place: Path, mode: int) -> None:
    place.chmod(mode)
    if place.stat().st_mode & _WRITABLE_BY_OTHERS:  # Some disks have one mode for every file.
        raise PermissionError(f"others can write to {place}")


def _sweep(place: Path) -> None:
    if place.is_symlink():  # It may lead to a folder that holds more than a cache.
        raise PermissionError(f"others can write to {place}")
    descriptor = os.open(place, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        with log.suppress(OSError):  # Some network disks have no locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        if not os.fstat(descriptor).st_mode & (_WRITABLE_BY_OTHERS | _UNSWEPT):
            return  # Another kernel has done it, and may be filling the folder again.
        log.debug("others could write to %s, so it is emptied", place)
        _close(place, _PRIVATE | _UNSWEPT)
        for entry in list(os.scandir(descriptor)):
            remove = shutil.rmtree if entry.is_dir(follow_symlinks=False) else os.unlink
            remove(entry.name, dir_fd=descriptor)
        os.fchmod(descriptor, _PRIVATE)
    finally:
        os.close(descriptor)
