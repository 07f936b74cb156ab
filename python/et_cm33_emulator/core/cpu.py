"""The instruction set. No other file knows Unicorn's ways."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
from unicorn import arm_const as arm
from unicorn import unicorn_const as uc
from unicorn.unicorn_py3.unicorn import Uc, UcContext, UcError

from ..device import Device, NoRegister
from ..endings import Ending, NotModelled, UnknownAddress
from ..memory import Memory

SP, LR, PC = arm.UC_ARM_REG_SP, arm.UC_ARM_REG_LR, arm.UC_ARM_REG_PC
XPSR, IPSR, CONTROL = arm.UC_ARM_REG_XPSR, arm.UC_ARM_REG_IPSR, arm.UC_ARM_REG_CONTROL
MSP, PSP, FPSCR = arm.UC_ARM_REG_MSP, arm.UC_ARM_REG_PSP, arm.UC_ARM_REG_FPSCR
PRIMASK, BASEPRI, FAULTMASK = arm.UC_ARM_REG_PRIMASK, arm.UC_ARM_REG_BASEPRI, arm.UC_ARM_REG_FAULTMASK
R = range(arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R12 + 1)
S = range(arm.UC_ARM_REG_S0, arm.UC_ARM_REG_S31 + 1)

XPSR_THUMB = 1 << 24
CONTROL_UNPRIVILEGED, CONTROL_PSP, CONTROL_FP_ACTIVE, CONTROL_SECURE_FP = 1, 2, 4, 8
PAGE = 0x400

# Unicorn has no names for the stack limits, so this reads them: clrex; mrs r0, msplim; mrs r1, psplim; b .
# It lies where the chip has no memory, and the firmware cannot read it.
HELPER_ADDRESS = 0x1F000000
HELPER_CODE = bytes.fromhex("bff32f8f eff30a80 eff30b81 fee7")
HELPER_INSTRUCTIONS = 3
ENGINE_WORDS = 256

WAIT_FOR_EVENT = (bytes.fromhex("20bf"), bytes.fromhex("aff30280"))
YIELD = (bytes.fromhex("10bf"), bytes.fromhex("aff30180"))
WRITES = (uc.UC_MEM_WRITE_UNMAPPED, uc.UC_MEM_WRITE_PROT)


class Stop(Enum):
    """Why `run` returned."""

    PAUSED = auto()
    WAIT_FOR_INTERRUPT = auto()
    WAIT_FOR_EVENT = auto()
    SUPERVISOR_CALL = auto()
    BREAKPOINT = auto()
    EXCEPTION_RETURN = auto()
    UNDEFINED = auto()
    NOT_THUMB = auto()
    NO_COPROCESSOR = auto()
    UNALIGNED = auto()
    STACK_LIMIT = auto()
    NOT_EXECUTABLE = auto()
    REFUSED_ACCESS = auto()


# QEMU's numbers, which Unicorn passes on.
TRAPS = {
    2: Stop.SUPERVISOR_CALL,
    3: Stop.NOT_EXECUTABLE,
    4: Stop.UNALIGNED,
    7: Stop.BREAKPOINT,
    8: Stop.EXCEPTION_RETURN,
    17: Stop.NO_COPROCESSOR,
    19: Stop.STACK_LIMIT,
    22: Stop.UNALIGNED,
}


class Refused(Exception):
    """A device answers this access with a bus error."""


@dataclass
class Access:
    """One that found neither RAM nor a register."""

    action: str
    address: int
    is_refused: bool
    #: Inside an IT block Unicorn cannot stop at once, so this holds the registers as they were.
    registers: UcContext


class Cpu:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._engine = Uc(uc.UC_ARCH_ARM, uc.UC_MODE_THUMB, arm.UC_CPU_ARM_CORTEX_M33)
        self._engine.ctl_exits_enabled(True)
        self._engine.mem_map(HELPER_ADDRESS, PAGE, uc.UC_PROT_EXEC)
        self._engine.mem_write(HELPER_ADDRESS, HELPER_CODE)
        # Stores to executable memory are several times slower, so a RAM becomes so when code runs there.
        for ram in memory.rams:
            for origin in ram.origins:
                access = uc.UC_PROT_READ | uc.UC_PROT_WRITE
                self._engine.mem_map_ptr(origin, len(ram.data), access, ram.data.ctypes.data)
        self._engine.hook_add(uc.UC_HOOK_INTR, self._on_trap)
        self._engine.hook_add(uc.UC_HOOK_MEM_INVALID, self._on_stray_access)
        self._counter, self._limit = self._find_counter()
        self._finished = self.device_accesses = 0
        self._new_watches: list[tuple[int, Callable[[], None]]] = []
        self._trap: int | None = None
        self.access: Access | None = None
        self.before_access: Callable[[], None] = lambda: None

    def _find_counter(self) -> tuple[ctypes.c_size_t, ctypes.c_size_t]:
        """Unicorn counts instructions against a limit, and has no call that reads the count.

        A hook in Python would be a hundred times slower, so this finds the two fields by their values.
        """
        marker = 0x1D3
        self._engine.emu_start(HELPER_ADDRESS | 1, 0, count=marker)
        fields = ctypes.cast(self._engine._uch, ctypes.POINTER(ctypes.c_size_t))
        for index in range(ENGINE_WORDS):
            if (fields[index], fields[index + 1]) == (marker + 1, marker):
                address = ctypes.addressof(fields.contents) + index * ctypes.sizeof(ctypes.c_size_t)
                counter, limit = (address, address + ctypes.sizeof(ctypes.c_size_t))
                ctypes.c_size_t.from_address(counter).value = 0
                return ctypes.c_size_t.from_address(counter), ctypes.c_size_t.from_address(limit)
        raise NotModelled("This build of Unicorn does not count instructions as the pinned one does.")

    @property
    def instructions(self) -> int:
        """Exact at any moment. Those that an IT block skips are left out."""
        return self._finished + self._counter.value

    def __getitem__(self, register: int) -> int:
        value: int = self._engine.reg_read(register)
        return value

    def __setitem__(self, register: int, value: int) -> None:
        # Only by its other name does a write to XPSR include the GE flags.
        self._engine.reg_write(arm.UC_ARM_REG_XPSR_NZCVQG if register == XPSR else register, value)

    def apply_mode(self) -> None:
        """Unicorn notices a change of mode or privilege only when the flags are written."""
        self[arm.UC_ARM_REG_APSR_NZCV] = self[arm.UC_ARM_REG_APSR_NZCV]

    def is_privileged(self) -> bool:
        return not self[CONTROL] & CONTROL_UNPRIVILEGED or self[IPSR] != 0

    def masks(self) -> tuple[int, int, int]:
        """PRIMASK, BASEPRI and FAULTMASK, which read as 0 to unprivileged code."""
        if self.is_privileged():
            return self[PRIMASK], self[BASEPRI], self[FAULTMASK]
        self[IPSR] = 1
        masks = self.masks()
        self[IPSR] = 0
        return masks

    def stack_limits(self) -> tuple[int, int]:
        """MSPLIM and PSPLIM, in handler mode. Also ends an exclusive access, as an exception does."""
        saved = {register: self[register] for register in (R[0], R[1])}
        self._engine.emu_start(HELPER_ADDRESS | 1, 0, count=HELPER_INSTRUCTIONS)
        self._counter.value = 0
        limits = self[R[0]], self[R[1]]
        for register, value in saved.items():
            self[register] = value
        return limits

    def attach(self, address: int, size: int, device: Device) -> None:
        def guarded(action: str, offset: int, access: Callable[[], int | None]) -> int:
            self.device_accesses += 1
            try:
                self.before_access()
                return access() or 0
            except (NoRegister, Refused) as problem:
                self._abort(action, address + offset, isinstance(problem, Refused))
                return 0
            except Ending:
                # Unicorn raises it again once it has stopped, which inside an IT block takes this.
                self.pause()
                raise

        def load(_: Uc, offset: int, width: int, __: Any) -> int:
            return guarded("read", offset, lambda: device.load(offset, width))

        def store(_: Uc, offset: int, width: int, value: int, __: Any) -> None:
            guarded("wrote to", offset, lambda: device.store(offset, width, value))

        self._engine.mmio_map(address, size, load, None, store, None)

    def on_reaching(self, address: int, callback: Callable[[], None]) -> None:
        """Costs nothing elsewhere. `address` must be a branch's target, or follow a CPS or an MSR.

        The callback is repeated when the core pauses at that very address.
        """
        self._new_watches.append((address, callback))
        self.pause()

    def _add_watches(self) -> None:
        """Only between runs, as code that was translated without the hook must go."""
        while self._new_watches:
            address, callback = self._new_watches.pop()
            self._engine.hook_add(uc.UC_HOOK_BLOCK, lambda *event: event[-1](), callback, address, address)
            if self._memory.find(address, 2) is not None:
                self._engine.ctl_remove_cache(address, address + 2)

    def pause(self) -> None:
        """Makes `run` return before the next instruction."""
        self._limit.value = 0

    def run(self, most: int) -> Stop:
        """Executes up to `most` instructions, and the rest of an IT block."""
        self._add_watches()
        start = self[PC]
        self._trap = self.access = None
        error = uc.UC_ERR_OK
        try:
            self._engine.emu_start(start | bool(self[XPSR] & XPSR_THUMB), 0, count=most)
        except UcError as raised:
            error = raised.errno
        finally:
            counted, self._counter.value = self._counter.value, 0
            self._finished += counted
        if error == uc.UC_ERR_FETCH_PROT:
            self._allow_code()
        elif self.access:
            self._engine.context_restore(self.access.registers)
            return Stop.REFUSED_ACCESS
        elif error == uc.UC_ERR_INSN_INVALID or self._trap is None and error == uc.UC_ERR_EXCEPTION:
            return self._explain_invalid(has_moved=counted > 1 or self[PC] != start)
        elif error != uc.UC_ERR_OK or self._trap not in (None, *TRAPS):
            raise NotModelled(f"Unicorn stopped with error {error} and trap {self._trap}.")
        elif self._trap is not None:
            return TRAPS[self._trap]
        elif counted <= self._limit.value:
            return Stop.WAIT_FOR_INTERRUPT
        else:
            # It counts the instruction that it then stops before.
            self._finished -= 1
        return Stop.PAUSED

    def _allow_code(self) -> None:
        address = self.access.address if self.access else self[PC]
        for ram in self._memory.rams:
            for origin in ram.origins:
                if origin <= address < origin + len(ram.data):
                    self._engine.mem_protect(origin, len(ram.data), uc.UC_PROT_ALL)
                    return
        raise UnknownAddress("jumped to", address)

    def _explain_invalid(self, has_moved: bool) -> Stop:
        """Unicorn also calls WFE and YIELD invalid, once it has passed them."""
        if not self[XPSR] & XPSR_THUMB:
            return Stop.NOT_THUMB
        found = self._memory.find(self[PC] - 4, 4) if has_moved else None
        before = b"" if found is None else found.tobytes()
        if before.endswith(WAIT_FOR_EVENT):
            return Stop.WAIT_FOR_EVENT
        return Stop.PAUSED if before.endswith(YIELD) else Stop.UNDEFINED

    def _on_trap(self, _: Uc, number: int, __: Any) -> None:
        self._trap = number
        self._engine.emu_stop()

    def _on_stray_access(self, _: Uc, kind: int, address: int, *__: Any) -> bool:
        is_fetch = kind in (uc.UC_MEM_FETCH_UNMAPPED, uc.UC_MEM_FETCH_PROT)
        self._note("jumped to" if is_fetch else "wrote to" if kind in WRITES else "read", address, False)
        return False

    def _abort(self, action: str, address: int, is_refused: bool) -> None:
        self._note(action, address, is_refused)
        self.pause()
        self._engine.emu_stop()

    def _note(self, action: str, address: int, is_refused: bool) -> None:
        self.access = self.access or Access(action, address, is_refused, self._engine.context_save())


def after_unmasking(code: bytes, origin: int) -> list[int]:
    """The addresses that follow each CPSIE, and each MSR to a mask. Data may add a harmless few."""
    halves = np.frombuffer(code[: len(code) & ~1], "<u2")
    enables = np.flatnonzero(halves & 0xFFFC == 0xB660) + 1
    moves = np.flatnonzero((halves[:-1] & 0xFFF0 == 0xF380) & (halves[1:] & 0xFFFC == 0x8810)) + 2
    return [origin + 2 * int(index) for index in (*enables, *moves)]
