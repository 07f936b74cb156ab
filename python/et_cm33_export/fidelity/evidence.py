"""The calls on which the error is measured, each with the float model's outputs."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, TypeVar

import torch
from torch.fx import GraphModule

from ..graph import Inputs, StepFunction, outputs_of
from ..moves import products_in, values_in

CALIBRATION, TEST_SET, EXAMPLE = "the calibration samples", "the test set", "the example"
# Effort is counted in multiplications, so that the same script gets the same samples on any machine.
EFFORT_OF_A_NODE, EFFORT_OF_A_VALUE = 300_000, 50
EFFORT_OF_A_GROUP = 8e9
FEWEST_SAMPLES, MOST_SAMPLES = 16, 256
# A stream shows less in each call than separate samples do.
STREAM_FACTOR, WINDOWS = 8, 4

Item = TypeVar("Item")


@dataclass
class Call:
    group: str
    inputs: Inputs
    # The float model's, before the call and after it.
    state: list[torch.Tensor]
    outputs: list[torch.Tensor]
    # Whether it takes its state from the call before.
    continues: bool = False
    # The inputs that are outputs of the call before: state that the caller carries.
    fed_back: dict[int, int] = field(default_factory=dict)


def effort_of(module: GraphModule) -> int:
    nodes = module.graph.nodes
    return sum(EFFORT_OF_A_NODE + EFFORT_OF_A_VALUE * values_in(node) + products_in(node) for node in nodes)


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """One of each stretch, since a set may be sorted by class. Not in step: classes may take turns."""
    count = min(most, len(items))
    bounds = [index * len(items) // count for index in range(count + 1)] if count else []
    chance = random.Random(0)
    return [items[first + int(chance.random() * (end - first))] for first, end in pairwise(bounds)]


def replay(
    run: Callable[[Inputs], list[torch.Tensor]], calls: Sequence[Call]
) -> Iterator[list[torch.Tensor]]:
    """The outputs of each call. `run` gets its own state back, so that errors add up as on the target."""
    results: list[torch.Tensor] = []
    for call in calls:
        inputs, state = list(call.inputs), call.state
        if results and call.continues:
            state = results[len(call.outputs) :]
            for taken, given in call.fed_back.items():
                inputs[taken] = results[given]
        results = run((*inputs, *state))
        yield results[: len(call.outputs)]


def outputs_for(module: Any, calls: Sequence[Call]) -> list[list[torch.Tensor]]:
    return list(replay(lambda arguments: outputs_of(module, arguments), calls))


def find_fed_back(outputs: list[torch.Tensor], inputs: Inputs) -> dict[int, int]:
    def is_same(given: torch.Tensor, taken: torch.Tensor) -> bool:
        if (given.shape, given.dtype) != (taken.shape, taken.dtype) or not taken.is_floating_point():
            return False
        return bool((given - taken).norm() < 1e-3 * taken.norm())

    pairs = ((taken, given) for taken in range(len(inputs)) for given in range(len(outputs)))
    return {taken: given for taken, given in pairs if is_same(outputs[given], inputs[taken])}


def in_sequence(function: StepFunction, samples: Sequence[Inputs], group: str) -> Iterator[Call]:
    state = list(function.state.values())
    last: Call | None = None
    for inputs in samples:
        results = outputs_of(function.module, (*inputs, *state))
        count = len(results) - len(state)
        fed_back = find_fed_back(last.outputs, inputs) if last else {}
        last = Call(group, inputs, state, results[:count], bool(last and (state or fed_back)), fed_back)
        state = results[count:]
        yield last


def gather(function: StepFunction, samples: Sequence[Inputs], group: str, effort: int) -> list[Call]:
    """As many of the samples as a second or so allows: separate ones, or long windows of a stream."""
    most = int(min(max(EFFORT_OF_A_GROUP / effort, FEWEST_SAMPLES), MOST_SAMPLES))
    start = list(in_sequence(function, samples[:3], group))
    if not any(call.continues for call in start):
        return list(in_sequence(function, spread(samples, most), group))
    stream = list(in_sequence(function, samples, group))
    length = most * STREAM_FACTOR // WINDOWS
    if len(stream) <= length * WINDOWS:
        return stream
    firsts = [index * len(stream) // WINDOWS for index in range(WINDOWS)]
    for first in firsts:
        stream[first].continues = False
    return [call for first in firsts for call in stream[first : first + length]]
