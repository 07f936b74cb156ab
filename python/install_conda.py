"""Installs conda packages with no conda: install_conda.py FOLDER FINAL_FOLDER CHANNEL PACKAGE..."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def main(folder: str, final_folder: str, channel: str, *packages: str) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as downloads:
        gateway = Gateway(cache_dir=Path(downloads, "index"))
        records = await solve([channel], packages, gateway, virtual_packages=VirtualPackage.detect())
        await install(
            records,
            Path(folder).resolve(),
            Path(downloads, "packages"),
            show_progress=False,
            alternative_target_prefix=Path(final_folder).resolve(),
        )


asyncio.run(main(*sys.argv[1:]))
# rattler's threads can abort an ordinary shutdown of the interpreter, after the work is done.
os._exit(0)
