"""Each line of stdin is a JSON request, and gets one line in reply. A lost place is announced unasked.

This outlives the job that started it: when stdin ends, even through SIGKILL, it releases the place.
"""

import contextlib
import fcntl
import json
import logging
import os
import select
import signal
import sys
from collections.abc import Iterator
from typing import Any

from .errors import Absent, Refusal
from .lease import Lease
from .wiring import Wiring

LISTEN_SECONDS = 0.05
# labgrid's power drivers have no time limit of their own.
REQUEST_SECONDS = 90


@contextlib.contextmanager
def time_limit() -> Iterator[None]:
    def expire(*_: object) -> None:
        raise TimeoutError(f"no answer in {REQUEST_SECONDS} s")

    signal.signal(signal.SIGALRM, expire)
    signal.alarm(REQUEST_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)


class Server:
    def __init__(self, marker: str) -> None:
        self._marker = marker
        self._replies = os.dup(1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        self._lease: Lease | None = None
        self._wiring: Wiring | None = None
        self.is_cancelled = False

    def _send(self, message: dict[str, Any]) -> None:
        with contextlib.suppress(BrokenPipeError):
            os.write(self._replies, f"{json.dumps(message)}\n".encode())

    def _take(self, coordinator: str, wanted: str | dict[str, str]) -> dict[str, str]:
        self._lease = self._lease or Lease(coordinator, wanted, self._marker)
        obstacle = self._lease.take()
        if self._lease.held is None:
            return {"waiting": obstacle or ""}
        self._wiring = Wiring(self._lease.session, self._lease.held)
        return {"place": self._lease.held}

    def _answer(self, request: dict[str, Any]) -> dict[str, Any]:
        name = request.pop("do")
        try:
            with time_limit():
                return {"result": (self._take if name == "take" else getattr(self._wiring, name))(**request)}
        except Refusal as error:
            return {"kind": "refusal", "error": str(error)}
        except Absent as error:
            return {"kind": "absent", "error": str(error)}
        except ImportError as error:
            advice = "Install labgrid with that, and name its Python in ET_CM33_LABGRID_PYTHON."
            return {"kind": "refusal", "error": f"The place's driver needs {error.name}. {advice}"}
        except Exception as error:
            return {"kind": "fault", "error": f"{type(error).__name__}: {error}"}

    def serve(self) -> None:
        while not self.is_cancelled:
            if self._lease:
                self._lease.listen(LISTEN_SECONDS)
                if loss := self._lease.loss():
                    return self._send({"lost": loss})
            if select.select([0], [], [], 0 if self._lease else LISTEN_SECONDS)[0]:
                line = sys.stdin.readline()
                if not line.endswith("\n"):
                    return None
                self._send(self._answer(json.loads(line)))
        return None

    def end(self) -> None:
        if self._lease is None:
            return
        try:
            # A place that is lost may be someone else's by now.
            if self._wiring and not self._lease.loss():
                with time_limit():
                    self._wiring.restore_power()
        finally:
            self._lease.release()


def main(marker: str) -> None:
    logging.disable()
    server = Server(marker)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(server, "is_cancelled", True))
    with open(marker, "x") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            server.serve()
        finally:
            server.end()
            os.remove(marker)


main(sys.argv[1])
