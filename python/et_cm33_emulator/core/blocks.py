"""What a run of instructions with no branch inside costs, if memory never waits."""

from typing import NamedTuple

from .thumb import Instruction, is_wide, narrow, wide

NOTHING = Instruction()


class Place(NamedTuple):
    """An instruction in its block."""

    instruction: Instruction
    end: int
    #: Of the block, before it.
    cycles: int
    instructions: int


class Block(NamedTuple):
    start: int
    end: int
    cycles: int
    instructions: int
    #: What leaving it by a conditional branch adds, and what arriving by any branch does.
    leaving: int
    arriving: int
    #: How many of its instructions store outside the stack.
    stores: int
    unmasks: bool
    #: Whether an IT governs an access to memory.
    may_skip_access: bool
    #: How many instructions after its end are still in an IT block, as a page's end can split one.
    governs: int
    places: dict[int, Place]


def time_block(start: int, code: bytes, governed: int = 0) -> Block:
    """Where the code does not tell, as whether an IT block skips an instruction, this takes the least."""
    halves = memoryview(code + bytes(2)).cast("H")
    index = cycles = fpu_free_at = leaving = stores = 0
    may_skip_access = may_pair = False
    last = NOTHING
    places: dict[int, Place] = {}
    while 2 * index < len(code):
        address = start + 2 * index
        is_narrow = not is_wide(halves[index])
        this = narrow(halves[index]) if is_narrow else wide(halves[index], halves[index + 1])
        index += 1 if is_narrow else 2
        stores += this.stores
        is_stalled = not governed and bool(this.needs & last.late)
        cycles += is_stalled
        places[address] = Place(this, start + 2 * index, cycles, len(places))
        is_folded = this.folds and may_pair and not is_stalled
        leaving = this.jump
        if governed:
            governed -= 1
            may_skip_access |= this.accesses
            leaving += this.cycles - 1 if this.jump else 0
            this = Instruction(is_conditional=True, unmasks=this.unmasks)
        if is_folded:
            leaving += bool(leaving) and last.sets_flags
        else:
            if this.holds_fpu:
                cycles = max(cycles, fpu_free_at)
                fpu_free_at = cycles + this.holds_fpu
            cycles += this.cycles
        if not this.is_conditional:
            cycles, leaving = cycles + leaving, 0
        governed = governed or this.governs
        last, may_pair = this, is_narrow and not is_folded
    return Block(
        start,
        start + len(code),
        # Time must pass in every loop.
        max(1, cycles),
        len(places),
        leaving,
        int(start & 2 != 0 and is_wide(halves[0])),
        stores,
        last.unmasks,
        may_skip_access,
        governed,
        places,
    )
