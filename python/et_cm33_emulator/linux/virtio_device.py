"""RPMsg as Linux's virtio_rpmsg_bus and rpmsg_ns drivers speak it."""

import struct
from collections.abc import Callable
from typing import NamedTuple

from ..memory import Memory
from .vring import DEVICE_WRITES, Vring

# The resource table.
TABLE_OFFSETS = 16
VDEV = struct.Struct("<6I2B2x")
VDEV_TYPE, VIRTIO_RPMSG = 3, 7
VDEV_GUEST_FEATURES, VDEV_STATUS = 16, 24
VRING = struct.Struct("<5I")
NAME_SERVICE_FEATURE = 1
DRIVER_READY = 0x07

BUFFER_BYTES, MOST_BUFFERS = 512, 256
HEADER = struct.Struct("<3I2H")
ANNOUNCEMENT = struct.Struct("<32s2I")
NAME_SERVICE, FIRST_ENDPOINT = 53, 1024
DESTROY = 1


def find_vdevs(memory: Memory, table: int) -> list[int]:
    """The addresses of the RPMsg devices in a resource table."""
    version, count = struct.unpack("<2I", memory.read(table, 8))
    if version != 1:
        return []
    offsets = struct.unpack(f"<{count}I", memory.read(table + TABLE_OFFSETS, 4 * count))
    entries = (table + offset for offset in offsets)
    return [at for at in entries if struct.unpack("<2I", memory.read(at, 8)) == (VDEV_TYPE, VIRTIO_RPMSG)]


class Inbox(NamedTuple):
    """What the host has yet to fetch."""

    messages: list[bytes]
    log: list[str]


class Channel(NamedTuple):
    name: str
    #: The firmware's address, and Linux's.
    peer: int
    own: int


class VirtioDevice:
    """Two rings, and the channels that the firmware has announced on them."""

    def __init__(
        self,
        memory: Memory,
        post: Callable[[int], None],
        inbox: Inbox,
        entry: int,
        first_id: int,
        rings: list[int],
        buffers: int,
    ) -> None:
        self._memory, self._post, self._inbox = memory, post, inbox
        self._entry, self._first_id = entry, first_id
        self._features = VDEV.unpack(self._memory.read(entry, VDEV.size))[3] & NAME_SERVICE_FEATURE
        self._shapes: list[tuple[int, int, int]] = []
        for index, address in enumerate(rings):
            ring = entry + VDEV.size + VRING.size * index
            _, alignment, length, _, reserved = VRING.unpack(self._memory.read(ring, VRING.size))
            self._memory.write(ring, VRING.pack(address, alignment, length, first_id + index, reserved))
            self._shapes.append((address, alignment, length))
        self._pool = buffers
        self.channels: list[Channel] = []

    def probe(self) -> None:
        self._incoming, self._outgoing = self._rings = [Vring(self._memory, *each) for each in self._shapes]
        count = min(self._incoming.length, MOST_BUFFERS)
        buffers = range(self._pool, self._pool + 2 * count * BUFFER_BYTES, BUFFER_BYTES)
        self._unused = list(reversed(buffers[count:]))
        for buffer in buffers[:count]:
            self._incoming.offer(buffer, BUFFER_BYTES, DEVICE_WRITES)
        self._outgoing.suppress_interrupts()
        self._memory.write(self._entry + VDEV_GUEST_FEATURES, struct.pack("<I", self._features))
        self._memory.write(self._entry + VDEV_STATUS, bytes([DRIVER_READY]))
        self._kick(self._incoming)

    def _kick(self, ring: Vring) -> None:
        if ring.wants_kick():
            self._post(self._first_id + self._rings.index(ring) << 16)

    def send(self, channel: Channel, message: bytes) -> bool:
        free = (self._unused.pop(), 0) if self._unused else self._outgoing.take()
        if free is None:
            return False
        packet = HEADER.pack(channel.own, channel.peer, 0, len(message), 0) + message
        self._memory.write(free[0], packet)
        self._outgoing.offer(free[0], len(packet))
        self._kick(self._outgoing)
        return True

    def drain(self) -> None:
        has_refilled = False
        while used := self._incoming.take():
            buffer, size = used
            _, destination, _, length, _ = HEADER.unpack(self._memory.read(buffer, HEADER.size))
            if not HEADER.size + length <= size <= BUFFER_BYTES:
                # The kernel loses the buffer too.
                self._inbox.log.append(f"inbound msg too big: ({size}, {length})")
                break
            self._deliver(destination, self._memory.read(buffer + HEADER.size, length))
            self._incoming.offer(buffer, BUFFER_BYTES, DEVICE_WRITES)
            has_refilled = True
        if has_refilled:
            self._kick(self._incoming)

    def _deliver(self, destination: int, message: bytes) -> None:
        if destination == NAME_SERVICE and self._features:
            self._follow_announcement(message)
        elif any(channel.own == destination for channel in self.channels):
            self._inbox.messages.append(message)
        else:
            self._inbox.log.append(f"msg received with no recipient (address {destination})")

    def _follow_announcement(self, message: bytes) -> None:
        log = self._inbox.log
        if len(message) != ANNOUNCEMENT.size:
            log.append(f"malformed ns msg ({len(message)})")
            return
        padded, address, flags = ANNOUNCEMENT.unpack(message)
        name = padded[:-1].partition(b"\0")[0].decode(errors="replace")
        log.append(f"{'destroy' if flags & DESTROY else 'creat'}ing channel {name} addr {address:#x}")
        others = [channel for channel in self.channels if (channel.name, channel.peer) != (name, address)]
        if flags & DESTROY:
            self.channels = others
        elif others == self.channels:
            taken = {channel.own for channel in others}
            own = min(set(range(FIRST_ENDPOINT, FIRST_ENDPOINT + len(taken) + 1)) - taken)
            self.channels.append(Channel(name, address, own))
