"""A controller of eDMA. It serves a peripheral at once, and takes a moment over what software starts."""

from collections.abc import Callable

from ..clock import SECOND
from ..device import Device, NoRegister
from ..endings import Crashed
from . import edma_descriptor as tcd
from .edma_descriptor import Descriptor, Port, count_of
from .peripheral import DmaRequest, Peripheral, Wiring, field

MP_CSR, MP_ES, MP_INT = 0x0, 0x4, 0x8
GROUP_PRIORITIES, FIRST_CHANNEL = 0x100, 0x10000
HALT_ON_ERROR, HALT, LINKING = 1 << 4, 1 << 5, 1 << 6
CH_CSR, CH_ES, CH_INT, CH_SBR, CH_PRI, CH_MUX, CH_MATTR = range(0, 0x1C, 4)
DESCRIPTOR, TCD_CSR = range(0x20, 0x40), 0x3C
TAKES_REQUESTS, ERROR_INTERRUPT, SWAP_OR_EXTEND, DONE, ACTIVE = 1, 1 << 2, 0x3FF000, 1 << 30, 1 << 31
HAS_ERROR = 1 << 31
STORES_ADDRESS = 1 << 7
START_TIME, BYTE_TIME = SECOND // 10**7, SECOND // 10**9
#: A request that is still raised after so many minor loops is served by nothing that the channel does.
MOST_LOOPS = 256
MOST_BYTES = 16 << 20


class Channel(Device):
    def __init__(self, owner: "Edma", number: int) -> None:
        super().__init__(dict.fromkeys((CH_CSR, CH_SBR, CH_PRI, CH_MUX, CH_MATTR), 0))
        self._owner, self._number = owner, number
        self._descriptor = Descriptor()
        self._done = self.errors = self.interrupt = 0
        self._starts = 0
        self._alarm = owner.wiring.clock.alarm(self._run_start)
        self._port = owner.port_for(f"{owner.wiring.name} channel {number}")
        self.request = DmaRequest()

    def connect(self, request: DmaRequest) -> None:
        self.disconnect()
        self.request, request.serve, request.quiet_bytes = request, self._serve, self._quiet_bytes

    def disconnect(self) -> None:
        unplugged = DmaRequest()
        self.request.serve, self.request.quiet_bytes = unplugged.serve, unplugged.quiet_bytes
        self.request = unplugged

    def stop(self) -> None:
        self.disconnect()
        self._alarm.cancel()

    def _takes_requests(self) -> bool:
        return bool(self.stored[CH_CSR] & TAKES_REQUESTS) and self._owner.is_running

    def _quiet_bytes(self) -> int | None:
        descriptor = self._descriptor
        return descriptor.quiet_loops() * descriptor.minor_bytes if self._takes_requests() else None

    def _serve(self) -> bool:
        for loops in range(MOST_LOOPS):
            if not self._takes_requests() or not self.request.is_raised():
                return loops > 0
            self._run()
        raise Crashed(
            f"{self._owner.wiring.name} channel {self._number} runs without end, as it does not "
            "serve the peripheral that asks for it. Check its addresses and its source of requests."
        )

    def start(self) -> None:
        self._descriptor.control &= ~tcd.START
        self._starts += 1
        self._done = 0
        self._schedule()

    def _schedule(self) -> None:
        if self._starts and self._alarm.time is None:
            duration = START_TIME + BYTE_TIME * self._descriptor.minor_bytes
            self._alarm.set(self._owner.wiring.clock.now + duration)

    def _run_start(self) -> None:
        self._starts -= 1
        if self._owner.is_running:
            self._run()
        self._schedule()

    def _run(self) -> None:
        descriptor = self._descriptor
        self._done = 0
        if errors := descriptor.errors():
            self.errors = HAS_ERROR | errors
            self.stored[CH_CSR] &= ~TAKES_REQUESTS
            self._owner.report_error(self._number, errors)
            return
        if descriptor.control & STORES_ADDRESS:
            raise self._owner.lacks("TCD_CSR.ESDA")
        if descriptor.minor_bytes > MOST_BYTES:
            raise self._owner.lacks(f"TCD_NBYTES of {descriptor.minor_bytes:,} (more than 16 MiB at once)")
        descriptor.run_minor_loop(self._port)
        left = count_of(descriptor.iterations_left)
        if not left:
            self._finish(descriptor)
            return
        if descriptor.control & tcd.INTERRUPT_AT_HALF and left == count_of(descriptor.iterations) // 2:
            self._raise_interrupt()
        if descriptor.iterations_left & tcd.LINKS:
            self._owner.link(field(descriptor.iterations_left, 9, 6))

    def _finish(self, descriptor: Descriptor) -> None:
        control = descriptor.control
        self._descriptor = descriptor.following(self._port)
        # Also with the next descriptor loaded, until that begins. NXP's driver and examples count on it.
        self._done = DONE
        if control & tcd.STOP_AT_END:
            self.stored[CH_CSR] &= ~TAKES_REQUESTS
        if control & tcd.INTERRUPT_AT_END:
            self._raise_interrupt()
        if control & tcd.LINK_AT_END:
            self._owner.link(field(control, 8, 6))
        if self._descriptor.control & tcd.START:
            self.start()

    def _raise_interrupt(self) -> None:
        self.interrupt = 1
        self._owner.signal()

    def read(self, offset: int) -> int:
        if offset in DESCRIPTOR:
            self.request.refresh()
            return int.from_bytes(self._descriptor.to_bytes()[offset - DESCRIPTOR.start :][:4], "little")
        if offset == CH_CSR:
            self.request.refresh()
            return self.stored[CH_CSR] | self._done | ACTIVE * bool(self._starts)
        return (
            self.errors if offset == CH_ES else self.interrupt if offset == CH_INT else super().read(offset)
        )

    def store(self, offset: int, size: int, value: int) -> None:
        self.request.refresh()
        if offset in DESCRIPTOR:
            self._edit_descriptor(offset, value.to_bytes(8, "little")[:size])
        else:
            super().store(offset, size, value)
        self.request.refresh()

    def _edit_descriptor(self, offset: int, data: bytes) -> None:
        raw = bytearray(self._descriptor.to_bytes())
        raw[offset - DESCRIPTOR.start : offset - DESCRIPTOR.start + len(data)] = data
        self._descriptor = Descriptor(*tcd.LAYOUT.unpack(raw))
        if offset == TCD_CSR:
            # That is how a driver learns that it came too late to add to the chain.
            if self._done:
                self._descriptor.control &= ~(tcd.SCATTER_GATHER | tcd.LINK_AT_END)
            if self._descriptor.control & tcd.START:
                self.start()

    def write(self, offset: int, value: int) -> None:
        if offset == CH_ES:
            self.errors *= not value & HAS_ERROR
        elif offset == CH_INT:
            self.interrupt &= ~value
        elif offset == CH_CSR:
            if value & SWAP_OR_EXTEND:
                raise self._owner.lacks("CH_CSR.SWAP or SIGNEXT")
            self._done &= ~value
            self.stored[CH_CSR] = value & ~(DONE | ACTIVE)
        else:
            super().write(offset, value)
            if offset == CH_MUX and self._owner.has_multiplexer:
                self.connect(self._owner.sources[value])


