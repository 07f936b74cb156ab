"""Prints an app's messages, one a line. Any files that are named are sent to it first."""

import glob
import os
import sys
from pathlib import Path

MESSAGE_BYTES = 496


def find_device() -> str:
    for name in glob.glob("/sys/class/rpmsg/rpmsg*/name"):
        if Path(name).read_text().strip() == "rpmsg-raw":
            return f"/dev/{Path(name).parent.name}"
    sys.exit("No app has opened its channel. Check that it runs, and: modprobe rpmsg_char")


device = os.open(find_device(), os.O_RDWR)
for file in sys.argv[1:]:
    content = Path(file).read_bytes()
    for start in range(0, len(content), MESSAGE_BYTES):
        os.write(device, content[start : start + MESSAGE_BYTES])
try:
    while True:
        print(os.read(device, MESSAGE_BYTES).decode(errors="replace").rstrip("\0\n"), flush=True)
except (BrokenPipeError, KeyboardInterrupt):
    pass  # The core has stopped, or the user has.
