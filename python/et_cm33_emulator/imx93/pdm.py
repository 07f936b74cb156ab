"""The microphones' interface. It gives the recording as its filters would, less their gain and ripple."""

from collections import deque

from .peripheral import Peripheral, Wiring, field
from .ticker import Ticker

CTRL_1, CTRL_2, STAT, FIFO_CTRL, FIFO_STAT = 0x00, 0x04, 0x08, 0x10, 0x14
DATA = range(0x24, 0x44, 4)
DC_CTRL, DC_OUT_CTRL, RANGE_CTRL, RANGE_STAT, FSYNC_CTRL, VERID, PARAM = (
    0x64,
    0x68,
    0x74,
    0x7C,
    0x80,
    0x84,
    0x88,
)
VAD0_CTRL_1 = 0x90
ERROR_INTERRUPT, SOFTWARE_RESET, ENABLE, MODULE_OFF = 1 << 23, 1 << 27, 1 << 29, 1 << 31
BY_DMA, BY_INTERRUPT = 1, 2
FILTERS_RUNNING = 3 << 30
DEPTH, SAMPLE_BITS, FIRST_UNDERFLOW = 8, 0xFFFFFF00, 8
#: Memory that eDMA fills is at most a millisecond behind.
BATCHES_A_SECOND = 1000


class Pdm(Peripheral):
    AT_RESET = {
        **{VERID: 0x020F0000, PARAM: 0x010B0134, FIFO_CTRL: DEPTH - 1},
        **dict.fromkeys((CTRL_1, CTRL_2, DC_CTRL, DC_OUT_CTRL, RANGE_CTRL, FSYNC_CTRL, VAD0_CTRL_1), 0),
    }
    LACKS = {VAD0_CTRL_1: [(0xFFFFFFFF, "VAD0_CTRL_1 (the voice detector)")]}

    def __init__(self, wiring: Wiring) -> None:
        self._ticker = Ticker(wiring.clock)
        self._recording = wiring.world.recording(wiring.name)
        (self._request,) = wiring.requests
        self._request.is_raised = lambda: self._route() == BY_DMA and self._until_watermark() <= 0
        self._rate = 0
        super().__init__(wiring)

    def reset(self) -> None:
        super().reset()
        #: Those of the channels that are on.
        self._fifos: dict[int, deque[int]] = {}
        self._ready = self._errors = self._last_read = 0

    def _route(self) -> int:
        return field(self.stored[CTRL_1], 24, 2)

    def _until_watermark(self) -> int:
        """The samples until every FIFO holds more than the watermark."""
        return self.stored[FIFO_CTRL] + 1 - min(map(len, self._fifos.values()), default=0)

    def catch_up(self) -> None:
        due = self._ticker.take()
        while due:
            until = self._until_watermark()
            count = min(due, until) if until > 0 else due
            self._push(count)
            self._request.serve()
            due -= count

    def _push(self, count: int) -> None:
        recording = self._recording
        for channel, fifo in self._fifos.items():
            room = DEPTH - len(fifo)
            fifo.extend(recording.samples(channel, min(count, room)))
            if len(fifo) > self.stored[FIFO_CTRL] and self._route() != BY_DMA:
                self._ready |= 1 << channel
            if count > room:
                self._errors |= 1 << channel
                # A channel that nobody reads loses nothing.
                if channel == self._last_read:
                    recording.lose(room, count - room)
        recording.position += count

    def _until_news(self) -> int | None:
        """The samples until something changes that the core can see."""
        until = self._until_watermark()
        quiet = self._request.quiet_bytes() if self._route() == BY_DMA else None
        if quiet is not None and until > 0:
            return until + min(quiet // (4 * len(self._fifos)), self._rate // BATCHES_A_SECOND)
        waits = []
        for channel, fifo in self._fifos.items():
            if not self._ready >> channel & 1 and self._route() != BY_DMA:
                waits.append(max(1, self.stored[FIFO_CTRL] + 1 - len(fifo)))
            if not self._errors >> channel & 1:
                waits.append(DEPTH + 1 - len(fifo))
        return min(waits, default=None)

    def signal(self) -> None:
        control, timing = self.stored[CTRL_1], self.stored[CTRL_2]
        is_on = control & (ENABLE | MODULE_OFF) == ENABLE and bool(self._fifos)
        hertz, divider = self.wiring.hertz() * is_on, 8 * (16 - field(timing, 16, 4)) * (timing & 0xFF or 1)
        if self._ticker.set_rate(hertz, divider):
            self._rate = round(hertz / divider)
            self._recording.losses.forget()
            if hertz:
                self._recording.listen(self._rate)
        self.alarm.set(self._ticker.time_after(self._until_news() if hertz else None))
        error, event = self.wiring.interrupts
        error(bool(self._errors and control & ERROR_INTERRUPT))
        event(bool(self._ready and self._route() == BY_INTERRUPT))

    def read(self, offset: int) -> int:
        if offset in DATA:
            return self._take(DATA.index(offset))
        if offset == STAT:
            return self._ready | FILTERS_RUNNING * bool(self._rate)
        return self._errors if offset == FIFO_STAT else 0 if offset == RANGE_STAT else super().read(offset)

    def _take(self, channel: int) -> int:
        self.refresh()
        fifo = self._fifos.get(channel)
        sample = 0
        if fifo:
            self._last_read = channel
            self._recording.losses.note_read()
            sample = fifo.popleft() & SAMPLE_BITS
        else:
            self._errors |= 1 << FIRST_UNDERFLOW + channel
        self.refresh()
        return sample

    def write(self, offset: int, value: int) -> None:
        if offset == STAT:
            self._ready &= ~value
        elif offset == FIFO_STAT:
            self._errors &= ~value
        elif offset == CTRL_1:
            if value & SOFTWARE_RESET:
                self._fifos, self._ready, self._errors = {}, 0, 0
            channels = (channel for channel in range(len(DATA)) if value >> channel & 1)
            self._fifos = {channel: self._fifos.get(channel, deque()) for channel in channels}
            self.stored[CTRL_1] = value & ~SOFTWARE_RESET
        elif offset != RANGE_STAT:
            super().write(offset, value & 0x1F if offset == FIFO_CTRL else value)
