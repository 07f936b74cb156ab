"""Connects the Ethos-U65 to the chip's bus and to its interrupt."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..clock import Clock, duration_of
from ..device import Device
from ..endings import Crashed, NotModelled
from ..ethos_u import BusError, EthosU65, Unsupported
from ..ethos_u.device import CMD, CMD_CLEAR_INTERRUPT, CMD_START, RESET, STATUS
from ..memory import Bytes, Memory

STATUS_RUNNING = 1
#: In a second: 256 a cycle, at 1 GHz.
MOST_MULTIPLICATIONS = 256 * 10**9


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
    """A job takes the least time that any could: every multiplier busy, at the NPU's highest rate."""

    def __init__(
        self,
        memory: Memory,
        drive_interrupt: Callable[[bool], None],
        has_clocks: Callable[[], bool],
        clock: Clock,
    ) -> None:
        super().__init__({})
        self._model = EthosU65(NpuBus(memory))
        self._drive_interrupt = drive_interrupt
        self._has_clocks = has_clocks
        self._clock = clock
        self._end = self._clock.alarm(self._update)
        self.jobs = self.multiplications = 0
        #: Kept, as the driver resets the NPU after an error.
        self.problem: str | None = None

    def read(self, offset: int) -> int:
        with self._accessing():
            is_running = offset == STATUS and self._end.time is not None
            return STATUS_RUNNING if is_running else self._model.read(offset)

    def write(self, offset: int, value: int) -> None:
        if offset == RESET:
            self._end.cancel()
        elif offset == CMD and self._end.time is not None:
            # Its interrupt is still to come, so there is none to clear.
            value &= ~(CMD_START | CMD_CLEAR_INTERRUPT)
        with self._accessing():
            self._model.write(offset, value)
        if offset == CMD and value & CMD_START:
            self.jobs += 1
            self.multiplications += self._model.multiplications
            self._end.set(self._clock.now + duration_of(self._model.multiplications, MOST_MULTIPLICATIONS))
        self.problem = self.problem or self._model.problem
        self._update()

    def _update(self) -> None:
        self._drive_interrupt(self._model.interrupt and self._end.time is None)

    @contextmanager
    def _accessing(self) -> Iterator[None]:
        if not self._has_clocks():
            raise Crashed("The firmware used the NPU with its clock root off, which stalls the bus.")
        try:
            yield
        except Unsupported as feature:
            raise NotModelled(f"The emulated NPU lacks {feature}.") from None
