"""Every choice that a register can make. The tests must reach each one that is not in UNTESTED."""

from enum import Enum
from typing import TypeVar

from .errors import BadCommand, Unsupported


class Mode(Enum):
    pass


class Element(Mode):
    """Bit 0 is the sign, and the bits above it are log2 of the size."""

    UINT8 = 0
    INT8 = 1
    UINT16 = 2
    INT16 = 3
    UINT32 = 4
    INT32 = 5


class Layout(Mode):
    NHWC = 0
    # Bricks of 16 channels: a row holds every column of one brick, and then the next brick.
    NHCWB16 = 1


class Upscale(Mode):
    NONE = 0
    NEAREST = 1
    ZEROS = 2


class WeightOrder(Mode):
    DEPTH_FIRST = 0
    PART_KERNEL_FIRST = 1


class Accumulator(Mode):
    INT32 = 0
    INT40 = 1
    FLOAT16 = 2


class Pooling(Mode):
    MAX = 0
    AVERAGE = 1
    REDUCE_SUM = 2


class Elementwise(Mode):
    MUL = 0
    ADD = 1
    SUB = 2
    MIN = 3
    MAX = 4
    LEAKY_RELU = 5
    ABS = 6
    CLZ = 7
    SHR = 8
    SHL = 9


class OperandScaling(Mode):
    BOTH_16_BIT = 0
    A_32_BIT = 1
    B_32_BIT = 2


class Rounding(Mode):
    DOUBLE = 0
    TRUNCATE = 1
    NATURAL = 2


class Activation(Mode):
    CLAMP = 0
    TANH = 3
    SIGMOID = 4
    # 16 to 23 are the eight tables.
    TABLE = 16


class ClipRange(Mode):
    OF_OUTPUT = 0
    UINT8 = 2
    INT8 = 3
    INT16 = 5


class DmaTarget(Mode):
    EXTERNAL = 0
    INTERNAL = 1


class DmaShape(Mode):
    ONE_D = 0
    TWO_D = 1
    THREE_D = 2


class Cores(Mode):
    ONE = 0
    TWO = 1


UNTESTED: dict[Mode, str] = {
    Accumulator.FLOAT16: "16-bit floating-point accumulators",
    Activation.TANH: "the built-in tanh",
    Activation.SIGMOID: "the built-in sigmoid",
    ClipRange.UINT8: "clipping forced to uint8",
    ClipRange.INT16: "clipping forced to int16",
    Cores.TWO: "two cores",
    DmaShape.TWO_D: "two-dimensional DMA",
    DmaShape.THREE_D: "three-dimensional DMA",
    Element.UINT32: "elements of uint32",
    Elementwise.LEAKY_RELU: "the leaky ReLU operation",
    Rounding.TRUNCATE: "rounding by truncation",
}

M = TypeVar("M", bound=Mode)


def select(kind: type[M], code: int) -> M:
    try:
        mode = kind(code)
    except ValueError:
        raise BadCommand(f"{kind.__name__} has no mode {code}") from None
    if mode in UNTESTED:
        raise Unsupported(UNTESTED[mode])
    return mode
