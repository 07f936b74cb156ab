"""Where each device lies, and which interrupt it raises."""

from functools import partial

from ..core.core import Core
from ..device import Device
from ..memory import Memory
from .caches import Caches
from .clocks import ClockController, Plls
from .messaging_unit import MessagingUnit
from .npu import Npu
from .uart import Uart

INTERRUPTS, PRIORITY_BITS = 268, 3
CONSOLE_INTERRUPT, MESSAGE_INTERRUPT, NPU_INTERRUPT = 20, 21, 178
NPU_ROOTS = (67, 68)
SECURE_ALIAS = 0x10000000
PIN_REGISTERS = range(0, 0x600, 4)


class Chip:
    def __init__(self, memory: Memory, vector_table: int) -> None:
        self.core = Core(memory, vector_table, INTERRUPTS, PRIORITY_BITS)
        self.core.outside_interrupts = {CONSOLE_INTERRUPT, MESSAGE_INTERRUPT}
        drive = self.core.nvic.drive
        #: LPUART2, which the SDK's examples print on. LPUART1 is Linux's.
        self.console = Uart(partial(drive, CONSOLE_INTERRUPT))
        clocks = ClockController()
        self.npu = Npu(memory, partial(drive, NPU_INTERRUPT), lambda: all(map(clocks.is_running, NPU_ROOTS)))
        self.messaging_unit = MessagingUnit(partial(drive, MESSAGE_INTERRUPT))
        devices = [
            (0x44220000, 0x1000, self.messaging_unit),
            (0x44390000, 0x1000, self.console),
            (0x443C0000, 0x1000, Device(dict.fromkeys(PIN_REGISTERS, 0))),
            (0x44400000, 0x1000, Caches()),
            (0x44450000, 0x10000, clocks),
            (0x44481000, 0x1000, Plls()),
            (0x4A900000, 0x1000, self.npu),
        ]
        for address, size, device in devices:
            for alias in (address, address + SECURE_ALIAS):
                self.core.cpu.attach(alias, size, device)
