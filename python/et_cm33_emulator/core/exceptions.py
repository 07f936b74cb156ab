"""Exception entry and return, for a core that stays in the Secure state."""

from collections.abc import Callable

from ..endings import Ending, NotModelled
from ..memory import Bytes, Memory
from .cpu import (
    CONTROL,
    CONTROL_FP_ACTIVE,
    CONTROL_PSP,
    CONTROL_SECURE_FP,
    CONTROL_UNPRIVILEGED,
    FAULTMASK,
    FPSCR,
    IPSR,
    LR,
    MSP,
    PC,
    PSP,
    SP,
    XPSR,
    XPSR_THUMB,
    Cpu,
    R,
    S,
)
from .faults import INVALID_RETURN, NOTHING_ANSWERS, STACK_LIMIT, STACKING, UNSTACKING, Fault
from .nvic import NMI, Nvic
from .system_control import SystemControl

# The frame. Its floating-point part is written at once, which lazy stacking would only put off.
CALLER_SAVED = (*R[:4], R[12], LR)
RETURN_ADDRESS, STACKED_XPSR = 6, 7
FP_SAVED = (*S[:16], FPSCR)
#: Arm's figure for the way in. The way out counts nothing, so that a chain of handlers is never overrated.
ENTRY_CYCLES = 12
BASIC_BYTES, EXTENDED_BYTES = 0x20, 0x68
XPSR_NUMBER, XPSR_REALIGNED, XPSR_SECURE_FP, XPSR_APPLICATION = 0x1FF, 1 << 9, 1 << 20, 0xF80F0000

# EXC_RETURN.
RETURN_PSP, RETURN_THREAD, RETURN_BASIC = 1 << 2, 1 << 3, 1 << 4
RETURN_SECURE, RETURN_RESERVED = 0x61, 1 << 1
RETURN_FIXED = 0xFFFFFF80 | RETURN_SECURE


