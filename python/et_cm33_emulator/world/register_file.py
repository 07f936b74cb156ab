"""A device on an I2C or SPI bus: an address, and then registers from there on."""

from typing import Any

from .pins import Pin
from .sensor import Sensor


def by_address(pairs: list[list[int]]) -> dict[int, int]:
    return {address: value for address, value in pairs}


class RegisterFile:
    """Addresses and registers of several bytes go high byte first."""

    def __init__(self, stimulus: dict[str, Any], sensor: Sensor | None = None) -> None:
        self._values = by_address(stimulus.get("registers", []))
        self._self_clearing = by_address(stimulus.get("selfClearing", []))
        self._address_bytes: int = stimulus.get("addressBytes", 1)
        self._register_bytes: int = stimulus.get("registerBytes", 1)
        self._address_mask: int = stimulus.get("addressMask", (1 << 8 * (self._address_bytes or 2)) - 1)
        self._read_bit: int = stimulus.get("readBit", 0)
        self._sensor = sensor
        samples = stimulus.get("samples", {})
        self._enable, self._ready, self._overrun = (
            by_address(samples.get(key, [])) for key in ("enable", "ready", "overrun")
        )
        self._count_register: int | None = samples.get("count")
        first = samples.get("register", 0)
        self._data = range(first, first + (sensor.width // self._register_bytes if sensor else 0))
        self._wrap: int = samples.get("wrap", first)
        self._sample: bytes | None = None
        self._pointer = self._header = self._header_left = self._lane = 0
        self.is_selected_by_pin = False

    def select_by(self, pin: Pin) -> None:
        """For a chip select that the firmware drives low itself."""

        def follow() -> None:
            self.is_selected_by_pin = pin.output is False
            if self.is_selected_by_pin:
                self.begin(has_address=True)

        pin.listeners.append(follow)

    def begin(self, has_address: bool) -> None:
        self._header = self._lane = 0
        self._header_left = self._address_bytes * has_address
        self._pointer *= self._address_bytes > 0
        self._sample = None
        if self._sensor:
            self._sensor.catch_up()
            self._follow_enable(self._sensor)

    def _follow_enable(self, sensor: Sensor) -> None:
        bits = self._enable.items()
        sensor.switch(not bits or any(self._values.get(address, 0) & mask for address, mask in bits))

    def write(self, byte: int) -> None:
        if self._header_left:
            self._header_left -= 1
            self._header = self._header << 8 | byte
            self._pointer = self._header & self._address_mask
            return
        value = self._values.get(self._pointer, 0) & ~(0xFF << self._shift()) | byte << self._shift()
        self._values[self._pointer] = value & ~self._self_clearing.get(self._pointer, 0)
        if self._sensor:
            self._follow_enable(self._sensor)
        self._step()

    def read(self) -> int:
        if self._sensor and self._pointer in self._data:
            return self._read_sample(self._sensor)
        byte = self._register() >> self._shift() & 0xFF
        self._step()
        return byte

    def exchange(self, byte: int) -> int:
        """SPI's byte each way. With no address it is a shift register, which gives back the last frame."""
        if not self._header_left and self._header & self._read_bit:
            return self.read()
        before = 0 if self._address_bytes else self._register() >> self._shift() & 0xFF
        self.write(byte)
        return before

    def _shift(self) -> int:
        return 8 * (self._register_bytes - 1 - self._lane)

    def _step(self) -> None:
        self._lane = (self._lane + 1) % self._register_bytes
        self._pointer = self._pointer + (self._lane == 0) & self._address_mask

    def _register(self) -> int:
        address, sensor = self._pointer, self._sensor
        value = self._values.get(address, 0)
        if not sensor:
            return value
        if address == self._count_register:
            value = min(sensor.waiting, (1 << 8 * self._register_bytes) - 1)
        for bits, is_set in ((self._ready, sensor.is_ready), (self._overrun, sensor.has_overrun)):
            mask = bits.get(address, 0)
            value = value & ~mask | mask * is_set
        if self._overrun.get(address, 0) >> self._shift() & 0xFF:
            sensor.has_overrun = False
        return value

    def _read_sample(self, sensor: Sensor) -> int:
        self._sample = self._sample or sensor.oldest()
        index = self._data.index(self._pointer) * self._register_bytes + self._lane
        byte = self._sample[index]
        self._step()
        if index == sensor.width - 1:
            self._sample = None
            sensor.take()
            if sensor.has_fifo:
                # So that one burst can empty it.
                self._pointer = self._wrap
                sensor.catch_up()
        return byte
