"""A block of memory-mapped registers."""

WORD = 0xFFFFFFFF


class NoRegister(Exception):
    """The device models nothing at that offset."""


class Device:
    """Registers of 32 bits. Those in `stored` keep what is written; a subclass adds the others."""

    def __init__(self, stored: dict[int, int]) -> None:
        self.stored = stored

    def read(self, offset: int) -> int:
        if offset not in self.stored:
            raise NoRegister
        return self.stored[offset]

    def write(self, offset: int, value: int) -> None:
        if offset not in self.stored:
            raise NoRegister
        self.stored[offset] = value

    def load(self, offset: int, size: int) -> int:
        """A read of 1, 2 or 4 bytes."""
        return self.read(offset & ~3) >> 8 * (offset & 3) & (1 << 8 * size) - 1

    def store(self, offset: int, size: int, value: int) -> None:
        """A write of 1, 2 or 4 bytes. A stored register keeps its other bytes."""
        shift = 8 * (offset & 3)
        lanes = (1 << 8 * size) - 1 << shift & WORD
        self.write(offset & ~3, self.stored.get(offset & ~3, 0) & ~lanes | value << shift & lanes)
