"""The window that convolution and pooling slide over their input."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .commands import Registers
from .errors import BadCommand, Unsupported
from .feature_map import Shape, output_shape, require_room
from .memory import Values
from .modes import Upscale, select

#: Of all windows together. More would take minutes.
MOST_POSITIONS = 1 << 33


class Kernel:
    """Pairs are (y, x)."""

    def __init__(self, registers: Registers) -> None:
        def bit(number: int) -> int:
            return registers.field("KERNEL_STRIDE", number)

        self.stride = (1 + bit(1) + 2 * bit(9), 1 + bit(0) + 2 * bit(6))
        self.dilation = (1 + bit(4), 1 + bit(3))
        # The registers hold the dilated size.
        self._reach = (registers.count("KERNEL_HEIGHT"), registers.count("KERNEL_WIDTH"))
        self.size = (-(-self._reach[0] // self.dilation[0]), -(-self._reach[1] // self.dilation[1]))
        self._top, self._left = registers["IFM_PAD_TOP"], registers["IFM_PAD_LEFT"]
        bottom, right = registers["IFM_PAD_BOTTOM"], registers["IFM_PAD_RIGHT"]
        self.is_padded = any((self._top, self._left, bottom, right))
        self._upscale = select(Upscale, registers["IFM_UPSCALE"])

        # No register holds the input's size: it is what the output needs.
        rows, columns, depth = output_shape(registers)
        self._padded = (
            (rows - 1) * self.stride[0] + self._reach[0],
            (columns - 1) * self.stride[1] + self._reach[1],
        )
        self._height = self._padded[0] - self._top - bottom
        self._width = self._padded[1] - self._left - right
        if min(self._height, self._width) < 1:
            raise BadCommand("the kernel and its padding do not fit the output")
        if rows * columns * depth * self.size[0] * self.size[1] > MOST_POSITIONS:
            raise Unsupported(f"a kernel that covers more than {MOST_POSITIONS:,} values in all")

    def input_shape(self, depth: int) -> Shape:
        require_room((*self._padded, depth))
        factor = 1 if self._upscale is Upscale.NONE else 2
        return -(-self._height // factor), -(-self._width // factor), depth

    def windows(self, values: Values, padding: int = 0) -> Values:
        """What the kernel covers, by output row, output column, channel, kernel row and kernel column."""
        padded = np.full((*self._padded, values.shape[2]), padding, np.int64)
        inner = padded[self._top : self._top + self._height, self._left : self._left + self._width]
        if self._upscale is Upscale.NONE:
            inner[...] = values
        elif self._upscale is Upscale.NEAREST:
            inner[...] = values.repeat(2, 0).repeat(2, 1)[: self._height, : self._width]
        else:
            inner[...] = 0
            inner[::2, ::2] = values
        windows = sliding_window_view(padded, self._reach, (0, 1))
        return windows[:: self.stride[0], :: self.stride[1], :, :: self.dilation[0], :: self.dilation[1]]