class Exceptions:
    def __init__(
        self,
        cpu: Cpu,
        memory: Memory,
        nvic: Nvic,
        registers: SystemControl,
        stray: Callable[[str, int], Ending],
    ) -> None:
        self._cpu, self._memory, self._nvic, self._registers = cpu, memory, nvic, registers
        self._stray = stray
        self._state = cpu.registers((XPSR, CONTROL, SP, PC))
        self._caller_saved, self._fp_saved = cpu.registers(CALLER_SAVED), cpu.registers(FP_SAVED)
        #: Each gets the address of the frame, which tells one interrupted task from another.
        self.on_stacking: Callable[[int], None] = lambda frame: None
        self.on_unstacking: Callable[[int], None] = lambda frame: None

    def reset(self) -> None:
        self._cpu[SP] = self._vector(0) & ~3
        self._cpu[LR] = 0xFFFFFFFF
        self._cpu[PC] = self._vector(1)

    def enter(self) -> None:
        """Stacks a frame and starts the most urgent handler, which stacking itself may change."""
        cpu = self._cpu
        xpsr, control, stack, resume_at = self._state.read()
        is_thread = xpsr & XPSR_NUMBER == 0
        on_psp = is_thread and bool(control & CONTROL_PSP)
        has_fp = bool(control & CONTROL_FP_ACTIVE)
        size = EXTENDED_BYTES if has_fp else BASIC_BYTES
        address = stack - size & 0xFFFFFFF8

        self.on_stacking(address)
        cpu.spend(ENTRY_CYCLES)
        self._become_handler()
        limit = cpu.stack_limits()[on_psp]
        if address < limit:
            address = limit
            self._raise(STACK_LIMIT)
        elif (frame := self._frame(address, size)) is None:
            self._raise(STACKING)
        else:
            xpsr |= XPSR_REALIGNED * bool(stack & 4) | XPSR_SECURE_FP * bool(control & CONTROL_SECURE_FP)
            words = [*self._caller_saved.read(), resume_at, xpsr, *(self._fp_saved.read() if has_fp else ())]
            frame.view("<u4")[: len(words)] = words
        cpu[PSP if on_psp else MSP] = address
        self._start_handler(
            RETURN_FIXED | RETURN_PSP * on_psp | RETURN_THREAD * is_thread | RETURN_BASIC * (not has_fp)
        )

    def leave(self) -> None:
        """Follows a handler's branch to EXC_RETURN."""
        cpu = self._cpu
        code = cpu[PC] | bool(cpu[XPSR] & XPSR_THUMB)
        if code & RETURN_SECURE != RETURN_SECURE:
            raise NotModelled(
                f"A handler returned to the Non-secure state (0x{code:08X}), which the emulator lacks."
            )
        if cpu[IPSR] != NMI:
            cpu[FAULTMASK] = 0
        self._nvic.deactivate(cpu[IPSR])
        fault = self._unstack(code)
        if fault:
            # The frame stays where it is, for the fault's handler.
            self._raise(fault)
            self._become_handler()
            self._start_handler(code)

    def _unstack(self, code: int) -> Fault | None:
        cpu = self._cpu
        to_thread, has_fp = bool(code & RETURN_THREAD), not code & RETURN_BASIC
        on_psp = to_thread and bool(code & RETURN_PSP)
        if code & (RETURN_FIXED | RETURN_RESERVED) != RETURN_FIXED:
            return INVALID_RETURN
        address, size = cpu[PSP if on_psp else MSP], EXTENDED_BYTES if has_fp else BASIC_BYTES
        frame = self._frame(address, size)
        if frame is None:
            return UNSTACKING
        words: list[int] = frame.view("<u4").tolist()
        xpsr = words[STACKED_XPSR]
        if to_thread != (xpsr & XPSR_NUMBER == 0):
            return INVALID_RETURN

        self.on_unstacking(address)
        self._caller_saved.write(words[:RETURN_ADDRESS])
        if has_fp:
            self._fp_saved.write(words[STACKED_XPSR + 1 :][: len(FP_SAVED)])
        cpu[PSP if on_psp else MSP] = address + size | 4 * bool(xpsr & XPSR_REALIGNED)
        cpu[CONTROL] = (
            cpu[CONTROL] & CONTROL_UNPRIVILEGED
            | CONTROL_PSP * on_psp
            | CONTROL_FP_ACTIVE * has_fp
            | CONTROL_SECURE_FP * bool(xpsr & XPSR_SECURE_FP)
        )
        cpu[PC] = words[RETURN_ADDRESS] | 1
        cpu.meter.resume_at(words[RETURN_ADDRESS] & ~1)
        cpu.set_status(xpsr)
        return None

    def _become_handler(self) -> None:
        """Gives the privilege that the rest needs. `_start_handler` sets the real number."""
        cpu = self._cpu
        xpsr = cpu[XPSR] & XPSR_APPLICATION | XPSR_THUMB | NMI
        cpu.set_status(xpsr)
        cpu[CONTROL] &= CONTROL_UNPRIVILEGED
        cpu.set_status(xpsr)

    def _start_handler(self, return_code: int) -> None:
        number = self._nvic.most_urgent()
        assert number is not None
        self._nvic.activate(number)
        self._cpu[IPSR] = number
        self._cpu[LR] = return_code
        self._cpu[PC] = handler = self._vector(number)
        self._cpu.meter.resume_at(handler & ~1)

    def _raise(self, fault: Fault) -> None:
        self._nvic.demand(fault.exception, fault.status)

    def _vector(self, number: int) -> int:
        return int.from_bytes(self._memory.read(self._registers.vector_table + 4 * number, 4), "little")

    def _frame(self, address: int, size: int) -> Bytes | None:
        """None where the bus answers with an error."""
        frame = self._memory.find(address, size)
        if frame is None and address not in NOTHING_ANSWERS:
            raise self._stray("has its stack at", address)
        return frame
