"""Exports one model. Usage: export_model.py REQUEST.json, which actions/model/exporter.ts writes."""

import atexit
import gc
import os
import select
import sys
import threading
from pathlib import Path


def leave(status: list[int]) -> None:
    """Python would take a second to free torch's objects one by one."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status[0])


def end_with_the_caller() -> None:
    """A caller that is killed cannot stop us, but its end of our output closes."""
    watch = select.poll()
    watch.register(os.dup(1), select.POLLHUP)
    watch.poll()
    os._exit(1)


if __name__ == "__main__":
    # On Windows, Node's children end with it.
    if sys.platform != "win32":
        threading.Thread(target=end_with_the_caller, daemon=True).start()
    # Importing torch makes millions of objects that stay. main.py starts collecting again after that.
    gc.disable()
    # Threads that spin while they wait take the cores from the build that runs beside the export.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    # Registered first, so it runs after the script's own handlers.
    status = [1]
    atexit.register(leave, status)

    from et_cm33_export.main import main

    status[0] = main(Path(sys.argv[1]))
