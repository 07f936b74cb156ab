"""What the NPU can address: eight regions of the system's memory, and its own RAM."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .commands import Registers
from .errors import BusError

Bytes = NDArray[np.uint8]
Values = NDArray[np.int64]

INTERNAL_BYTES = 48 * 1024


class Memory(Protocol):
    def view(self, address: int, size: int) -> Bytes:
        """Those very bytes, writable. Raises BusError for any that the NPU cannot reach."""


@dataclass
class Bus:
    memory: Memory
    # The addresses that the driver has given the regions.
    bases: dict[int, int]
    internal_ram: Bytes

    def external(self, region: int, offset: int, size: int) -> Bytes:
        if region not in self.bases:
            raise BusError(f"the driver gave region {region} no address")
        if offset < 0:
            raise BusError(f"the offset {offset} is before the start of region {region}")
        return self.memory.view(self.bases[region] + offset, size)

    def internal(self, offset: int, size: int) -> Bytes:
        if not 0 <= offset <= INTERNAL_BYTES - size:
            raise BusError(f"{size} bytes at {offset:#x} are outside the NPU's internal RAM")
        return self.internal_ram[offset : offset + size]

    def strided(
        self, region: int, offset: int, dtype: np.dtype[Any], shape: Sequence[int], strides: Sequence[int]
    ) -> NDArray[Any]:
        """A writable array over external memory. A stride is in bytes, and may be negative."""
        reaches = [(count - 1) * stride for count, stride in zip(shape, strides, strict=True)]
        before = -sum(reach for reach in reaches if reach < 0)
        span = self.external(region, offset - before, sum(map(abs, reaches)) + dtype.itemsize)
        return np.ndarray(shape, dtype, span.data, before, strides)

    def constants(self, registers: Registers, name: str) -> bytes:
        """A copy of the WEIGHT or the SCALE stream."""
        region, length = registers[f"{name}_REGION"], registers.field(f"{name}_LENGTH", 0, 32)
        return self.external(region, registers.offset(f"{name}_BASE"), length).tobytes()
