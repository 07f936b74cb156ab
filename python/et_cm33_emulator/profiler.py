"""Times inferences and their steps, from outside the firmware."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from .core.cpu import LR, Cpu, R


class Counts(NamedTuple):
    cycles: int = 0
    instructions: int = 0

    def plus(self, other: "Counts", sign: int = 1) -> "Counts":
        return Counts(self.cycles + sign * other.cycles, self.instructions + sign * other.instructions)


class Profiler:
    """`run` is called for each inference, and `step` for each of its operators, with the index in r1.

    Only the caller's own work counts: no sleep, no handler and no other task. For that it must be told
    of each exception's frame, by `interrupt` and `resume`.
    """

    def __init__(self, cpu: Cpu, run: int, step: int) -> None:
        self._cpu = cpu
        self.inferences = 0
        self._slowest = Counts()
        #: Of the first inference, by index.
        self._steps: defaultdict[int, Counts] = defaultdict(Counts)
        self._run_started: Counts | None = None
        self._step_started: tuple[int, Counts] | None = None
        #: The frame that holds the interrupted inference, and the counts when it was stacked.
        self._interruption: tuple[int, Counts] | None = None
        self._others = Counts()
        self._returns: set[int] = set()
        cpu.on_reaching(run, self._start_run)
        cpu.on_reaching(step, self._start_step)

    def report(self) -> dict[str, Any] | None:
        if not self.inferences:
            return None
        steps = [{"index": index, **counts._asdict()} for index, counts in self._steps.items()]
        return {**self._slowest._asdict(), "steps": steps}

    def _now(self) -> Counts:
        return Counts(self._cpu.cycles, self._cpu.instructions).plus(self._others, -1)

    def interrupt(self, frame: int) -> None:
        if self._run_started and not self._interruption:
            self._interruption = frame, self._now()

    def resume(self, frame: int) -> None:
        if self._interruption and self._interruption[0] == frame:
            self._others = self._others.plus(self._now().plus(self._interruption[1], -1))
            self._interruption = None

    def _on_return(self, callback: Callable[[], None]) -> None:
        address = self._cpu[LR] & ~1
        if address not in self._returns:
            self._returns.add(address)
            self._cpu.on_reaching(address, callback)

    def _start_run(self) -> None:
        if not self._interruption:
            self._run_started = self._now()
            self._on_return(self._end_run)

    def _end_run(self) -> None:
        if self._run_started and not self._interruption:
            self._slowest = max(self._slowest, self._now().plus(self._run_started, -1))
            self._run_started = None
            self.inferences += 1

    def _start_step(self) -> None:
        if not self.inferences and not self._interruption:
            self._step_started = self._cpu[R[1]], self._now()
            self._on_return(self._end_step)

    def _end_step(self) -> None:
        if self._step_started and not self._interruption:
            index, started = self._step_started
            self._steps[index] = self._steps[index].plus(self._now().plus(started, -1))
            self._step_started = None
