"""The registers that the driver sees, and the job that it starts."""

import numpy as np

from .commands import Registers, read_commands
from .convolution import convolve, convolve_depthwise
from .dma import transfer
from .elementwise import operate
from .errors import BadCommand, Fault, Unsupported
from .memory import INTERNAL_BYTES, Bus, Memory
from .modes import Cores, select
from .pooling import pool

ID, STATUS, CMD, RESET, QBASE, QREAD, QSIZE, PROT, CONFIG = (
    0x00,
    0x04,
    0x08,
    0x0C,
    0x10,
    0x18,
    0x20,
    0x24,
    0x28,
)
# Eight addresses of two words each, as QBASE is one.
BASES = range(0x80, 0xC0, 8)
# QCONFIG, REGIONCFG and the four AXI_LIMITs change only how fast the bus is.
BUS_SETTINGS = (0x1C, 0x3C, 0x40, 0x44, 0x48, 0x4C)
STORED = {QBASE, QBASE + 4, QSIZE, *BUS_SETTINGS, *BASES, *(base + 4 for base in BASES)}
# An Ethos-U65 with 256 MACs and 48 KiB of internal RAM, as the i.MX 93 has.
IDENTITY = {ID: 0x10066001, CONFIG: 0x10003008}

CMD_START, CMD_CLEAR_INTERRUPT, CMD_CLOCK_AND_POWER = 0x1, 0x2, 0xC
STATUS_INTERRUPT, STATUS_END_REACHED = 1 << 1, 1 << 5


def _unknown_register(offset: int) -> Unsupported:
    is_monitor = 0x180 <= offset < 0x400
    return Unsupported("the performance counters" if is_monitor else f"the register at offset {offset:#x}")


class EthosU65:
    """A start runs the whole stream at once."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        #: Of the last job.
        self.multiplications = 0
        self._reset(0)

    def _reset(self, protection: int) -> None:
        # Why STATUS shows an error.
        self.problem: str | None = None
        self._values = {**IDENTITY, STATUS: 0, CMD: CMD_CLOCK_AND_POWER, RESET: 0, QREAD: 0, PROT: protection}
        self._internal_ram = np.full(INTERNAL_BYTES, 0xA5, np.uint8)

    @property
    def interrupt(self) -> bool:
        return bool(self._values[STATUS] & STATUS_INTERRUPT)

    def read(self, offset: int) -> int:
        if offset not in self._values and offset not in STORED:
            raise _unknown_register(offset)
        return self._values.get(offset, 0)

    def write(self, offset: int, value: int) -> None:
        if offset == RESET:
            self._reset(value & 3)
        elif offset == CMD:
            self._values[CMD] = value & CMD_CLOCK_AND_POWER
            if value & CMD_CLEAR_INTERRUPT:
                self._values[STATUS] &= ~STATUS_INTERRUPT
            # After an error, only a reset makes the NPU work again.
            if value & CMD_START and self.problem is None:
                self._start()
        elif offset in STORED:
            self._values[offset] = value
        else:
            raise _unknown_register(offset)

    def _address(self, offset: int) -> int:
        return self.read(offset + 4) << 32 | self.read(offset)

    def _start(self) -> None:
        self._values[QREAD] = self.multiplications = 0
        try:
            status = self._run_stream()
        except Fault as fault:
            self.problem = f"{fault} (at byte {self._values[QREAD]} of the command stream)"
            status = fault.status
        self._values[STATUS] = status | STATUS_INTERRUPT

    def _run_stream(self) -> int:
        """Runs each operation whole before the next, so waits and block dependencies have no effect."""
        bases = {region: self._address(base) for region, base in enumerate(BASES) if base in self._values}
        bus, registers = Bus(self._memory, bases, self._internal_ram), Registers()
        stream = self._memory.view(self._address(QBASE), self.read(QSIZE)).tobytes()
        for name, value, end in read_commands(stream):
            self._values[QREAD] = end
            if name == "OP_STOP":
                return value << 16 | (STATUS_END_REACHED if end == len(stream) else 0)
            if name.startswith("OP_"):
                self.multiplications += _execute(name, value, registers, bus)
            else:
                registers[name] = value
        raise BadCommand("the stream ends without a STOP")


def _execute(name: str, parameter: int, registers: Registers, bus: Bus) -> int:
    """Returns how many multiplications it takes."""
    select(Cores, registers.get("PARALLEL_MODE", 0))
    match name:
        case "OP_CONV":
            return convolve(registers, bus)
        case "OP_DEPTHWISE":
            return convolve_depthwise(registers, bus)
        case "OP_POOL":
            pool(parameter, registers, bus)
        case "OP_ELEMENTWISE":
            operate(parameter, registers, bus)
        case "OP_DMA_START":
            transfer(registers, bus)
        case "OP_IRQ" | "OP_PMU_MASK":
            raise Unsupported(f"the command NPU_{name}")
    return 0
