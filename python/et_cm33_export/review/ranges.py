"""Finds the tensor whose int8 range ruins a quantised model's outputs."""

from collections.abc import Container
from typing import Any

import torch
from torch.fx import Interpreter, Node

from ..graph import Inputs, StepFunction, calls
from .places import nearest_origin

# Errors are root mean squares, as a share of the values' own. A sound int8 model stays near 0.02.
RUINED = 0.2
SUSPECT = 0.05
MOST_SUSPECTS = 12


def relative_error(ours: torch.Tensor, exact: torch.Tensor) -> float:
    finite = exact.isfinite()
    return float((ours - exact)[finite].norm() / exact[finite].norm().clamp_min(1e-20))


class PartlyQuantized(Interpreter):
    """Rounds only the chosen activations, and notes the range of each and what rounding would cost it."""

    def __init__(self, function: StepFunction, chosen: Container[Node]) -> None:
        super().__init__(function.module)
        self.chosen = chosen
        self.seen: dict[Node, list[tuple[float, float, float]]] = {}

    def run_node(self, node: Node) -> Any:
        args, options = self.fetch_args_kwargs_from_env(node)
        if calls(node, "dequantize_per_tensor") and args[0].is_floating_point():
            return args[0]
        if not calls(node, "quantize_per_tensor") or not all(
            calls(user, "dequantize_per_tensor") for user in node.users
        ):
            return getattr(self, node.op)(node.target, args, options)
        value, scale, zero_point, low, high = args[:5]
        rounded = (((value / scale).round() + zero_point).clamp(low, high) - zero_point) * scale
        if value.numel():
            self.seen.setdefault(node, []).append(
                (float(value.min()), float(value.max()), relative_error(rounded, value))
            )
        return rounded if node in self.chosen else value


def name_of(node: Node) -> str:
    source = node.all_input_nodes[0]
    if source.op == "placeholder":
        return str(source.name).replace("_", " ")
    origin = nearest_origin(source)
    return f"the output of {origin}," if origin else f"the tensor {source.name}"


def find_wrong_range(function: StepFunction, samples: list[Inputs], what: str) -> str | None:
    """A warning, if rounding the activations ruins the outputs for these samples."""

    def outputs(interpreter: PartlyQuantized | None) -> list[torch.Tensor]:
        steps = function.run(samples, interpreter.run if interpreter else None)
        return [torch.stack(values) for values in zip(*steps, strict=True)]

    in_float = PartlyQuantized(function, ())
    exact = outputs(in_float)

    def output_error(interpreter: PartlyQuantized | None) -> float:
        pairs = zip(outputs(interpreter), exact, strict=True)
        return max((relative_error(a, b) for a, b in pairs if b.is_floating_point() and b.any()), default=0)

    error = output_error(None)
    if not error > RUINED:
        return None
    # A wrong range spoils those after it too, so the first that does harm alone is the one to name.
    suspects = [node for node, seen in in_float.seen.items() if max(each[2] for each in seen) > SUSPECT]
    harm = {node: output_error(PartlyQuantized(function, {node})) for node in suspects[:MOST_SUSPECTS]}
    summary = f"The calibration does not suit {what}: int8 changes the outputs by {error:.0%}."
    fix = "Calibrate with real samples, prepared exactly as for inference."
    enough = max(SUSPECT, min(RUINED, max(harm.values(), default=0) / 2))
    culprit = next((node for node in harm if harm[node] >= enough), None)
    if culprit is None:
        return f"{summary} No single tensor's range is the cause. {fix}"
    arguments: Any = culprit.args
    scale, zero_point, *limits = arguments[1:5]
    low, high = ((limit - zero_point) * scale for limit in limits)
    lows, highs, _ = zip(*in_float.seen[culprit], strict=True)
    is_narrow = min(lows) < low - scale or max(highs) > high + scale
    effect = "they are clipped" if is_narrow else "few of its steps are used"
    return (
        f"{summary} It gave {name_of(culprit)} the range {low:.3g} to {high:.3g}, but the values there "
        f"run from {min(lows):.3g} to {max(highs):.3g}, so {effect}. {fix}"
    )
