"""Pins: who drives them, and what a test does and expects there."""

from collections import deque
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
        #: Whether a test waits for the output to change. If not, a timer may leave it out of date.
        self.is_watched = False
        self.refresh: Callable[[], None] = lambda: None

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
        self._expected: deque[dict[str, Any]] = deque(stimulus["expected"])
        self._deadline = clock.alarm(self._judge)
        pin.listeners.append(self._look)
        self._look()

    def _drive(self, level: bool) -> None:
        self._levels_left -= 1
        self._pin.drive_from_outside(level)

    def _look(self) -> None:
        expected = self._expected
        while expected and "at" not in expected[0] and expected[0]["high"] == self._pin.output:
            expected.popleft()
        self._pin.is_watched = bool(expected) and "at" not in expected[0]
        # The times rise, so the first one is the next.
        self._deadline.set(next((time for time in map(self._time_of, expected) if time is not None), None))

    @staticmethod
    def _time_of(step: dict[str, Any]) -> int | None:
        seconds = step.get("at", step.get("by"))
        return None if seconds is None else round(seconds * SECOND)

    def _judge(self) -> None:
        self._pin.refresh()
        if not any(self._time_of(step) == self._clock.now for step in self._expected):
            return
        step = self._expected[0]
        if self._time_of(step) != self._clock.now or step["high"] != self._pin.output:
            raise Crashed(f"{self._unmet()} At {self._clock.now / SECOND:g} s it is {self._state()}.")
        self._expected.popleft()
        self._look()
        self._pin.refresh()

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
