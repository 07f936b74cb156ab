"""A serial port on the network, as a pseudo-terminal on this machine."""

import contextlib
import os
import select
import threading
import tty
from collections.abc import Callable
from typing import Any

POLL_SECONDS = 0.05


class Console:
    """`port` is an open pyserial port. When it fails the terminal hangs up, as an unplugged one does."""

    def __init__(self, port: Any) -> None:
        self._port = port
        port.timeout = POLL_SECONDS
        self._master, self._terminal = os.openpty()
        tty.setraw(self._terminal)
        os.set_blocking(self._master, False)
        self.device = os.ttyname(self._terminal)
        self._unread = b""
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _from_board(self) -> None:
        self._unread = self._unread or self._port.read(max(1, self._port.in_waiting))
        if self._unread and select.select([], [self._master], [], POLL_SECONDS)[1]:
            self._unread = self._unread[os.write(self._master, self._unread) :]

    def _to_board(self) -> None:
        if select.select([self._master], [], [], POLL_SECONDS)[0]:
            self._port.write(os.read(self._master, 4096))

    def _repeat(self, step: Callable[[], None]) -> None:
        with contextlib.suppress(OSError):
            while not self._ended.is_set():
                step()
        self._ended.set()

    def _serve(self) -> None:
        sender = threading.Thread(target=self._repeat, args=(self._to_board,), daemon=True)
        sender.start()
        self._repeat(self._from_board)
        sender.join()
        os.close(self._master)
        os.close(self._terminal)

    def close(self) -> None:
        self._ended.set()
        self._thread.join()
