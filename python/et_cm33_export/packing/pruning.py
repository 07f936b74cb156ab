"""Removes the channels between two layers that cannot change the second one's output.

Training with weight decay kills whole filters: most of MLPerf Tiny's MobileNet is such channels.
"""

from dataclasses import replace

import numpy as np

from .layers import Layer

# The packed kernels need four input channels, or two filters.
FEWEST_CHANNELS = 4


def prune(chain: list[Layer]) -> list[Layer]:
    """The ends of the chain see all their input channels. Those between have one filter a channel."""
    first, *middle, last = chain
    is_constant, values = first.constants()
    for layer in middle:
        # At a border, the padding makes a difference unless it holds the same value.
        is_padded = layer.rows.meets_padding or layer.columns.meets_padding
        stays = is_constant & ((values == layer.input_zero_point) | (not is_padded))
        sums = layer.raw_biases() + values * layer.flat_weights.sum(axis=1)
        always, own_values = layer.constants()
        is_constant, values = stays | always, np.where(always, own_values, layer.outputs_for(sums))

    last = last.with_plain_constants()
    if last.rows.meets_padding or last.columns.meets_padding:
        is_constant = is_constant & (values == last.input_zero_point)
    is_needed = last.weights.any(axis=(0, 1, 2)) & ~is_constant
    is_needed[np.flatnonzero(~is_needed)[: max(FEWEST_CHANNELS - is_needed.sum(), 0)]] = True
    kept, folded = np.flatnonzero(is_needed), ~is_needed
    added = last.weights[..., folded].sum(axis=(1, 2)) @ (values[folded] - last.input_zero_point)
    return [
        first.with_filters(kept),
        *(
            replace(layer.with_filters(kept), input_channels=len(kept), sources=np.arange(len(kept)))
            for layer in middle
        ),
        replace(last, input_channels=len(kept), weights=last.weights[..., kept], biases=last.biases + added),
    ]
