"""Convolution, which also serves fully connected layers, and depthwise convolution."""

import numpy as np

from .commands import Registers
from .errors import BadCommand
from .feature_map import FeatureMap, output_shape
from .kernel import Kernel
from .memory import Bus, Values
from .modes import WeightOrder, select
from .output import write_sums
from .weight_order import Geometry, Weights, load_weights


def _operands(registers: Registers, bus: Bus, depthwise: bool) -> tuple[Values, Weights]:
    ifm, kernel = FeatureMap("IFM", registers, bus), Kernel(registers)
    if ifm.bits > 16:
        raise BadCommand("a convolution's input has 8 or 16 bits")
    outputs = output_shape(registers)[2]
    inputs = outputs if depthwise else registers.count("IFM_DEPTH")
    geometry = Geometry(
        outputs=outputs,
        inputs=1 if depthwise else inputs,
        kernel=kernel.size,
        dilation=kernel.dilation,
        block_depth=registers.count("OFM_BLK_DEPTH"),
        input_bits=ifm.bits,
        order=None if depthwise else select(WeightOrder, registers.field("KERNEL_STRIDE", 2)),
    )
    weights = load_weights(bus.constants(registers, "WEIGHT"), geometry)
    return kernel.windows(ifm.read(kernel.input_shape(inputs))), weights


def convolve(registers: Registers, bus: Bus) -> int:
    windows, weights = _operands(registers, bus, depthwise=False)
    shape = output_shape(registers)
    # Doubles hold these sums exactly, and numpy multiplies only floating-point matrices quickly.
    sums = np.zeros((shape[0] * shape[1], shape[2]))
    for row, row_weights in enumerate(weights):
        patches = windows[:, :, :, row].swapaxes(2, 3).astype(np.float64, order="C")
        sums += patches.reshape(len(sums), -1) @ row_weights.reshape(-1, shape[2]).astype(np.float64)
    write_sums(sums.astype(np.int64).reshape(shape), registers, bus)
    return windows.size * shape[2]


def convolve_depthwise(registers: Registers, bus: Bus) -> int:
    windows, weights = _operands(registers, bus, depthwise=True)
    write_sums(np.einsum("hwcyx,yxc->hwc", windows, weights[:, :, 0].astype(np.int64)), registers, bus)
    return windows.size
