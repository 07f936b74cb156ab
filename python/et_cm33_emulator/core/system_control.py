"""The registers at 0xE000E000, as the Armv8-M architecture lays them out."""

from collections.abc import Callable, Iterable

from ..device import Device
from ..endings import Reset
from . import systick
from .cpu import IPSR, Cpu, Refused
from .nvic import (
    BUS_FAULT,
    FIRST_IRQ,
    HARD_FAULT,
    MEM_MANAGE,
    NMI,
    PEND_SV,
    SV_CALL,
    SYS_TICK,
    USAGE_FAULT,
    Nvic,
)

ICTR, ACTLR = 0x004, 0x008
ISER, ICER, ISPR, ICPR, IABR, ITNS = range(0x100, 0x400, 0x80)
IPR = range(0x400, 0x5F0)
CPUID, ICSR, VTOR, AIRCR, SCR, CCR = range(0xD00, 0xD18, 4)
SHPR = range(0xD18, 0xD24)
SHCSR, CFSR, HFSR, DFSR, MMFAR, BFAR, AFSR = range(0xD24, 0xD40, 4)
CPACR, NSACR = 0xD88, 0xD8C
MPU_TYPE, MPU_CTRL, MPU_RNR = 0xD90, 0xD94, 0xD98
MPU_REGION, MPU_MAIR0, MPU_MAIR1 = range(0xD9C, 0xDBC), 0xDC0, 0xDC4
DHCSR, DEMCR, STIR = 0xDF0, 0xDFC, 0xF00
FPCCR, FPCAR, MVFR0 = 0xF34, 0xF38, 0xF40

MPU_REGIONS = 16
CONSTANTS = {CPUID: 0x411FD210, MPU_TYPE: MPU_REGIONS << 8, DHCSR: 0, AFSR: 0, DFSR: 0, MVFR0: 0x10110021}
# The core runs as if these had no effect, but for VTOR, SCR and CPACR.
STORED = {
    **dict.fromkeys((ACTLR, VTOR, SCR, MMFAR, CPACR, NSACR, DEMCR, FPCAR), 0),
    **dict.fromkeys((MPU_CTRL, MPU_RNR, MPU_MAIR0, MPU_MAIR1), 0),
    CCR: 0x201,
    FPCCR: 0xC0000004,
}

# For each exception, its bit.
ICSR_SET = {NMI: 31, PEND_SV: 28, SYS_TICK: 26}
ICSR_CLEAR = {NMI: 30, PEND_SV: 27, SYS_TICK: 25}
SHCSR_ACTIVE = {MEM_MANAGE: 0, BUS_FAULT: 1, HARD_FAULT: 2, USAGE_FAULT: 3, NMI: 5}
SHCSR_ACTIVE |= {SV_CALL: 7, PEND_SV: 10, SYS_TICK: 11}
SHCSR_PENDING = {USAGE_FAULT: 12, MEM_MANAGE: 13, BUS_FAULT: 14, SV_CALL: 15}
SHCSR_ENABLED = {MEM_MANAGE: 16, BUS_FAULT: 17, USAGE_FAULT: 18}

AIRCR_KEY, AIRCR_RESET = 0x05FA, 1 << 2
SCR_SLEEP_ON_EXIT = 1 << 1
CPACR_FPU = 3 << 20


def pack(bits: dict[int, int], members: set[int]) -> int:
    return sum(1 << bit for number, bit in bits.items() if number in members)


def unpack(bits: dict[int, int], value: int) -> list[int]:
    return [number for number, bit in bits.items() if value >> bit & 1]


