"""Everything that `stimuli` puts around the chip, by the name of the place where it is connected."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from ..clock import Clock
from .absences import Absences
from .pins import Pin, PinScript
from .recording import Recording
from .register_file import RegisterFile, by_address
from .sensor import Sensor
from .terminal import Terminal

Json = dict[str, Any]


class World:
    def __init__(self, clock: Clock, stimuli: Json, on_board: list[Json]) -> None:
        """A device of `stimuli` takes the place of one of `on_board` at the same address."""
        self._clock = clock
        self._waits: list[Callable[[], str | None]] = []
        self.pins: defaultdict[str, Pin] = defaultdict(Pin)
        self._inputs = {each["name"] for each in stimuli.get("pins", [])}
        self._recordings: dict[str, Recording] = {}
        self._terminals: dict[str, Terminal] = {}
        #: By bus, and then by address, by chip select, or by the name of the pin that selects.
        self.targets: defaultdict[str, dict[int | str, RegisterFile]] = defaultdict(dict)
        self.absences = Absences({each["bus"] for each in stimuli.get("targets", [])})
        #: For each block that is only stood in for, the registers with a fixed value.
        self.stand_ins = {each["name"]: by_address(each["registers"]) for each in stimuli.get("standIns", [])}
        for each in stimuli.get("recordings", []):
            self._recordings[each["name"]] = recording = Recording(each["name"], clock, each, self.absences)
            self._waits.append(recording.pending)
        for each in on_board + stimuli.get("targets", []):
            self.targets[each["bus"]][each["address"]] = target = RegisterFile(each, self._sensor(each))
            if isinstance(each["address"], str):
                target.select_by(self.pins[each["address"]])
        for each in stimuli.get("terminals", []):
            self._terminals[each["name"]] = terminal = Terminal(each["name"], clock, each["steps"])
            self._waits.append(terminal.pending)
        for each in stimuli.get("pins", []):
            self._waits.append(PinScript(each["name"], self.pins[each["name"]], clock, each).pending)

    def _sensor(self, target: Json) -> Sensor | None:
        if "samples" not in target:
            return None
        pin = target["samples"].get("interrupt")
        self._inputs.add(pin)
        sensor = Sensor(target["name"], self._clock, target["samples"], pin and self.pins[pin])
        self._waits.append(sensor.pending)
        return sensor

    def await_pin(self, name: str) -> None:
        """The firmware waits for it to change."""
        if name not in self._inputs and self.pins[name].output is None:
            self.absences.add(name)

    def recording(self, name: str) -> Recording:
        return self._recordings.get(name) or Recording(name, self._clock, {}, self.absences)

    def terminal(self, name: str) -> Terminal:
        return self._terminals.get(name) or Terminal(name, self._clock, [])

    def pending(self) -> str | None:
        """What must still happen before the run can pass."""
        return next(filter(None, (wait() for wait in self._waits)), None)
