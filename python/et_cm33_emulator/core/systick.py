"""The core's timer. It is worked out when someone looks, so it is exact and costs nothing in between."""

from collections.abc import Callable

from .nvic import SYS_TICK, Nvic

CONTROL, RELOAD, VALUE, CALIBRATION = REGISTERS = range(0x10, 0x20, 4)
ENABLE, INTERRUPT, CORE_CLOCK, COUNTED = 1, 2, 4, 1 << 16
NO_REFERENCE_CLOCK = 0xC0000000


class SysTick:
    def __init__(self, nvic: Nvic, clock: Callable[[], int], note_unsteady: Callable[[], None]) -> None:
        self._nvic = nvic
        self._clock, self._note_unsteady = clock, note_unsteady
        self._seen_at = 0
        self.reset()

    def reset(self) -> None:
        self._control = self._reload = self._value = 0

    def _until_zero(self) -> int | None:
        if not self._control & ENABLE or self._value == self._reload == 0:
            return None
        return self._value or self._reload + 1

    def catch_up(self) -> bool:
        """Says whether it reached 0."""
        now = self._clock()
        elapsed, self._seen_at = now - self._seen_at, now
        until_zero = self._until_zero()
        if until_zero is None or elapsed == 0:
            return False
        if elapsed < until_zero:
            self._value = until_zero - elapsed
            return False
        self._value = (until_zero - elapsed) % (self._reload + 1)
        self._control |= COUNTED
        if self._control & INTERRUPT:
            self._nvic.pend(SYS_TICK)
        return True

    def until_interrupt(self) -> int | None:
        """In cycles. None when it will change nothing."""
        is_armed = self._control & INTERRUPT and SYS_TICK not in self._nvic.pending
        until_zero = self._until_zero() if is_armed else None
        return until_zero and until_zero - (self._clock() - self._seen_at)

    def read(self, offset: int) -> int:
        self._note_unsteady()
        if offset == CONTROL:
            control, self._control = self._control, self._control & ~COUNTED
            return control | CORE_CLOCK
        return {RELOAD: self._reload, VALUE: self._value, CALIBRATION: NO_REFERENCE_CLOCK}[offset]

    def write(self, offset: int, value: int) -> None:
        if offset == CONTROL:
            self._control = self._control & COUNTED | value & (ENABLE | INTERRUPT)
        elif offset == RELOAD:
            self._reload = value & 0xFFFFFF
        elif offset == VALUE:
            self._value = 0
            self._control &= ~COUNTED
