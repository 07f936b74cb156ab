"""RPMsg as Linux's imx_rproc, virtio_rpmsg_bus, rpmsg_ns and rpmsg_char drivers speak it."""

import struct

from ..imx93.messaging_unit import MessagingUnit
from ..memory import Memory
from .vring import DEVICE_WRITES, Vring

# The resource table.
TABLE_COUNT, TABLE_OFFSETS = 4, 16
VDEV = struct.Struct("<6I2B2x")
VDEV_TYPE, VIRTIO_RPMSG = 3, 7
VDEV_GUEST_FEATURES, VDEV_STATUS = 16, 24
VRING = struct.Struct("<5I")
VRING_NOTIFY_ID = 12
NAME_SERVICE_FEATURE = 1
DRIVER_READY = 0x07

KICK_CHANNEL = 1
BUFFER_BYTES, MOST_BUFFERS = 512, 256
HEADER = struct.Struct("<3I2H")
ANNOUNCEMENT = struct.Struct("<32s2I")
NAME_SERVICE, FIRST_ENDPOINT = 53, 1024
DESTROY = 1
CHARACTER_DEVICE = "rpmsg-raw"


def find_vdev(memory: Memory, table: int) -> int | None:
    """The address of the first RPMsg device in a resource table that is known to be sound."""
    (count,) = struct.unpack("<I", memory.read(table + TABLE_COUNT, 4))
    for (offset,) in struct.iter_unpack("<I", memory.read(table + TABLE_OFFSETS, 4 * count)):
        if struct.unpack("<2I", memory.read(table + offset, 8)) == (VDEV_TYPE, VIRTIO_RPMSG):
            return int(table + offset)
    return None


class Rpmsg:
    """Linux with a program that has the firmware's /dev/rpmsgN open."""

    def __init__(self, memory: Memory, unit: MessagingUnit, vdev: int, pool: int) -> None:
        self._memory, self._unit = memory, unit
        self._features = VDEV.unpack(memory.read(vdev, VDEV.size))[3] & NAME_SERVICE_FEATURE
        self._rings = [self._open_ring(vdev + VDEV.size + VRING.size * index, index) for index in (0, 1)]
        self._incoming, self._outgoing = self._rings
        count = min(self._incoming.length, MOST_BUFFERS)
        buffers = range(pool, pool + 2 * count * BUFFER_BYTES, BUFFER_BYTES)
        self._unused = list(reversed(buffers[count:]))
        #: The firmware's address, once it has announced the channel.
        self.peer: int | None = None
        self.received: list[bytes] = []
        self.kernel_log: list[str] = []

        for buffer in buffers[:count]:
            self._incoming.offer(buffer, BUFFER_BYTES, DEVICE_WRITES)
        self._outgoing.suppress_interrupts()
        memory.write(vdev + VDEV_GUEST_FEATURES, struct.pack("<I", self._features))
        memory.write(vdev + VDEV_STATUS, bytes([DRIVER_READY]))
        unit.listeners[KICK_CHANNEL] = self._drain
        self._kick(self._incoming)

    def _open_ring(self, entry: int, notify_id: int) -> Vring:
        self._memory.write(entry + VRING_NOTIFY_ID, struct.pack("<I", notify_id))
        return Vring(self._memory, *VRING.unpack(self._memory.read(entry, VRING.size))[:3])

    def _kick(self, ring: Vring) -> None:
        if ring.wants_kick():
            self._unit.post(KICK_CHANNEL, self._rings.index(ring) << 16)

    def send(self, message: bytes) -> bool:
        """False while there is no channel, or the firmware holds every buffer."""
        if self.peer is None:
            return False
        free = (self._unused.pop(), 0) if self._unused else self._outgoing.take()
        if free is None:
            return False
        packet = HEADER.pack(FIRST_ENDPOINT, self.peer, 0, len(message), 0) + message
        self._memory.write(free[0], packet)
        self._outgoing.offer(free[0], len(packet))
        self._kick(self._outgoing)
        return True

    def _drain(self) -> None:
        """Any word from the firmware has Linux look at the rings."""
        has_refilled = False
        while used := self._incoming.take():
            buffer, size = used
            _, destination, _, length, _ = HEADER.unpack(self._memory.read(buffer, HEADER.size))
            if not HEADER.size + length <= size <= BUFFER_BYTES:
                # The kernel loses the buffer too.
                self.kernel_log.append(f"inbound msg too big: ({size}, {length})")
                break
            self._deliver(destination, self._memory.read(buffer + HEADER.size, length))
            self._incoming.offer(buffer, BUFFER_BYTES, DEVICE_WRITES)
            has_refilled = True
        if has_refilled:
            self._kick(self._incoming)

    def _deliver(self, destination: int, message: bytes) -> None:
        if destination == NAME_SERVICE and self._features:
            self._follow_announcement(message)
        elif destination == FIRST_ENDPOINT and self.peer is not None:
            self.received.append(message)
        else:
            self.kernel_log.append(f"msg received with no recipient (address {destination})")

    def _follow_announcement(self, message: bytes) -> None:
        if len(message) != ANNOUNCEMENT.size:
            self.kernel_log.append(f"malformed ns msg ({len(message)})")
            return
        padded, address, flags = ANNOUNCEMENT.unpack(message)
        name = padded[:-1].partition(b"\0")[0].decode(errors="replace")
        self.kernel_log.append(
            f"{'destroy' if flags & DESTROY else 'creat'}ing channel {name} addr {address:#x}"
        )
        if name != CHARACTER_DEVICE:
            return
        if not flags & DESTROY and self.peer is None:
            self.peer = address
        elif flags & DESTROY and self.peer == address:
            self.peer = None
