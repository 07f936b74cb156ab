"""What a quantised model is held to, and how it did."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch.fx import GraphModule

from ..request import Request
from ..simulate import simulate
from .evidence import Call, outputs_for
from .yardstick import PartError, Yardstick

# docs/guide/precision.md has the evidence.
ERROR_PERCENT, DROP_POINTS = 10.0, 5.0
# With fewer, a sample or two would decide.
FEWEST_LABELS = 100
ROUNDING = 1e-9


@dataclass
class Labelled:
    calls: list[Call]
    labels: torch.Tensor

    def correct(self, outputs: Sequence[list[torch.Tensor]]) -> int:
        """A first output of one value is the class itself."""
        first = torch.stack([each[0].flatten() for each in outputs])
        classes = first[:, 0] if first.shape[1] == 1 else first.argmax(1)
        return int(((classes == self.labels) & ~first.isnan().any(1)).sum())

    def percent(self, count: int) -> float:
        return 100 * count / len(self.labels)


@dataclass
class Measure:
    errors: list[PartError]
    correct: int | None

    @property
    def worst(self) -> PartError:
        return max(self.errors, key=lambda error: error.share)


class Judge:
    def __init__(self, request: Request, yardstick: Yardstick, labelled: Labelled | None) -> None:
        self.yardstick, self.labelled = yardstick, labelled
        self.error_percent = ERROR_PERCENT if request.max_error is None else request.max_error
        self.has_budget = request.max_error is not None
        self.float_correct = labelled.correct([call.outputs for call in labelled.calls]) if labelled else 0
        self.drop_points = self._allowed_drop(request, labelled) if labelled else None
        # Labels say nothing about other outputs, nor about what state does over many calls.
        self.has_state = any(call.continues for call in yardstick.calls)
        self.accuracy_decides = self.drop_points is not None and not self.has_budget and not self.has_state

    def _allowed_drop(self, request: Request, labelled: Labelled) -> float | None:
        accuracy = labelled.percent(self.float_correct)
        budgets = [] if request.max_accuracy_drop is None else [request.max_accuracy_drop]
        # No precision reaches more than the float model has. The run says so.
        if request.min_accuracy is not None and request.min_accuracy <= accuracy:
            budgets.append(accuracy - request.min_accuracy)
        if budgets:
            return min(budgets)
        # Where one answer for all would lose little, a small drop shows nothing.
        guessing = labelled.percent(int(labelled.labels.unique(return_counts=True)[1].max()))
        can_tell = len(labelled.labels) >= FEWEST_LABELS and accuracy - guessing > 4 * DROP_POINTS
        return DROP_POINTS if can_tell else None

    def measure(self, module: GraphModule) -> Measure:
        simulated = simulate(module)
        labelled = self.labelled
        correct = labelled.correct(outputs_for(simulated, labelled.calls)) if labelled else None
        return Measure(self.yardstick.measure(simulated), correct)

    def drop(self, measure: Measure) -> float:
        return self.labelled.percent(self.float_correct - (measure.correct or 0)) if self.labelled else 0

    def loses_accuracy(self, measure: Measure, margin: float = 1) -> bool:
        return self.drop_points is not None and self.drop(measure) > margin * self.drop_points + ROUNDING

    def too_large(self, measure: Measure, margin: float = 1) -> list[PartError]:
        return [
            error
            for error in measure.errors
            if 100 * error.share > margin * self.error_percent + ROUNDING
            and not (self.accuracy_decides and error.part.output == 0)
        ]

    def severity(self, measure: Measure) -> float:
        """The largest share of a limit that it uses."""
        error = max((error.share for error in self.too_large(measure, 0)), default=0)
        drop = 0 if self.drop_points is None else self.drop(measure) / max(self.drop_points, ROUNDING)
        return max(100 * error / max(self.error_percent, ROUNDING), drop)

    def accepts(self, measure: Measure, margin: float = 1) -> bool:
        """`margin` is the share of each limit that may be used."""
        return not self.loses_accuracy(measure, margin) and not self.too_large(measure, margin)
