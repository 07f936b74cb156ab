"""Splits an output into parts, and gives each value the size that its error is a share of."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg

from ..moves import MOVING, operator_name
from ..origin import Origin, origin_of

PROBABILITIES = {"sigmoid", "hardsigmoid", "softmax", "_softmax"}
# Their channels may be all but dead, and then no smaller error is due.
RECTIFIERS = {"relu", "hardtanh", "clamp", "gelu", "silu", "hardswish"}
# Channels whose sizes are within 8 times of each other, either way, make one part.
BAND = 64
UNLIKE_VARIATION = 4
FEWEST_VALUES, MOST_CHANNELS = 8, 4096
# Values that sit on an offset are held to this many standard deviations, as a constant would do otherwise.
DEVIATIONS, LEAST_SPREAD = 4, 1 / 100
# Probabilities that are all smaller decide nothing.
LEAST_PROBABILITY = 0.1

Maker = tuple[str, Origin | None]


@dataclass
class Part:
    output: int
    origin: Origin | None
    # Of the flattened output.
    places: torch.Tensor
    # For each sample and place. None for decisions, which are the same or not.
    sizes: torch.Tensor | None
    # Whether it holds decisions, or the probabilities that make them.
    decides: bool = False


def find_makers(result: Node, shape: torch.Size) -> tuple[list[Maker], torch.Tensor]:
    """The operators whose values a `cat` or the like has joined, and the index of each value's."""
    makers: dict[Maker, int] = {}
    labels: dict[Node, torch.Tensor] = {}

    def label(node: Node) -> torch.Tensor:
        if node not in labels:
            name = operator_name(node)
            function: Any = node.target
            if name in ("quantize_per_tensor", "dequantize_per_tensor"):
                labels[node] = label(node.all_input_nodes[0])
            elif name in MOVING - {"index_select"}:
                args, kwargs = map_arg((node.args, node.kwargs), label)
                labels[node] = function(*args, **kwargs)
            else:
                index = makers.setdefault((name, origin_of(node.meta)), len(makers))
                labels[node] = torch.full(node.meta["val"].shape, index, dtype=torch.int16)
        return labels[node]

    indices = label(result).reshape(shape)
    return list(makers), indices


def rms(values: torch.Tensor, dim: int | None = None) -> torch.Tensor:
    return values.double().square().mean(dim).sqrt().float()


def channel_means(values: torch.Tensor, channels: torch.Tensor) -> torch.Tensor:
    return torch.bincount(channels, values.double().mean(0)) / torch.bincount(channels)


def channels_of(values: torch.Tensor, places: torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
    """Each place's index along the axis on which sizes differ most."""
    found, most, squares = torch.zeros_like(places), 1.0, values.double().square()
    # An image's rows and columns may well be dark.
    for axis in [1] if len(shape) > 3 else range(len(shape)):
        indices = places // math.prod(shape[axis + 1 :]) % shape[axis]
        _, channels, counts = indices.unique(return_inverse=True, return_counts=True)
        sizes = channel_means(squares, channels)
        if counts.min() * len(values) >= FEWEST_VALUES and len(counts) <= MOST_CHANNELS:
            if (unevenness := float(sizes.max() / sizes[sizes > 0].min())) > most:
                found, most = channels, unevenness
    return found


def bands_of(values: torch.Tensor, channels: torch.Tensor) -> torch.Tensor:
    """Groups channels by their unit. A score that happens to lie near zero varies as the others do."""
    squares = channel_means(values.double().square(), channels)
    variances = (squares - channel_means(values, channels).square()).clamp(min=0)
    size, variation = ((each / each[squares > 0].median()).log() / 2 for each in (squares, variances))
    bands = (size / math.log(BAND)).round().nan_to_num(0, 0, 0).clamp(min=-3)
    return bands.masked_fill(variation * bands.sign() < math.log(UNLIKE_VARIATION), 0)[channels]


def usual_size(values: torch.Tensor) -> float:
    """The median, so that loud frames do not hide quiet ones."""
    sizes = values[values != 0].abs()
    return max(float(sizes.median()), float(rms(sizes)) / 100) if len(sizes) else 0.0


def spread_of(values: torch.Tensor, are_scores: bool) -> float:
    """Less than 1 for values that stay near an offset. Scores are compared with each other, and share one."""
    deviation = rms(values - (values.mean() if are_scores else values.mean(0))) / rms(values)
    if len(values) < 4 or not deviation > 1e-5 or values.min() <= 0 <= values.max():
        return 1.0
    return float((DEVIATIONS * deviation).clamp(LEAST_SPREAD, 1))


def size_of_probabilities(values: torch.Tensor) -> float:
    size = float(rms(values)) * spread_of(values, are_scores=True)
    if values.max() <= LEAST_PROBABILITY:
        return max(size, LEAST_PROBABILITY / values.shape[1] ** 0.5)
    changes = values - values.mean(0)
    # A background that is nearly always certain must not hide the rare events.
    return min(size, DEVIATIONS * float(rms(changes))) if changes.abs().max() > 0.5 else size


def sizes_of(values: torch.Tensor, channels: torch.Tensor, on_its_own: torch.Tensor) -> torch.Tensor:
    """A value's own size, or its channel's usual one at the sample's loudness if that is more."""
    least = usual_size(values) / 2
    _, channels, counts = channels.unique(return_inverse=True, return_counts=True)
    columns = values[:, channels.argsort(stable=True)].split(counts.tolist(), 1)
    usual = torch.tensor([max(usual_size(column), least, 1e-20) for column in columns])[channels]
    loudness = rms(values / usual, 1)
    loudness = (loudness / max(usual_size(loudness), 1e-20)).clamp(min=1e-3)
    # The quietest quarter may be silence, or one value that crosses zero.
    is_raised = ~on_its_own | (values.shape[1] < 4)
    sounding = loudness[loudness > 1e-3]
    floor = sounding.quantile(0.25) if len(sounding) else torch.tensor(1.0)
    loudness = torch.where(is_raised | (loudness <= 1e-3), loudness.maximum(floor), loudness)
    return values.abs().maximum(usual * loudness[:, None])


def split_output(index: int, result: Node, exact: torch.Tensor, on_its_own: torch.Tensor) -> Iterator[Part]:
    """`exact` has the samples first. Those `on_its_own` are held to their own loudness, however quiet."""
    shape, flat = exact.shape[1:], exact.reshape(len(exact), -1)
    makers, indices = find_makers(result, shape)
    for number, (name, origin) in enumerate(makers):
        places = (indices.flatten() == number).nonzero().flatten()
        if not len(places):
            continue
        if exact.dtype in (torch.bool, torch.int32, torch.int64):
            yield Part(index, origin, places, None, decides=True)
            continue
        values = flat[:, places].float().nan_to_num(0, 0, 0)
        if name in PROBABILITIES:
            size = torch.tensor(size_of_probabilities(values))
            yield Part(index, origin, places, size.expand(values.shape), decides=True)
        elif not values.any():
            # Zeros have no size of their own.
            yield Part(
                index, origin, places, torch.tensor(usual_size(flat.float()) or 1.0).expand(values.shape)
            )
        else:
            channels = channels_of(values, places, () if name in RECTIFIERS else shape)
            bands = bands_of(values, channels)
            for band in bands.unique():
                chosen = bands == band
                spread = spread_of(values[~on_its_own][:, chosen], are_scores="softmax" in name)
                own = sizes_of(values[:, chosen], channels[chosen], on_its_own)
                yield Part(index, origin, places[chosen], own * spread)
