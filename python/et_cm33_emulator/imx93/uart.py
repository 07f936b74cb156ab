"""An LPUART. Until the firmware sets a baud rate, its line takes no time and loses nothing."""

from collections import deque
from collections.abc import Callable

from ..clock import duration_of
from .peripheral import Shifter, Wiring, field, nothing

VERID, PARAM, GLOBAL, PINCFG, BAUD, STAT, CTRL, DATA, MATCH, MODIR, FIFO, WATER = range(0x00, 0x30, 4)
MODEM_CONTROL, MODEM_STATUS, TIMEOUT_CONTROL, TIMEOUT_STATUS = 0x40, 0x44, 0x58, 0x5C
# In STAT. The same bits of CTRL enable their interrupts.
TRANSMIT_EMPTY, TRANSMIT_COMPLETE, RECEIVE_FULL, IDLE = 1 << 23, 1 << 22, 1 << 21, 1 << 20
OVERRUN, OVERRUN_INTERRUPT, STAT_SETTINGS = 1 << 19, 1 << 27, 0x3E000003
TRANSMITTER_ON, RECEIVER_ON, LOOP_BACK, NINE_BITS = 1 << 19, 1 << 18, 1 << 7, 1 << 4
TRANSMIT_DMA, RECEIVE_DMA, TWO_STOP_BITS = 1 << 23, 1 << 21, 1 << 13
SOFTWARE_RESET = 1 << 1
DATA_EMPTY = 1 << 12
RECEIVE_FIFO, TRANSMIT_FIFO, READY_WHEN_IDLE = 1 << 3, 1 << 7, 7 << 10
FLUSH_RECEIVE, FLUSH_TRANSMIT = 1 << 14, 1 << 15
FIFO_ENABLES, FIFO_SIZES, FIFO_TRANSMIT_EMPTY, FIFO_RECEIVE_EMPTY = 0x1F88, 0x33, 1 << 23, 1 << 22
DEPTH, WATERMARKS = 16, 0x000F000F


