"""Activations by table. A DMA has put the table in the last 2 KiB of internal RAM."""

import numpy as np

from .errors import Unsupported
from .feature_map import FeatureMap
from .memory import Bus, Values

FIRST_TABLE = 46 * 1024
SLOT_BYTES = 256


def look_up(values: Values, slot: int, ofm: FeatureMap, is_forced_to_int8: bool, bus: Bus) -> Values:
    start = FIRST_TABLE + slot * SLOT_BYTES
    if ofm.dtype == np.int8 or ofm.dtype == np.int32 and is_forced_to_int8:
        return bus.internal(start, 256 * ofm.dtype.itemsize).view(ofm.dtype).astype(np.int64)[values + 128]
    if ofm.dtype == np.int16 and not is_forced_to_int8:
        # The top 9 bits choose a base and a slope, and the low 7 interpolate.
        pairs = bus.internal(start, 2048).view("<i2").astype(np.int64).reshape(512, 2)
        index = (values >> 7) + 256
        interpolated: Values = pairs[index, 0] + ((pairs[index, 1] * (values & 127) + 64) >> 7)
        return interpolated
    raise Unsupported(f"a table of {ofm.dtype}")
