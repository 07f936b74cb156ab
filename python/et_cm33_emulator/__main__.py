"""Serves the host, a line of JSON at a time. The first line is the setup, and each later one a request."""

import json
import sys

from .session import Session

session = Session(json.loads(sys.stdin.readline()))
for line in sys.stdin:
    name, arguments = json.loads(line)
    print(json.dumps(getattr(session, name)(**arguments)), flush=True)
