"""The way out of every operation: bias, scale, zero point, activation and store."""

import numpy as np

from .commands import Registers
from .errors import BadCommand, Unsupported
from .feature_map import FeatureMap, output_shape
from .memory import Bus, Values
from .modes import Accumulator, Activation, ClipRange, Rounding, select
from .scaling import scale
from .tables import look_up

# One for each output channel. The bias has 40 bits, and the shift 6.
SCALE_RECORD = np.dtype([("bias", "<u4"), ("bias_top", "i1"), ("multiplier", "<u4"), ("shift", "u1")])


def output_rounding(registers: Registers) -> Rounding:
    return select(Rounding, registers.field("OFM_PRECISION", 14, 2))


def write_sums(sums: Values, registers: Registers, bus: Bus, takes_table: bool = True) -> None:
    """Scales what a convolution or a pooling has accumulated, by one scale or by one for each channel."""
    bits = 32 if select(Accumulator, registers["ACC_FORMAT"]) is Accumulator.INT32 else 40
    if sums.min() < -(1 << (bits - 1)) or sums.max() >= 1 << (bits - 1):
        raise Unsupported(f"a sum that overflows its {bits}-bit accumulator")
    shape = output_shape(registers)
    if sums.shape != shape:
        raise BadCommand("a sum along the channels has one output channel")
    if registers.field("OFM_PRECISION", 8):
        scaled = scale(sums, *registers.scale("OFM_SCALE"), output_rounding(registers))
    elif not takes_table:
        scaled = sums
    else:
        table = bus.constants(registers, "SCALE")
        if len(table) < shape[2] * SCALE_RECORD.itemsize:
            raise BadCommand("there are fewer scales than output channels")
        records = np.frombuffer(table, SCALE_RECORD, shape[2])
        bias, top, multiplier, shift = (records[name].astype(np.int64) for name in SCALE_RECORD.names or ())
        scaled = scale(sums + (top << 32 | bias), multiplier, shift & 63, output_rounding(registers))
    write_output(scaled, FeatureMap("OFM", registers, bus), registers, bus)


def write_output(values: Values, ofm: FeatureMap, registers: Registers, bus: Bus) -> None:
    function = registers.field("ACTIVATION", 0, 5)
    activation = select(Activation, 16 if 16 <= function < 24 else function)
    is_forced = select(ClipRange, registers.field("ACTIVATION", 12, 3)) is ClipRange.INT8
    if ofm.bits < 32 or is_forced:
        limits = np.iinfo(np.int8 if is_forced else ofm.dtype)
        low, high = (ofm.number(f"ACTIVATION_{end}") for end in ("MIN", "MAX"))
        values = (values + ofm.zero_point).clip(low, high).clip(limits.min, limits.max)
    elif values.min() < -(1 << 31) or values.max() >= 1 << 31:
        raise Unsupported("a result that overflows 32 bits")
    if activation is Activation.TABLE:
        values = look_up(values, function - 16, ofm, is_forced, bus)
    ofm.write(values)