class SystemControl(Device):
    def __init__(self, cpu: Cpu, nvic: Nvic, timer: systick.SysTick, vector_table: int) -> None:
        super().__init__({})
        self._cpu, self._nvic, self._timer = cpu, nvic, timer
        self._at_reset = {**STORED, VTOR: vector_table}
        self.reset()

    def reset(self) -> None:
        self.stored = dict(self._at_reset)
        self._mpu = [0] * 2 * MPU_REGIONS

    @property
    def vector_table(self) -> int:
        return self.stored[VTOR] & ~0x7F

    @property
    def sleeps_on_exit(self) -> bool:
        return bool(self.stored[SCR] & SCR_SLEEP_ON_EXIT)

    @property
    def has_fpu_on(self) -> bool:
        return bool(self.stored[CPACR] & CPACR_FPU)

    def load(self, offset: int, size: int) -> int:
        self._admit()
        return super().load(offset, size)

    def store(self, offset: int, size: int, value: int) -> None:
        self._admit()
        # Nearly any write can change what is to run next.
        self._cpu.pause()
        if offset in IPR or offset in SHPR:
            for number, priority in zip(
                self._prioritised(offset, size), value.to_bytes(8, "little"), strict=False
            ):
                self._nvic.priorities[number] = priority & self._nvic.priority_mask
        else:
            super().store(offset, size, value)

    def _admit(self) -> None:
        if not self._cpu.is_privileged():
            raise Refused

    def read(self, offset: int) -> int:
        nvic = self._nvic
        if offset in systick.REGISTERS:
            return self._timer.read(offset)
        if offset == ICSR:
            return self._interrupt_state()
        if ISER <= offset < ITNS:
            members = (nvic.enabled, nvic.pending, nvic.active)[(offset - ISER) // 0x100]
            return pack(self._interrupts_of(offset), members)
        if offset in IPR or offset in SHPR:
            return int.from_bytes([nvic.priorities[each] for each in self._prioritised(offset, 4)], "little")
        if offset in MPU_REGION:
            return self._mpu[self._mpu_index(offset)]
        if offset == SHCSR:
            states = pack(SHCSR_ACTIVE, nvic.active) | pack(SHCSR_PENDING, nvic.pending)
            return states | pack(SHCSR_ENABLED, nvic.enabled)
        others = {
            **CONSTANTS,
            ICTR: (nvic.count - FIRST_IRQ - 1) // 32,
            AIRCR: 0xFA050000 | nvic.priority_group << 8,
            CFSR: nvic.fault_status,
            HFSR: nvic.hard_fault_status,
            BFAR: nvic.bus_fault_address,
        }
        return others[offset] if offset in others else super().read(offset)

    def write(self, offset: int, value: int) -> None:
        nvic = self._nvic
        if offset in systick.REGISTERS:
            self._timer.write(offset, value)
        elif offset == ICSR:
            for_each(nvic.unpend, unpack(ICSR_CLEAR, value))
            for_each(nvic.pend, unpack(ICSR_SET, value))
        elif ISER <= offset < IABR:
            actions = {ISER: nvic.enabled.add, ICER: nvic.enabled.discard, ISPR: nvic.pend, ICPR: nvic.unpend}
            for_each(actions[offset & ~0x7F], unpack(self._interrupts_of(offset), value))
        elif offset == STIR:
            for_each(nvic.pend, range(nvic.count)[FIRST_IRQ + (value & 0x1FF) :][:1])
        elif offset in MPU_REGION:
            self._mpu[self._mpu_index(offset)] = value
        elif offset == SHCSR:
            nvic.enabled -= SHCSR_ENABLED.keys()
            nvic.enabled.update(unpack(SHCSR_ENABLED, value))
        elif offset == AIRCR:
            self._control_application(value)
        elif offset == CFSR:
            nvic.fault_status &= ~value
        elif offset == HFSR:
            nvic.hard_fault_status &= ~value
        elif offset == BFAR:
            nvic.bus_fault_address = value
        elif offset not in CONSTANTS:
            super().write(offset, value)

    def _control_application(self, value: int) -> None:
        if value >> 16 != AIRCR_KEY:
            return
        if value & AIRCR_RESET:
            raise Reset("The firmware reset the core.")
        self._nvic.priority_group = value >> 8 & 7

    def _interrupt_state(self) -> int:
        nvic = self._nvic
        has_interrupt = any(number >= FIRST_IRQ for number in nvic.pending)
        returns_to_base = len(nvic.active) <= 1
        return (
            pack(ICSR_SET, nvic.pending)
            | has_interrupt << 22
            | (nvic.most_urgent() or 0) << 12
            | returns_to_base << 11
            | self._cpu[IPSR]
        )

    def _interrupts_of(self, offset: int) -> dict[int, int]:
        first = FIRST_IRQ + offset % 0x80 * 8
        return {number: number - first for number in range(self._nvic.count)[first : first + 32]}

    def _prioritised(self, offset: int, size: int) -> range:
        first = FIRST_IRQ + offset - IPR.start if offset in IPR else MEM_MANAGE + offset - SHPR.start
        return range(self._nvic.count)[first : first + size]

    def _mpu_index(self, offset: int) -> int:
        """After the selected region's two registers come those of the others in its group of four."""
        alias, half = divmod((offset - MPU_REGION.start) // 4, 2)
        selected = self.stored[MPU_RNR] % MPU_REGIONS
        return 2 * (selected & ~3 | alias if alias else selected) + half


def for_each(action: Callable[[int], None], numbers: Iterable[int]) -> None:
    for number in numbers:
        action(number)
