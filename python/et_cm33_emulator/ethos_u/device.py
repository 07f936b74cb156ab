"""The registers that the driver sees."""

from .errors import Unsupported
from .memory import Memory


class EthosU65:
    def __init__(self, memory: Memory) -> None:
        self.problem: str | None = None

    @property
    def interrupt(self) -> bool:
        return False

    def read(self, offset: int) -> int:
        raise Unsupported(f"the register at offset {offset:#x}")

    def write(self, offset: int, value: int) -> None:
        raise Unsupported(f"the register at offset {offset:#x}")
