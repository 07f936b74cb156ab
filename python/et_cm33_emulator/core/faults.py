"""Each cause of a fault: its exception, and its bit in CFSR."""

from typing import NamedTuple

from .nvic import BUS_FAULT, MEM_MANAGE, USAGE_FAULT

#: Above the core's own registers. Anywhere else, an address that the emulator lacks may exist on the chip.
NOTHING_ANSWERS = range(0xE0100000, 1 << 32)


class Fault(NamedTuple):
    exception: int
    status: int


NOT_EXECUTABLE = Fault(MEM_MANAGE, 1 << 0)
DATA_ACCESS = Fault(BUS_FAULT, 1 << 9 | 1 << 15)
UNSTACKING = Fault(BUS_FAULT, 1 << 11)
STACKING = Fault(BUS_FAULT, 1 << 12)
UNDEFINED = Fault(USAGE_FAULT, 1 << 16)
NOT_THUMB = Fault(USAGE_FAULT, 1 << 17)
INVALID_RETURN = Fault(USAGE_FAULT, 1 << 18)
NO_COPROCESSOR = Fault(USAGE_FAULT, 1 << 19)
STACK_LIMIT = Fault(USAGE_FAULT, 1 << 20)
UNALIGNED = Fault(USAGE_FAULT, 1 << 24)
