"""A serial audio interface, with one data line each way. What it sends goes nowhere."""

from collections import deque
from functools import partial

from ..device import WORD
from .peripheral import Peripheral, Wiring, field
from .ticker import Ticker

VERID, PARAM, MCR = 0x00, 0x04, 0x100
# The receiver's registers follow the transmitter's, in the same order.
TRANSMIT, RECEIVE = SIDES = 0x00, 0x80
CSR, CR1, CR2, CR3, CR4, CR5, DATA = range(0x08, 0x24, 4)
POINTERS, MASK = 0x40, 0x60
# In CSR. Each flag's interrupt is enabled 8 bits lower, and its request to eDMA 16 bits lower.
REQUEST, WARNING, ERROR, FLAGS = 1 << 16, 1 << 17, 1 << 18, 0x1F << 16
SOFTWARE_RESET, FIFO_RESET, ENABLE = 1 << 24, 1 << 25, 1 << 31
UNDIVIDED, OWN_CLOCK, SYNCHRONOUS = 1 << 23, 1 << 24, 1 << 30
FIRST_LINE = 1 << 16
#: Memory that eDMA fills is at most a millisecond behind.
BATCHES_A_SECOND = 1000


class Side:
    def __init__(self, ticker: Ticker) -> None:
        #: It ticks for each word that is not masked.
        self.ticker = ticker
        self.fifo: deque[int] = deque()
        self.error = self.moved = self.slot = self.words_a_second = 0