class Uart(Shifter):
    AT_RESET = {
        **{VERID: 0x04040003, PARAM: 0x0404, BAUD: 0x0F000004},
        **dict.fromkeys((GLOBAL, PINCFG, STAT, CTRL, MATCH, MODIR, FIFO, WATER), 0),
        **dict.fromkeys((MODEM_CONTROL, MODEM_STATUS, TIMEOUT_CONTROL, TIMEOUT_STATUS), 0),
    }
    LACKS = {BAUD: [(3 << 30, "BAUD.MAEN (matching addresses)")], TIMEOUT_CONTROL: [(0xF, "TOCR.TOEN")]}

    def __init__(self, wiring: Wiring, on_output: Callable[[int], None]) -> None:
        self._on_output = on_output
        self._terminal = wiring.world.terminal(wiring.name)
        #: From the host, which waits for room.
        self._requested: deque[int] = deque()
        self._typed = 0
        self._arrival = wiring.clock.alarm(self._receive)
        self._silence = wiring.clock.alarm(self._fall_idle)
        super().__init__(wiring)
        self._terminal.on_keys = self.refresh
        transmit, receive = wiring.requests
        transmit.is_raised = lambda: bool(
            self.stored[BAUD] & TRANSMIT_DMA and self._status() & TRANSMIT_EMPTY
        )
        receive.is_raised = lambda: bool(self.stored[BAUD] & RECEIVE_DMA and self._status() & RECEIVE_FULL)

    def reset(self) -> None:
        super().reset()
        self._received: deque[int] = deque()
        self._unsent = self._flags = 0
        self._has_baud = self._is_idle = False

    @property
    def is_transmitting(self) -> bool:
        return bool(self.stored[CTRL] & TRANSMITTER_ON)

    def receive(self, data: bytes) -> None:
        self._requested.extend(data)
        self.refresh()

    def _depth(self, enable: int) -> int:
        return DEPTH if self.stored[FIFO] & enable else 1

    def _character_time(self) -> int:
        baud = self.stored[BAUD]
        bits = 10 + bool(self.stored[CTRL] & NINE_BITS) + bool(baud & TWO_STOP_BITS)
        cycles = ((field(baud, 24, 5) or 15) + 1) * field(baud, 0, 13)
        return duration_of(bits * cycles, self.wiring.hertz()) * self._has_baud

    def catch_up(self) -> None:
        if not self.wiring.hertz():
            return
        if self._unsent and not self.is_shifting:
            self._unsent -= 1
            self.shift(self._character_time(), nothing)
        if self.stored[CTRL] & RECEIVER_ON and self._arrival.time is None:
            has_room = len(self._received) < self._depth(RECEIVE_FIFO)
            if self._terminal.keys and (has_room or self._has_baud) or self._requested and has_room:
                self._arrival.set(self.wiring.clock.now + self._character_time())
                self._silence.cancel()

    def _receive(self) -> None:
        self._typed += 1
        self._accept(self._terminal.take_key() if self._terminal.keys else self._requested.popleft())
        self.refresh()

    def _accept(self, byte: int) -> None:
        if len(self._received) == self._depth(RECEIVE_FIFO) or self._flags & OVERRUN:
            self._flags |= OVERRUN
            self._terminal.losses.add(1, self._typed - 1)
        else:
            self._received.append(byte)
        self._is_idle = False
        if self._arrival.time is None and self.wiring.hertz():
            characters = 1 << field(self.stored[CTRL], 8, 3)
            self._silence.set(self.wiring.clock.now + characters * self._character_time())

    def _fall_idle(self) -> None:
        self._is_idle = True
        self._flags |= IDLE
        self.refresh()

    def _status(self) -> int:
        fifo, marks = self.stored[FIFO], self.stored[WATER]
        receive_mark = 0 if self._is_idle and fifo & READY_WHEN_IDLE else field(marks, 16, 4)
        return (
            self._flags
            | TRANSMIT_EMPTY * (self._unsent <= (marks & 0xF if fifo & TRANSMIT_FIFO else 0))
            | TRANSMIT_COMPLETE * (not self._unsent and not self.is_shifting)
            | RECEIVE_FULL * (len(self._received) > (receive_mark if fifo & RECEIVE_FIFO else 0))
        )

    def signal(self) -> None:
        control = self.stored[CTRL]
        enabled = control & 0xF * IDLE | OVERRUN * bool(control & OVERRUN_INTERRUPT)
        self.wiring.interrupts[0](bool(enabled and self._status() & enabled))

    def read(self, offset: int) -> int:
        if offset == STAT:
            return self._status() | self.stored[STAT]
        if offset == DATA:
            if not self._received:
                return DATA_EMPTY
            self._terminal.losses.note_read()
            data = self._received.popleft()
            self.refresh()
            return data
        if offset == FIFO:
            state = FIFO_TRANSMIT_EMPTY * (not self._unsent) | FIFO_RECEIVE_EMPTY * (not self._received)
            return self.stored[FIFO] | FIFO_SIZES | state
        if offset == WATER:
            return self.stored[WATER] & WATERMARKS | self._unsent << 8 | len(self._received) << 24
        return super().read(offset)

    def write(self, offset: int, value: int) -> None:
        if offset == DATA:
            self._transmit(value & 0xFF)
            return
        if offset == GLOBAL and value & SOFTWARE_RESET:
            self.reset()
        elif offset == BAUD:
            self._has_baud = self._has_baud or (value ^ self.AT_RESET[BAUD]) & 0x1F001FFF != 0
        elif offset == STAT:
            self._flags &= ~value
            value &= STAT_SETTINGS
        elif offset == FIFO:
            if value & FLUSH_RECEIVE:
                self._received.clear()
            if value & FLUSH_TRANSMIT:
                self._unsent = 0
            value &= FIFO_ENABLES
        super().write(offset, 0 if offset in (MODEM_STATUS, TIMEOUT_STATUS) else value)

    def _transmit(self, byte: int) -> None:
        """The other end has it at once. Only the flags wait for the wire."""
        if not self.is_transmitting or self._unsent == self._depth(TRANSMIT_FIFO):
            return
        self._unsent += self._has_baud
        if not self.wiring.hertz():
            return
        if self.stored[CTRL] & LOOP_BACK:
            self._accept(byte)
        else:
            self._on_output(byte)
            self._terminal.hear(byte)
