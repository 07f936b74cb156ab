"""Puts the core, the peripherals and the world outside together."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from ..core.core import Core
from ..device import Device
from ..endings import Crashed
from ..memory import Memory
from ..world.world import Json, World
from .address_map import PERIPHERALS, explain_stray
from .bus import Bus, DmaPort
from .caches import Caches
from .clocks import M33_ROOT, ClockController
from .console import CONSOLE, Console
from .edma import Edma
from .evk import ON_THE_EVK
from .gpio import Gpio
from .lpi2c import Lpi2c
from .lpit import Lpit
from .lpspi import Lpspi
from .lptmr import Lptmr
from .messaging_unit import MessagingUnit
from .npu import Npu
from .pdm import Pdm
from .peripheral import DmaRequest, Peripheral, Wiring
from .power import PowerController
from .sai import Sai
from .sema42 import Sema42
from .tpm import Tpm
from .tstmr import Tstmr
from .uart import Uart
from .watchdog import Watchdog
from .wiring_table import CONNECTIONS

INTERRUPTS, PRIORITY_BITS = 268, 3
MESSAGE_INTERRUPT, NPU_INTERRUPT = 21, 178
NPU_ROOTS = (67, 68)
PIN_REGISTERS = range(0, 0x600, 4)
RESET_MASK, SCRATCH_REGISTERS = 0x18, range(0x54, 0xA0, 4)


class Chip:
    def __init__(self, memory: Memory, vector_table: int, stimuli: Json) -> None:
        self.core = Core(memory, vector_table, INTERRUPTS, PRIORITY_BITS)
        self.core.outside_interrupts = {*CONNECTIONS[CONSOLE].interrupts, MESSAGE_INTERRUPT}
        self.core.stray = partial(explain_stray, "The firmware")
        self.world = World(self.core.clock, stimuli, ON_THE_EVK)
        self._memory = memory
        self._requests: defaultdict[str, dict[int, DmaRequest]] = defaultdict(lambda: defaultdict(DmaRequest))
        self._clocks = clocks = ClockController(self._follow_clocks)
        drive = self.core.nvic.drive
        self.npu = Npu(
            memory,
            partial(drive, NPU_INTERRUPT),
            lambda: all(map(clocks.is_running, NPU_ROOTS)),
            self.core.clock,
        )
        self.messaging_unit = MessagingUnit(partial(drive, MESSAGE_INTERRUPT))
        self._bus = Bus(
            {
                **{name: partial(self._make, name) for name in CONNECTIONS},
                **dict.fromkeys(("SEMA42_1", "SEMA42_2"), Sema42),
                "MU1": lambda: self.messaging_unit,
                "IOMUXC1": lambda: Device(dict.fromkeys(PIN_REGISTERS, 0)),
                "XCACHE": Caches,
                "CCM": lambda: clocks,
                "PLL": lambda: clocks.plls,
                "SRC": lambda: Device(dict.fromkeys((RESET_MASK, *SCRATCH_REGISTERS), 0)),
                "GPC_CM33": PowerController,
                "NPU": lambda: self.npu,
            }
        )
        for name, fixed in self.world.stand_ins.items():
            self._bus.stand_in(name, fixed)
        self.console = Console(partial(self._bus.device, CONSOLE))
        self.core.cpu.attach(PERIPHERALS.start, len(PERIPHERALS), self._bus)

    def _make(self, name: str) -> Device:
        root, gate, interrupts, dma, requests = CONNECTIONS[name]
        wiring = Wiring(
            name,
            self.core.clock,
            self.world,
            partial(self._clocks.hertz, root, gate),
            [partial(self.core.nvic.drive, interrupt) for interrupt in interrupts],
            [self._requests[dma][number] for number in requests],
        )
        edma = partial(Edma, sources=self._requests[name], port_for=partial(DmaPort, self._memory, self._bus))
        kinds: dict[str, Callable[[Wiring], Device]] = {
            "GPIO": Gpio,
            "LPIT": Lpit,
            "LPTMR": Lptmr,
            "TPM": Tpm,
            "TSTMR": Tstmr,
            "WDOG": partial(Watchdog, restart_chip=self._restart),
            "LPUART": partial(Uart, on_output=partial(self.console.add, name)),
            "LPI2C": Lpi2c,
            "LPSPI": Lpspi,
            "PDM": Pdm,
            "SAI1": partial(Sai, depth=32),
            "SAI": partial(Sai, depth=128),
            "DMA3": partial(edma, channels=31, has_multiplexer=False),
            "DMA4": partial(edma, channels=64, has_multiplexer=True),
        }
        device = (kinds.get(name) or kinds[name[:-1]])(wiring)
        if isinstance(device, Peripheral):
            device.refresh()
        return device

    def _peripherals(self) -> list[Peripheral]:
        return [device for device in self._bus.devices.values() if isinstance(device, Peripheral)]

    def _follow_clocks(self) -> None:
        hertz = self._clocks.hertz(M33_ROOT)
        if not hertz:
            raise Crashed("The firmware stopped the clock of its own core.")
        self.core.clock.set_core_hertz(hertz)
        for peripheral in self._peripherals():
            peripheral.refresh()

    def _restart(self) -> None:
        for peripheral in self._peripherals():
            peripheral.reset()
            peripheral.refresh()
        self.core.request_restart()
