"""As much of the DWT as timing code uses."""

from collections.abc import Callable

from ..device import WORD, Device

CONTROL, COUNT, UNLOCK = 0x000, 0x004, 0xFB0


class CycleCounter(Device):
    def __init__(self, clock: Callable[[], int], note_unsteady: Callable[[], None]) -> None:
        super().__init__({CONTROL: 0, COUNT: 0, UNLOCK: 0})
        self._clock, self._note_unsteady = clock, note_unsteady
        self._seen_at = 0

    def _catch_up(self) -> None:
        now = self._clock()
        if self.stored[CONTROL] & 1:
            self.stored[COUNT] = self.stored[COUNT] + now - self._seen_at & WORD
        self._seen_at = now

    def read(self, offset: int) -> int:
        self._note_unsteady()
        self._catch_up()
        return super().read(offset)

    def write(self, offset: int, value: int) -> None:
        self._catch_up()
        super().write(offset, value)