class Sai(Peripheral):
    AT_RESET = {
        **{VERID: 0x03010000, MCR: 0},
        **{side + register: 0 for side in SIDES for register in (CSR, CR1, CR2, CR3, CR4, CR5, MASK)},
    }
    LACKS = {
        side + register: [(bits, f"{'R' if side else 'T'}{name}")]
        for side in SIDES
        for register, bits, name in (
            (CSR, 1 << 12, "CSR.WSIE"),
            (CR3, 0xE << 16, "CR3 (a data line other than the first)"),
            (CR4, 0xF << 24, "CR4.FPACK or FCOMB"),
        )
    }

    def __init__(self, wiring: Wiring, depth: int) -> None:
        self._depth = depth
        self._recording = wiring.world.recording(wiring.name)
        self._requests = dict(zip(SIDES, wiring.requests, strict=True))
        for side, request in self._requests.items():
            request.is_raised = partial(self._wants_dma, side)
        super().__init__(wiring)

    def reset(self) -> None:
        super().reset()
        self._sides = {side: Side(Ticker(self.wiring.clock)) for side in SIDES}

    def _level(self, side: int) -> int:
        """What waits for the firmware: words to read, or room to fill."""
        count = len(self._sides[side].fifo)
        return count if side == RECEIVE else self._depth - count

    def _marks(self, side: int) -> dict[int, int]:
        """The level from which each flag is set."""
        watermark = self.stored[side + CR1] % self._depth
        return {REQUEST: watermark + 1 if side == RECEIVE else self._depth - watermark, WARNING: self._depth}

    def _flags(self, side: int) -> int:
        level = self._level(side) if self.stored[side + CR3] & FIRST_LINE else 0
        return self._sides[side].error | sum(
            flag for flag, mark in self._marks(side).items() if level >= mark
        )

    def _wants_dma(self, side: int) -> bool:
        enabled = self.stored[side + CSR] << 16 & (REQUEST | WARNING)
        return bool(enabled and self._flags(side) & enabled)

    def _until_dma(self, side: int) -> int | None:
        enabled = self.stored[side + CSR] << 16
        marks = [mark for flag, mark in self._marks(side).items() if enabled & flag]
        return min(marks) - self._level(side) if marks and min(marks) > self._level(side) else None

    def _slots(self, side: int) -> list[int]:
        slots = range(field(self.stored[side + CR4], 16, 5) + 1)
        return [slot for slot in slots if not self.stored[side + MASK] >> slot & 1]

    def catch_up(self) -> None:
        for side, state in self._sides.items():
            due = state.ticker.take()
            while due:
                count = min(due, self._until_dma(side) or due)
                fitting = min(count, self._depth - self._level(side))
                if side == RECEIVE:
                    self._receive(fitting, count - fitting)
                else:
                    for _ in range(fitting):
                        state.fifo.popleft()
                state.error |= ERROR * (count > fitting)
                state.moved += fitting
                self._requests[side].serve()
                due -= count

    def _receive(self, count: int, lost: int) -> None:
        state, recording, words = self._sides[RECEIVE], self._recording, self.stored[RECEIVE + CR5]
        slots, first_bit = self._slots(RECEIVE), field(words, 8, 5)
        frames = (state.slot + count) // len(slots) + 1
        samples = [recording.samples(slot, frames) for slot in slots]
        for index in range(state.slot, state.slot + count):
            frame, place = divmod(index, len(slots))
            width = field(words, 24 if slots[place] else 16, 5) + 1
            state.fifo.append((samples[place][frame] & WORD << 32 - width & WORD) >> 31 - first_bit)
        if lost:
            recording.lose(frames - 1, -(-lost // len(slots)))
        passed, state.slot = divmod(state.slot + count + lost, len(slots))
        recording.position += passed

    def _frame_rate(self, side: int) -> tuple[int, int]:
        """A clock and its divider."""
        leader = side ^ RECEIVE if self.stored[side + CR2] & SYNCHRONOUS else side
        clocking, words = self.stored[leader + CR2], self.stored[leader + CR5]
        if not self.stored[side + CSR] & self.stored[leader + CSR] & ENABLE:
            return 0, 1
        if not clocking & OWN_CLOCK:
            if self._recording.own_rate is None:
                raise self.lacks("CR2.BCD 0 (a codec's clock) with no recording to give the rate")
            return self._recording.own_rate, 1
        if field(clocking, 26, 2) != 1:
            raise self.lacks("CR2.MSEL other than 1 (a clock other than its root)")
        bits = field(words, 16, 5) + 1 + field(self.stored[leader + CR4], 16, 5) * (field(words, 24, 5) + 1)
        return self.wiring.hertz(), bits * (1 if clocking & UNDIVIDED else 2 * (field(clocking, 0, 8) + 1))

    def _until_news(self, side: int) -> int | None:
        """The words until something changes that the core can see."""
        state, level = self._sides[side], self._level(side)
        quiet, until = self._requests[side].quiet_bytes(), self._until_dma(side)
        if quiet is not None and until is not None:
            return until + min(quiet // 4, state.words_a_second // BATCHES_A_SECOND)
        marks = [*self._marks(side).values(), 0 if state.error else self._depth + 1]
        return min((mark - level for mark in marks if mark > level), default=None)

    def signal(self) -> None:
        times, interrupts = [], 0
        for side, state in self._sides.items():
            hertz, divider = self._frame_rate(side)
            words = hertz and len(self._slots(side)) * bool(self.stored[side + CR3] & FIRST_LINE)
            if state.ticker.set_rate(hertz * words, divider):
                state.words_a_second, state.slot = hertz * words // divider, 0
                if side == RECEIVE:
                    self._recording.losses.forget()
                    if words:
                        self._recording.listen(round(hertz / divider))
            times.append(state.ticker.time_after(self._until_news(side)) if words else None)
            interrupts |= self._flags(side) & self.stored[side + CSR] << 8
        self.alarm.set(min(filter(None, times), default=None))
        self.wiring.interrupts[0](bool(interrupts))

    def read(self, offset: int) -> int:
        side, register = offset & RECEIVE, offset & ~RECEIVE
        state = self._sides[side]
        if register == CSR:
            return self.stored[offset] | self._flags(side)
        if register == POINTERS:
            self.refresh()
            first = state.moved - len(state.fifo) * (side == RECEIVE)
            return first % (2 * self._depth) | (first + len(state.fifo)) % (2 * self._depth) << 16
        if offset == RECEIVE + DATA:
            self.refresh()
            self._recording.losses.note_read()
            word = state.fifo.popleft() if state.fifo else 0
            self.refresh()
            return word
        return 0x50001 | self._depth.bit_length() - 1 << 8 if offset == PARAM else super().read(offset)

    def write(self, offset: int, value: int) -> None:
        state = self._sides[offset & RECEIVE]
        if offset == TRANSMIT + DATA:
            if len(state.fifo) < self._depth:
                state.fifo.append(value)
            return
        if offset & ~RECEIVE == CSR:
            state.error &= 0 if value & SOFTWARE_RESET else ~value
            if value & (SOFTWARE_RESET | FIFO_RESET):
                state.fifo.clear()
                state.moved = 0
            value &= ~(FLAGS | FIFO_RESET)
        super().write(offset, value)
