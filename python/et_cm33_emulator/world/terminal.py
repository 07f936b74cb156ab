"""Whoever sits at the other end of a UART, typing and reading."""

from base64 import b64decode
from collections import deque
from collections.abc import Callable
from typing import Any

from ..clock import SECOND, Clock
from .losses import Losses

SHOWN_BYTES = 80


class Terminal:
    def __init__(self, name: str, clock: Clock, steps: list[dict[str, Any]]) -> None:
        self._name, self._clock = name, clock
        self._steps = deque(steps)
        self._heard = bytearray()
        self._awaited: bytes | None = None
        self._pause = clock.alarm(self._go_on)
        #: Typed, and not yet on the wire. The UART takes them, and says when it has the last.
        self.keys: deque[int] = deque()
        self.on_keys: Callable[[], None] = lambda: None
        self.losses = Losses(
            f"The receiver of {name}", "character", 'Read sooner, or type less between steps of "wait".'
        )
        self._go_on()

    def _go_on(self) -> None:
        while self._steps and not self.keys and self._pause.time is None:
            step = self._steps[0]
            if "expect" in step:
                self._awaited = b64decode(step["expect"]["data"])
                found = self._heard.find(self._awaited)
                if found < 0:
                    return
                del self._heard[: found + len(self._awaited)]
                self._awaited = None
            elif "wait" in step:
                self._pause.set(self._clock.now + round(step["wait"] * SECOND))
            else:
                self.keys.extend(b64decode(step["type"]["data"]))
            self._steps.popleft()
        if self.keys:
            self.on_keys()

    def take_key(self) -> int:
        key = self.keys.popleft()
        if not self.keys:
            self._go_on()
        return key

    def hear(self, byte: int) -> None:
        if self._steps:
            self._heard.append(byte)
            if self._awaited and self._heard.endswith(self._awaited):
                self._go_on()

    def pending(self) -> str | None:
        if self.keys:
            return f"The firmware did not take what was typed on {self._name}."
        if self._awaited:
            last = self._heard[-SHOWN_BYTES:].decode(errors="replace")
            said = f"Its last output there was {last!r}." if last else "It sent nothing more there."
            awaited = self._awaited.decode(errors="replace")
            return f"The firmware did not send {awaited!r} on {self._name}. {said}"
        return None if self._pause.time is None else f'{self._name} is still in a "wait". Raise "timeout".'
