"""RAM, which the core, the NPU and Linux share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .endings import UnknownAddress

Bytes = NDArray[np.uint8]

# No byte is 0. As a pointer it causes a bus fault, and as code it is an undefined instruction.
POWER_ON_WORD = 0xFEEDDEAD


@dataclass
class Ram:
    #: Each address at which the core sees it.
    origins: Sequence[int]
    data: Bytes
    npu_reaches: bool

    @staticmethod
    def powered_on(origins: Sequence[int], size: int, npu_reaches: bool) -> "Ram":
        return Ram(origins, np.full(size // 4, POWER_ON_WORD, "<u4").view(np.uint8), npu_reaches)


class Memory:
    def __init__(self, rams: Sequence[Ram]) -> None:
        self.rams = rams

    def find(self, address: int, size: int) -> Bytes | None:
        """Those very bytes, or None unless one RAM holds them all."""
        for ram in self.rams:
            for origin in ram.origins:
                if origin <= address and address + size <= origin + len(ram.data):
                    return ram.data[address - origin : address - origin + size]
        return None

    def view(self, address: int, size: int) -> Bytes:
        found = self.find(address, size)
        if found is None:
            raise UnknownAddress("points to", address)
        return found

    def read(self, address: int, size: int) -> bytes:
        return self.view(address, size).tobytes()

    def write(self, address: int, data: bytes) -> None:
        self.view(address, len(data))[:] = np.frombuffer(data, np.uint8)
