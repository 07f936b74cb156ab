"""Copies within external memory, such as weights into a buffer, and of tables into internal RAM."""

import numpy as np

from .commands import Registers
from .errors import BadCommand
from .memory import Bus
from .modes import DmaShape, DmaTarget, select


def transfer(registers: Registers, bus: Bus) -> None:
    """The source is one run of bytes. The target is too, or is rows with gaps, or planes of such rows."""
    if registers["DMA0_SRC_REGION"] > 7:
        raise BadCommand("a DMA's source must be one run of bytes in external memory")
    length = registers.offset("DMA0_LEN")
    if length <= 0:
        raise BadCommand(f"a DMA cannot copy {length} bytes")
    dimensions = select(DmaShape, registers.field("DMA0_DST_REGION", 9, 2))
    shape, strides = [length], [1]
    for axis in range(dimensions.value):
        shape.insert(0, registers[f"DMA0_SIZE{axis}"])
        strides.insert(0, length + registers.offset(f"DMA0_SKIP{axis}"))
        length *= shape[0]
    source = bus.external(registers["DMA0_SRC_REGION"], registers.offset("DMA0_SRC"), length)
    offset = registers.offset("DMA0_DST")
    if select(DmaTarget, registers.field("DMA0_DST_REGION", 8)) is DmaTarget.INTERNAL:
        bus.internal(offset, length)[:] = source
    else:
        region = registers.field("DMA0_DST_REGION", 0, 3)
        bus.strided(region, offset, np.dtype(np.uint8), shape, strides)[...] = source.reshape(shape)
