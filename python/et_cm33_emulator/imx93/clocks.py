"""Clock roots, gates and PLLs. They keep their settings, and change the speed of nothing."""

from ..device import Device

ROOTS, ROOT_BYTES, ROOT_STATUS = 95, 0x80, 0x20
ROOT_OFF = 1 << 24
M33_ROOT = 3
#: Half of SYS_PLL_PFD0_DIV2, as the bootloader leaves it.
AT_250_MHZ = 0x101

GATES, FIRST_GATE, GATE_BYTES = 127, 0x8000, 0x40
GATE_DIRECT, GATE_LOW_POWER, GATE_STATUS, GATE_AUTHEN = 0x00, (0x10, 0x14, 0x1C), 0x20, 0x30

PLLS = range(0, 0x500, 0x100)
PLL_CONTROL, PLL_SETTINGS, PLL_STATUS = 0x00, (0x30, 0x40, 0x50, 0x60), 0xF0
PLL_POWERED = PLL_LOCKED = 1


class WithBitAliases(Device):
    """The three words after each register of `aliased` set, clear and toggle its bits."""

    def __init__(self, aliased: dict[int, int], plain: dict[int, int]) -> None:
        super().__init__(aliased | plain)
        self._aliased = set(aliased)

    def read(self, offset: int) -> int:
        return super().read(offset & ~0xF if offset & ~0xF in self._aliased else offset)

    def write(self, offset: int, value: int) -> None:
        register = offset & ~0xF
        if register in self._aliased:
            old = self.stored[register]
            self.stored[register] = (value, old | value, old & ~value, old ^ value)[offset % 0x10 // 4]
        else:
            super().write(offset, value)


class ClockController(WithBitAliases):
    def __init__(self) -> None:
        roots = {root * ROOT_BYTES: AT_250_MHZ * (root == M33_ROOT) for root in range(ROOTS)}
        gate = {GATE_DIRECT: 1, GATE_AUTHEN: 0, **dict.fromkeys(GATE_LOW_POWER, 0)}
        starts = range(FIRST_GATE, FIRST_GATE + GATES * GATE_BYTES, GATE_BYTES)
        super().__init__(roots, {start + at: value for start in starts for at, value in gate.items()})

    def read(self, offset: int) -> int:
        # A change is complete at once, so the status is the setting.
        if offset < FIRST_GATE:
            is_status = offset % ROOT_BYTES == ROOT_STATUS
            return super().read(offset - ROOT_STATUS * is_status)
        return super().read(offset - GATE_STATUS * (offset % GATE_BYTES == GATE_STATUS))

    def is_running(self, root: int) -> bool:
        return not self.stored[root * ROOT_BYTES] & ROOT_OFF


class Plls(WithBitAliases):
    def __init__(self) -> None:
        super().__init__({pll + at: 0 for pll in PLLS for at in (PLL_CONTROL, *PLL_SETTINGS)}, {})

    def read(self, offset: int) -> int:
        if offset - PLL_STATUS in PLLS:
            return PLL_LOCKED * (self.stored[offset - PLL_STATUS + PLL_CONTROL] & PLL_POWERED)
        return super().read(offset)
