"""NaN equals nothing, so a model that returns it cannot be checked."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import Interpreter, Node

from ..graph import StepFunction
from ..origin import refusal_at
from .evidence import Call

ADVICE = "Check the weights, which training may have ruined, and that the inputs are real ones."


def refuse_nan(function: StepFunction, calls: Sequence[Call]) -> None:
    for call in calls:
        if not any(output.isnan().any() for output in call.outputs):
            continue
        interpreter = Interpreter(function.module, garbage_collect_values=False)
        interpreter.run(*call.inputs, *call.state)
        values: dict[Node, Any] = interpreter.env
        first = next(
            node
            for node, value in values.items()
            if node.op != "get_attr" and isinstance(value, torch.Tensor) and value.isnan().any()
        )
        raise refusal_at(first.meta, f"The model returns NaN for {call.group}.", ADVICE)
