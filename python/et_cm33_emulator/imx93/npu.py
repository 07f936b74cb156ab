"""Connects the Ethos-U65 to the chip's bus and to its interrupt."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..device import Device
from ..endings import Crashed, NotModelled
from ..ethos_u import BusError, EthosU65, Unsupported
from ..memory import Bytes, Memory


class NpuBus:
    def __init__(self, memory: Memory) -> None:
        self._all = memory
        self._reachable = Memory([ram for ram in memory.rams if ram.npu_reaches])

    def view(self, address: int, size: int) -> Bytes:
        found = self._reachable.find(address, size)
        if found is not None:
            return found
        is_tcm = self._all.find(address, size) is not None
        place = "in a TCM, which the NPU cannot reach" if is_tcm else "outside the firmware's memory"
        raise BusError(f"the {size} bytes at 0x{address:08X} are {place}")


class Npu(Device):
    def __init__(
        self, memory: Memory, drive_interrupt: Callable[[bool], None], has_clocks: Callable[[], bool]
    ) -> None:
        super().__init__({})
        self._model = EthosU65(NpuBus(memory))
        self._drive_interrupt = drive_interrupt
        self._has_clocks = has_clocks
        self.jobs = 0
        #: Kept, as the driver resets the NPU after an error.
        self.problem: str | None = None

    def read(self, offset: int) -> int:
        with self._accessing():
            return self._model.read(offset)

    def write(self, offset: int, value: int) -> None:
        was_raised = self._model.interrupt
        with self._accessing():
            self._model.write(offset, value)
        self.jobs += self._model.interrupt and not was_raised
        self.problem = self.problem or self._model.problem
        self._drive_interrupt(self._model.interrupt)

    @contextmanager
    def _accessing(self) -> Iterator[None]:
        if not self._has_clocks():
            raise Crashed("The firmware used the NPU with its clock root off, which stalls the bus.")
        try:
            yield
        except Unsupported as feature:
            raise NotModelled(f"The emulated NPU lacks {feature}.") from None
