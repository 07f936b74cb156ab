"""The time stamp: 56 bits that count the 24 MHz oscillator."""

from ..clock import ticks_in
from ..device import WORD, Device, NoRegister
from .clocks import OSCILLATOR_HERTZ
from .peripheral import Wiring

LOW, HIGH = 0, 4


class Tstmr(Device):
    def __init__(self, wiring: Wiring) -> None:
        super().__init__({})
        self._clock = wiring.clock
        self._stamp = 0

    def read(self, offset: int) -> int:
        """Reading the low word holds the high one."""
        if offset == LOW:
            self._stamp = ticks_in(self._clock.now, OSCILLATOR_HERTZ)
        elif offset != HIGH:
            raise NoRegister
        return self._stamp >> 8 * offset & WORD
