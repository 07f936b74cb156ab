"""What the host sees as the firmware's UART."""

from collections.abc import Callable

from ..device import Device
from .uart import Uart

#: The SDK's examples print on it. LPUART1 is Linux's.
CONSOLE = "LPUART2"


class Console:
    """LPUART2, or while its transmitter is off any other LPUART."""

    def __init__(self, uart: Callable[[], Device]) -> None:
        self._uart = uart
        self._output = bytearray()

    @property
    def _own(self) -> Uart:
        uart = self._uart()
        assert isinstance(uart, Uart)
        return uart

    def add(self, source: str, byte: int) -> None:
        if source == CONSOLE or not self._own.is_transmitting:
            self._output.append(byte)

    def receive(self, data: bytes) -> None:
        self._own.receive(data)

    def take_output(self) -> bytes:
        output, self._output = self._output, bytearray()
        return bytes(output)
