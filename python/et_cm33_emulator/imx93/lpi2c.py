"""An I2C controller. It works through a FIFO of commands at the rate of the bus."""

from collections import deque
from functools import partial

from ..clock import duration_of
from ..world.register_file import RegisterFile
from .peripheral import Shifter, Wiring, field

VERID, PARAM = 0x00, 0x04
MCR, MSR, MIER, MDER, MCFGR0, MCFGR1, MCFGR2, MCFGR3 = range(0x10, 0x30, 4)
MDMR, MCCR0, MCCR1, MFCR, MFSR, MTDR, MRDR = 0x40, 0x48, 0x50, 0x58, 0x5C, 0x60, 0x70
#: Drivers turn the target's half off, and look at it in the interrupt that both halves share.
TARGET_SCR, TARGET_OTHERS = 0x110, (0x114, 0x118, 0x11C, 0x120, 0x124, 0x128, 0x140)
ENABLE, SOFTWARE_RESET, RESET_TRANSMIT, RESET_RECEIVE = 1, 2, 1 << 8, 1 << 9
TRANSMIT_READY, RECEIVE_READY, PACKET_END, STOPPED, NACK = 1, 2, 1 << 8, 1 << 9, 1 << 10
FIFO_ERROR, STARTED, BUSY = 1 << 12, 1 << 15, 3 << 24
AUTO_STOP, IGNORE_NACK = 1 << 8, 1 << 9
RECEIVE_EMPTY = 1 << 14
SEND, RECEIVE, STOP, DISCARD, START, START_EXPECTING_NACK = range(6)
DEPTH, BYTE_BITS = 8, 9


class Lpi2c(Shifter):
    AT_RESET = {
        **{VERID: 0x01030003, PARAM: 0x0303},
        **dict.fromkeys((MCR, MIER, MDER, MCFGR0, MCFGR1, MCFGR2, MCFGR3, MDMR, MCCR0, MCCR1, MFCR), 0),
        **dict.fromkeys((TARGET_SCR, *TARGET_OTHERS), 0),
    }
    LACKS = {
        MCFGR0: [(1, "MCFGR0.HREN (host requests)"), (3 << 8, "MCFGR0.CIRFIFO or RDMO")],
        MCFGR1: [(7 << 16, "MCFGR1.MATCFG (matching data)")],
    }

    def __init__(self, wiring: Wiring) -> None:
        self._has_started = False
        super().__init__(wiring)
        self._targets = wiring.world.targets[wiring.name]
        for request, bit in zip(wiring.requests, (TRANSMIT_READY, RECEIVE_READY), strict=True):
            request.is_raised = partial(self._requests, bit)

    def reset(self) -> None:
        super().reset()
        self._commands: deque[int] = deque()
        self._received: deque[int] = deque()
        self._flags = self._to_receive = 0
        self._holds_bus = self._is_reading = self._discards = self._must_stop = False
        self._target: RegisterFile | None = None

    def _requests(self, bit: int) -> bool:
        return bool(self.stored[MDER] & bit and self._status() & bit)

    def _status(self) -> int:
        marks = self.stored[MFCR]
        return (
            self._flags
            | TRANSMIT_READY * (len(self._commands) <= field(marks, 0, 3))
            | RECEIVE_READY * (len(self._received) > field(marks, 16, 3))
            | BUSY * self._holds_bus
        )

    def _time_of(self, bits: int) -> int:
        timing, prescale = self.stored[MCCR0], field(self.stored[MCFGR1], 0, 3)
        latency = 2 + field(self.stored[MCFGR2], 16, 4) >> prescale
        cycles = field(timing, 0, 6) + field(timing, 8, 6) + 2 + latency << prescale
        return duration_of(bits * cycles, self.wiring.hertz())

    def catch_up(self) -> None:
        while not self.is_shifting and self.stored[MCR] & ENABLE and self.wiring.hertz():
            if self._must_stop:
                self.shift(self._time_of(1), self._stop)
            elif self._to_receive:
                if len(self._received) == DEPTH and not self._discards:
                    return
                self.shift(self._time_of(BYTE_BITS), self._receive)
            elif self._commands and not self._flags & (NACK | FIFO_ERROR):
                self._begin(self._commands.popleft())
            elif self._holds_bus and self.stored[MCFGR1] & AUTO_STOP:
                self._must_stop = True
            else:
                return

    def _begin(self, word: int) -> None:
        command, data = field(word, 8, 3), word & 0xFF
        if command > START_EXPECTING_NACK:
            raise self.lacks("MTDR.CMD 6 or 7 (high-speed mode)")
        if command >= START:
            self._flags |= STARTED | PACKET_END * self._holds_bus
            self._holds_bus = self._has_started = True
            self.shift(self._time_of(1 + BYTE_BITS), partial(self._address, data, command == START))
        elif command == STOP:
            self._must_stop = self._holds_bus
        elif not self._holds_bus or self._is_reading == (command == SEND):
            self._flags |= FIFO_ERROR
            self._must_stop = self._holds_bus
        elif command == SEND:
            self.shift(self._time_of(BYTE_BITS), partial(self._send, data))
        else:
            self._to_receive, self._discards = data + 1, command == DISCARD

    def _address(self, byte: int, expects_answer: bool) -> None:
        self._target, self._is_reading = self._targets.get(byte >> 1), bool(byte & 1)
        if self._target:
            self._target.begin(has_address=not self._is_reading)
        elif expects_answer:
            self.wiring.world.absences.add_device(self.wiring.name, f"0x{byte >> 1:02X}")
        if bool(self._target) != expects_answer and not self.stored[MCFGR1] & IGNORE_NACK:
            self._flags |= NACK
            self._must_stop = True
            self._commands.clear()

    def _send(self, byte: int) -> None:
        if self._target:
            self._target.write(byte)

    def _receive(self) -> None:
        byte = self._target.read() if self._target else 0xFF
        self._to_receive -= 1
        if not self._discards:
            self._received.append(byte)

    def _stop(self) -> None:
        self._holds_bus = self._must_stop = False
        self._flags |= STOPPED | PACKET_END

    def signal(self) -> None:
        self.wiring.interrupts[0](bool(self._status() & self.stored[MIER]))
        # CMSIS's driver turns both halves on, whichever it is going to use.
        unmodelled = self.wiring.world.absences.unmodelled
        if self.stored[TARGET_SCR] & ENABLE and not self._has_started:
            unmodelled[self.wiring.name] = str(self.lacks("SCR.SEN (the target's role)"))
        else:
            unmodelled.pop(self.wiring.name, None)

    def read(self, offset: int) -> int:
        if offset == MSR:
            return self._status()
        if offset == MFSR:
            return len(self._commands) | len(self._received) << 16
        if offset != MRDR:
            return super().read(offset)
        if not self._received:
            return RECEIVE_EMPTY
        byte = self._received.popleft()
        self.refresh()
        return byte

    def write(self, offset: int, value: int) -> None:
        if offset == MTDR:
            if len(self._commands) < DEPTH:
                self._commands.append(value)
        elif offset == MSR:
            self._flags &= ~value
        elif offset == MCR:
            if value & SOFTWARE_RESET:
                self.reset()
            if value & RESET_TRANSMIT:
                self._commands.clear()
            if value & RESET_RECEIVE:
                self._received.clear()
            self.stored[MCR] = value & 0xF
        else:
            super().write(offset, 0 if offset == TARGET_OTHERS[0] else value)
