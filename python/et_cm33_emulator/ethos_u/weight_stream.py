"""Decompresses weights. docs/internals/ethos-u.md describes the format.

Only the position of each chunk depends on the one before it. So a slice is read in two passes: a loop that
counts bits to find the chunks, and then array operations that decode all their codes at once.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .errors import BadWeights
from .memory import Values

NO_ZERO_RUNS = 6
END_OF_STREAM = 7
UNCOMPRESSED = 7
# The unary part of a chunk has this many cells.
CELLS = 12
# How far the weights of a slice may get ahead of its runs of zeros.
MOST_LEAD = 8


class Bits:
    """A stream of fields, each with its lowest bit first."""

    def __init__(self, data: bytes) -> None:
        self.size, self.position = 8 * len(data), 0
        # The 64 bits that start at each byte.
        self._windows = np.ndarray(len(data) + 1, "<i8", data + bytes(8), strides=1).astype(np.int64)
        self.windows = self._windows.data

    def take(self, width: int) -> int:
        value = self.windows[self.position >> 3] >> (self.position & 7)
        self.position += width
        return value & ((1 << width) - 1)

    def gather(self, positions: Values, width: int) -> Values:
        values: Values = self._windows[positions >> 3] >> (positions & 7)
        return values & ((1 << width) - 1)


@dataclass
class Codes:
    """The Golomb-Rice codes of a slice's weight indices, or of its runs of zeros, chunk by chunk."""

    count: int
    remainder_bits: int
    unary: list[int] = field(default_factory=list)
    # How many codes each chunk ends, and where their remainders are.
    ended: list[int] = field(default_factory=list)
    remainders: list[int] = field(default_factory=list)

    def values(self, quotients: Values, bits: Bits) -> Values:
        ended = np.array(self.ended)
        starts = np.array(self.remainders) - (np.cumsum(ended) - ended) * self.remainder_bits
        positions = np.repeat(starts, ended) + np.arange(self.count) * self.remainder_bits
        return quotients[: self.count] << self.remainder_bits | bits.gather(positions, self.remainder_bits)


@dataclass(frozen=True)
class Palette:
    # The weight for each index: the palette's own entries, and then consecutive values.
    weights: NDArray[np.int16]
    uncompressed_bits: int


def _read_palette(bits: Bits) -> Palette:
    first_direct, size, entry_bits = bits.take(5), bits.take(5), bits.take(3) + 2
    entries = [bits.take(entry_bits) for _ in range(size + 1 if size else 0)]
    codes = np.array([*entries, *range(first_direct, 512)], np.int16)
    # The lowest bit is the sign.
    return Palette(np.where(codes & 1, -(codes >> 1), codes >> 1), size.bit_length() or entry_bits)


def _find_chunks(
    bits: Bits, indices: Codes, runs: Codes, run_cells: int, fixed: int, truncated: bool
) -> None:
    """`fixed` is how many indices each chunk has when they are uncompressed, and otherwise 0."""
    windows, position = bits.windows, bits.position
    indices_left, runs_left, lead = indices.count, runs.count, 0
    # A chunk carries the remainders of the codes that the one before it ended. -1 is for no such part.
    owed_indices = owed_runs = -1
    while True:
        window, used = windows[position >> 3] >> (position & 7), 0
        has_indices = indices_left > 0 and (lead < MOST_LEAD or not runs.count)
        new_indices = new_runs = -1
        if has_indices and not fixed:
            first, used = window & 0xFFF, CELLS
        if runs_left > 0 and lead >= 0:
            ones = window >> used & ((1 << run_cells) - 1)
            runs.unary.append(ones)
            used += run_cells
            new_runs = run_cells - ones.bit_count()
            lead -= new_runs
        if has_indices:
            new_indices = fixed
            if not fixed:
                width = first.bit_count()
                second = window >> used & ((1 << width) - 1)
                indices.unary.append(first | second << CELLS)
                used += width
                new_indices = CELLS if truncated else CELLS - second.bit_count()
            lead += new_indices
        position += used
        if owed_indices >= 0:
            indices.remainders.append(position)
            position += owed_indices * indices.remainder_bits
        if owed_runs >= 0:
            runs.remainders.append(position)
            position += owed_runs * runs.remainder_bits
        owed_indices, owed_runs = min(new_indices, indices_left), min(new_runs, runs_left)
        if has_indices:
            indices.ended.append(owed_indices)
            indices_left -= owed_indices
        if owed_runs >= 0:
            runs.ended.append(owed_runs)
            runs_left -= owed_runs
        elif not has_indices:
            break
    if indices_left or runs_left:
        raise BadWeights("the weights and the runs of zeros of a slice do not pair up")
    bits.position = position


