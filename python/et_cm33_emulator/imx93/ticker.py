"""Counts the periods of a clock whose rate can change."""

from ..clock import Clock, duration_of, ticks_in


class Ticker:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._hertz, self._divider = 0, 1
        self._origin = self._taken = 0

    def set_rate(self, hertz: int, divider: int = 1) -> bool:
        """Says whether that is a change. `take` what is due first. At 0 it stands still."""
        if (hertz, divider) == (self._hertz, self._divider) or hertz == self._hertz == 0:
            return False
        self._hertz, self._divider = hertz, divider
        self.restart()
        return True

    def restart(self) -> None:
        self._origin, self._taken = self._clock.now, 0

    def take(self) -> int:
        """The ticks since the last call."""
        if not self._hertz:
            return 0
        before = self._taken
        self._taken = max(before, ticks_in(self._clock.now - self._origin, self._hertz) // self._divider)
        return self._taken - before

    def time_after(self, ticks: int | None) -> int | None:
        """When so many more than were taken are complete."""
        if ticks is None or not self._hertz:
            return None
        return self._origin + duration_of((self._taken + ticks) * self._divider, self._hertz)
