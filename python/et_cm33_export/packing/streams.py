"""Writes a layer in the order that its kernel reads. docs/internals/kernels.md has the formats."""

from dataclasses import replace
from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .layers import Axis, Integers, Layer

# The convolution works on this many pixels at once, and the linear layer on this many pairs of filters.
TILE = 4
# The first filter of a pair is summed 256 times over, in 32 bits.
PAIRED_SUM_LIMIT = 2**23
# Added to that sum when the first filter is stored negated.
NEGATED = 128
# Past this, the weights would grow by more than a fifth.
MOST_PAIRS_A_FILTER = 0.6
INT16 = np.iinfo(np.int16)
MOST_CHANNELS = 2**16
# A 3x3 plane kernel steps by 1 or 2.
PLANE_KERNEL, PLANE_STRIDE = 3, 2
# The three-tap kernel doubles its sums, and adds the zero point before it shifts.
TAPS, DOUBLED_SUM_LIMIT, MOST_ROUNDING_SHIFT = 3, 2**29, 22
# It starts afresh on each row, so planes are quicker for shorter ones.
SHORTEST_ROW = 8


class Kernel(Enum):
    TILES = "four pixels at a time"
    PLANES = "one channel at a time"
    VECTOR = "one input vector at a time"
    TAPS = "one channel of one row at a time"


class Packed(NamedTuple):
    kernel: Kernel
    data: bytes
    scratch_bytes: int = 0


def words(values: object) -> bytes:
    return np.asarray(values, np.int64).astype("<u4").tobytes()


def header(layer: Layer) -> bytes:
    sizes = [layer.batches, layer.input_channels, layer.filters, *layer.rows, *layer.columns]
    return words([*sizes, layer.input_zero_point, layer.output_zero_point, layer.lowest, layer.highest])


def pair_words(layer: Layer, ordered: Integers, firsts: Integers) -> tuple[Integers, NDArray[np.bool_]]:
    """For each of `firsts` and the filter after it: the starts of the two sums, then the weights.

    `ordered` has each filter's weights as the kernel meets them. The flags say which first filters are
    proved to fit. The others are left out, and their outputs mean nothing.
    """
    seconds = np.minimum(firsts + 1, layer.filters - 1)
    # -128 fits a halfword only beside a second weight of 0 or more, and its negative beside any other.
    is_negated = (256 * ordered[firsts] + ordered[seconds]).min(axis=1) < INT16.min
    signs = np.where(is_negated, -1, 1)
    ends = signs * np.stack(layer.sum_bounds())[:, firsts]
    fits = (ends.min(axis=0) >= -PAIRED_SUM_LIMIT) & (ends.max(axis=0) < PAIRED_SUM_LIMIT)
    fits &= (256 * signs[:, None] * ordered[firsts] + ordered[seconds]).max(axis=1) <= INT16.max
    factors, biases = 256 * signs * fits, layer.raw_biases()
    halves = factors[:, None] * ordered[firsts] + ordered[seconds]
    starts = factors * biases[firsts] + NEGATED * is_negated + biases[seconds]
    return np.column_stack([starts, biases[seconds], np.ascontiguousarray(halves, "<i2").view("<u4")]), fits


def choose_firsts(fits: NDArray[np.bool_]) -> Integers | None:
    """Pairs for all filters, from the last. One that does not fit as a first is the next pair's second."""
    firsts, uncovered = [], len(fits) + 1
    while uncovered > 0:
        first = max(uncovered - 2, 0)
        if first == 0 and not fits[0]:
            return None
        firsts.append(first)
        uncovered = first if fits[first] else first + 1
    return np.array(firsts) if len(firsts) <= MOST_PAIRS_A_FILTER * (len(fits) + 1) + 1 else None


def as_unpacked(weights: Integers) -> Integers:
    """Each four in the order that SXTB16 gives the input: 0 and 2, then 1 and 3."""
    return weights.reshape(*weights.shape[:-1], -1, 2, 2).swapaxes(-1, -2).reshape(weights.shape)


def pack_linear(layer: Layer) -> Packed | None:
    weights = layer.flat_weights
    if weights.shape[1] < 4:
        return None
    # The first word of the input counts only for the values that whole words leave over.
    spare = -weights.shape[1] % 4
    padded = np.insert(weights, [4 - spare] * spare, 0, axis=1) if spare else weights
    pairs, fits = pair_words(layer, as_unpacked(padded), np.arange(0, layer.filters, 2))
    if not fits.all():
        return None
    whole = len(pairs) // TILE * TILE
    blocks = [
        words(block[:, :2]) + words(block[:, 2:].T)
        for block in pairs[:whole].reshape(-1, TILE, pairs.shape[1])
    ]
    scales = np.column_stack([2 * layer.multipliers, -layer.shifts])
    if (scales == scales[0]).all():
        scales = scales[:1]
    return Packed(Kernel.VECTOR, header(layer) + b"".join(blocks) + words(pairs[whole:]) + words(scales))


