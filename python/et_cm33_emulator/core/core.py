"""Runs the core: instructions, exceptions, sleep and time."""

from collections.abc import Callable

from ..clock import Clock
from ..endings import Crashed, Ending, Halted, UnknownAddress
from ..memory import Memory
from . import faults
from .cpu import CONTROL, CONTROL_FP_ACTIVE, IPSR, PC, Cpu, Stop
from .cycle_counter import CycleCounter
from .exceptions import Exceptions
from .idle import Delays, IdleLoops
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
#: Short enough that no trace buffer fills between two steps.
SLICE_CYCLES = 64_000
#: So often, the core's place is suspected of being an idle loop.
SLICES_TO_A_SUSPECT = 5
NEVER = 1 << 63


class Core:
    def __init__(self, memory: Memory, vector_table: int, interrupts: int, priority_bits: int) -> None:
        self._memory = memory
        self.cpu = Cpu()
        for ram in memory.rams:
            for origin in ram.origins:
                self.cpu.map(origin, ram.data.ctypes.data, len(ram.data))
        self.clock = Clock(HERTZ_AT_START, self.cycles, self.cpu.pause)
        self.nvic = Nvic(interrupts, priority_bits, self.cpu.masks, self.cpu.pause)
        #: The interrupts that something outside the chip can raise.
        self.outside_interrupts: set[int] = set()
        #: Why the run ends when the firmware "read", "wrote to" or "jumped to" an address with no model.
        self.stray: Callable[[str, int], Ending] = UnknownAddress
        self._slept = self._accesses = self._steps = self._whole_slices = self._readings = 0
        self._end_of_step = 0
        self._restarts = self._is_asleep = self._has_event = False
        self._timer = SysTick(self.nvic, self.cycles, self.clock.note_unsteady)
        self._registers = SystemControl(self.cpu, self.nvic, self._timer, vector_table)
        self.exceptions = Exceptions(self.cpu, memory, self.nvic, self._registers, self._explain)
        self._idle_loops = IdleLoops(self.cpu, memory, self._until_event)
        self._delays = Delays(self.cpu)
        self.cpu.before_access, self.cpu.after_access = self._before_access, self._after_access
        self.cpu.attach(0xE000E000, 0x1000, self._registers)
        self.cpu.attach(0xE0001000, 0x1000, CycleCounter(self.cycles, self.clock.note_unsteady))
        self.exceptions.reset()

    def cycles(self) -> int:
        """Since the start, awake or asleep."""
        return self.cpu.cycles + self._slept

    def executed(self) -> int:
        """The instructions so far, without the rounds of idle loops that were skipped."""
        return self.cpu.instructions - self._idle_loops.skipped_instructions

    def work(self) -> float:
        """About the seconds that the run has cost a host, from counts that are the same on every host."""
        return self.executed() / 200e6 + self._accesses / 150e3 + self._steps / 25e3

    def step(self, until: int) -> None:
        """Runs or sleeps for a moment, and not much past the time `until`."""
        self._steps += 1
        self._catch_up()
        if self._restarts:
            self._restart()
        self._end_of_step = self.cycles() + self.clock.cycles_until(until)
        waiting = self.nvic.most_urgent()
        if self._is_asleep and not self.nvic.preempts(waiting, with_primask=False):
            self._check_alive("sleeps", with_primask=False)
            self._slept += self._until_event()
            return
        self._is_asleep = False
        if self.nvic.preempts(waiting):
            self.exceptions.enter()
            self._has_event = True
            waiting = self.nvic.most_urgent()
        self._follow(self._run(is_any_waiting=waiting is not None))

    def _run(self, is_any_waiting: bool) -> Stop:
        cpu, loops = self.cpu, self._idle_loops
        lacks_fpu = not self._registers.has_fpu_on and not cpu[CONTROL] & CONTROL_FP_ACTIVE
        skipped, until_event = loops.skipped_instructions, self._until_event()
        loops.disturb()
        cpu.meter.stop_when_unmasked(is_any_waiting)
        stop = cpu.run(max(1, min(SLICE_CYCLES, until_event)))
        if lacks_fpu and cpu[CONTROL] & CONTROL_FP_ACTIVE:
            raise Crashed("The firmware used the FPU, which faults while CPACR has it off. Turn it on first.")
        if loops.skipped_instructions > skipped:
            here = self._memory.find(cpu[PC], 2)
            if here is not None and here.tobytes() == BRANCH_TO_ITSELF:
                self._check_alive("spins in an empty loop", with_primask=True)
        elif stop is Stop.PAUSED and not cpu.was_paused:
            self._whole_slices += 1
            if self._whole_slices % SLICES_TO_A_SUSPECT == 0:
                loops.suspect(cpu[PC])
        return stop

    def request_restart(self) -> None:
        """From the next step on, the core is as after a reset. RAM and the clock stay."""
        self._restarts = True
        self.cpu.pause()

    def _restart(self) -> None:
        self._restarts = self._is_asleep = self._has_event = False
        for part in (self.cpu, self.nvic, self._timer, self._registers, self.exceptions):
            part.reset()

    def _catch_up(self) -> bool:
        """Lets what is due happen, and says whether anything was."""
        return self._timer.catch_up() | self.clock.ring()

    def _until_event(self) -> int:
        """In cycles. The end of the step counts as one."""
        waits = (self._timer.until_interrupt(), self.clock.cycles_until_alarm())
        return max(0, min(self._end_of_step - self.cycles(), *(NEVER if n is None else n for n in waits)))

    def _before_access(self) -> None:
        self._accesses += 1
        if self._catch_up():
            self._idle_loops.disturb()
        self._readings = self.clock.readings

    def _after_access(self, address: int, value: int | None) -> None:
        is_steady = self.clock.readings == self._readings
        self._idle_loops.note_access(is_steady_read=value is not None and is_steady)
        if value is None:
            self._delays.note_write()
        elif not is_steady and not self.cpu.was_paused:
            if stall := self._delays.stall_after_reading(address):
                self.cpu.spend(min(stall, self._until_event()))

    def _explain(self, action: str, address: int) -> Ending:
        return self.stray(action, address)

    def _follow(self, stop: Stop) -> None:
        if stop is Stop.PAUSED:
            return
        if stop is Stop.WAIT_FOR_INTERRUPT:
            self._is_asleep = True
        elif stop is Stop.WAIT_FOR_EVENT:
            if not self._has_event and self.nvic.most_urgent() is None:
                self._slept += min(EVENT_WAIT_CYCLES, self._until_event())
            self._has_event = False
        elif stop is Stop.SUPERVISOR_CALL:
            self.nvic.demand(SV_CALL)
        elif stop is Stop.BREAKPOINT:
            # No debugger is attached, so there is no semihosting either.
            self.nvic.hard_fault_status |= HFSR_DEBUG_EVENT
            self.nvic.demand(HARD_FAULT)
        elif stop is Stop.EXCEPTION_RETURN and self.cpu[IPSR] != 0:
            self.exceptions.leave()
            self._is_asleep = self._registers.sleeps_on_exit and self.cpu[IPSR] == 0
        elif stop is Stop.REFUSED_ACCESS:
            self._refuse_access()
        else:
            self.nvic.demand(*FAULTS[stop])

    def _refuse_access(self) -> None:
        access = self.cpu.access
        assert access
        if (
            access.action == "jumped to"
            or not access.is_refused
            and access.address not in faults.NOTHING_ANSWERS
        ):
            raise self.stray(access.action, access.address)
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
