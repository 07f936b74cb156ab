"""The controllers of the core's two caches. Nothing is cached, so each command is complete at once."""

from ..device import Device

CONTROL, LINE_CONTROL, SEARCH_ADDRESS = 0x0, 0x4, 0x8
BUSY = {CONTROL: 1 << 31, LINE_CONTROL: 1, SEARCH_ADDRESS: 1}
CACHES = (0x000, 0x800)


class Caches(Device):
    def __init__(self) -> None:
        super().__init__({cache + register: 0 for cache in CACHES for register in BUSY})

    def read(self, offset: int) -> int:
        return super().read(offset) & ~BUSY[offset & 0xF]
