"""Feature maps in memory: IFM and IFM2 are an operation's inputs, and OFM is its output."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .commands import Registers, signed
from .errors import Unsupported
from .memory import Bus, Values
from .modes import Element, Layout, select

# Height, width and depth.
Shape = tuple[int, int, int]

BRICK = 16
# The model holds a whole map at once, in 64 bits an element.
MOST_ELEMENTS = 1 << 25


def require_room(shape: Shape) -> None:
    if math.prod(shape) > MOST_ELEMENTS:
        raise Unsupported(f"a feature map of more than {MOST_ELEMENTS:,} elements")


def output_shape(registers: Registers) -> Shape:
    shape = registers.count("OFM_HEIGHT"), registers.count("OFM_WIDTH"), registers.count("OFM_DEPTH")
    require_room(shape)
    return shape


class FeatureMap:
    def __init__(self, name: str, registers: Registers, bus: Bus) -> None:
        self._name, self._registers, self._bus = name, registers, bus
        is_signed = registers.field(f"{name}_PRECISION", 0)
        size = registers.field(f"{name}_PRECISION", 1 if name == "OFM" else 2, 2)
        self.dtype = np.dtype(select(Element, size << 1 | is_signed).name.lower())
        self.bits = 8 * self.dtype.itemsize
        self.zero_point = self.number(f"{name}_ZERO_POINT")

    def number(self, register: str) -> int:
        """A 16-bit register that is signed if the elements are."""
        value = self._registers[register]
        return signed(value, 16) if self.dtype.kind == "i" else value

    def read(self, shape: Shape) -> Values:
        """The elements less the zero point."""
        values = np.empty(shape, np.int64)
        for stored, part in self._pieces(values):
            part[...] = stored
        values -= self.zero_point
        return values

    def write(self, values: Values) -> None:
        for stored, part in self._pieces(values):
            stored[...] = part

    def _tiles(self, values: Values) -> Iterator[tuple[int, Values]]:
        """Up to four: columns past WIDTH0 start at BASE1, and the lower rows at BASE2 and BASE3."""
        name, registers = self._name, self._registers
        left = registers.count(f"{name}_WIDTH0")
        for side, columns in enumerate((values[:, :left], values[:, left:])):
            upper = registers.count(f"{name}_HEIGHT{side}") if columns.size else 0
            for tile, part in ((side, columns[:upper]), (side + 2, columns[upper:])):
                if part.size:
                    yield registers.offset(f"{name}_BASE{tile}"), part

    def _pieces(self, values: Values) -> Iterator[tuple[NDArray[Any], Values]]:
        """Pairs of an array over memory and the part of `values` that it stores."""
        name, registers, size = self._name, self._registers, self.dtype.itemsize
        layout = select(Layout, registers.field(f"{name}_PRECISION", 6, 2))
        y, x, c = (registers.offset(f"{name}_STRIDE_{axis}") for axis in "YXC")

        def piece(offset: int, part: Values, *strides: int) -> tuple[NDArray[Any], Values]:
            region = registers[f"{name}_REGION"]
            return self._bus.strided(region, offset, self.dtype, part.shape, strides), part

        for base, part in self._tiles(values):
            if layout is Layout.NHWC:
                yield piece(base, part, y, x, size)
                continue
            height, width, depth = part.shape
            bricks, rest = divmod(depth, BRICK)
            if bricks:
                whole = part[..., : bricks * BRICK].reshape(height, width, bricks, BRICK)
                yield piece(base, whole, y, BRICK * size, c, size)
            if rest:
                yield piece(base + bricks * c, part[..., -rest:], y, BRICK * size, size)
