"""``install.py PREFIX PACKAGE...`` installs packages from conda-forge."""

import asyncio
import os
import sys

import rattler


async def install(prefix: str, *packages: str) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
    os._exit(0)  # rattler's threads outlive the work, and may crash an interpreter that is ending.
