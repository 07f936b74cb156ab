"""Calls the firmware's own functions from outside, as a debugger does."""

from .core.cpu import LR, PC, SP, Cpu, R


class Calls:
    """The firmware starts as usual, and is held for good when it reaches `entry`.

    Each call has the stack below `stack`, and returns to `back`, which nothing else may reach.
    """

    def __init__(self, cpu: Cpu, entry: int, back: int, stack: int) -> None:
        self._cpu, self._entry, self._back, self._stack = cpu, entry, back, stack
        #: r0, while the core is held.
        self.result: int | None = None
        self._has_called = False
        cpu.on_reaching(entry, self._hold)

    def _hold(self) -> None:
        self.result = self._cpu[R[0]]
        self._cpu.stop_here()

    def start(self, function: int, values: list[int]) -> None:
        cpu = self._cpu
        if not self._has_called:
            self._has_called = True
            cpu.meter.unwatch(self._entry, self._hold)
            cpu.on_reaching(self._back, self._hold)
        for register, value in zip(R, values, strict=False):
            cpu[register] = value
        cpu[SP], cpu[LR], cpu[PC] = self._stack, self._back | 1, function | 1
        self.result = None
