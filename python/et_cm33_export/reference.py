"""Reference inputs and outputs, and how far a correct device may be from them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.fx import GraphModule, Interpreter, Node
from torch.utils._pytree import tree_leaves

from .graph import calls, outputs_of
from .quantize import IntegerIo, to_integers
from .source import Inputs

DITHER_STEPS = 1 / 8
DITHER_RUNS = 8


@dataclass
class Expected:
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


def expect_quantized(module: GraphModule, inputs: Inputs) -> list[Expected]:
    """Integer kernels round a little differently from PyTorch. This measures what later layers make of it."""
    torch.manual_seed(0)
    exact = outputs_of(module, inputs)
    runs = [outputs_of(lambda *values: Dithered(module).run(*values), inputs) for _ in range(DITHER_RUNS)]
    nodes = [node for node in tree_leaves(module.graph.output_node().args) if isinstance(node, Node)]
    expected = []
    for index, value in enumerate(exact):
        step = nodes[index].args[1] if calls(nodes[index], "dequantize_per_tensor") else 0.0
        spread = max(distance(run[index], value) for run in runs)
        # One step, with a margin for float error that stays short of a second.
        expected.append(Expected(value, 1.25 * step + 1.5 * spread or None))
    return expected


def is_vacuous(expected: Expected) -> bool:
    """Whether an output of all zeros would pass, though the reference is not that."""
    return 0 < distance(expected.value, torch.zeros_like(expected.value)) <= (expected.tolerance or 0)


def write_reference(
    folder: Path, plan: Any, inputs: Inputs, outputs: list[Expected], integers: IntegerIo
) -> dict[str, Any]:
    """Writes each tensor as the bytes that `plan`, the emitted method, holds it in."""

    def write(role: str, index: int, tensor: torch.Tensor) -> dict[str, Any]:
        values = [plan.values[value].val for value in getattr(plan, f"{role}s")]
        order = [value.dim_order for value in values if hasattr(value, "dim_order")][index]
        if index in (quantizations := getattr(integers, f"{role}s")):
            tensor = to_integers(tensor, quantizations[index])
        name = f"{role}-{index}.bin"
        flat = tensor.permute(tuple(order)).flatten().clone(memory_format=torch.contiguous_format)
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
        "inputs": [write("input", index, tensor) for index, tensor in enumerate(inputs)],
        "outputs": [
            write("output", index, output.value) | tolerance(index, output.tolerance)
            for index, output in enumerate(outputs)
        ],
    }
