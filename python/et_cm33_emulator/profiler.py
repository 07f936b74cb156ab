"""Counts the instructions of each step of the first inference, from outside the firmware."""

from collections import Counter

from .core.cpu import LR, Cpu, R


class Profiler:
    """`run` is called for each inference, and `step` for each of its operators, with the index in r1."""

    def __init__(self, cpu: Cpu, run: int, step: int) -> None:
        self._cpu = cpu
        self.instructions: Counter[int] = Counter()
        self._current: tuple[int, int] | None = None
        self._return_addresses: set[int] = set()
        self._is_complete = False
        cpu.on_reaching(run, self._start_inference)
        cpu.on_reaching(step, self._start_step)

    def _start_inference(self) -> None:
        self._is_complete = bool(self.instructions)

    def _start_step(self) -> None:
        if self._is_complete:
            return
        self._current = self._cpu[R[1]], self._cpu.instructions
        address = self._cpu[LR] & ~1
        if address not in self._return_addresses:
            self._return_addresses.add(address)
            self._cpu.on_reaching(address, self._end_step)

    def _end_step(self) -> None:
        if self._current:
            index, started_at = self._current
            self.instructions[index] += self._cpu.instructions - started_at
        self._current = None
