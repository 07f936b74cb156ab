"""Semaphores between the cores. Linux takes none."""

from ..device import Device

GATES, RESET = range(0x40), 0x42
RESET_STATE, RESET_KEYS = 1 << 12, (0xE2, 0x1D)


class Sema42(Device):
    def __init__(self) -> None:
        super().__init__({})
        self._gates = bytearray(len(GATES))
        self._is_resetting = False

    def load(self, offset: int, size: int) -> int:
        if offset in GATES:
            return int.from_bytes(self._gates[offset : offset + size], "little")
        return RESET_STATE * self._is_resetting if offset == RESET else super().load(offset, size)

    def store(self, offset: int, size: int, value: int) -> None:
        if offset in GATES:
            # A gate opens, or closes if it is open, and only to a write of one byte.
            if size == 1 and not (value and self._gates[offset]):
                self._gates[offset] = value & 0xF
        elif offset == RESET:
            key, gate = value >> 8 & 0xFF, value & 0xFF
            if self._is_resetting and key == RESET_KEYS[1]:
                # The gates of a word lie in reverse.
                for each in [gate ^ 3] if gate in GATES else GATES:
                    self._gates[each] = 0
            self._is_resetting = key == RESET_KEYS[0]
        else:
            super().store(offset, size, value)
