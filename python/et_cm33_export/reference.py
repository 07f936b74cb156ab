"""Reference inputs and outputs, and how far a correct device may be from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import torch
from torch.fx import Interpreter, Node
from torch.utils._pytree import tree_leaves

from .graph import Inputs, StepFunction, calls, laid_out
from .quantize import IntegerIo, to_integers
from .source import Source

DITHER_STEPS = 1 / 8
DITHER_RUNS = 8
# The calls in the reference of a model with state.
STEPS = 8
# Of the largest output.
SERIOUS_ERROR = 0.25


@dataclass
class Expected:
    # For all the calls, along the first dimension.
    value: torch.Tensor
    # None leaves the default for the dtype.
    tolerance: float | None = None


def distance(a: torch.Tensor, b: torch.Tensor) -> float:
    return (a.double() - b.double()).abs().nan_to_num(0, 0).max().item() if a.numel() else 0.0


class Dithered(Interpreter):
    """Runs a quantised graph, tipping the values that lie near a rounding boundary either way."""

    def run_node(self, node: Node) -> Any:
        if not calls(node, "quantize_per_tensor") or node.args[0].op == "placeholder":
            return super().run_node(node)
        (value, scale, *rest), options = self.fetch_args_kwargs_from_env(node)
        noise = (torch.rand_like(value) * 2 - 1) * DITHER_STEPS * scale
        return node.target(value + noise, scale, *rest, **options)


def reference_sequence(source: Source) -> list[Inputs]:
    """The example twice, which shows the state alone at work, and then any calibration samples."""
    others = islice(chain(source.samples(), repeat(source.example)), STEPS - 2)
    return [laid_out(inputs, channels_last=False) for inputs in (source.example, source.example, *others)]


def stacked(steps: Iterable[Sequence[torch.Tensor]]) -> list[torch.Tensor]:
    """Each input or output with its values for all the calls, along a new first dimension."""
    return [torch.stack(values) for values in zip(*steps, strict=True)]


def step_of(node: Node) -> float:
    """The size of an output's quantisation step, or 0 for one that is computed in float."""
    return float(node.args[1]) if calls(node, "dequantize_per_tensor") else 0.0


def expect_quantized(function: StepFunction, sequence: list[Inputs]) -> list[Expected]:
    """Integer kernels round a little differently from PyTorch. This measures what later layers make of it."""
    torch.manual_seed(0)
    exact = stacked(function.run(sequence))
    runs = [stacked(function.run(sequence, Dithered(function.module).run)) for _ in range(DITHER_RUNS)]
    nodes = [node for node in tree_leaves(function.module.graph.output_node().args) if isinstance(node, Node)]
    expected = []
    for index, value in enumerate(exact):
        spread = max(distance(run[index], value) for run in runs)
        # One step, with a margin for float error that stays short of a second.
        expected.append(Expected(value, 1.25 * step_of(nodes[index]) + 1.5 * spread or None))
    return expected


def quantization_error(expected: list[Expected], floats: list[torch.Tensor]) -> float:
    pairs = zip(expected, floats, strict=True)
    error = max(
        (distance(ours.value, theirs) for ours, theirs in pairs if theirs.is_floating_point()), default=0
    )
    return float(f"{error:.4g}")


def is_vacuous(expected: Expected) -> bool:
    """Whether an output of all zeros would pass, though the reference is not that."""
    return 0 < distance(expected.value, torch.zeros_like(expected.value)) <= (expected.tolerance or 0)


def warnings_about(expected: list[Expected], floats: list[torch.Tensor]) -> Iterable[str]:
    if any(map(is_vacuous, expected)):
        yield (
            "An output is so near zero for the example inputs that zeros would pass as correct. "
            "Give real weights and a real example."
        )
    if not all(output.isfinite().all() for output in floats):
        yield "The model returns NaN or infinity for the example inputs."


def serious_errors(expected: list[Expected], floats: list[torch.Tensor]) -> Iterable[str]:
    for index, (ours, theirs) in enumerate(zip(expected, floats, strict=True)):
        error, largest = distance(ours.value, theirs), distance(theirs, torch.zeros_like(theirs))
        if theirs.is_floating_point() and error > SERIOUS_ERROR * largest > 0:
            yield (
                f"In int8, output {index} is up to {error:.3g} from the float model's, whose largest "
                f"value is {largest:.3g}. Calibrate with samples like the example, "
                'or set "backend" to portable.'
            )


def write_reference(
    folder: Path, plan: Any, inputs: list[torch.Tensor], outputs: list[Expected], integers: IntegerIo
) -> dict[str, Any]:
    """Writes each tensor as the bytes that `plan`, the emitted method, holds it in."""

    def write(role: str, index: int, tensor: torch.Tensor) -> dict[str, Any]:
        values = [plan.values[value].val for value in getattr(plan, f"{role}s")]
        order = [value.dim_order for value in values if hasattr(value, "dim_order")][index]
        if index in (quantizations := getattr(integers, f"{role}s")):
            tensor = to_integers(tensor, quantizations[index])
        name = f"{role}-{index}.bin"
        flat = (
            tensor.permute(0, *(dim + 1 for dim in order))
            .flatten()
            .clone(memory_format=torch.contiguous_format)
        )
        (folder / name).write_bytes(flat.view(torch.uint8).numpy().tobytes())
        return {"file": name}

    def tolerance(index: int, absolute: float | None) -> dict[str, float]:
        if absolute is None:
            return {}
        if index in integers.outputs:
            return {"absoluteTolerance": int(absolute / integers.outputs[index][0]), "relativeTolerance": 0}
        return {"absoluteTolerance": float(f"{absolute:.4g}"), "relativeTolerance": 0}

    return {
        "method": plan.name,
        **({"steps": len(inputs[0])} if len(inputs[0]) > 1 else {}),
        "inputs": [write("input", index, tensor) for index, tensor in enumerate(inputs)],
        "outputs": [
            write("output", index, output.value) | tolerance(index, output.tolerance)
            for index, output in enumerate(outputs)
        ],
    }
