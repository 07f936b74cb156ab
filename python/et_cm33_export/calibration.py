"""Runs the calibration samples past a graph's observers."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch.fx import Interpreter, Node

from .graph import Inputs, StepFunction

# An observer costs about as much for one value as for this many.
VALUES_AT_ONCE = 1 << 18
# The square of a histogram's width must be finite.
LARGEST = 1e12


def observable(value: torch.Tensor) -> torch.Tensor:
    """Infinities would leave no steps for the other values."""
    return value.nan_to_num(0, 0, 0).clamp(-LARGEST, LARGEST) if value.is_floating_point() else value


class Observation(Interpreter):
    """Gives each observer its values in large lots, however the user batched the samples."""

    def __init__(self, function: StepFunction) -> None:
        super().__init__(function.module)
        self.waiting: dict[torch.nn.Module, list[torch.Tensor]] = defaultdict(list)
        self.seen_constants: set[Node] = set()

    def run_node(self, node: Node) -> Any:
        args, kwargs = self.fetch_args_kwargs_from_env(node)
        if node.op != "call_module":
            return getattr(self, node.op)(node.target, args, kwargs)
        observer, (value,) = self.fetch_attr(str(node.target)), args
        if node.all_input_nodes[0].op != "get_attr":
            lot = self.waiting[observer]
            lot.append(observable(value).flatten())
            if len(lot) * value.numel() >= VALUES_AT_ONCE:
                observer(torch.cat(self.waiting.pop(observer)))
        elif node not in self.seen_constants:
            self.seen_constants.add(node)
            observer(observable(value))
        return value


def calibrate(function: StepFunction, samples: Iterable[Inputs]) -> None:
    """One sample at a time and in order, since the graph has fixed shapes and may have state."""
    observation = Observation(function)
    for _ in function.run(samples, through=observation.run):
        pass
    for observer, lot in observation.waiting.items():
        observer(torch.cat(lot))
