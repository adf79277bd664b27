"""Where the frontend keeps the library code that later sessions need not instantiate.

frontend/CodeGen/InstanceCache.h says how that works. The frontend adds the session's own code to
the key. This is the rest of it: all that the frontend is started with, or asked to build with.
"""

import functools
import hashlib
import os

from livecxx.kernel import cache


def file_prefix(*settings: object) -> str:
    """What the paths of the files for these settings start with; empty if there is no cache."""
    folder = _folder(os.environ.get("XDG_CACHE_HOME"))
    key = hashlib.sha256(repr(settings).encode()).hexdigest()[:32]
    # LLVM prunes only the files whose names start so.
    return f"{folder}/llvmcache-{key}" if folder else ""


@functools.lru_cache(maxsize=1)
def _folder(_place: str | None) -> str | None:
    return cache.optional_folder("instances")
