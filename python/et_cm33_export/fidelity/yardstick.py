"""Measures how far a graph's outputs are from the float model's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import GraphModule

from ..moves import output_nodes
from ..review.places import name_of
from .evidence import EXAMPLE, TEST_SET, Call, outputs_for
from .parts import Part, split_output

# One sample says less than many, and may be an unlucky one.
WEIGHT_OF_THE_EXAMPLE = 0.75
# So that one decision in 20 that changes is an error of 10%.
WEIGHT_OF_A_DECISION = 2
LARGEST_SHARE = 1e3


@dataclass
class PartError:
    part: Part
    group: str
    # Indices of calls, and of the part's sizes for them.
    calls: torch.Tensor
    rows: torch.Tensor
    share: float = 0

    def __str__(self) -> str:
        origin = f" (from {name_of(self.part.origin)})" if self.part.origin else ""
        return f"output {self.part.output}{origin} on {self.group}"


def stacked(steps: Any) -> list[torch.Tensor]:
    """Each input or output with its values for all the calls, along a new first dimension."""
    return [torch.stack(values) for values in zip(*steps, strict=True)]


class Yardstick:
    def __init__(self, module: GraphModule, calls: Sequence[Call]) -> None:
        self.calls = list(calls)
        self.exact = stacked(call.outputs for call in calls)
        self.parts: list[PartError] = []
        results = output_nodes(module)
        # A test set has sizes of its own: the calibration samples may be on another scale.
        for is_test in (False, True):
            chosen = [index for index, call in enumerate(calls) if (call.group == TEST_SET) == is_test]
            groups = [calls[index].group for index in chosen]
            alone = torch.tensor([group == EXAMPLE for group in groups])
            for index, exact in enumerate(self.exact if chosen else []):
                for part in split_output(index, results[index], exact[chosen], alone):
                    for group in dict.fromkeys(groups):
                        rows = torch.tensor([each == group for each in groups]).nonzero().flatten()
                        self.parts.append(PartError(part, group, torch.tensor(chosen)[rows], rows))

    def measure(self, module: GraphModule) -> list[PartError]:
        return self.compare(stacked(outputs_for(module, self.calls)))

    def compare(self, outputs: list[torch.Tensor]) -> list[PartError]:
        """The root mean square of each part's errors, each a share of its value's size."""
        errors = []
        for each in self.parts:
            ours, exact = (
                values[each.part.output].reshape(len(self.calls), -1)[each.calls][:, each.part.places]
                for values in (outputs, self.exact)
            )
            if each.part.sizes is None:
                share = WEIGHT_OF_A_DECISION * (ours != exact).float().mean()
            else:
                is_same = (ours == exact) | exact.isnan()
                shares = ((ours.float() - exact.float()) / each.part.sizes[each.rows]).masked_fill(is_same, 0)
                # No integer is infinite, so the end of its range must do.
                shares = shares.masked_fill(exact.isinf() & (ours.sign() == exact.sign()), 0)
                share = shares.nan_to_num(LARGEST_SHARE).abs().clamp(max=LARGEST_SHARE).square().mean().sqrt()
            weight = WEIGHT_OF_THE_EXAMPLE if each.group == EXAMPLE else 1
            errors.append(PartError(each.part, each.group, each.calls, each.rows, weight * float(share)))
        return errors

    def weights(self, call: int, errors: Sequence[PartError]) -> list[torch.Tensor]:
        """For each output of a call, what makes its errors add up as these parts' shares do."""
        weights = [torch.zeros(exact[0].numel()) for exact in self.exact]
        for each in errors:
            if each.part.sizes is not None and len(rows := each.rows[each.calls == call]):
                places = each.part.places
                weights[each.part.output][places] = 1 / (each.part.sizes[rows[0]] * len(places) ** 0.5)
        return [weight.reshape(exact.shape[1:]) for weight, exact in zip(weights, self.exact, strict=True)]
