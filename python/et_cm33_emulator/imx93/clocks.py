"""Clock roots, gates and PLLs, and the rates that they give."""

from collections.abc import Callable

from ..device import Device

OSCILLATOR_HERTZ, SLOW_HERTZ = 24_000_000, 32_768
MEGAHERTZ = 1_000_000
AUDIO_PLL, VIDEO_PLL, EXTERNAL = "audio", "video", "external"
# What the values 1 to 3 of a root's multiplexer choose, as a PLL or in MHz. 0 is the oscillator.
Sources = tuple[int | str, int | str, int | str]
USUAL_SOURCES: Sources = (500, 400, VIDEO_PLL)
OTHER_SOURCES: dict[int, Sources] = {
    **dict.fromkeys((7, 68), (1000, 800, 625)),
    **dict.fromkeys(range(16, 22), (1000, AUDIO_PLL, EXTERNAL)),
    **dict.fromkeys((54, 55, 56, 79), (AUDIO_PLL, VIDEO_PLL, EXTERNAL)),
}

ROOTS, ROOT_BYTES, ROOT_STATUS, ROOT_AUTHEN = 95, 0x80, 0x20, 0x30
ROOT_OFF = 1 << 24
M33_ROOT = 3
#: Half of SYS_PLL_PFD0_DIV2, as the bootloader leaves it.
AT_250_MHZ = 0x101

GATES, FIRST_GATE, GATE_BYTES = 127, 0x8000, 0x40
GATE_DIRECT, GATE_OTHER_CORES, GATE_THIS_CORE, GATE_STATUS, GATE_AUTHEN = 0x00, (0x10, 0x14), 0x1C, 0x20, 0x30
FOLLOWS_CORES, ALWAYS_ON = 1 << 2, 4

#: What each source does in the modes of low power, and words that the cores share.
SOURCE_MODES = [0x5000 + 0x40 * source + at for source in range(19) for at in (0x10, 0x14, 0x30)]
SHARED_WORDS = range(0x4800, 0x4900, 0x10)

PLLS = range(0, 0x500, 0x100)
PLL_OFFSETS = {AUDIO_PLL: 0x200, VIDEO_PLL: 0x400}
PLL_CONTROL, PLL_STATUS = 0x00, 0xF0
PLL_SPREAD, PLL_NUMERATOR, PLL_DENOMINATOR, PLL_DIVIDERS = PLL_SETTINGS = range(0x30, 0x70, 0x10)
PLL_POWERED = PLL_LOCKED = 1
PLL_OUTPUT, PLL_BYPASS = 2, 4


class WithBitAliases(Device):
    """The three words after each register of `aliased` set, clear and toggle its bits."""

    def __init__(self, aliased: dict[int, int], plain: dict[int, int], on_change: Callable[[], None]) -> None:
        super().__init__(aliased | plain)
        self._on_change = on_change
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
        self._on_change()


class Plls(WithBitAliases):
    def __init__(self, on_change: Callable[[], None]) -> None:
        super().__init__({pll + at: 0 for pll in PLLS for at in (PLL_CONTROL, *PLL_SETTINGS)}, {}, on_change)

    def read(self, offset: int) -> int:
        if offset - PLL_STATUS in PLLS:
            return PLL_LOCKED * (self.stored[offset - PLL_STATUS + PLL_CONTROL] & PLL_POWERED)
        return super().read(offset)

    def hertz(self, pll: int) -> int:
        control, dividers = self.stored[pll + PLL_CONTROL], self.stored[pll + PLL_DIVIDERS]
        if control & PLL_BYPASS:
            return OSCILLATOR_HERTZ
        if ~control & (PLL_POWERED | PLL_OUTPUT):
            return 0
        denominator = self.stored[pll + PLL_DENOMINATOR] or 1
        numerator = (dividers >> 16 & 0x1FF) * denominator + (self.stored[pll + PLL_NUMERATOR] >> 2)
        before, after = dividers >> 13 & 7 or 1, dividers & 0xFF
        return OSCILLATOR_HERTZ * numerator // (denominator * before * (after + 2 * (after < 2)))


class ClockController(WithBitAliases):
    """Every gate starts open, and every root but the core's on the oscillator."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        roots = {root * ROOT_BYTES + at: 0 for root in range(ROOTS) for at in (0, ROOT_AUTHEN)}
        roots[M33_ROOT * ROOT_BYTES] = AT_250_MHZ
        gate = {
            GATE_DIRECT: 1,
            GATE_THIS_CORE: ALWAYS_ON,
            **dict.fromkeys((GATE_AUTHEN, *GATE_OTHER_CORES), 0),
        }
        starts = range(FIRST_GATE, FIRST_GATE + GATES * GATE_BYTES, GATE_BYTES)
        gates = {start + at: value for start in starts for at, value in gate.items()}
        super().__init__(
            roots | dict.fromkeys(SHARED_WORDS, 0), gates | dict.fromkeys(SOURCE_MODES, 0), on_change
        )
        self.plls = Plls(on_change)

    def read(self, offset: int) -> int:
        # A change is complete at once, so the status is the setting.
        if offset < FIRST_GATE:
            is_status = offset < ROOTS * ROOT_BYTES and offset % ROOT_BYTES == ROOT_STATUS
            return super().read(offset - ROOT_STATUS * is_status)
        if offset % GATE_BYTES == GATE_STATUS and offset - GATE_STATUS in self.stored:
            return self._is_open((offset - FIRST_GATE) // GATE_BYTES)
        return super().read(offset)

    def is_running(self, root: int) -> bool:
        return not self.stored[root * ROOT_BYTES] & ROOT_OFF

    def _is_open(self, gate: int) -> bool:
        start = FIRST_GATE + gate * GATE_BYTES
        if self.stored[start + GATE_AUTHEN] & FOLLOWS_CORES:
            return bool(self.stored[start + GATE_THIS_CORE])
        return bool(self.stored[start + GATE_DIRECT] & 1)

    def hertz(self, root: int, gate: int | None = None) -> int:
        if not self.is_running(root) or gate is not None and not self._is_open(gate):
            return 0
        setting = self.stored[root * ROOT_BYTES]
        source = (OSCILLATOR_HERTZ // MEGAHERTZ, *OTHER_SOURCES.get(root, USUAL_SOURCES))[setting >> 8 & 3]
        if isinstance(source, int):
            hertz = source * MEGAHERTZ
        else:
            hertz = 0 if source == EXTERNAL else self.plls.hertz(PLL_OFFSETS[source])
        return hertz // ((setting & 0xFF) + 1)
