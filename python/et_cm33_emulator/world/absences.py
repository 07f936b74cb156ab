"""Where the firmware looked for something and `stimuli` has nothing. That may be why it fails."""

from typing import Any

SHOWN = 3


class Absences:
    def __init__(self, described_buses: set[str]) -> None:
        self._described_buses = described_buses
        #: In order, without repeats.
        self._places: dict[str, None] = {}
        self._is_unknown = False
        #: By block: what it waits for that no stimulus can give, as a sentence.
        self.unmodelled: dict[str, str] = {}

    def add(self, place: str) -> None:
        self._places[place] = None

    def add_device(self, bus: str, place: str) -> None:
        self.add(f"{bus} {place}")
        # On a bus that is described, asking elsewhere is the driver's mistake.
        self._is_unknown |= bus not in self._described_buses

    def report(self) -> dict[str, Any] | None:
        if self.unmodelled:
            return {"message": next(iter(self.unmodelled.values())), "isUnknown": True}
        if not self._places:
            return None
        more = len(self._places) - SHOWN
        places = ", ".join(list(self._places)[:SHOWN]) + f" and {more} more" * (more > 0)
        cure = " Describe the device there, or run it on a board." * self._is_unknown
        message = f'The firmware used {places}, where "stimuli" has nothing.{cure}'
        return {"message": message, "isUnknown": self._is_unknown}
