"""The Cortex-M33's side of the messaging unit: four words each way, with an interrupt."""

from collections import deque
from collections.abc import Callable

from ..device import Device

CHANNELS = range(4)
ALL_CHANNELS = 0xF
CR, SR, CIER0, CSSR0 = 0x008, 0x00C, 0x014, 0x018
FCR, FSR, GIER, GSR, TCR, TSR, RCR, RSR = 0x100, 0x104, 0x110, 0x118, 0x120, 0x124, 0x128, 0x12C
TRANSMIT, RECEIVE = range(0x200, 0x210, 4), range(0x280, 0x290, 4)
SR_TRANSMIT_EMPTY, SR_RECEIVE_FULL = 1 << 5, 1 << 6
#: Linux raises no flag and no general interrupt, so there is never one to clear.
EVENTS = (CSSR0, FSR, GSR)


class MessagingUnit(Device):
    def __init__(self, drive_interrupt: Callable[[bool], None]) -> None:
        super().__init__(dict.fromkeys((CR, CIER0, FCR, GIER, TCR, RCR), 0))
        self._drive_interrupt = drive_interrupt
        #: The first word of each is in its register. Linux's mailbox holds back the others.
        self._incoming: list[deque[int]] = [deque() for _ in CHANNELS]
        self._last_read = [0 for _ in CHANNELS]
        self._unread = 0
        #: By channel. A word stays in a channel that Linux does not listen to.
        self.listeners: dict[int, Callable[[], None]] = {}

    def post(self, channel: int, word: int) -> None:
        self._incoming[channel].append(word)
        self._update()

    def _full(self) -> int:
        return sum(1 << channel for channel in CHANNELS if self._incoming[channel])

    def _empty(self) -> int:
        return ALL_CHANNELS & ~self._unread

    def _update(self) -> None:
        self._drive_interrupt(bool(self._full() & self.stored[RCR] or self._empty() & self.stored[TCR]))

    def read(self, offset: int) -> int:
        if offset in RECEIVE:
            channel = RECEIVE.index(offset)
            if self._incoming[channel]:
                self._last_read[channel] = self._incoming[channel].popleft()
            self._update()
            return self._last_read[channel]
        states = {
            **dict.fromkeys(EVENTS, 0),
            SR: SR_TRANSMIT_EMPTY * bool(self._empty()) | SR_RECEIVE_FULL * bool(self._full()),
            TSR: self._empty(),
            RSR: self._full(),
        }
        return states[offset] if offset in states else super().read(offset)

    def write(self, offset: int, value: int) -> None:
        if offset in TRANSMIT:
            channel = TRANSMIT.index(offset)
            if channel in self.listeners:
                self.listeners[channel]()
            else:
                self._unread |= 1 << channel
        elif offset not in (SR, *EVENTS):
            super().write(offset, value)
        self._update()
