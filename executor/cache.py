"""Object code on disk, by the hash of all that it was made from.

Many kernels share the folder with no lock: a file appears whole or not at all, and one that was
damaged fails its checksum. Any trouble with the disk only makes a miss.
"""

import contextlib
import hashlib
import os
import tempfile

from livecxx.executor import log

_MAX_BYTES = 256 << 20
_DIGEST_SIZE = hashlib.sha256().digest_size


class ObjectCache:
    """Keeps about ``limit`` bytes at most, and drops what was used longest ago."""

    def __init__(self, folder: str | None, target: str, limit: int = _MAX_BYTES) -> None:
        self._folder = folder
        self._target = target
        self._limit = limit
        self._until_trim = 0  # bytes

    def key(self, bitcode: bytes, level: int) -> str:
        digest = hashlib.sha256(f"{self._target}\0{level}\0".encode())
        digest.update(bitcode)
        return digest.hexdigest()

    def get(self, key: str) -> bytes | None:
        if self._folder is None:
            return None
        try:
            with open(os.path.join(self._folder, key), "rb") as file:
                status = os.fstat(file.fileno())
                # This is code that will run, so nobody else may have been able to write it.
                if status.st_uid != os.geteuid() or status.st_mode & 0o022:
                    return None
                checksum, code = file.read(_DIGEST_SIZE), file.read()
                with contextlib.suppress(OSError):
                    os.utime(file.fileno())
        except FileNotFoundError:
            return None
        except OSError as error:
            log.debug("cannot read a cached object: %s", error)
            return None
        if checksum != _checksum(key, code):
            log.debug("the cached object %s is damaged", key)
            return None
        return code

    def put(self, key: str, code: bytes) -> None:
        if self._folder is None:
            return
        with log.suppress(OSError):
            for folder in (os.path.dirname(self._folder), self._folder):
                os.makedirs(folder, mode=0o700, exist_ok=True)
            descriptor, draft = tempfile.mkstemp(dir=self._folder)
            try:
                with open(descriptor, "wb") as file:
                    file.write(_checksum(key, code) + code)
                os.replace(draft, os.path.join(self._folder, key))
            except OSError:
                os.unlink(draft)
                raise
            self._until_trim -= len(code)
            if self._until_trim < 0:
                self._until_trim = self._limit // 16
                _trim(self._folder, self._limit)


def _checksum(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def _trim(folder: str, limit: int) -> None:
    files = []
    for entry in list(os.scandir(folder)):
        with contextlib.suppress(OSError):
            status = entry.stat()
            files.append((status.st_mtime_ns, status.st_size, entry.path))
    kept = 0
    for _, size, path in sorted(files, reverse=True):
        kept += size
        if kept > limit:
            with log.suppress(OSError):
                os.unlink(path)
