"""Runs the float model on the user's samples, and makes the judge of its quantised forms."""

from collections.abc import Sequence

import torch

from ..graph import Inputs, StepFunction
from ..request import Request
from ..test_set import TestSet
from .evidence import CALIBRATION, EXAMPLE, TEST_SET, Call, effort_of, gather, in_sequence, spread
from .limits import Judge, Labelled
from .yardstick import Yardstick

# More would move the accuracy by less than a point.
MOST_LABELS = 2000


def is_placeholder(example: Inputs) -> bool:
    return all(tensor.numel() > 1 and bool((tensor == tensor.flatten()[0]).all()) for tensor in example)


def each_from_the_start(truth: StepFunction, test_set: TestSet) -> list[Call]:
    """As the firmware runs a test set."""
    return [next(in_sequence(truth, [sample], TEST_SET)) for sample in test_set.samples]


def make_judge(
    request: Request,
    truth: StepFunction,
    example: Inputs,
    calibration: Sequence[Inputs],
    test_set: TestSet | None,
    tested: Sequence[Call],
) -> Judge:
    """`tested` are the calls of `each_from_the_start`."""
    effort = effort_of(truth.module)
    calls = gather(truth, calibration, CALIBRATION, effort)
    if test_set:
        calls += gather(truth, test_set.samples, TEST_SET, effort)
    # Without a test set, only the example can show that the calibration samples are unlike real ones.
    elif not calls or not is_placeholder(example):
        calls += in_sequence(truth, [example], EXAMPLE)
    labelled = None
    if test_set and test_set.labels is not None:
        chosen = spread(range(len(tested)), MOST_LABELS)
        labelled = Labelled([tested[index] for index in chosen], test_set.labels[torch.tensor(chosen)])
    return Judge(request, Yardstick(truth.module, calls), labelled)
