"""Takes an access to the block that answers it, from the core or from eDMA."""

from collections.abc import Callable
from contextlib import suppress

from ..device import Device, NoRegister
from ..memory import Bytes, Memory
from .address_map import PERIPHERALS, SECURE_ALIAS, block_at, explain_stray

PAGE_BITS = 10
#: Where other masters see ITCM and DTCM, and where the core does.
TCM_WINDOWS = {range(0x201E0000, 0x20200000): 0x0FFE0000, range(0x20200000, 0x20220000): 0x20000000}


class StandIn(Device):
    """Keeps what is written, but for the registers that the user has fixed and those that `model` has."""

    def __init__(self, fixed: dict[int, int], model: Device) -> None:
        super().__init__({})
        self._fixed, self._model = fixed, model

    def read(self, offset: int) -> int:
        with suppress(NoRegister):
            if offset not in self._fixed and offset not in self.stored:
                return self._model.read(offset)
        return self._fixed.get(offset, self.stored.get(offset, 0))

    def write(self, offset: int, value: int) -> None:
        try:
            self._model.write(offset, value)
            self.stored.pop(offset, None)
        except NoRegister:
            self.stored[offset] = value


class Bus(Device):
    """It spans `PERIPHERALS`. A block is made when it is first used, as a firmware uses few."""

    def __init__(self, makers: dict[str, Callable[[], Device]]) -> None:
        super().__init__({})
        self._makers = makers
        self.devices: dict[str, Device] = {}
        self._pages: dict[int, tuple[Device, int]] = {}

    def stand_in(self, name: str, fixed: dict[int, int]) -> None:
        model = self._makers[name]() if name in self._makers else Device({})
        self._makers[name] = lambda: StandIn(fixed, model)

    def device(self, name: str) -> Device:
        if name not in self.devices:
            self.devices[name] = self._makers[name]()
        return self.devices[name]

    def _open_page(self, offset: int) -> tuple[Device, int]:
        block = block_at(PERIPHERALS.start + offset)
        if block is None or block.name not in self._makers:
            raise NoRegister
        start = block.addresses.start - PERIPHERALS.start + (offset & SECURE_ALIAS)
        page = self._pages[offset >> PAGE_BITS] = self.device(block.name), start
        return page

    def load(self, offset: int, size: int) -> int:
        device, start = self._pages.get(offset >> PAGE_BITS) or self._open_page(offset)
        return device.load(offset - start, size)

    def store(self, offset: int, size: int, value: int) -> None:
        device, start = self._pages.get(offset >> PAGE_BITS) or self._open_page(offset)
        device.store(offset - start, size, value)


class DmaPort:
    """A channel of eDMA on the bus. It finds the TCMs at the core's addresses too."""

    def __init__(self, memory: Memory, bus: Bus, name: str) -> None:
        self._memory, self._bus, self._name = memory, bus, name

    def is_ram(self, address: int) -> bool:
        return address not in PERIPHERALS

    def _ram(self, action: str, address: int, size: int) -> Bytes:
        for window, origin in TCM_WINDOWS.items():
            if address in window:
                address += origin - window.start
        found = self._memory.find(address, size)
        if found is None:
            first_is_ram = self._memory.find(address, 1) is not None
            raise explain_stray(self._name, action, address + (size - 1) * first_is_ram)
        return found

    def read(self, address: int, size: int) -> bytes:
        if address not in PERIPHERALS:
            return self._ram("read", address, size).tobytes()
        if size > 4:
            return self.read(address, 4) + self.read(address + 4, size - 4)
        try:
            return self._bus.load(address - PERIPHERALS.start, size).to_bytes(size, "little")
        except NoRegister:
            raise explain_stray(self._name, "read", address) from None

    def write(self, address: int, data: bytes) -> None:
        if address not in PERIPHERALS:
            self._ram("wrote to", address, len(data)).data[:] = data
            return
        try:
            for start in range(0, len(data), 4):
                word = data[start : start + 4]
                self._bus.store(
                    address + start - PERIPHERALS.start, len(word), int.from_bytes(word, "little")
                )
        except NoRegister:
            raise explain_stray(self._name, "wrote to", address) from None
