"""A watchdog, as the bootloader leaves it: off, and open to changes."""

from collections.abc import Callable

from ..clock import duration_of
from ..endings import Crashed
from .clocks import SLOW_HERTZ
from .peripheral import Peripheral, Wiring, field
from .ticker import Ticker

CS, CNT, TOVAL, WIN = range(0, 0x10, 4)
TEST, UPDATE, INTERRUPT, ENABLE = 3 << 3, 1 << 5, 1 << 6, 1 << 7
RECONFIGURED, UNLOCKED, PRESCALED, WHOLE_KEYS, FLAG, WINDOW = (1 << bit for bit in range(10, 16))
LOW_BYTE_TEST, HIGH_BYTE_TEST = 2, 3
BUS_CLOCK, SLOW_CLOCK = 0, 1
UNLOCK, REFRESH = 0xD928C520, 0xB480A602
#: From the interrupt to the reset.
GRACE_BUS_CYCLES = 128


class Watchdog(Peripheral):
    AT_RESET = {CS: WHOLE_KEYS | SLOW_CLOCK << 8 | UPDATE, TOVAL: 0x400, WIN: 0}
    LACKS = {CS: [(2 << 8, "CS.CLK 2 or 3")]}

    def __init__(self, wiring: Wiring, restart_chip: Callable[[], None]) -> None:
        self._ticker = Ticker(wiring.clock)
        self._restart_chip = restart_chip
        self._bite = wiring.clock.alarm(self._reset_chip)
        self._cause = ""
        super().__init__(wiring)

    def reset(self) -> None:
        # Only power-on ends a test, which is how firmware knows that the reset was one.
        test = self.stored.get(CS, 0) & TEST
        super().reset()
        self.stored[CS] |= test
        self._count, self._state = 0, RECONFIGURED
        self._half_key: int | None = None
        self._bite.cancel()

    def _test(self) -> int:
        return field(self.stored[CS], 3, 2)

    def _limit(self) -> int:
        """A test counts in one byte."""
        bytes_of = {LOW_BYTE_TEST: self.stored[TOVAL] & 0xFF, HIGH_BYTE_TEST: self.stored[TOVAL] >> 8}
        return bytes_of.get(self._test(), self.stored[TOVAL])

    def _is_counting(self) -> bool:
        return bool(self.stored[CS] & ENABLE) and self._bite.time is None

    def catch_up(self) -> None:
        self._count += self._ticker.take()
        if self._is_counting() and self._count >= self._limit():
            self._expire("was not refreshed in time")

    def _expire(self, cause: str) -> None:
        self._cause, grace = cause, 0
        if self.stored[CS] & INTERRUPT:
            self._state |= FLAG
            grace = duration_of(GRACE_BUS_CYCLES, self.wiring.hertz() or SLOW_HERTZ)
        self._bite.set(self.wiring.clock.now + grace)

    def _reset_chip(self) -> None:
        if self._test() < LOW_BYTE_TEST:
            raise Crashed(f"The watchdog {self.wiring.name} {self._cause}, and reset the chip.")
        self._restart_chip()

    def signal(self) -> None:
        control = self.stored[CS]
        hertz = self.wiring.hertz() if field(control, 8, 2) == BUS_CLOCK else SLOW_HERTZ
        self._ticker.set_rate(hertz * self._is_counting(), 256 if control & PRESCALED else 1)
        self.alarm.set(self._ticker.time_after(self._limit() - self._count))
        self.wiring.interrupts[0](bool(self._state & FLAG))

    def read(self, offset: int) -> int:
        if offset == CNT:
            self.refresh()
            return self._count << 8 * (self._test() == HIGH_BYTE_TEST) & 0xFFFF
        return super().read(offset) | self._state * (offset == CS)

    def write(self, offset: int, value: int) -> None:
        if offset == CNT:
            self._take_key(value)
        elif offset == CS:
            self._state &= ~(value & FLAG)
            if self._state & UNLOCKED:
                self.stored[CS] = value & 0xFFFF & ~(RECONFIGURED | UNLOCKED | FLAG)
                self._count, self._state = 0, self._state & FLAG | RECONFIGURED
        else:
            super().write(offset, value & 0xFFFF if self._state & UNLOCKED else self.read(offset))

    def _take_key(self, key: int) -> None:
        if not self.stored[CS] & WHOLE_KEYS:
            if self._half_key is None:
                self._half_key = key & 0xFFFF
                return
            key, self._half_key = (key & 0xFFFF) << 16 | self._half_key, None
        if key == UNLOCK:
            if self.stored[CS] & UPDATE:
                self._state = self._state & FLAG | UNLOCKED
        elif not self._is_counting():
            return
        elif key != REFRESH:
            self._expire(f"got the wrong key 0x{key:08X}")
        elif self.stored[CS] & WINDOW and self._count < self.stored[WIN]:
            self._expire("was refreshed before its window opened")
        else:
            self._count = 0
