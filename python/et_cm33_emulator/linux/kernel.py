"""Linux's imx_rproc driver, with a program that talks to the firmware."""

from functools import partial
from typing import Any

from ..clock import SECOND, Clock
from ..imx93.messaging_unit import MessagingUnit
from ..memory import Memory
from .virtio_device import Channel, Inbox, VirtioDevice, find_vdevs

KICK_CHANNEL = 1
CHARACTER_DEVICE = "rpmsg-raw"
#: `fsl,startup-delay-ms` in NXP's device trees: from the core's start until Linux probes its devices.
STARTUP_DELAY = SECOND // 2


class Kernel:
    """The program reads every channel, and writes to one."""

    def __init__(self, memory: Memory, unit: MessagingUnit, clock: Clock, setup: dict[str, Any]) -> None:
        self.inbox = Inbox([], [])
        self._memory, self._kick, self._setup = memory, partial(unit.post, KICK_CHANNEL), setup
        self._devices = [] if setup["attaches"] else self._read_table()
        self._is_up = False
        unit.listeners[KICK_CHANNEL] = self._drain
        clock.after(STARTUP_DELAY, self._probe)

    def _read_table(self) -> list[VirtioDevice]:
        entries = zip(find_vdevs(self._memory, self._setup["table"]), self._setup["devices"], strict=False)
        return [
            VirtioDevice(self._memory, self._kick, self.inbox, entry, 2 * index, **places)
            for index, (entry, places) in enumerate(entries)
        ]

    def _probe(self) -> None:
        if self._setup["attaches"]:
            self.inbox.log.append("attaching, as after U-Boot's bootaux: the ELF's first table has no device")
            self._devices = self._read_table()
        self._is_up = True
        for device in self._devices:
            device.probe()

    def _drain(self) -> None:
        """Any word from the firmware has Linux look at every ring."""
        for device in self._devices if self._is_up else ():
            device.drain()

    def _open_channels(self) -> list[tuple[VirtioDevice, Channel]]:
        """The best first: NXP's firmware keeps the first device for the system's own services."""
        found = [(device, channel) for device in reversed(self._devices) for channel in device.channels]
        return sorted(found, key=lambda each: each[1].name != CHARACTER_DEVICE)

    @property
    def is_open(self) -> bool:
        return bool(self._open_channels())

    def send(self, message: bytes) -> bool:
        """False while there is no channel, or the firmware holds every buffer."""
        return any(device.send(channel, message) for device, channel in self._open_channels()[:1])
