"""An SPI controller. Commands and words share a FIFO, which it works through at the rate of the bus."""

from collections import deque
from functools import partial

from ..clock import duration_of
from ..world.register_file import RegisterFile
from .peripheral import Shifter, Wiring, field

VERID, PARAM = 0x00, 0x04
CR, SR, IER, DER, CFGR0, CFGR1 = range(0x10, 0x28, 4)
DMR0, DMR1, CCR, CCR1, FCR, FSR, TCR, TDR, RSR, RDR = (
    0x30,
    0x34,
    0x40,
    0x44,
    0x58,
    0x5C,
    0x60,
    0x64,
    0x70,
    0x74,
)
ENABLE, SOFTWARE_RESET, RESET_TRANSMIT, RESET_RECEIVE = 1, 2, 1 << 8, 1 << 9
TRANSMIT_READY, RECEIVE_READY, WORD_DONE, FRAME_DONE, TRANSFER_DONE = 1, 2, 1 << 8, 1 << 9, 1 << 10
OVERFLOW, BUSY = 1 << 12, 1 << 24
CONTROLLER, NO_STALL = 1, 1 << 3
NO_TRANSMIT, NO_RECEIVE, CONTINUING, CONTINUOUS, BYTE_SWAP, LOW_BIT_FIRST = (
    1 << bit for bit in range(18, 24)
)
RECEIVE_EMPTY = 2
DEPTH = 8


def reverse_bits(value: int, bits: int) -> int:
    return int(f"{value:0{bits}b}"[::-1], 2)


def swap_bytes(word: int) -> int:
    return int.from_bytes(word.to_bytes(4, "little"), "big")


class Lpspi(Shifter):
    AT_RESET = {
        **{VERID: 0x02000004, PARAM: 0x030303, TCR: 0x1F},
        **dict.fromkeys((CR, IER, DER, CFGR0, CFGR1, DMR0, DMR1, CCR, CCR1, FCR), 0),
    }
    LACKS = {
        CFGR0: [(3 << 8, "CFGR0.CIRFIFO or RDMO")],
        CFGR1: [(7 << 16, "CFGR1.MATCFG (matching data)")],
        DER: [(1 << 9, "DER.FCDE")],
    }

    def __init__(self, wiring: Wiring) -> None:
        super().__init__(wiring)
        self._targets = wiring.world.targets[wiring.name]
        for request, bit in zip(wiring.requests, (TRANSMIT_READY, RECEIVE_READY), strict=True):
            request.is_raised = partial(self._requests, bit)

    def reset(self) -> None:
        super().reset()
        #: Each with the register that it was written to.
        self._queue: deque[tuple[int, int]] = deque()
        self._received: deque[int] = deque()
        self._flags = self._bits_left = 0
        self._is_selecting = False

    def _requests(self, bit: int) -> bool:
        return bool(self.stored[DER] & bit and self._status() & bit)

    def _status(self) -> int:
        marks = self.stored[FCR]
        return (
            self._flags
            | TRANSMIT_READY * (len(self._queue) <= field(marks, 0, 3))
            | RECEIVE_READY * (len(self._received) > field(marks, 16, 3))
            | BUSY * self._is_selecting
        )

    def catch_up(self) -> None:
        is_on = self.stored[CR] & (ENABLE | SOFTWARE_RESET) == ENABLE
        while not self.is_shifting and is_on and self.wiring.hertz():
            if not self.stored[CFGR1] & CONTROLLER:
                raise self.lacks("CFGR1.MASTER 0 (the target's role)")
            command = self.stored[TCR]
            is_due = command & NO_TRANSMIT and (self._bits_left or not self._queue or not self._is_selecting)
            if not is_due and not self._queue:
                return
            if not is_due and self._queue[0][0] == TCR:
                self._take_command(self._queue.popleft()[1])
            elif len(self._received) < DEPTH or command & NO_RECEIVE or self.stored[CFGR1] & NO_STALL:
                self._begin_word(0 if is_due else self._queue.popleft()[1])
            else:
                return

    def _take_command(self, command: int) -> None:
        if ~command & (CONTINUOUS | CONTINUING):
            self._deselect()
        self.stored[TCR], self._bits_left = command, 0

    def _deselect(self) -> None:
        if self._is_selecting:
            self._flags |= FRAME_DONE | TRANSFER_DONE * (not self._queue)
        self._is_selecting = False

    def _select(self) -> int:
        return field(self.stored[TCR], 24, 2)

    def _own_target(self) -> RegisterFile | None:
        return self._targets.get(self._select())

    def _begin_word(self, word: int) -> None:
        command = self.stored[TCR]
        if not self._is_selecting and (target := self._own_target()):
            target.begin(has_address=True)
        self._is_selecting = True
        self._bits_left = self._bits_left or field(command, 0, 12) + 1
        bits = min(32, self._bits_left)
        cycles = field(self.stored[CCR], 0, 8) + 2 << field(command, 27, 3)
        self.shift(duration_of(bits * cycles, self.wiring.hertz()), partial(self._finish_word, word, bits))

    def _finish_word(self, word: int, bits: int) -> None:
        command = self.stored[TCR]
        answer = self._exchange((swap_bytes(word) if command & BYTE_SWAP else word) & (1 << bits) - 1, bits)
        if not command & NO_RECEIVE:
            if len(self._received) < DEPTH:
                self._received.append(swap_bytes(answer) if command & BYTE_SWAP else answer)
            else:
                self._flags |= OVERFLOW
        self._flags |= WORD_DONE
        self._bits_left -= bits
        if not self._bits_left and not command & CONTINUOUS:
            self.stored[TCR] &= ~NO_TRANSMIT
            self._deselect()

    def _exchange(self, word: int, bits: int) -> int:
        selected = (target for target in self._targets.values() if target.is_selected_by_pin)
        target = next(selected, None) or self._own_target()
        if not target:
            if not self.stored[TCR] & NO_RECEIVE:
                self.wiring.world.absences.add_device(self.wiring.name, f"PCS{self._select()}")
            return 0
        if bits % 8:
            raise self.lacks("TCR.FRAMESZ that is not whole bytes, towards a device")
        is_reversed = self.stored[TCR] & LOW_BIT_FIRST
        sent = (reverse_bits(word, bits) if is_reversed else word).to_bytes(bits // 8, "big")
        answer = int.from_bytes(bytes(map(target.exchange, sent)), "big")
        return reverse_bits(answer, bits) if is_reversed else answer

    def signal(self) -> None:
        self.wiring.interrupts[0](bool(self._status() & self.stored[IER]))

    def read(self, offset: int) -> int:
        if offset == SR:
            return self._status()
        if offset == FSR:
            return len(self._queue) | len(self._received) << 16
        if offset == RSR:
            return RECEIVE_EMPTY * (not self._received)
        if offset != RDR:
            return super().read(offset)
        word = self._received.popleft() if self._received else 0
        self.refresh()
        return word

    def write(self, offset: int, value: int) -> None:
        if offset == TCR and not self.stored[CR] & ENABLE and not self._queue:
            self._take_command(value)
        elif offset in (TCR, TDR):
            if len(self._queue) < DEPTH:
                self._queue.append((offset, value))
        elif offset == SR:
            self._flags &= ~value
        elif offset == CR:
            if value & SOFTWARE_RESET:
                self.reset()
            if value & RESET_TRANSMIT:
                self._queue.clear()
            if value & RESET_RECEIVE:
                self._received.clear()
            if not value & ENABLE and not self.is_shifting:
                self._deselect()
            self.stored[CR] = value & 0xF
        else:
            super().write(offset, value)
