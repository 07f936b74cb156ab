"""The rows of a table, which a sensor measures one by one at its own rate."""

from base64 import b64decode
from typing import Any

from ..clock import SECOND, Clock
from .losses import sample_losses
from .pins import Pin


class Sensor:
    """A full FIFO drops its oldest sample. Without a FIFO, skipping samples is no loss."""

    def __init__(self, name: str, clock: Clock, stimulus: dict[str, Any], interrupt: Pin | None) -> None:
        self._name, self._clock, self._interrupt = name, clock, interrupt
        self._data = b64decode(stimulus["data"])
        self.width: int = stimulus["width"]
        self._rows = len(self._data) // self.width
        self._period = round(SECOND / stimulus["rate"])
        self.has_fifo = "fifo" in stimulus
        self._depth: int = stimulus.get("fifo", 1)
        self._watermark: int = stimulus.get("watermark", 1)
        self._is_active_low: bool = stimulus["isActiveLow"]
        self._losses = sample_losses(name, stimulus["allowsLoss"] or not self.has_fifo)
        self._started: int | None = None
        self._is_on = False
        self._measured = self._taken = 0
        self._alarm = clock.alarm(self.catch_up)
        self.has_overrun = False
        self._signal()

    @property
    def waiting(self) -> int:
        return self._measured - self._taken

    @property
    def is_ready(self) -> bool:
        return self.waiting >= self._watermark

    def switch(self, is_on: bool) -> None:
        """It goes on with the next row."""
        if is_on != self._is_on:
            self.catch_up()
            self._is_on = is_on
            self._started = self._clock.now - self._measured * self._period
            self._signal()

    def catch_up(self) -> None:
        if self._started is None or not self._is_on:
            return
        self._measured = min(self._rows, (self._clock.now - self._started) // self._period)
        if (lost := self.waiting - self._depth) > 0:
            self._losses.add(lost, self._taken)
            self._taken += lost
            self.has_overrun = True
        self._signal()

    def _signal(self) -> None:
        row = self._rows
        if self._interrupt:
            self._interrupt.drive_from_outside(self.is_ready != self._is_active_low)
            row = row if self.is_ready else min(row, self._taken + self._watermark)
        if self._started is not None and self._is_on and self._measured < self._rows:
            self._alarm.set(self._started + row * self._period)
        else:
            self._alarm.cancel()

    def oldest(self) -> bytes:
        """With none waiting, the last one again."""
        self._losses.note_read()
        row = min(self._taken, self._measured - 1)
        return self._data[row * self.width : (row + 1) * self.width] if row >= 0 else bytes(self.width)

    def take(self) -> None:
        self._taken = min(self._taken + 1, self._measured)
        self._signal()

    def pending(self) -> str | None:
        if self._measured == self._rows:
            return None
        if not self._is_on:
            return (
                f"{self._name} is not turned on, and has given {self._measured:,} of {self._rows:,} samples."
            )
        return f'The samples of {self._name} last {self._rows * self._period / SECOND:g} s. Raise "timeout".'
