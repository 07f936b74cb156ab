"""The low-power timer: one counter that runs up to a value."""

from ..device import WORD
from .clocks import SLOW_HERTZ
from .peripheral import Peripheral, Wiring, field
from .ticker import Ticker

CSR, PSR, CMR, CNR = range(0, 0x10, 4)
ENABLE, FREE_RUNNING, INTERRUPT, COMPARED = 1, 1 << 2, 1 << 6, 1 << 7
NO_PRESCALER = 1 << 2
ROOT_CLOCK, EXTERNAL_CLOCK = 0, 3


class Lptmr(Peripheral):
    AT_RESET = dict.fromkeys((CSR, PSR, CMR), 0)
    LACKS = {CSR: [(1 << 1, "CSR.TMS (counting pulses)"), (1 << 8, "CSR.TDRE (requests to eDMA)")]}

    def __init__(self, wiring: Wiring) -> None:
        self._ticker = Ticker(wiring.clock)
        super().__init__(wiring)

    def reset(self) -> None:
        super().reset()
        self._count = self._latched = self._flag = 0

    def _until_compare(self) -> int:
        return (self.stored[CMR] - self._count & WORD) + 1

    def catch_up(self) -> None:
        ticks, until = self._ticker.take(), self._until_compare()
        self._count = self._count + ticks & WORD
        if ticks >= until:
            self._flag = COMPARED
            if not self.stored[CSR] & FREE_RUNNING:
                self._count = (ticks - until) % (self.stored[CMR] + 1)

    def signal(self) -> None:
        control, prescaler = self.stored[CSR], self.stored[PSR]
        source = field(prescaler, 0, 2)
        if control & ENABLE and source == EXTERNAL_CLOCK:
            raise self.lacks("PSR.PCS 3 (an external clock)")
        hertz = self.wiring.hertz() if source == ROOT_CLOCK else SLOW_HERTZ
        divider = 1 if prescaler & NO_PRESCALER else 2 << field(prescaler, 3, 4)
        self._ticker.set_rate(hertz * (control & ENABLE), divider)
        self.alarm.set(None if self._flag else self._ticker.time_after(self._until_compare()))
        self.wiring.interrupts[0](bool(self._flag and control & INTERRUPT))

    def read(self, offset: int) -> int:
        return self._latched if offset == CNR else super().read(offset) | self._flag * (offset == CSR)

    def write(self, offset: int, value: int) -> None:
        if offset == CNR:
            self._latched = self._count
            return
        if offset == CSR:
            self._flag &= ~value
            value &= ~COMPARED
            if not value & ENABLE:
                self._count = self._flag = 0
        super().write(offset, value)
