"""The order in which a convolution consumes its weights. It works on 8 outputs and 8 inputs at a time."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from .errors import BadWeights
from .modes import WeightOrder
from .weight_stream import decode_weights

# By kernel row, kernel column, input channel and output channel.
Weights = NDArray[np.int16]

GROUP = 8
SUB_KERNEL = 8


@dataclass(frozen=True)
class Geometry:
    outputs: int
    inputs: int
    kernel: tuple[int, int]
    dilation: tuple[int, int]
    # How many output channels are computed together.
    block_depth: int
    input_bits: int
    # None for a depthwise convolution, which has one input channel.
    order: WeightOrder | None


def _blocks(total: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def _groups(count: int, size: int) -> int:
    return -(-count // size)


def _take_block(stream: Weights, block: Weights, geometry: Geometry) -> Weights:
    """Fills one block from the start of the stream, which pads it with zeros, and returns the rest."""
    rows, columns, inputs, outputs = block.shape
    # The stream's axes, outermost first: a group of inputs (I) or outputs (O), a position in the sub-kernel
    # (k), and a channel within its group (i, o).
    if geometry.order is None:
        axes, input_groups, group, rounding = "IOkoi", 1, 1, 4
    elif geometry.order is WeightOrder.PART_KERNEL_FIRST:
        axes, input_groups, group, rounding = (
            "IOkoi",
            _groups(inputs, GROUP),
            GROUP,
            32 // geometry.input_bits,
        )
    else:
        axes, input_groups, group, rounding = "OkIoi", 32 // geometry.input_bits, GROUP, 1
    positions = _groups(rows * columns, rounding) * rounding
    sizes = {"I": input_groups, "O": _groups(outputs, GROUP), "k": positions, "o": GROUP, "i": group}
    count = positions * input_groups * group * sizes["O"] * GROUP
    if len(stream) < count:
        raise BadWeights("the stream has too few weights for its operation")
    padded = np.einsum(f"{axes}->kIiOo", stream[:count].reshape([sizes[axis] for axis in axes]))
    padded = padded.reshape(positions, input_groups * group, -1)
    block[...] = padded[: rows * columns, :inputs, :outputs].reshape(block.shape)
    return stream[count:]


# The key is the stream itself, so weights are decoded once, wherever they lie, and again if a byte changes.
@lru_cache(maxsize=4096)
def load_weights(encoded: bytes, geometry: Geometry) -> Weights:
    stream = decode_weights(encoded)
    height, width = geometry.kernel
    if len(stream) < height * width * geometry.inputs * geometry.outputs:
        raise BadWeights("the stream has too few weights for its operation")
    weights = np.empty((height, width, geometry.inputs, geometry.outputs), np.int16)
    is_narrow = geometry.order is WeightOrder.PART_KERNEL_FIRST or geometry.input_bits == 16
    for outputs, inputs, rows, columns in product(
        _blocks(geometry.outputs, geometry.block_depth),
        _blocks(geometry.inputs, 16 if is_narrow else 32),
        _blocks(height, SUB_KERNEL // geometry.dilation[0]),
        _blocks(width, SUB_KERNEL // geometry.dilation[1]),
    ):
        stream = _take_block(stream, weights[rows, columns, inputs, outputs], geometry)
    if len(stream):
        raise BadWeights("the stream has too many weights for its operation")
    return weights
