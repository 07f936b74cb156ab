"""Tells calibration samples that were not prepared as the model's real inputs are."""

from collections.abc import Sequence

import torch

from ..graph import Inputs
from ..request import Refusal
from .evidence import EXAMPLE, TEST_SET
from .limits import Judge, Measure

LOUDER, QUIETER = 2, 4
ADVICE = {
    TEST_SET: "Prepare both as for inference.",
    EXAMPLE: "Prepare both as for inference. If the example is a placeholder, use a calibration sample.",
}


def extents(samples: Sequence[Inputs], index: int) -> torch.Tensor:
    """The lowest and the highest value of each sample."""
    return torch.tensor([[float(end) for end in sample[index].aminmax()] for sample in samples])


def is_unlike(others: torch.Tensor, calibration: torch.Tensor) -> bool:
    (low, high), peaks = others.median(0).values, calibration.abs().amax(1)
    lowest, highest, peak = calibration.min(), calibration.max(), max(-low, high)
    beyond = max(lowest - low, high - highest) > (highest - lowest) * (LOUDER - 1)
    return bool(low < high and (beyond or peak * QUIETER < peaks.min()))


def refuse_unlike_inputs(calibration: Sequence[Inputs], judge: Judge, measure: Measure) -> None:
    """More precision would hide such a mistake, at a cost."""
    failing = {error.group for error in judge.too_large(measure)}
    for group in (TEST_SET, EXAMPLE):
        samples = [call.inputs for call in judge.yardstick.calls if call.group == group]
        if not samples or not (group in failing or judge.loses_accuracy(measure)):
            continue
        for index in (index for index, tensor in enumerate(samples[0]) if tensor.numel()):
            others, usual = extents(samples, index), extents(calibration, index)
            if is_unlike(others, usual):
                raise Refusal(
                    f"The calibration does not suit {group}. Input {index} runs from {usual.min():.3g} to "
                    f"{usual.max():.3g} in the calibration samples, but from {others.min():.3g} to "
                    f"{others.max():.3g} in {group}, so int8 ruins it.\n{ADVICE[group]}"
                )
