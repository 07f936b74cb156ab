"""Runs the core: instructions, exceptions, sleep and time. One instruction takes one cycle."""

from collections.abc import Iterable

from ..clock import Clock
from ..endings import Crashed, Halted, UnknownAddress
from ..memory import Memory
from . import faults
from .cpu import CONTROL, CONTROL_FP_ACTIVE, IPSR, PC, Cpu, Stop, after_unmasking
from .cycle_counter import CycleCounter
from .exceptions import Exceptions
from .nvic import FIRST_IRQ, HARD_FAULT, SV_CALL, SYS_TICK, Nvic
from .system_control import SystemControl
from .systick import SysTick

FAULTS = {
    Stop.UNDEFINED: faults.UNDEFINED,
    Stop.NOT_THUMB: faults.NOT_THUMB,
    Stop.NO_COPROCESSOR: faults.NO_COPROCESSOR,
    Stop.UNALIGNED: faults.UNALIGNED,
    Stop.STACK_LIMIT: faults.STACK_LIMIT,
    Stop.NOT_EXECUTABLE: faults.NOT_EXECUTABLE,
    # Outside a handler, that is a plain branch into the system region.
    Stop.EXCEPTION_RETURN: faults.NOT_EXECUTABLE,
}
HFSR_DEBUG_EVENT = 1 << 31
BRANCH_TO_ITSELF = bytes.fromhex("fee7")
#: Unicorn does not show SEV, so WFE may not sleep for good. The architecture lets it wake early.
EVENT_WAIT_CYCLES = 10_000
#: Until the chip sets another rate.
HERTZ_AT_START = 250_000_000


class Core:
    def __init__(self, memory: Memory, vector_table: int, interrupts: int, priority_bits: int) -> None:
        self._memory = memory
        self.cpu = Cpu(memory)
        self.clock = Clock(HERTZ_AT_START, self.cycles, self.cpu.pause)
        self.cpu.before_access = self.clock.ring
        self.nvic = Nvic(interrupts, priority_bits, self.cpu.masks, self.cpu.pause)
        #: The interrupts that something outside the chip can raise.
        self.outside_interrupts: set[int] = set()
        self._slept = 0
        self._is_asleep = self._has_event = False
        self._timer = SysTick(self.nvic, self.cycles)
        self._registers = SystemControl(self.cpu, self.nvic, self._timer, vector_table)
        self._exceptions = Exceptions(self.cpu, memory, self.nvic, self._registers)
        self.cpu.attach(0xE000E000, 0x1000, self._registers)
        self.cpu.attach(0xE0001000, 0x1000, CycleCounter(self.cycles))
        self._exceptions.reset()

    def cycles(self) -> int:
        return self.cpu.instructions + self._slept

    def watch_masks(self, code: Iterable[tuple[int, bytes]]) -> None:
        """Has an exception that waits for a mask taken right after the instruction that lifts it."""

        def look() -> None:
            if self.nvic.pending & self.nvic.enabled:
                self.cpu.pause()

        for origin, instructions in code:
            for address in after_unmasking(instructions, origin):
                self.cpu.on_reaching(address, look)

    def step(self, most: int) -> bool:
        """Runs up to `most` instructions, or sleeps until a tick. False when only the host can wake it."""
        self._timer.catch_up()
        self.clock.ring()
        until_tick = self._until_event()
        waiting = self.nvic.most_urgent()
        if self._is_asleep and not self.nvic.preempts(waiting, with_primask=False):
            self._check_alive("sleeps", with_primask=False)
            self._slept += until_tick or 0
            return until_tick is not None
        self._is_asleep = False
        if self.nvic.preempts(waiting):
            self._exceptions.enter()
            self._has_event = True
            return True
        lacks_fpu = not self._registers.has_fpu_on and not self.cpu[CONTROL] & CONTROL_FP_ACTIVE
        stop = self.cpu.run(min(most, until_tick or most))
        if lacks_fpu and self.cpu[CONTROL] & CONTROL_FP_ACTIVE:
            raise Crashed("The firmware used the FPU, which faults while CPACR has it off. Turn it on first.")
        self._timer.catch_up()
        self.clock.ring()
        self._follow(stop)
        return True

    def _until_event(self) -> int | None:
        waits = (self._timer.until_interrupt(), self.clock.cycles_until_alarm())
        return min((max(1, wait) for wait in waits if wait is not None), default=None)

    def _follow(self, stop: Stop) -> None:
        if stop is Stop.PAUSED:
            here = self._memory.find(self.cpu[PC], 2)
            if here is not None and here.tobytes() == BRANCH_TO_ITSELF:
                self._check_alive("spins in an empty loop", with_primask=True)
        elif stop is Stop.WAIT_FOR_INTERRUPT:
            self._is_asleep = True
        elif stop is Stop.WAIT_FOR_EVENT:
            if not self._has_event and self.nvic.most_urgent() is None:
                self._slept += min(EVENT_WAIT_CYCLES, self._until_event() or EVENT_WAIT_CYCLES)
            self._has_event = False
        elif stop is Stop.SUPERVISOR_CALL:
            self.nvic.demand(SV_CALL)
        elif stop is Stop.BREAKPOINT:
            # No debugger is attached, so there is no semihosting either.
            self.nvic.hard_fault_status |= HFSR_DEBUG_EVENT
            self.nvic.demand(HARD_FAULT)
        elif stop is Stop.EXCEPTION_RETURN and self.cpu[IPSR] != 0:
            self._exceptions.leave()
            self._is_asleep = self._registers.sleeps_on_exit and self.cpu[IPSR] == 0
        elif stop is Stop.REFUSED_ACCESS:
            self._refuse_access()
        else:
            self.nvic.demand(*FAULTS[stop])

    def _refuse_access(self) -> None:
        access = self.cpu.access
        assert access
        if not access.is_refused and access.address not in faults.NOTHING_ANSWERS:
            raise UnknownAddress(access.action, access.address)
        self.nvic.bus_fault_address = access.address
        self.nvic.demand(*faults.DATA_ACCESS)

    def _check_alive(self, state: str, with_primask: bool) -> None:
        if self.clock.cycles_until_alarm() is not None:
            return
        possible = self.nvic.pending | {FIRST_IRQ + each for each in self.outside_interrupts}
        if self._timer.until_interrupt() is not None:
            possible.add(SYS_TICK)
        if any(self.nvic.preempts(number, with_primask) for number in possible):
            return
        status = self.nvic.fault_status
        cause = f" after a fault (CFSR 0x{status:08X})" if status else ""
        raise Halted(f"The core {state}{cause}, and nothing can interrupt that.")
