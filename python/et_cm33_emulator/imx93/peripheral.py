"""What the chip's peripherals have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from ..clock import Clock
from ..device import Device
from ..endings import NotModelled
from ..world.world import World

WAYS_ON = "Run it on a board, or leave that code out of the firmware that the emulator runs."


def field(value: int, lowest: int, bits: int) -> int:
    return value >> lowest & (1 << bits) - 1


def nothing() -> None:
    pass


class DmaRequest:
    """The line from a peripheral to a channel of eDMA. Each side fills in its own half."""

    def __init__(self) -> None:
        self.is_raised: Callable[[], bool] = lambda: False
        #: Brings the peripheral up to date.
        self.refresh = nothing
        #: Moves data while the line is raised, and says whether it moved any.
        self.serve: Callable[[], bool] = lambda: False
        #: What the channel can move before more than memory changes. None while it takes no requests.
        self.quiet_bytes: Callable[[], int | None] = lambda: None


@dataclass
class Wiring:
    name: str
    clock: Clock
    world: World
    #: The rate of its clock root, or 0 while the root or the gate is off.
    hertz: Callable[[], int]
    interrupts: Sequence[Callable[[bool], None]]
    #: For sending, and then for receiving.
    requests: Sequence[DmaRequest] = ()


class Peripheral(Device):
    """It is worked out when it is written to and when its alarm rings, so reading a flag costs little."""

    AT_RESET: ClassVar[dict[int, int]] = {}
    #: For a register, the bits that turn on what the model lacks, and what that is.
    LACKS: ClassVar[dict[int, list[tuple[int, str]]]] = {}

    def __init__(self, wiring: Wiring) -> None:
        super().__init__({})
        self.wiring = wiring
        self.alarm = wiring.clock.alarm(self.refresh)
        self._is_refreshing = False
        for request in wiring.requests:
            request.refresh = self.refresh
        self.reset()

    def reset(self) -> None:
        self.stored = dict(self.AT_RESET)

    def catch_up(self) -> None:
        """Does what has become due."""

    def signal(self) -> None:
        """Sets the interrupts and the alarm."""

    def refresh(self) -> None:
        # eDMA comes back here through the data register.
        if self._is_refreshing:
            return
        self._is_refreshing = True
        self.wiring.clock.note_unsteady()
        try:
            self.catch_up()
            while self.serve_requests():
                self.catch_up()
            self.signal()
        finally:
            self._is_refreshing = False

    def serve_requests(self) -> bool:
        return any([request.serve() for request in self.wiring.requests])

    def store(self, offset: int, size: int, value: int) -> None:
        for bits, feature in self.LACKS.get(offset & ~3, ()):
            if value << 8 * (offset & 3) & bits:
                raise self.lacks(feature)
        self.refresh()
        super().store(offset, size, value)
        self.refresh()

    def lacks(self, feature: str) -> NotModelled:
        return NotModelled(
            f"The firmware uses {self.wiring.name} {feature}, which the emulator does not model. {WAYS_ON}"
        )


class Shifter(Peripheral):
    """One that works through a FIFO, and gives each entry its time on the wire."""

    def reset(self) -> None:
        super().reset()
        self._finish: Callable[[], None] | None = None
        self.alarm.action = self._complete
        self.alarm.cancel()

    @property
    def is_shifting(self) -> bool:
        return self._finish is not None

    def shift(self, duration: int, finish: Callable[[], None]) -> None:
        self._finish = finish
        self.alarm.set(self.wiring.clock.now + duration)

    def _complete(self) -> None:
        finish, self._finish = self._finish or nothing, None
        finish()
        self.refresh()
