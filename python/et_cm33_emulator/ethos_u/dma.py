"""Copies within external memory, such as weights into a buffer, and of tables into internal RAM."""

from .commands import Registers
from .errors import BadCommand
from .memory import Bus
from .modes import DmaShape, DmaTarget, select


def transfer(registers: Registers, bus: Bus) -> None:
    for end in ("SRC", "DST"):
        select(DmaShape, registers.field(f"DMA0_{end}_REGION", 9, 2))
    if registers.field("DMA0_SRC_REGION", 8):
        raise BadCommand("a DMA cannot read internal RAM")
    length, offset = registers.field("DMA0_LEN", 0, 40), registers.offset("DMA0_DST")
    source = bus.external(registers["DMA0_SRC_REGION"], registers.offset("DMA0_SRC"), length)
    if select(DmaTarget, registers.field("DMA0_DST_REGION", 8)) is DmaTarget.INTERNAL:
        bus.internal(offset, length)[:] = source
    else:
        bus.external(registers["DMA0_DST_REGION"], offset, length)[:] = source
