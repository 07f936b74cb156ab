"""Pooling, and sums along the channels. A 1x1 average is how Vela copies, transposes and rescales."""

import numpy as np

from .commands import Registers
from .feature_map import FeatureMap, output_shape
from .kernel import Kernel
from .memory import Bus
from .modes import Pooling, select
from .output import write_sums

BELOW_ALL = -(1 << 32)


def pool(code: int, registers: Registers, bus: Bus) -> None:
    mode, kernel = select(Pooling, code), Kernel(registers)
    depth = registers.count("IFM_DEPTH") if mode is Pooling.REDUCE_SUM else output_shape(registers)[2]
    values = FeatureMap("IFM", registers, bus).read(kernel.input_shape(depth))
    if mode is Pooling.MAX:
        results = kernel.windows(values, BELOW_ALL).max((3, 4))
    elif mode is Pooling.REDUCE_SUM:
        results = kernel.windows(values.sum(2, keepdims=True)).sum((3, 4))
    else:
        # Without padding an average is only a sum, which the output's scale divides.
        results = kernel.windows(values).sum((3, 4))
        if kernel.is_padded:
            counts = np.maximum(kernel.windows(np.ones_like(values[..., :1])).sum((3, 4)), 1)
            results = np.sign(results) * ((2 * np.abs(results) + counts) // (2 * counts))
    # Vela leaves the last convolution's table in place for the two that need no scale.
    write_sums(results, registers, bus, takes_table=mode is not Pooling.MAX and not kernel.is_padded)