class Edma(Peripheral):
    """Its first interrupt is for errors. The channels share the others evenly."""

    def __init__(
        self,
        wiring: Wiring,
        channels: int,
        sources: dict[int, DmaRequest],
        port_for: Callable[[str], Port],
        has_multiplexer: bool,
    ) -> None:
        self.sources, self.port_for, self.has_multiplexer = sources, port_for, has_multiplexer
        self._count, self._stride = channels, 0x8000 if has_multiplexer else 0x10000
        self._channels: dict[int, Channel] = {}
        super().__init__(wiring)

    def reset(self) -> None:
        priorities = range(GROUP_PRIORITIES, GROUP_PRIORITIES + 4 * self._count, 4)
        self.stored = dict.fromkeys((MP_CSR, *priorities), 0)
        self._last_error = 0
        for channel in self._channels.values():
            channel.stop()
            channel.interrupt = channel.errors = 0
        self.signal()
        self._channels = {}

    @property
    def is_running(self) -> bool:
        return not self.stored[MP_CSR] & HALT and self._has_clock

    def _channel(self, number: int) -> Channel:
        if number >= self._count:
            raise NoRegister
        if number not in self._channels:
            self._channels[number] = Channel(self, number)
            if not self.has_multiplexer:
                self._channels[number].connect(self.sources[number])
        return self._channels[number]

    def link(self, number: int) -> None:
        if self.stored[MP_CSR] & LINKING:
            self._channel(number % self._count).start()

    def report_error(self, number: int, errors: int) -> None:
        self._last_error = number << 24 | errors
        self.stored[MP_CSR] |= HALT * bool(self.stored[MP_CSR] & HALT_ON_ERROR)
        self.signal()

    def signal(self) -> None:
        self._has_clock = self.wiring.hertz() > 0
        error, *lines = self.wiring.interrupts
        channels, sharing = self._channels, self._count // len(lines)
        error(any(each.errors and each.stored[CH_CSR] & ERROR_INTERRUPT for each in channels.values()))
        raised = {number // sharing for number, each in channels.items() if each.interrupt}
        for line in {number // sharing for number in channels}:
            lines[line](line in raised)

    def load(self, offset: int, size: int) -> int:
        if offset < FIRST_CHANNEL:
            return super().load(offset, size)
        number, register = divmod(offset - FIRST_CHANNEL, self._stride)
        return self._channel(number).load(register, size)

    def read(self, offset: int) -> int:
        if offset == MP_ES:
            return self._last_error | HAS_ERROR * any(each.errors for each in self._channels.values())
        if offset in range(MP_INT, MP_INT + (self._count + 31) // 32 * 4):
            raised = sum(each.interrupt << number for number, each in self._channels.items())
            return field(raised, 8 * (offset - MP_INT), 32)
        return super().read(offset)

    def store(self, offset: int, size: int, value: int) -> None:
        if offset >= FIRST_CHANNEL:
            number, register = divmod(offset - FIRST_CHANNEL, self._stride)
            self._channel(number).store(register, size, value)
            self.signal()
            return
        super().store(offset, size, value)
        for channel in list(self._channels.values()):
            channel.request.refresh()
