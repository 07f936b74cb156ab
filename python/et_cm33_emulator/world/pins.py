"""Pins: who drives them, and what a test does and expects there."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..clock import SECOND, Clock
from ..endings import Crashed

WORDS = {None: "not driven", False: "low", True: "high"}


class Pin:
    def __init__(self) -> None:
        #: What the chip drives, and what the world does. None is neither level.
        self.output: bool | None = None
        self._input: bool | None = None
        #: Each is told of every change of either.
        self.listeners: list[Callable[[], None]] = []
        #: Whether a test looks at the output.
        self.is_watched = False

    @property
    def level(self) -> bool:
        return bool(self._input if self.output is None else self.output)

    def drive_from_chip(self, level: bool | None) -> None:
        if level != self.output:
            self.output = level
            self._tell()

    def drive_from_outside(self, level: bool) -> None:
        if level != self._input:
            self._input = level
            self._tell()

    def _tell(self) -> None:
        for listener in self.listeners:
            listener()


class PinScript:
    """Levels come at their times. Expectations are met in order: at a time, by a time, or at any."""

    def __init__(self, name: str, pin: Pin, clock: Clock, stimulus: dict[str, Any]) -> None:
        self._name, self._pin, self._clock = name, pin, clock
        self._levels_left = 0
        for step in stimulus["levels"]:
            if step["at"] == 0:
                pin.drive_from_outside(step["high"])
            else:
                self._levels_left += 1
                clock.after(round(step["at"] * SECOND), partial(self._drive, step["high"]))
        self._expected: list[dict[str, Any]] = list(stimulus["expected"])
        self._deadline = clock.alarm(self._judge)
        pin.is_watched = bool(self._expected)
        pin.listeners.append(self._look)
        self._look()

    def _drive(self, level: bool) -> None:
        self._levels_left -= 1
        self._pin.drive_from_outside(level)

    def _look(self) -> None:
        expected = self._expected
        while expected and "at" not in expected[0] and expected[0]["high"] == self._pin.output:
            expected.pop(0)
        # The times rise, so the first one is the next.
        times = (step.get("at", step.get("by")) for step in expected)
        time = next((time for time in times if time is not None), None)
        self._deadline.set(None if time is None else round(time * SECOND))

    def _judge(self) -> None:
        step = self._expected[0]
        now = round(step.get("at", -1) * SECOND)
        if now != self._clock.now or step["high"] != self._pin.output:
            raise Crashed(f"{self._unmet()} At {self._clock.now / SECOND:g} s it is {self._state()}.")
        self._expected.pop(0)
        self._look()

    def _state(self) -> str:
        return WORDS[self._pin.output]

    def _unmet(self) -> str:
        return f'{self._name} did not meet "{self._expected[0]["source"]}".'

    def pending(self) -> str | None:
        if self._expected:
            return f"{self._unmet()} It is {self._state()}."
        return (
            f'The levels on {self._name} have not all come. Raise "timeout".' if self._levels_left else None
        )
