"""The periodic interrupt timer: four counters that run down, alone or in a chain."""

from .peripheral import Peripheral, Wiring
from .ticker import Ticker

VERID, PARAM, MCR, MSR, MIER, SETTEN, CLRTEN = range(0, 0x1C, 4)
CHANNELS = range(4)
TVAL, CVAL, TCTRL = (range(start, 0x60, 0x10) for start in (0x20, 0x24, 0x28))
MODULE_ON, SOFTWARE_RESET = 1, 2
ENABLE, CHAIN, STOP_ON_TIMEOUT = 1, 2, 1 << 17


class Lpit(Peripheral):
    AT_RESET = {VERID: 0x01000000, PARAM: 0x0404, **dict.fromkeys((MCR, MIER, *TVAL, *TCTRL), 0)}
    LACKS = dict.fromkeys(TCTRL, [(0xC, "TCTRL.MODE"), (0x50000, "TCTRL.TSOT or TROT (triggers)")])

    def __init__(self, wiring: Wiring) -> None:
        self._ticker = Ticker(wiring.clock)
        super().__init__(wiring)

    def reset(self) -> None:
        super().reset()
        self._flags = 0
        #: None while a channel is stopped.
        self._counts: list[int | None] = [None for _ in CHANNELS]

    def _is_chained(self, channel: int) -> bool:
        return channel > 0 and bool(self.stored[TCTRL[channel]] & CHAIN)

    def catch_up(self) -> None:
        ticks, timeouts = self._ticker.take(), 0
        for channel, count in enumerate(self._counts):
            steps, timeouts = timeouts if self._is_chained(channel) else ticks, 0
            if count is None:
                continue
            period = self.stored[TVAL[channel]] + 1
            self._counts[channel] = count - steps
            if steps > count:
                self._flags |= 1 << channel
                timeouts = (steps - count - 1) // period + 1
                self._counts[channel] = (count - steps) % period
                if self.stored[TCTRL[channel]] & STOP_ON_TIMEOUT:
                    self._counts[channel], timeouts = None, 1

    def _ticks_until(self, channel: int, timeouts: int) -> int | None:
        count = self._counts[channel]
        if count is None:
            return None
        steps = count + 1 + (timeouts - 1) * (self.stored[TVAL[channel]] + 1)
        return self._ticks_until(channel - 1, steps) if self._is_chained(channel) else steps

    def signal(self) -> None:
        self._ticker.set_rate(self.wiring.hertz() * (self.stored[MCR] & MODULE_ON))
        waits = [self._ticks_until(channel, 1) for channel in CHANNELS if not self._flags >> channel & 1]
        self.alarm.set(self._ticker.time_after(min(filter(None, waits), default=None)))
        self.wiring.interrupts[0](bool(self._flags & self.stored[MIER]))

    def read(self, offset: int) -> int:
        if offset in CVAL:
            self.refresh()
            count = self._counts[CVAL.index(offset)]
            return 0xFFFFFFFF if count is None else count
        if offset == SETTEN:
            return sum((self.stored[TCTRL[channel]] & ENABLE) << channel for channel in CHANNELS)
        return self._flags if offset == MSR else 0 if offset == CLRTEN else super().read(offset)

    def write(self, offset: int, value: int) -> None:
        if offset == MSR:
            self._flags &= ~value
        elif offset in (SETTEN, CLRTEN):
            for control in (TCTRL[channel] for channel in CHANNELS if value >> channel & 1):
                self.write(control, self.stored[control] & ~ENABLE | (offset == SETTEN))
        else:
            if offset == MCR and value & SOFTWARE_RESET:
                self.reset()
            elif offset in TCTRL and (value ^ self.stored[offset]) & ENABLE:
                channel = TCTRL.index(offset)
                self._counts[channel] = self.stored[TVAL[channel]] if value & ENABLE else None
            super().write(offset, value)
