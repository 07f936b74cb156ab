"""What one transfer control descriptor tells a channel of eDMA to move."""

import struct
from dataclasses import dataclass
from typing import Protocol

from ..device import WORD
from .peripheral import field

LAYOUT = struct.Struct("<IhHIiIhHiHH")
START, INTERRUPT_AT_END, INTERRUPT_AT_HALF, STOP_AT_END, SCATTER_GATHER, LINK_AT_END = (
    1 << n for n in range(6)
)
LINKS = 1 << 15
SOURCE_OFFSET, DESTINATION_OFFSET = 1 << 31, 1 << 30
# In CH_ES.
BAD_LINK, BAD_COUNT, BAD_DESTINATION_STEP, BAD_DESTINATION, BAD_SOURCE_STEP, BAD_SOURCE = (
    1 << bit for bit in range(2, 8)
)


class Port(Protocol):
    def is_ram(self, address: int) -> bool: ...

    def read(self, address: int, size: int) -> bytes: ...

    def write(self, address: int, data: bytes) -> None: ...


def stepped(address: int, step: int, modulo: int) -> int:
    """With a modulo, only so many low bits change."""
    mask = (1 << modulo) - 1 if modulo else WORD
    return address & ~mask | address + step & mask


def count_of(iterations: int) -> int:
    return iterations & (0x1FF if iterations & LINKS else 0x7FFF)


@dataclass
class Descriptor:
    source: int = 0
    source_step: int = 0
    attributes: int = 0
    minor_loop: int = 0
    source_adjustment: int = 0
    destination: int = 0
    destination_step: int = 0
    iterations_left: int = 0
    #: Or the address of the next descriptor.
    destination_adjustment: int = 0
    control: int = 0
    iterations: int = 0

    def to_bytes(self) -> bytes:
        return LAYOUT.pack(*vars(self).values())

    @property
    def minor_bytes(self) -> int:
        return self.minor_loop & (0x3FF if self.minor_loop >> 30 else 0x3FFFFFFF)

    def _sizes(self) -> tuple[int, int]:
        return 1 << field(self.attributes, 8, 3), 1 << field(self.attributes, 0, 3)

    def errors(self) -> int:
        reads, writes = self._sizes()
        has_bad_count = not self.minor_bytes or self.minor_bytes % max(reads, writes)
        return (
            BAD_COUNT * bool(has_bad_count or not count_of(self.iterations_left))
            | BAD_SOURCE * bool(self.source % reads)
            | BAD_SOURCE_STEP * bool(self.source_step % reads)
            | BAD_DESTINATION * bool(self.destination % writes)
            | BAD_DESTINATION_STEP * bool(self.destination_step % writes)
            | BAD_LINK * bool(self.control & SCATTER_GATHER and self.destination_adjustment % LAYOUT.size)
        )

    def quiet_loops(self) -> int:
        """How many minor loops come before the next that interrupts, links or ends the major loop."""
        left, half = count_of(self.iterations_left), count_of(self.iterations) // 2
        if self.iterations_left & LINKS:
            return 0
        return max(0, left - 1 - half * bool(self.control & INTERRUPT_AT_HALF and left > half))

    def run_minor_loop(self, port: Port) -> None:
        (reads, writes), size = self._sizes(), self.minor_bytes
        source_modulo, destination_modulo = field(self.attributes, 11, 5), field(self.attributes, 3, 5)
        # Consecutive addresses go in one piece.
        if self.source_step == reads and not source_modulo and port.is_ram(self.source):
            data, self.source = port.read(self.source, size), self.source + size & WORD
        elif not self.source_step and port.is_ram(self.source):
            data = port.read(self.source, reads) * (size // reads)
        else:
            pieces = []
            for _ in range(size // reads):
                pieces.append(port.read(self.source, reads))
                self.source = stepped(self.source, self.source_step, source_modulo)
            data = b"".join(pieces)
        if self.destination_step == writes and not destination_modulo and port.is_ram(self.destination):
            port.write(self.destination, data)
            self.destination = self.destination + size & WORD
        else:
            for start in range(0, size, writes):
                port.write(self.destination, data[start : start + writes])
                self.destination = stepped(self.destination, self.destination_step, destination_modulo)
        self.iterations_left -= 1
        if self.minor_loop >> 30 and count_of(self.iterations_left):
            offset = (field(self.minor_loop, 10, 20) ^ 1 << 19) - (1 << 19)
            if self.minor_loop & SOURCE_OFFSET:
                self.source = stepped(self.source, offset, source_modulo)
            if self.minor_loop & DESTINATION_OFFSET:
                self.destination = stepped(self.destination, offset, destination_modulo)

    def following(self, port: Port) -> "Descriptor":
        """What the channel holds once the major loop is complete."""
        if self.control & SCATTER_GATHER:
            return Descriptor(*LAYOUT.unpack(port.read(self.destination_adjustment & WORD, LAYOUT.size)))
        self.source = stepped(self.source, self.source_adjustment, field(self.attributes, 11, 5))
        self.destination = stepped(
            self.destination, self.destination_adjustment, field(self.attributes, 3, 5)
        )
        self.iterations_left = self.iterations
        return self
