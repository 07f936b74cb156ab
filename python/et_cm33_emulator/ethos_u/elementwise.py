"""Operations on one or two feature maps, element by element."""

import numpy as np

from .commands import Registers
from .errors import Unsupported
from .feature_map import FeatureMap, Shape, output_shape
from .memory import Bus, Values
from .modes import Elementwise, OperandScaling, Rounding, select
from .output import output_rounding, write_output
from .scaling import scale


def _second_operand(shape: Shape, registers: Registers, bus: Bus) -> Values:
    ifm2 = FeatureMap("IFM2", registers, bus)
    if registers.field("IFM2_BROADCAST", 7):
        return np.full((1, 1, 1), ifm2.number("IFM2_SCALAR") - ifm2.zero_point, np.int64)
    height, width, depth = (
        1 if registers.field("IFM2_BROADCAST", axis) else shape[axis] for axis in range(3)
    )
    return ifm2.read((height, width, depth))


def _to_one_scale(a: Values, b: Values, bits: int, registers: Registers) -> tuple[Values, Values]:
    """Brings the operands of an addition or a subtraction to a common scale."""
    mode = select(OperandScaling, registers.field("IFM_PRECISION", 8, 2))
    if mode is OperandScaling.BOTH_16_BIT:
        return a * registers.field("OPA_SCALE", 0, 16), b * registers.field("OPB_SCALE", 0, 16)
    # Both gain fractional bits. Then one is scaled by OPA_SCALE, whichever it is, and the other is halved.
    fraction = 20 if bits == 8 else 15
    multiplier, shift = registers.scale("OPA_SCALE")
    rounding = select(Rounding, registers.field("IFM_PRECISION", 14, 2))
    if mode is OperandScaling.A_32_BIT:
        return scale(a << fraction, multiplier, shift + fraction, rounding), b << (fraction - 1)
    return a << (fraction - 1), scale(b << fraction, multiplier, shift + fraction, rounding)


def _shift_counts(counts: Values) -> Values:
    if counts.min() < 0 or counts.max() > 31:
        raise Unsupported("a shift by less than 0 or more than 31 bits")
    return counts


def operate(code: int, registers: Registers, bus: Bus) -> None:
    mode, shape = select(Elementwise, code), output_shape(registers)
    ifm, ofm = FeatureMap("IFM", registers, bus), FeatureMap("OFM", registers, bus)
    a = b = ifm.read(shape)
    if mode not in (Elementwise.ABS, Elementwise.CLZ):
        b = _second_operand(shape, registers, bus)
        if registers.field("IFM2_BROADCAST", 6):
            a, b = b, a

    def rescaled(values: Values) -> Values:
        multiplier, shift = registers.scale("OFM_SCALE")
        # 32-bit operands leave no room for a multiplier.
        return scale(values, 1 if ifm.bits == 32 else multiplier, shift, output_rounding(registers))

    match mode:
        case Elementwise.MUL:
            results = rescaled(a * b)
        case Elementwise.ADD:
            results = rescaled(np.add(*_to_one_scale(a, b, ifm.bits, registers)))
        case Elementwise.SUB:
            results = rescaled(np.subtract(*_to_one_scale(a, b, ifm.bits, registers)))
        case Elementwise.MIN:
            results = np.minimum(a, b)
        case Elementwise.MAX:
            results = np.maximum(a, b)
        case Elementwise.ABS:
            results = rescaled(np.abs(a))
        case Elementwise.CLZ:
            results = 32 - np.frexp(a & 0xFFFFFFFF)[1].astype(np.int64)
        case Elementwise.SHR:
            # Vela asks for double rounding where TOSA asks for none, so nothing says what silicon does.
            if output_rounding(registers) is Rounding.DOUBLE:
                raise Unsupported("a right shift with double rounding")
            results = scale(a, 1, _shift_counts(b), output_rounding(registers))
        case _:
            results = a << _shift_counts(b)
    write_output(results, ofm, registers, bus)