def _cells(words: Values, width: int) -> NDArray[np.uint8]:
    octets = words.astype("<u2").view(np.uint8).reshape(-1, 2)
    return np.unpackbits(octets, axis=1, count=width, bitorder="little")


def _index_quotients(unary: Values, truncated: bool) -> Values:
    """A cell adds 0, 1 or 2 to the quotient. A 2 goes on into the next cell, unless codes are truncated."""
    cells = _cells(unary, CELLS)
    has_second = np.arange(CELLS) < cells.sum(1, keepdims=True)
    cells[cells == 1] += _cells(unary >> CELLS, CELLS)[has_second]
    if truncated:
        return cells.ravel().astype(np.int64)
    ends = np.flatnonzero(cells < 2)
    quotients: Values = 2 * (np.diff(ends, prepend=-1) - 1) + cells.ravel()[ends]
    return quotients


def _read_slice(bits: Bits, run_divisor: int, palette: Palette | None) -> tuple[NDArray[np.int16], Palette]:
    count, divisor, truncated, has_palette = bits.take(15) + 1, bits.take(3), bits.take(1), bits.take(1)
    if has_palette:
        palette = _read_palette(bits)
    if palette is None or run_divisor in (4, 5) or divisor == 6:
        raise BadWeights("the header of a slice is invalid")
    fixed = 0
    if divisor == UNCOMPRESSED:
        divisor = palette.uncompressed_bits
        fixed = 8 if divisor > 5 else CELLS
    indices = Codes(count, divisor)
    # A run follows each weight, and one more comes before the first weight of a new palette.
    runs = Codes(0 if run_divisor == NO_ZERO_RUNS else count + has_palette, run_divisor)
    run_cells = CELLS if run_divisor < 3 else 8
    _find_chunks(bits, indices, runs, run_cells, fixed, bool(truncated))

    quotients = (
        np.zeros(count, np.int64) if fixed else _index_quotients(np.array(indices.unary), bool(truncated))
    )
    chosen = indices.values(quotients, bits)
    if chosen.max() >= len(palette.weights):
        raise BadWeights("a weight has more than 9 bits")
    weights = palette.weights[chosen]
    if not runs.count:
        return weights, palette
    ends = np.flatnonzero(_cells(np.array(runs.unary), run_cells) == 0)
    zeros = np.cumsum(runs.values(np.diff(ends, prepend=-1) - 1, bits))
    spread = np.zeros(count + zeros[-1], np.int16)
    spread[np.arange(count) + (zeros[:-1] if has_palette else np.r_[0, zeros[:-1]])] = weights
    return spread, palette


def decode_weights(encoded: bytes) -> NDArray[np.int16]:
    bits, palette = Bits(encoded), None
    slices = [np.zeros(0, np.int16)]
    try:
        while bits.position != bits.size:
            run_divisor = bits.take(3)
            if run_divisor == END_OF_STREAM:
                bits.position += -bits.position % 8
                palette = None
            else:
                weights, palette = _read_slice(bits, run_divisor, palette)
                slices.append(weights)
    except IndexError:
        raise BadWeights("the weight stream ends within a slice") from None
    return np.concatenate(slices)
