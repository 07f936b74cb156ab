"""The timer and PWM module: a counter, and four channels that compare it or capture it."""

from functools import partial

from .peripheral import Peripheral, Wiring, field
from .ticker import Ticker

VERID, PARAM, GLOBAL = 0x00, 0x04, 0x08
SC, CNT, MOD, STATUS = range(0x10, 0x20, 4)
CHANNELS = range(4)
CONTROL, VALUE = range(0x20, 0x40, 8), range(0x24, 0x40, 8)
COMBINE, TRIG, POL, FILTER, QDCTRL, CONF = 0x64, 0x6C, 0x70, 0x78, 0x80, 0x84
SOFTWARE_RESET = 1 << 1
COUNTS_ROOT, CENTRED = 1 << 3, 1 << 5
# In SC, and in each channel's control.
INTERRUPT, FLAG = 1 << 6, 1 << 7
# The overflow's bit in STATUS, after the channels'.
OVERFLOW = 8
CAPTURE, COMPARE, PWM, PULSE = range(4)
RISING, FALLING = 1, 2
TOGGLE, SET = 1, 3
# The same two bits, for PWM.
LOW_TRUE, HIGH_AT_REST = 1, 2


class Tpm(Peripheral):
    """A new MOD or CnV counts at once, where silicon waits for the period's end."""

    AT_RESET = {
        **{VERID: 0x06000007, PARAM: 0x200404, MOD: 0xFFFF},
        **dict.fromkeys((GLOBAL, SC, *CONTROL, *VALUE, COMBINE, TRIG, POL, FILTER, QDCTRL, CONF), 0),
    }
    LACKS = {
        SC: [(1 << 4, "SC.CMOD (an external clock)"), (1 << 8, "SC.DMA")],
        QDCTRL: [(1, "QDCTRL.QUADEN (the quadrature decoder)")],
        CONF: [(0xF0300, "CONF (triggers or the global time base)")],
        **dict.fromkeys(CONTROL, [(1, "CnSC.DMA")]),
    }

    def __init__(self, wiring: Wiring) -> None:
        self._ticker = Ticker(wiring.clock)
        self._pins = [wiring.world.pins[f"{wiring.name}_CH{channel}"] for channel in CHANNELS]
        self._inputs = [pin.level for pin in self._pins]
        for channel, pin in enumerate(self._pins):
            pin.listeners.append(partial(self._capture, channel))
            pin.refresh = self.refresh
        super().__init__(wiring)

    def reset(self) -> None:
        super().reset()
        #: Ticks since the period began.
        self._phase = self._flags = 0
        #: Ticks for which a test has watched the pins, and none has changed.
        self._steady = 0
        self._compared = [False for _ in CHANNELS]

    def _mode(self, channel: int) -> tuple[int, int]:
        """MSB:MSA and ELSB:ELSA."""
        control = self.stored[CONTROL[channel]]
        return field(control, 4, 2), field(control, 2, 2)

    def _pairing(self, channel: int) -> tuple[bool, bool]:
        """COMBINE and COMSWAP."""
        bits = self.stored[COMBINE] >> channel // 2 * 8
        return bool(bits & 1), bool(bits & 2)

    def _period(self) -> int:
        return max(1, 2 * self.stored[MOD]) if self.stored[SC] & CENTRED else self.stored[MOD] + 1

    def _count(self) -> int:
        return self._phase if self._phase <= self.stored[MOD] else self._period() - self._phase

    def _distances(self) -> list[tuple[int, int]]:
        """For each bit of STATUS, the ticks until the counter next sets it."""
        top, period, is_centred = self.stored[MOD], self._period(), self.stored[SC] & CENTRED
        phases = [(OVERFLOW, top + 1)]
        for channel in CHANNELS:
            value = self.stored[VALUE[channel]]
            if self._mode(channel)[0] != CAPTURE and value <= top:
                phases += [(channel, value), (channel, period - value)] if is_centred else [(channel, value)]
        return [(bit, (phase - self._phase - 1) % period + 1) for bit, phase in phases]

    def catch_up(self) -> None:
        if not (ticks := self._ticker.take()):
            return
        self._steady += ticks
        for bit, distance in self._distances():
            if distance <= ticks:
                self._flags |= 1 << bit
                if bit != OVERFLOW:
                    action, matches = self._mode(bit)[1], (ticks - distance) // self._period() + 1
                    toggled = self._compared[bit] != bool(matches % 2)
                    self._compared[bit] = toggled if action == TOGGLE else action == SET
        self._phase = (self._phase + ticks) % self._period()

    def _output(self, channel: int) -> bool | None:
        mode, action = self._mode(channel)
        if mode == CAPTURE or mode != PWM and action == 0:
            return None
        if mode == PULSE:
            raise self.lacks("CnSC.MSA with MSB (pulses on a match)")
        if mode == COMPARE:
            return self._compared[channel]
        if not self._phase and not self.stored[SC] & COUNTS_ROOT:
            return bool(action & HIGH_AT_REST)
        value = self.stored[VALUE[channel]]
        if self._pairing(channel)[0]:
            is_active = not self.stored[VALUE[channel & ~1]] <= self._phase < self.stored[VALUE[channel | 1]]
        elif self.stored[SC] & CENTRED:
            is_active = not value <= self._phase < self._period() - value
        else:
            is_active = self._phase < value
        return is_active != bool(action & LOW_TRUE)

    def signal(self) -> None:
        control = self.stored[SC]
        self._ticker.set_rate(self.wiring.hertz() * bool(control & COUNTS_ROOT), 1 << field(control, 0, 3))
        before = [pin.output for pin in self._pins]
        for channel in CHANNELS:
            level = self._output(channel)
            is_inverted = bool(self.stored[POL] >> channel & 1)
            self._pins[channel].drive_from_chip(None if level is None else level != is_inverted)
        watched = any(pin.is_watched for pin in self._pins)
        self._steady *= watched and before == [pin.output for pin in self._pins]
        # What has not changed in two periods never will.
        watched &= self._steady <= 2 * self._period()
        waits = [distance for bit, distance in self._distances() if watched or not self._flags >> bit & 1]
        self.alarm.set(self._ticker.time_after(min(waits, default=None)))
        enabled = sum(bool(self.stored[CONTROL[channel]] & INTERRUPT) << channel for channel in CHANNELS)
        self.wiring.interrupts[0](bool(self._flags & (enabled | bool(control & INTERRUPT) << OVERFLOW)))

    def _is_capturing(self, channel: int) -> bool:
        mode, edges = self._mode(channel)
        return mode == CAPTURE and edges > 0

    def _source(self, channel: int) -> int:
        """The pin that it captures."""
        is_combined, is_swapped = self._pairing(channel)
        return channel & ~1 | is_swapped if is_combined else channel

    def _capture(self, source: int) -> None:
        level = self._pins[source].level
        if level == self._inputs[source]:
            return
        self._inputs[source] = level
        self.refresh()
        for channel in CHANNELS:
            hears = self._is_capturing(channel) and self._source(channel) == source
            is_counting = self.stored[SC] & COUNTS_ROOT
            if hears and is_counting and self._mode(channel)[1] & (RISING if level else FALLING):
                self.stored[VALUE[channel]] = self._count()
                self._flags |= 1 << channel
        self.refresh()

    def _flag_bit(self, offset: int) -> int | None:
        return OVERFLOW if offset == SC else CONTROL.index(offset) if offset in CONTROL else None

    def read(self, offset: int) -> int:
        if offset == CNT:
            self.refresh()
            return self._count()
        if (bit := self._flag_bit(offset)) is not None:
            return self.stored[offset] | FLAG * (self._flags >> bit & 1)
        return self._flags if offset == STATUS else super().read(offset)

    def write(self, offset: int, value: int) -> None:
        self._steady = 0
        if offset == CNT:
            self._phase = 0
        elif offset == STATUS:
            self._flags &= ~value
        elif (bit := self._flag_bit(offset)) is not None:
            self._flags &= ~(bool(value & FLAG) << bit)
            self.stored[offset] = value & ~FLAG
            if bit != OVERFLOW and self._is_capturing(bit):
                self.wiring.world.await_pin(f"{self.wiring.name}_CH{self._source(bit)}")
        else:
            if offset == GLOBAL and value & SOFTWARE_RESET:
                self.reset()
            super().write(offset, value)
        self._phase %= self._period()
