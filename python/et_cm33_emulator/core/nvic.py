"""Which exceptions are pending and active, and which of them may run."""

from collections.abc import Callable

from ..endings import Crashed

NMI, HARD_FAULT, MEM_MANAGE, BUS_FAULT, USAGE_FAULT = 2, 3, 4, 5, 6
SV_CALL, PEND_SV, SYS_TICK, FIRST_IRQ = 11, 14, 15, 16
FIXED_PRIORITIES = {NMI: -2, HARD_FAULT: -1}
THREAD_PRIORITY = 256

HFSR_FORCED = 1 << 30


class Nvic:
    """Exceptions go by their numbers: interrupt n is FIRST_IRQ + n. A lower priority is more urgent."""

    def __init__(
        self,
        interrupts: int,
        priority_bits: int,
        masks: Callable[[], tuple[int, int, int]],
        on_pending: Callable[[], None],
    ) -> None:
        self.count = FIRST_IRQ + interrupts
        self.priority_mask = 0xFF00 >> priority_bits & 0xFF
        self._masks = masks
        self._on_pending = on_pending
        self.reset()

    def reset(self) -> None:
        self.priorities = bytearray(self.count)
        self.priority_group = 0
        self.enabled = {NMI, HARD_FAULT, SV_CALL, PEND_SV, SYS_TICK}
        self.pending: set[int] = set()
        self.active: set[int] = set()
        #: CFSR, HFSR and BFAR.
        self.fault_status = self.hard_fault_status = self.bus_fault_address = 0
        self._asserted: set[int] = set()

    def pend(self, number: int) -> None:
        self.pending.add(number)
        if number in self.enabled:
            self._on_pending()

    def unpend(self, number: int) -> None:
        if number not in self._asserted or number in self.active:
            self.pending.discard(number)

    def drive(self, interrupt: int, level: bool) -> None:
        """Sets a device's line. One that stays high is pending again when its handler returns."""
        number = FIRST_IRQ + interrupt
        if not level:
            self._asserted.discard(number)
        elif number not in self._asserted:
            self._asserted.add(number)
            self.pend(number)

    def demand(self, number: int, status: int = 0) -> None:
        """A fault or an SVC, which cannot wait: it becomes a HardFault where it may not run at once."""
        self.fault_status |= status
        current = self.execution_priority()
        if number != HARD_FAULT and (number not in self.enabled or self.group_priority(number) >= current):
            number = HARD_FAULT
            self.hard_fault_status |= HFSR_FORCED
        if self.group_priority(number) >= current:
            raise Crashed(
                f"The core locked up: it faulted with no usable handler (CFSR 0x{self.fault_status:08X}). "
                "Check the vector table and the stack, and that the firmware is linked for this board."
            )
        self.pend(number)

    def activate(self, number: int) -> None:
        self.pending.discard(number)
        self.active.add(number)

    def deactivate(self, number: int) -> None:
        self.active.discard(number)
        if number in self._asserted:
            self.pend(number)

    def priority(self, number: int) -> int:
        return FIXED_PRIORITIES.get(number, self.priorities[number])

    def group_priority(self, number: int) -> int:
        return self._group_of(self.priority(number))

    def _group_of(self, priority: int) -> int:
        return priority if priority < 0 else priority & ~((2 << self.priority_group) - 1)

    def execution_priority(self, with_primask: bool = True) -> int:
        primask, basepri, faultmask = self._masks()
        levels = [THREAD_PRIORITY, *map(self.group_priority, self.active)]
        if basepri & self.priority_mask:
            levels.append(self._group_of(basepri & self.priority_mask))
        if primask and with_primask:
            levels.append(0)
        if faultmask:
            levels.append(-1)
        return min(levels)

    def most_urgent(self) -> int | None:
        waiting = self.pending & self.enabled
        return min(waiting, key=lambda number: (self.priority(number), number), default=None)

    def preempts(self, number: int | None, with_primask: bool = True) -> bool:
        """Without PRIMASK, this is whether it ends a sleep."""
        return (
            number is not None
            and number in self.enabled
            and self.group_priority(number) < self.execution_priority(with_primask)
        )
