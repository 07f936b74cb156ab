"""As much of each Thumb instruction as decides its time. docs/reference/time.md has the costs."""

from functools import cache
from typing import NamedTuple

SP, FRAME_POINTER, PC = 13, 7, 15
#: Sets of registers are bits: r0 to r15, and then s0 to s31.
FIRST_S = 16
DIVISION_CYCLES, FLOAT_DIVISION_CYCLES, FLOAT_MAC_CYCLES = 5, 14, 3


class Instruction(NamedTuple):
    cycles: int = 1
    #: The registers that it needs at once. Data to store and an accumulator may come a cycle later.
    needs: int = 0
    #: Those that it writes a cycle late.
    late: int = 0
    #: What changing the PC adds. 0 for an instruction that cannot.
    jump: int = 0
    is_conditional: bool = False
    #: It issues together with a 16-bit instruction before it.
    folds: bool = False
    #: Outside an IT block. Only known for 16-bit instructions.
    sets_flags: bool = False
    #: How long it keeps the next floating-point arithmetic waiting.
    holds_fpu: int = 0
    #: For IT, how many instructions it governs.
    governs: int = 0
    #: It makes an access to memory in each of its cycles.
    accesses: bool = False
    #: It makes one store, and changes no register.
    only_stores: bool = False
    #: To memory other than the stack.
    stores: bool = False
    #: It may lower PRIMASK, BASEPRI or FAULTMASK.
    unmasks: bool = False


def is_wide(first: int) -> bool:
    return first >= 0xE800


def _single(is_load: int, data: int, base: int, index: int = 0) -> Instruction:
    needs = 1 << base | index
    if is_load:
        return Instruction(needs=needs, late=1 << data, jump=2 * (data == PC), accesses=True)
    return Instruction(needs=needs, accesses=True, only_stores=True, stores=base not in (SP, FRAME_POINTER))


def _multiple(is_load: int, registers: int, base: int) -> Instruction:
    jump = 2 if is_load and registers >> PC == 1 else 0
    return Instruction(
        registers.bit_count() or 1, 1 << base, jump=jump, accesses=True, stores=not is_load and base != SP
    )


@cache
def narrow(code: int) -> Instruction:
    low, middle, high, upper = code & 7, code >> 3 & 7, code >> 6 & 7, code >> 8 & 7
    is_load = code & 0x800
    if code < 0x2000:
        has_second = code >> 10 == 0b000110
        return Instruction(needs=1 << middle | has_second << high, sets_flags=True)
    if code < 0x4000:
        return Instruction(needs=(code >= 0x2800) << upper, sets_flags=True)
    if code < 0x4400:
        operation = code >> 6 & 15
        has_first = operation not in (9, 15)
        return Instruction(1 + (operation == 13), 1 << middle | has_first << low, sets_flags=True)
    if code < 0x4800:
        first, second = low | code >> 4 & 8, 1 << (code >> 3 & 15)
        if upper == 7:
            return Instruction(needs=second, jump=1, folds=not code & 0x80)
        needs = second | (upper != 6) << first
        return Instruction(needs=needs, jump=int(first == PC and upper != 5), sets_flags=upper == 5)
    if code < 0x5000:
        return _single(True, upper, PC)
    if code < 0x6000:
        return _single(code >= 0x5600, low, middle, 1 << high)
    if code < 0x9000:
        return _single(is_load, low, middle)
    if code < 0xA000:
        return _single(is_load, upper, SP)
    if code < 0xB000:
        return Instruction()
    if code < 0xC000:
        return _miscellaneous(code)
    if code < 0xD000:
        return _multiple(is_load, code & 0xFF, upper)
    if 0xDE00 <= code < 0xE000:
        return Instruction()
    return Instruction(jump=1, is_conditional=code < 0xE000, folds=True)


def _miscellaneous(code: int) -> Instruction:
    if code & 0x500 == 0x100:
        return Instruction(needs=1 << (code & 7), jump=1, is_conditional=True, folds=True)
    if code & 0x600 == 0x400:
        return _multiple(code & 0x800, code & 0xFF | (code & 0x100) << 7, SP)
    if code & 0x700 == 0x200:
        return Instruction(needs=1 << (code >> 3 & 7))
    if code >= 0xBF00 and code & 15:
        return Instruction(folds=True, governs=5 - (code & -code).bit_length())
    return Instruction(folds=code == 0xBF00, unmasks=code & 0xFFF0 == 0xB660)


