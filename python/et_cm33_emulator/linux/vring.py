"""The driver's side of a virtio split ring, with one descriptor for each buffer."""

import struct

from ..endings import Crashed
from ..memory import Memory

DESCRIPTOR = struct.Struct("<QIHH")
USED_ENTRY = struct.Struct("<II")
DEVICE_WRITES = 2
NO_INTERRUPT = NO_NOTIFY = 1
# Both rings open with 16 bits of flags and 16 of index.
INDEX, ENTRIES = 2, 4


class Vring:
    def __init__(self, memory: Memory, address: int, alignment: int, length: int) -> None:
        self._memory, self._descriptors, self.length = memory, address, length
        self._available = address + DESCRIPTOR.size * length
        self._used = -(self._available + ENTRIES + 2 * length + 2) // alignment * -alignment
        memory.view(address, self._used + ENTRIES + USED_ENTRY.size * length + 2 - address)[:] = 0
        self._offered = self._taken = 0
        self._free = list(reversed(range(length)))
        self._buffers: dict[int, int] = {}

    def _half(self, address: int) -> int:
        return int.from_bytes(self._memory.read(address, 2), "little")

    def _set_half(self, address: int, value: int) -> None:
        self._memory.write(address, (value & 0xFFFF).to_bytes(2, "little"))

    def suppress_interrupts(self) -> None:
        self._set_half(self._available, NO_INTERRUPT)

    def wants_kick(self) -> bool:
        return not self._half(self._used) & NO_NOTIFY

    def offer(self, buffer: int, size: int, flags: int = 0) -> None:
        head = self._free.pop()
        self._buffers[head] = buffer
        self._memory.write(
            self._descriptors + DESCRIPTOR.size * head, DESCRIPTOR.pack(buffer, size, flags, 0)
        )
        self._set_half(self._available + ENTRIES + 2 * (self._offered % self.length), head)
        self._offered += 1
        self._set_half(self._available + INDEX, self._offered)

    def take(self) -> tuple[int, int] | None:
        """The next buffer that the firmware has given back, and how much of it is used."""
        if self._half(self._used + INDEX) == self._taken & 0xFFFF:
            return None
        entry = self._used + ENTRIES + USED_ENTRY.size * (self._taken % self.length)
        head, size = USED_ENTRY.unpack(self._memory.read(entry, USED_ENTRY.size))
        if head not in self._buffers:
            raise Crashed(
                f"Linux gives up on an RPMsg ring: the firmware returned buffer {head}, which it never had."
            )
        self._taken += 1
        self._free.append(head)
        return self._buffers.pop(head), size
