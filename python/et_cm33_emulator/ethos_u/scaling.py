"""Multiplying by a fraction, which is a multiplier and a right shift."""

import numpy as np

from .errors import Unsupported
from .memory import Values
from .modes import Rounding


def scale(values: Values, multiplier: Values | int, shift: Values | int, rounding: Rounding) -> Values:
    if max(-int(values.min()), int(values.max())) * int(np.max(multiplier)) >= (1 << 63) - (1 << 31):
        raise Unsupported("a scaled value of more than 64 bits")
    products = values * multiplier
    if rounding is Rounding.DOUBLE:
        # As if rounded at bit 31 first, and then again at the shift.
        products += ((products >> 63) | 1) * np.where(np.greater(shift, 31), 1 << 30, 0)
    # Adds the last bit that is shifted out, since adding a half beforehand could overflow.
    half = np.minimum(shift, 1)
    rounded: Values = ((products >> (shift - half)) + half) >> half
    return rounded
