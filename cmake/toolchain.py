"""Fetch the pinned toolchain from conda-forge into the user's cache, and print its prefix."""

import asyncio
import fcntl
import hashlib
import os
from pathlib import Path

import platformdirs
import rattler

PACKAGES = (
    "clangdev 22.1.*",
    "llvmdev 22.1.*",
    "lld 22.1.*",
    "llvm-openmp 22.1.*",
    "libstdcxx 15.*",
    "libstdcxx-devel_linux-64 15.*",
    "libgcc 15.*",
    "libgcc-devel_linux-64 15.*",  # Of another version, clang++ finds no standard headers.
    "sysroot_linux-64 2.28.*",  # The oldest glibc that the wheel runs on.
    "doctest 2.5.*",  # <livecxx/test_runner.hpp> uses some of its insides.
    "nlohmann_json 3.*",
    "zlib 1.*",
    "zstd-static 1.*",
)


async def install(prefix: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"], PACKAGES, virtual_packages=rattler.VirtualPackage.detect()
    )
    # The build reads licences from the packages, so they must last as long as the prefix.
    packages = prefix.with_name("packages")
    await rattler.install(records, prefix, cache_dir=packages, show_progress=False)


def fetch() -> Path:
    """Give the prefix that holds PACKAGES, which the first caller installs."""
    cache = platformdirs.user_cache_path("livecxx-build", ensure_exists=True)
    prefix = cache / hashlib.sha256(repr(PACKAGES).encode()).hexdigest()[:12]
    complete = prefix / ".complete"
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            asyncio.run(install(prefix))
            complete.touch()
    return prefix


if __name__ == "__main__":
    print(fetch(), flush=True)
    os._exit(0)  # rattler's threads outlive its work, and can crash an interpreter that finalises.
