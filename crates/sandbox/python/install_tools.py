"""Installs conda-forge packages: install_tools.py PREFIX CACHE SPEC..."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(prefix: Path, cache: Path, specs: list[str]) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    # rattler's worker threads can crash an interpreter that is shutting down.
    os._exit(0)
