"""An LPUART whose line is infinitely fast."""

from collections import deque
from collections.abc import Callable

from ..device import Device

PARAM, GLOBAL, PINCFG, BAUD, STAT, CTRL, DATA, MATCH, MODIR, FIFO, WATER = range(0x04, 0x30, 4)
# In STAT. The same bits of CTRL enable their interrupts.
TRANSMIT_EMPTY, TRANSMIT_COMPLETE, RECEIVE_FULL = 1 << 23, 1 << 22, 1 << 21
TRANSMITTER_ON, RECEIVER_ON = 1 << 19, 1 << 18
SOFTWARE_RESET = 1 << 1
DATA_EMPTY = 1 << 12
FIFO_ENABLES, FIFO_SIZES, FIFO_TRANSMIT_EMPTY, FIFO_RECEIVE_EMPTY = 0x1F88, 0x33, 1 << 23, 1 << 22
FIFOS_OF_16 = 0x0404
WATERMARKS = 0x000F000F
AT_RESET = {**dict.fromkeys((GLOBAL, PINCFG, CTRL, MATCH, MODIR, FIFO, WATER), 0), BAUD: 0x0F000004}


class Uart(Device):
    def __init__(self, drive_interrupt: Callable[[bool], None]) -> None:
        super().__init__(dict(AT_RESET))
        self._drive_interrupt = drive_interrupt
        self._incoming: deque[int] = deque()
        self._outgoing = bytearray()

    def receive(self, data: bytes) -> None:
        self._incoming.extend(data)
        self._update()

    def take_output(self) -> bytes:
        output, self._outgoing = self._outgoing, bytearray()
        return bytes(output)

    def _has_input(self) -> bool:
        return bool(self._incoming and self.stored[CTRL] & RECEIVER_ON)

    def _status(self) -> int:
        return TRANSMIT_EMPTY | TRANSMIT_COMPLETE | RECEIVE_FULL * self._has_input()

    def _update(self) -> None:
        self._drive_interrupt(bool(self._status() & self.stored[CTRL]))

    def read(self, offset: int) -> int:
        if offset == STAT:
            return self._status()
        if offset == DATA:
            data = self._incoming.popleft() if self._has_input() else DATA_EMPTY
            self._update()
            return data
        if offset == FIFO:
            state = FIFO_TRANSMIT_EMPTY | FIFO_RECEIVE_EMPTY * (not self._has_input())
            return self.stored[FIFO] & FIFO_ENABLES | FIFO_SIZES | state
        if offset == WATER:
            return self.stored[WATER] & WATERMARKS | self._has_input() << 24
        return FIFOS_OF_16 if offset == PARAM else super().read(offset)

    def write(self, offset: int, value: int) -> None:
        if offset == DATA:
            if self.stored[CTRL] & TRANSMITTER_ON:
                self._outgoing.append(value & 0xFF)
        elif offset == GLOBAL and value & SOFTWARE_RESET:
            self.stored = {**AT_RESET, GLOBAL: value}
        elif offset != STAT:
            super().write(offset, value)
        self._update()
