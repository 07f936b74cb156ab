"""Install conda-forge packages on a machine with no conda: install_conda.py FOLDER PACKAGE..."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def main(folder: str, *packages: str) -> None:
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=Path(folder).resolve(), show_progress=False)


asyncio.run(main(*sys.argv[1:]))
# rattler's threads can abort an ordinary shutdown of the interpreter, after the work is done.
os._exit(0)
