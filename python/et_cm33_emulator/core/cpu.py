"""The instruction set. No other file knows Unicorn's ways."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from unicorn import arm_const as arm
from unicorn import unicorn_const as uc
from unicorn.unicorn_py3.unicorn import Uc, UcContext, uclib

from ..device import Device, NoRegister
from ..endings import Crashed, NotModelled
from .blocks import Place
from .host_code import load_hook
from .meter import CYCLES, INSTRUCTIONS, LAST_END, LIMIT, MISS, NO_LIMIT, Meter

SP, LR, PC = arm.UC_ARM_REG_SP, arm.UC_ARM_REG_LR, arm.UC_ARM_REG_PC
XPSR, IPSR, CONTROL = arm.UC_ARM_REG_XPSR, arm.UC_ARM_REG_IPSR, arm.UC_ARM_REG_CONTROL
MSP, PSP, FPSCR = arm.UC_ARM_REG_MSP, arm.UC_ARM_REG_PSP, arm.UC_ARM_REG_FPSCR
PRIMASK, BASEPRI, FAULTMASK = arm.UC_ARM_REG_PRIMASK, arm.UC_ARM_REG_BASEPRI, arm.UC_ARM_REG_FAULTMASK
R = range(arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R12 + 1)
S = range(arm.UC_ARM_REG_S0, arm.UC_ARM_REG_S31 + 1)

XPSR_THUMB = 1 << 24
CONTROL_UNPRIVILEGED, CONTROL_PSP, CONTROL_FP_ACTIVE, CONTROL_SECURE_FP = 1, 2, 4, 8
PAGE = 0x400

# Unicorn has no names for the stack limits, so this reads them: clrex; mrs r0, msplim; mrs r1, psplim; wfi
# It lies where the chip has no memory, and the firmware cannot read it.
HELPER_ADDRESS = 0x1F000000
HELPER_CODE = bytes.fromhex("bff32f8f eff30a80 eff30b81 30bf")
#: The core's own registers. An access to them is timed, and can interrupt, to the instruction.
PRIVATE_BUS = 0xE0000000
BlockHook = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_uint64, ctypes.c_uint32, ctypes.c_void_p)

WAIT_FOR_EVENT = (bytes.fromhex("20bf"), bytes.fromhex("aff30280"))
YIELD = (bytes.fromhex("10bf"), bytes.fromhex("aff30180"))
WRITES = (uc.UC_MEM_WRITE_UNMAPPED, uc.UC_MEM_WRITE_PROT)
UNMAPPED = (uc.UC_MEM_READ_UNMAPPED, uc.UC_MEM_WRITE_UNMAPPED, uc.UC_MEM_FETCH_UNMAPPED)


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


class Stopped(Enum):
    """Where the core was made to pause."""

    BEFORE_BLOCK = auto()
    #: The access was not made.
    BEFORE_ACCESS = auto()
    #: The PC is still at the store.
    AFTER_STORE = auto()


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
    registers: UcContext | None


class Registers:
    """Several at once, for the price of one."""

    def __init__(self, engine: Uc, names: Sequence[int]) -> None:
        count = len(names)
        self._values = (ctypes.c_uint32 * count)()
        places = (ctypes.c_void_p * count)(*(ctypes.addressof(self._values) + 4 * at for at in range(count)))
        self._arguments = engine._uch, (ctypes.c_int * count)(*names), places, count

    def read(self) -> list[int]:
        uclib.uc_reg_read_batch(*self._arguments)
        return self._values[:]

    def write(self, values: Sequence[int]) -> None:
        self._values[:] = [*values]
        uclib.uc_reg_write_batch(*self._arguments)


class Cpu:
    def __init__(self) -> None:
        self._rams: list[range] = []
        self._engine = Uc(uc.UC_ARCH_ARM, uc.UC_MODE_THUMB, arm.UC_CPU_ARM_CORTEX_M33)
        self._engine.ctl_exits_enabled(True)
        self._engine.mem_map(HELPER_ADDRESS, PAGE, uc.UC_PROT_EXEC)
        self._engine.mem_write(HELPER_ADDRESS, HELPER_CODE)
        self._engine.hook_add(uc.UC_HOOK_INTR, self._on_trap)
        self._engine.hook_add(uc.UC_HOOK_MEM_INVALID, self._on_stray_access)
        self.meter = Meter(lambda address, size: bytes(self._engine.mem_read(address, size)))
        self._words = self.meter.words
        self._hook_blocks()
        self._at_reset = self._engine.context_save()
        self._value = ctypes.c_uint32()
        self._value_place = ctypes.addressof(self._value)
        self._masks = self.registers((PRIMASK, BASEPRI, FAULTMASK, CONTROL, IPSR))
        self._helper_results = self.registers(R[:2])
        #: The instruction that makes an access to the private bus, by its block's start and its turn.
        self._accessors: dict[tuple[int, int], Place] = {}
        #: The count of instructions, which tells one run of a block from the next, and its accesses so far.
        self._private_accesses = 0, 0
        self._cycles_ahead = 0
        self._stopped: Stopped | None = None
        self._trap: int | None = None
        self._error: BaseException | None = None
        self.access: Access | None = None
        self.before_access: Callable[[], None] = lambda: None
        #: Gets the address, and the value of a read or else None.
        self.after_access: Callable[[int, int | None], None] = lambda address, value: None
        #: May `map` memory at an address that has none, and says whether it did.
        self.supply: Callable[[int], bool] = lambda address: False

    def reset(self) -> None:
        self._engine.context_restore(self._at_reset)

    def map(self, origin: int, host_address: int, size: int) -> None:
        # Stores to executable memory are several times slower, so a RAM becomes so when code runs there.
        self._engine.mem_map_ptr(origin, size, uc.UC_PROT_READ | uc.UC_PROT_WRITE, host_address)
        self._rams.append(range(origin, origin + size))

    def _hook_blocks(self) -> None:
        self._hooks = in_python, native = BlockHook(self._on_block), load_hook()
        self._words[MISS] = ctypes.cast(in_python, ctypes.c_void_p).value or 0
        hook = ctypes.cast(native or in_python, ctypes.c_void_p)
        handle = ctypes.byref(ctypes.c_size_t())
        # As the only hook of its kind, it is called straight from the translated code.
        uclib.uc_hook_add(self._engine._uch, handle, uc.UC_HOOK_BLOCK, hook, self.meter.address, 1, 0)

    @property
    def cycles(self) -> int:
        """Up to the end of the block that runs. For the core's own registers, up to the access."""
        return self._words[CYCLES] - self._cycles_ahead

    @property
    def instructions(self) -> int:
        return self._words[INSTRUCTIONS]

    def spend(self, cycles: int, instructions: int = 0) -> None:
        self._words[CYCLES] += cycles
        self._words[INSTRUCTIONS] += instructions

    def __getitem__(self, register: int) -> int:
        uclib.uc_reg_read(self._engine._uch, register, self._value_place)
        return self._value.value

    def __setitem__(self, register: int, value: int) -> None:
        self._value.value = value
        uclib.uc_reg_write(self._engine._uch, register, self._value_place)

    def registers(self, names: Sequence[int]) -> Registers:
        return Registers(self._engine, names)

    def set_status(self, xpsr: int) -> None:
        """Writes all of XPSR. Unicorn notices a change of mode or privilege only when APSR is written."""
        self[arm.UC_ARM_REG_XPSR_NZCVQG] = xpsr
        self[arm.UC_ARM_REG_APSR_NZCV] = xpsr

    def is_privileged(self) -> bool:
        return not self[CONTROL] & CONTROL_UNPRIVILEGED or self[IPSR] != 0

    def masks(self) -> tuple[int, int, int]:
        """PRIMASK, BASEPRI and FAULTMASK, which read as 0 to unprivileged code."""
        primask, basepri, faultmask, control, exception = self._masks.read()
        if exception or not control & CONTROL_UNPRIVILEGED:
            return primask, basepri, faultmask
        self[IPSR] = 1
        masks = self.masks()
        self[IPSR] = 0
        return masks

    def stack_limits(self) -> list[int]:
        """MSPLIM and PSPLIM, in handler mode. Also ends an exclusive access, as an exception does."""
        saved, counts = self._helper_results.read(), self._words[:MISS].tobytes()
        self._words[LIMIT] = NO_LIMIT
        uclib.uc_emu_start(self._engine._uch, HELPER_ADDRESS | 1, 0, 0, 0)
        self._words[:MISS] = memoryview(counts).cast("Q")
        limits = self._helper_results.read()
        self._helper_results.write(saved)
        return limits

    def attach(self, address: int, size: int, device: Device) -> None:
        def guarded(action: str, offset: int, access: Callable[[], int | None]) -> int:
            place = self._find_accessor() if address >= PRIVATE_BUS else None
            if self.access or self._error or self._stopped:
                return 0
            try:
                self.before_access()
                value = access()
                self.after_access(address + offset, value)
                if place and place.instruction.only_stores and self.was_paused:
                    self._stop(Stopped.AFTER_STORE)
                return value or 0
            except (NoRegister, Refused) as problem:
                self.access = Access(action, address + offset, isinstance(problem, Refused), None)
                self._stop(Stopped.BEFORE_ACCESS)
            except BaseException as error:
                self._error = error
                self._stop(Stopped.BEFORE_ACCESS)
            finally:
                self._cycles_ahead = 0
            return 0

        def load(_: Uc, offset: int, width: int, __: Any) -> int:
            return guarded("read", offset, lambda: device.load(offset, width))

        def store(_: Uc, offset: int, width: int, value: int, __: Any) -> None:
            guarded("wrote to", offset, lambda: device.store(offset, width, value))

        self._engine.mmio_map(address, size, load, None, store, None)

    def _find_accessor(self) -> Place | None:
        """Unicorn shows the instruction only by stopping there, so the first time the access is put off."""
        block = self.meter.block
        if block.may_skip_access:
            return None
        run, count = self._private_accesses
        count *= run == self.instructions
        self._private_accesses = self.instructions, count + 1
        place = self._accessors.get((block.start, count))
        if place:
            self._cycles_ahead = block.cycles - place.cycles
        else:
            self._stop(Stopped.BEFORE_ACCESS)
        return place

    def _leave_block(self) -> None:
        block, address = self.meter.block, self[PC]
        place = block.places.get(address)
        if place and self._stopped is Stopped.BEFORE_ACCESS:
            first = self._private_accesses[1] - 1
            for count in range(place.instruction.cycles):
                self._accessors[block.start, first + count] = place
        elif place and place.instruction.only_stores:
            address = place.end
            self[PC] = address | 1
        self._private_accesses = 0, 0
        self.meter.take_back(address)

    def on_reaching(self, address: int, callback: Callable[[], None]) -> None:
        """Costs nothing elsewhere. `address` must be a branch's target."""
        self.meter.watch(address, callback)

    def stop_here(self) -> None:
        """In such a callback: `run` returns with the PC at that address. Going on calls it again."""
        self.meter.is_held = True
        self.pause()

    def pause(self) -> None:
        """Makes `run` return after this block, or after this store to the core's own registers."""
        self._words[LIMIT] = 0

    def _stop(self, where: Stopped) -> None:
        self._stopped = where
        self._engine.emu_stop()

    @property
    def was_paused(self) -> bool:
        return self._words[LIMIT] == 0

    def run(self, cycles: int) -> Stop:
        """Executes blocks until they have taken that long."""
        self._words[LIMIT] = self._words[CYCLES] + cycles
        self._trap = self.access = self._stopped = None
        before, start = self.instructions, self[PC] | bool(self[XPSR] & XPSR_THUMB)
        error = uclib.uc_emu_start(self._engine._uch, start, 0, 0, 0)
        if self._error or self.access and error != uc.UC_ERR_FETCH_PROT:
            return self._after_failed_access()
        if error == uc.UC_ERR_FETCH_PROT:
            self._allow_code()
        elif error == uc.UC_ERR_INSN_INVALID or self._trap is None and error == uc.UC_ERR_EXCEPTION:
            return self._explain_invalid(has_run=self.instructions != before)
        elif error != uc.UC_ERR_OK or self._trap not in (None, *TRAPS):
            raise NotModelled(f"Unicorn stopped with error {error} and trap {self._trap}.")
        elif self._trap is not None:
            return TRAPS[self._trap]
        elif self._stopped is None:
            return Stop.WAIT_FOR_INTERRUPT
        elif self._stopped is not Stopped.BEFORE_BLOCK:
            self._leave_block()
        return Stop.PAUSED

    def _after_failed_access(self) -> Stop:
        block = self.meter.block
        if self.access and self.access.registers:
            self._engine.context_restore(self.access.registers)
        elif not block.start <= self[PC] < block.end:
            # It was in an IT block, and the core ran on.
            self[PC] = block.start | 1
        if self._error:
            raised, self._error = self._error, None
            raise raised
        return Stop.REFUSED_ACCESS

    def _allow_code(self) -> None:
        address = self.access.address if self.access else self[PC]
        for ram in self._rams:
            if address in ram:
                self._engine.mem_protect(ram.start, len(ram), uc.UC_PROT_ALL)
                return
        raise Crashed(f"The firmware jumped to 0x{address:08X}, where there is no code.")

    def _explain_invalid(self, has_run: bool) -> Stop:
        """Unicorn also calls WFE and YIELD invalid, once it has passed them."""
        if not self[XPSR] & XPSR_THUMB:
            return Stop.NOT_THUMB
        is_past = has_run and self[PC] == self._words[LAST_END]
        start = max(self.meter.block.start, self[PC] - 4)
        before = self._engine.mem_read(start, self[PC] - start) if is_past else b""
        if before.endswith(WAIT_FOR_EVENT):
            return Stop.WAIT_FOR_EVENT
        return Stop.PAUSED if before.endswith(YIELD) else Stop.UNDEFINED

    def _on_block(self, _: int, address: int, size: int, __: int) -> None:
        try:
            if self.meter.enter(address, size):
                return
        except BaseException as error:
            self._error = error
        self._stop(Stopped.BEFORE_BLOCK)

    def _on_trap(self, _: Uc, number: int, __: Any) -> None:
        self._trap = number
        self._engine.emu_stop()

    def _on_stray_access(self, _: Uc, kind: int, address: int, *__: Any) -> bool:
        if kind in UNMAPPED and self.supply(address):
            return True
        is_fetch = kind in (uc.UC_MEM_FETCH_UNMAPPED, uc.UC_MEM_FETCH_PROT)
        action = "jumped to" if is_fetch else "wrote to" if kind in WRITES else "read"
        self.access = self.access or Access(action, address, False, self._engine.context_save())
        self.pause()
        return False
