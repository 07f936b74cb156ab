"""Fails firmware that reads on after a FIFO has lost what a stimulus gave it."""

from ..endings import Crashed


class Losses:
    """What overflows before the first read, or after the last, was of no interest to the firmware."""

    def __init__(self, name: str, unit: str, cure: str, are_allowed: bool = False) -> None:
        self._name, self._unit, self._cure, self._are_allowed = name, unit, cure, are_allowed
        self.forget()

    def forget(self) -> None:
        self._is_reading = False
        self._count = self._first = 0

    def add(self, count: int, position: int) -> None:
        if self._is_reading and not self._are_allowed:
            self._first = self._first if self._count else position
            self._count += count

    def note_read(self) -> None:
        self._is_reading = True
        if self._count:
            raise Crashed(
                f"{self._name} overran: the firmware read too late, and lost {self._count:,} "
                f"{self._unit}{'s' * (self._count > 1)} from number {self._first + 1:,} on. {self._cure}"
            )


def sample_losses(name: str, are_allowed: bool) -> Losses:
    cure = 'Read sooner or buffer more, or give that stimulus "lost-samples: allow".'
    return Losses(f"The FIFO of {name}", "sample", cure, are_allowed)
