"""Runs on an exporter: one command of a probe's tool, in a folder of its files.

The request comes on stdin. The tool ends, and the folder goes, when the connection does.
"""

import base64
import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import sys

request = json.load(sys.stdin)
os.mkdir(request["folder"], 0o700)
try:
    for name, content in request["files"].items():
        with open(os.path.join(request["folder"], name), "wb") as file:
            file.write(base64.b64decode(content))
    tool = subprocess.Popen(request["command"], cwd=request["folder"], start_new_session=True)
    hang_up = select.poll()
    hang_up.register(1, 0)
    while tool.poll() is None and not hang_up.poll(50):
        pass
    with contextlib.suppress(ProcessLookupError):
        os.killpg(tool.pid, signal.SIGKILL)
    sys.exit(tool.wait())
finally:
    shutil.rmtree(request["folder"])
