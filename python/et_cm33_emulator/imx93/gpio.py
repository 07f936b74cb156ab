"""A port of 32 pins, with two interrupts."""

from functools import partial

from .peripheral import Peripheral, Wiring, field

VERID, PARAM = 0x00, 0x04
PROTECTION = range(0x0C, 0x20, 4)
PDOR, PSOR, PCOR, PTOR, PDIR, PDDR, PIDR = range(0x40, 0x5C, 4)
PIN_BYTES, ICR = range(0x60, 0x80), range(0x80, 0x100, 4)
GLOBAL_ICR, ISFR = (0x100, 0x104), (0x120, 0x124)
ICR_FLAG = 1 << 24
# For each value of IRQC, the changes that set the flag, as (before, after). From 8 up it interrupts.
RISE, FALL = {(False, True)}, {(True, False)}
TRIGGERS = {0: set(), 5: RISE, 6: FALL, 7: RISE | FALL, 9: RISE, 10: FALL, 11: RISE | FALL}
TRIGGERS |= {8: FALL | {(False, False)}, 12: RISE | {(True, True)}}
FIRST_INTERRUPTING = 8


class Gpio(Peripheral):
    AT_RESET = {VERID: 0x02010001, PARAM: 2, **dict.fromkeys((*PROTECTION, PDOR, PDDR, PIDR, *ICR), 0)}

    def __init__(self, wiring: Wiring) -> None:
        self._pins = [wiring.world.pins[f"{wiring.name}_IO{number:02}"] for number in range(32)]
        self._levels = sum(pin.level << number for number, pin in enumerate(self._pins))
        for number, pin in enumerate(self._pins):
            pin.listeners.append(partial(self._follow, number))
        self._driven = self._high = 0
        super().__init__(wiring)

    def reset(self) -> None:
        super().reset()
        self._flags = 0

    def _trigger(self, number: int) -> int:
        return field(self.stored[ICR[number]], 16, 4)

    def _follow(self, number: int) -> None:
        before, after = bool(self._levels >> number & 1), self._pins[number].level
        self._levels ^= (before != after) << number
        if (before, after) in TRIGGERS[self._trigger(number)]:
            self._flags |= 1 << number
            self._interrupt()

    def _flagged(self, line: int) -> list[int]:
        numbers = (number for number in range(self._flags.bit_length()) if self._flags >> number & 1)
        return [number for number in numbers if field(self.stored[ICR[number]], 20, 1) == line]

    def _interrupt(self) -> None:
        for line, drive in enumerate(self.wiring.interrupts):
            drive(any(self._trigger(number) >= FIRST_INTERRUPTING for number in self._flagged(line)))

    def signal(self) -> None:
        driven, high = self.stored[PDDR], self.stored[PDOR]
        changed = driven ^ self._driven | high ^ self._high
        self._driven, self._high = driven, high
        for number in range(changed.bit_length()):
            if changed >> number & 1:
                self._pins[number].drive_from_chip(bool(high >> number & 1) if driven >> number & 1 else None)
        self._interrupt()

    def read(self, offset: int) -> int:
        inputs = self._levels & ~self.stored[PIDR]
        if offset in PIN_BYTES:
            return sum((inputs >> offset - PIN_BYTES.start + lane & 1) << 8 * lane for lane in range(4))
        if offset in ISFR:
            return sum(1 << number for number in self._flagged(ISFR.index(offset)))
        if offset in ICR:
            return self.stored[offset] | ICR_FLAG * (self._flags >> ICR.index(offset) & 1)
        return inputs if offset == PDIR else 0 if offset in (PSOR, PCOR, PTOR) else super().read(offset)

    def store(self, offset: int, size: int, value: int) -> None:
        if offset not in PIN_BYTES:
            super().store(offset, size, value)
            return
        for lane in range(size):
            super().store(PSOR if value >> 8 * lane & 1 else PCOR, 4, 1 << offset - PIN_BYTES.start + lane)

    def write(self, offset: int, value: int) -> None:
        output = self.stored[PDOR]
        if offset in (PSOR, PCOR, PTOR):
            self.stored[PDOR] = {PSOR: output | value, PCOR: output & ~value, PTOR: output ^ value}[offset]
        elif offset in ISFR:
            for number in self._flagged(ISFR.index(offset)):
                self._configure(number, self.stored[ICR[number]] | ICR_FLAG * (value >> number & 1))
        elif offset in ICR:
            self._configure(ICR.index(offset), value)
        elif offset in GLOBAL_ICR:
            for bit in (bit for bit in range(16) if value >> bit & 1):
                self._configure(16 * GLOBAL_ICR.index(offset) + bit, value & 0xFFFF0000)
        else:
            super().write(offset, value)

    def _configure(self, number: int, value: int) -> None:
        if field(value, 16, 4) not in TRIGGERS:
            raise self.lacks(f"ICR{number}.IRQC {field(value, 16, 4)} (a request to eDMA, or a trigger)")
        self.stored[ICR[number]] = value & ~ICR_FLAG
        self._flags &= ~(bool(value & ICR_FLAG) << number)
        if self._trigger(number):
            self.wiring.world.await_pin(f"{self.wiring.name}_IO{number:02}")
        # A level sets its flag again at once.
        self._follow(number)
