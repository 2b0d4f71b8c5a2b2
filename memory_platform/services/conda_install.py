"""The child process that installs conda packages. Arguments: the marker to write on success, then the packages."""

import asyncio
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def _install(marker: Path, packages: list[str]) -> None:
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=marker.parent, show_progress=False)
    marker.write_text("".join(f"{record.file_name}\n" for record in records))


if __name__ == "__main__":
    asyncio.run(_install(Path(sys.argv[1]), sys.argv[2:]))