def pack_convolution(layer: Layer) -> Packed | None:
    rows, columns = layer.rows, layer.columns
    if rows.output * columns.output < TILE or layer.filters < 2:
        return None
    runs = layer.weights.reshape(layer.filters, rows.kernel, -1)
    run = runs.shape[-1]
    whole = run // 4 * 4
    spare = np.zeros((*runs.shape[:2], run % 2), np.int64)
    fours = as_unpacked(runs[..., :whole]) if whole else runs[..., :0]
    ordered = np.concatenate([fours, runs[..., whole:], spare], axis=-1).reshape(layer.filters, -1)
    all_pairs, fits = pair_words(layer, ordered, np.arange(layer.filters - 1))
    firsts = choose_firsts(fits)
    if firsts is None:
        return None
    pairs = all_pairs[firsts]
    doubled, right = 2 * layer.multipliers, -layer.shifts
    scales = [doubled[firsts], doubled[firsts + 1], right[firsts] | right[firsts + 1] << 8 | firsts << 16]
    is_staged = columns.dilation > 1 or rows.meets_padding or columns.meets_padding
    scratch_bytes = TILE * (2 * ordered.shape[1] + run * is_staged)
    return Packed(Kernel.TILES, header(layer) + words(np.column_stack([pairs, *scales])), scratch_bytes)


def pack_depthwise(layer: Layer, sources: Integers) -> Packed | None:
    axes = (layer.rows, layer.columns)
    if any(axis.kernel > PLANE_KERNEL or axis.stride > PLANE_STRIDE or axis.dilation > 1 for axis in axes):
        return None
    record = [
        ("bias", "<i4"),
        ("doubled", "<u4"),
        ("weights", "i1", (3, 3)),
        ("right", "u1"),
        ("source", "<u2"),
    ]
    filters = np.zeros(layer.filters, record)
    filters["bias"], filters["doubled"] = layer.raw_biases(), 2 * layer.multipliers
    filters["weights"][:, : layer.rows.kernel, : layer.columns.kernel] = layer.weights[..., 0]
    filters["right"], filters["source"] = -layer.shifts, sources
    height, width = ((axis.output + axis.output % 2) * axis.stride + 2 for axis in axes)
    return Packed(Kernel.PLANES, header(layer) + filters.tobytes(), 2 * height * width)


def pack_three_taps(layer: Layer) -> Packed | None:
    taps = layer.flat_weights.shape[1]
    if taps > TAPS or layer.filters != layer.input_channels or layer.columns.stride > 1:
        return None
    if np.abs(layer.sum_bounds()).max() >= DOUBLED_SUM_LIMIT or layer.shifts.min() < -MOST_ROUNDING_SHIFT:
        return None
    record = [("bias", "<i4"), ("multiplier", "<i4"), ("weights", "i1", TAPS), ("right", "u1")]
    filters = np.zeros(layer.filters, record)
    filters["bias"], filters["multiplier"] = layer.raw_biases(), layer.multipliers
    filters["weights"][:, :taps], filters["right"] = layer.flat_weights, -layer.shifts
    return Packed(Kernel.TAPS, header(layer) + filters.tobytes())


def reshaped(layer: Layer) -> Layer:
    """The same memory in the shape that suits the kernels best."""
    rows, columns = (
        axis._replace(dilation=1) if axis.kernel == 1 else axis for axis in (layer.rows, layer.columns)
    )
    if layer.sources is None and rows == columns == Axis() and layer.batches >= TILE and layer.filters > 1:
        return replace(layer, batches=1, rows=rows, columns=Axis(layer.batches, layer.batches))
    if columns == Axis():
        return replace(layer, rows=columns, columns=rows, weights=layer.weights.swapaxes(1, 2))
    return replace(layer, rows=rows, columns=columns)


def pack_as_it_is(layer: Layer) -> Packed | None:
    has_usual_scales = (
        layer.multipliers.min() >= 2**30 and layer.shifts.min() >= -31 and layer.shifts.max() < 0
    )
    if not has_usual_scales or max(layer.filters, layer.input_channels) > MOST_CHANNELS:
        return None
    if layer.sources is not None:
        in_planes, in_rows = pack_depthwise(layer, layer.sources), pack_three_taps(layer)
        return (in_rows or in_planes) if layer.columns.output >= SHORTEST_ROW else (in_planes or in_rows)
    if layer.weights.shape[-1] != layer.input_channels:
        return None
    sees_whole_input = all(
        axis.kernel == axis.input and axis.output == 1 and not axis.meets_padding
        for axis in (layer.rows, layer.columns)
    )
    return pack_linear(layer) if sees_whole_input else pack_convolution(layer)


def pack_layer(layer: Layer) -> Packed | None:
    """None when no packed kernel can be proved to give the layer's very bytes."""
    layer = reshaped(layer)
    return pack_as_it_is(layer) or pack_as_it_is(layer.with_plain_constants())