@cache
def wide(first: int, second: int) -> Instruction:
    base, data, is_load = first & 15, second >> 12, first & 0x10
    if first & 0xEC00 == 0xEC00:
        return _floating(first, second) if second & 0xE00 == 0xA00 else Instruction()
    if first < 0xEA00:
        if not first & 0x40:
            return _multiple(is_load, second, base)
        if first & 0x120:
            return _single(is_load, second >> 8 & 15, base)._replace(cycles=2, only_stores=False)
        is_table_branch = first & 0xFFF0 == 0xE8D0 and not second & 0xE0
        return _single(is_load, data, base, is_table_branch << (second & 15))._replace(only_stores=False)
    if 0xF000 <= first < 0xF800 and second & 0x8000:
        if second & 0x5000 or first & 0x380 != 0x380:
            return Instruction(jump=1, is_conditional=not second & 0x5000)
        is_move = first & 0xFFE0 == 0xF380
        return Instruction(needs=is_move << base, unmasks=is_move and second & 0x7C == 0x10)
    if 0xF800 <= first < 0xFA00:
        if is_load and data == PC and not first & 0x40:
            return Instruction()
        has_index = not first & 0x80 and not second & 0xFC0 and base != PC
        single = _single(is_load, data, base, has_index << (second & 15))
        moves_base = not first & 0x80 and second & 0x900 == 0x900
        return single._replace(only_stores=False) if moves_base else single
    return _arithmetic(first, second)


def _arithmetic(first: int, second: int) -> Instruction:
    has_operand = first & 15 != PC
    operand, other, result = 1 << (first & 15), 1 << (second & 15), 1 << (second >> 8 & 15)
    if first < 0xF000:
        shift, is_left = second >> 10 & 0x1C | second >> 6 & 3, not second & 0x30
        is_packing = first & 0x1E0 == 0x0C0
        is_late = is_packing or has_operand and (shift > 3 or not is_left)
        return Instruction(needs=operand | other, late=result * is_late)
    if first < 0xF800:
        if not first & 0x200:
            is_shifted = bool(first & 0x400 or second & 0x4000)
            return Instruction(needs=operand, late=result * (is_shifted and has_operand))
        is_move, saturates = first & 0x170 == 0x040, first & 0x150 == 0x100
        return Instruction(needs=operand * (not is_move), late=result * saturates)
    if first < 0xFA80:
        extends_and_adds = bool(second & 0x80) and has_operand
        return Instruction(needs=operand | other, late=result * extends_and_adds)
    if first < 0xFB00:
        reverses_or_counts = second & 0x80 and first & 0x10
        return Instruction(needs=operand | other, late=0 if reverses_or_counts else result)
    if first < 0xFB80:
        return Instruction(needs=operand | other, late=result)
    if first & 0x50 == 0x10:
        return Instruction(DIVISION_CYCLES, operand | other)
    return Instruction(needs=operand | other, late=result | 1 << (second >> 12))


def _floating(first: int, second: int) -> Instruction:
    result = FIRST_S + (second >> 11 & 30 | first >> 6 & 1)
    operand = 1 << FIRST_S + (first << 1 & 30 | second >> 7 & 1)
    other = 1 << FIRST_S + (second << 1 & 30 | second >> 5 & 1)
    base, is_load = first & 15, first & 0x10
    if not first & 0x200:
        if first & 0x1E0 == 0x040:
            return Instruction()
        if first & 0x120 == 0x100:
            return _single(is_load, result, base)._replace(cycles=1 + (second >> 8 & 1), only_stores=False)
        return Instruction(second & 0xFF or 1, 1 << base, accesses=True, stores=not is_load and base != SP)
    if second & 0x10:
        is_status = first & 0xE0 == 0xE0
        return Instruction(needs=0 if is_status else operand if is_load else 1 << (second >> 12))
    operation = first >> 4 & 0b1011
    if first & 0x1000 or operation == 0b1011:
        is_root = first & 0xFFBF == 0xEEB1 and second & 0xC0 == 0xC0
        needs = other if second & 0x40 else 0
        return Instruction(FLOAT_DIVISION_CYCLES if is_root else 1, needs, holds_fpu=1)
    if operation == 0b1000:
        return Instruction(FLOAT_DIVISION_CYCLES, operand | other, holds_fpu=1)
    if operation in (0b0010, 0b0011):
        return Instruction(needs=operand | other, late=1 << result, holds_fpu=1)
    return Instruction(needs=operand | other, holds_fpu=FLOAT_MAC_CYCLES)
