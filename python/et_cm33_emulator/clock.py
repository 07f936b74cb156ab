"""The chip's one clock. It moves with the core's cycles, and never with the host's time."""

import heapq
from collections.abc import Callable
from itertools import count

#: Times are whole picoseconds since the start.
SECOND = 10**12


def ticks_in(duration: int, hertz: int) -> int:
    """How many periods of `hertz` are complete after `duration`."""
    return duration * hertz // SECOND


def duration_of(ticks: int, hertz: int) -> int:
    """The shortest time in which `ticks` periods of `hertz` are complete."""
    return -(-ticks * SECOND // hertz)


class Alarm:
    """Calls its action once each time that it is set. Made by `Clock.alarm`."""

    def __init__(self, action: Callable[[], None], on_set: Callable[["Alarm", int], None]) -> None:
        self.action = action
        self._on_set = on_set
        #: None while it is not set.
        self.time: int | None = None

    def set(self, time: int | None) -> None:
        """Replaces the time that it had. None cancels it."""
        if time != self.time:
            self.time = time
            if time is not None:
                self._on_set(self, time)

    def cancel(self) -> None:
        self.time = None


class Clock:
    """A device changes when the core accesses it, or in an alarm's action. Nothing else may wake the core."""

    def __init__(self, core_hertz: int, cycles: Callable[[], int], on_sooner: Callable[[], None]) -> None:
        self.core_hertz = core_hertz
        #: How often `now` was read, or `note_unsteady` called. Only a loop that adds none can be skipped.
        self.readings = 0
        self._cycles, self._on_sooner = cycles, on_sooner
        #: The cycle and the time at which the core got its rate.
        self._origin = 0, 0
        self._queue: list[tuple[int, int, Alarm]] = []
        self._order = count()
        self._ringing_at: int | None = None

    @property
    def now(self) -> int:
        """In an alarm's action it is that alarm's time, so what repeats does not drift."""
        self.readings += 1
        return self._time() if self._ringing_at is None else self._ringing_at

    def note_unsteady(self) -> None:
        """For a register that may differ when it is read again with no alarm between, as a FIFO's does."""
        self.readings += 1

    def _time(self) -> int:
        cycle, time = self._origin
        return time + duration_of(self._cycles() - cycle, self.core_hertz)

    def set_core_hertz(self, hertz: int) -> None:
        if hertz != self.core_hertz:
            self._origin = self._cycles(), self._time()
            self.core_hertz = hertz
            self._on_sooner()

    def alarm(self, action: Callable[[], None]) -> Alarm:
        return Alarm(action, self._enqueue)

    def after(self, delay: int, action: Callable[[], None]) -> Alarm:
        alarm = self.alarm(action)
        alarm.set(self.now + delay)
        return alarm

    def _enqueue(self, alarm: Alarm, time: int) -> None:
        if not self._queue or time < self._queue[0][0]:
            self._on_sooner()
        heapq.heappush(self._queue, (time, next(self._order), alarm))

    def _next_time(self) -> int | None:
        queue = self._queue
        while queue and queue[0][2].time != queue[0][0]:
            heapq.heappop(queue)
        return queue[0][0] if queue else None

    def cycles_until(self, time: int) -> int:
        """Until `now` is at least `time`."""
        cycle, origin = self._origin
        return max(0, cycle - (origin - time) * self.core_hertz // SECOND - self._cycles())

    def cycles_until_alarm(self) -> int | None:
        time = self._next_time()
        return None if time is None else self.cycles_until(time)

    def ring(self) -> bool:
        """Runs the actions that are due, in order, and says whether any was."""
        if not self._queue or self._ringing_at is not None:
            return False
        now = self._time()
        try:
            while (time := self._next_time()) is not None and time <= now:
                alarm = heapq.heappop(self._queue)[2]
                alarm.time, self._ringing_at = None, time
                alarm.action()
            return self._ringing_at is not None
        finally:
            self._ringing_at = None
