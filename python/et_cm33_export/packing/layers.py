"""An int8 convolution or linear layer as plain numbers, and what can be proved about it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
INT8 = np.iinfo(np.int8)
INT32 = np.iinfo(np.int32)


class Axis(NamedTuple):
    """As in firmware/executorch/project/include/et_cm33/axis.h."""

    input: int = 1
    output: int = 1
    kernel: int = 1
    stride: int = 1
    padding: int = 0
    dilation: int = 1

    @property
    def meets_padding(self) -> bool:
        reach = (self.output - 1) * self.stride + (self.kernel - 1) * self.dilation
        return self.padding > 0 or reach >= self.input


@dataclass(frozen=True)
class Layer:
    """A linear layer is a 1x1 convolution, with a batch for each of its rows."""

    batches: int
    input_channels: int
    rows: Axis
    columns: Axis
    # [filter][row][column][depth]
    weights: Integers
    biases: Integers
    multipliers: Integers
    shifts: Integers
    input_zero_point: int
    output_zero_point: int
    lowest: int = INT8.min
    highest: int = INT8.max
    # For a depthwise layer, the input channel of each filter.
    sources: Integers | None = None

    @property
    def filters(self) -> int:
        return len(self.weights)

    @property
    def flat_weights(self) -> Integers:
        return self.weights.reshape(self.filters, -1)

    def with_filters(self, kept: Integers) -> "Layer":
        return replace(
            self,
            weights=self.weights[kept],
            biases=self.biases[kept],
            multipliers=self.multipliers[kept],
            shifts=self.shifts[kept],
            sources=None if self.sources is None else self.sources[kept],
        )

    def raw_biases(self) -> Integers:
        """For inputs as they are stored, whose zero point has not been taken off."""
        biases: Integers = self.biases - self.input_zero_point * self.flat_weights.sum(axis=1)
        return biases

    def sum_bounds(self) -> tuple[Integers, Integers]:
        """The least and the greatest sum that any input can give each filter."""
        ends = np.stack([self.flat_weights * INT8.min, self.flat_weights * INT8.max])
        biases = self.raw_biases()
        return biases + ends.min(axis=0).sum(axis=1), biases + ends.max(axis=0).sum(axis=1)

    def outputs_for(self, sums: Integers) -> Integers:
        """TensorFlow Lite's rescaling, which rounds twice. The last dimension is the filters."""
        raised = (sums << np.maximum(self.shifts, 0)).astype(np.int32).astype(np.int64)
        high = (raised * self.multipliers + 2**30) >> 31
        right = np.maximum(-self.shifts, 0)
        rounded = np.sign(high) * ((np.abs(high) + (1 << right >> 1)) >> right)
        outputs: Integers = np.clip(rounded + self.output_zero_point, self.lowest, self.highest)
        return outputs

    def constants(self) -> tuple[NDArray[np.bool_], Integers]:
        """Which filters give one value whatever the input, and that value."""
        least, most = self.sum_bounds()
        # The rescaling never falls while the sum rises, unless something wraps.
        is_monotonic = (least >= INT32.min) & (most <= INT32.max) & (self.shifts <= 0) & (self.shifts >= -62)
        values = self.outputs_for(least)
        return is_monotonic & (values == self.outputs_for(most)), values

    def with_plain_constants(self) -> "Layer":
        """Training leaves dead filters with huge biases and tiny scales, which no packed kernel takes."""
        is_constant, values = self.constants()
        return replace(
            self,
            weights=np.where(is_constant[:, None, None, None], 0, self.weights),
            biases=np.where(is_constant, 4 * (values - self.output_zero_point), self.biases),
            multipliers=np.where(is_constant, 2**30, self.multipliers),
            shifts=np.where(is_constant, -1, self.shifts),
        )
