"""Passes over a quantised graph, for what ExecuTorch's quantisers make and its backends get wrong."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch.fx import GraphModule, Node

from .graph import calls
from .origin import CARRIED, KEY

aten, quantized = torch.ops.aten, torch.ops.quantized_decomposed
CLAMPS = (aten.relu.default, aten.hardtanh.default, aten.clamp.default)


def quantized_by(node: Node) -> Node | None:
    """The step that quantises the node's result, if nothing else reads it."""
    users = list(node.users)
    return users[0] if len(users) == 1 and calls(users[0], "quantize_per_tensor") else None


def between_int8(module: GraphModule, *operators: Any) -> Iterator[tuple[Node, Node, Node]]:
    """Each call of these operators that has int8 on both sides, between its dequantise and quantise steps."""
    for node in list(module.graph.nodes):
        if node.target in operators and calls(node.args[0], "dequantize_per_tensor"):
            if (after := quantized_by(node)) and node.args[0].args[-1] == after.args[-1] == torch.int8:
                yield node.args[0], node, after


def to_steps(value: torch.Tensor | float, step: Node) -> Any:
    return quantized.quantize_per_tensor.default(torch.as_tensor(value, dtype=torch.float32), *step.args[1:])


def replace_with_integer_call(node: Node, after: Node, op: Any, args: tuple[Any, ...]) -> None:
    """`op` takes the place of the node and its quantise step, unmarked, so that no later pass lowers it."""
    after.target, after.args = op, args
    after.meta[CARRIED] = {KEY: node.meta.get(CARRIED, {}).get(KEY)}


def separate_clamps_that_cannot_fuse(module: GraphModule) -> None:
    """A layer and its clamp fuse only if the int8 range does the clamping, unlike one shared with a cat.

    Quantising before the clamp as after it changes no value, and makes them two int8 operators.
    """
    for node in list(module.graph.nodes):
        if node.target not in CLAMPS or not (after := quantized_by(node)):
            continue
        layer = node.args[0]
        if not any(calls(source, "dequantize_per_tensor") for source in layer.all_input_nodes):
            continue
        low, high = [*node.args[1:], None, None][:2] if node.target != aten.relu.default else (0, None)
        bounds = torch.tensor([-math.inf if low is None else low, math.inf if high is None else high])
        if tuple(to_steps(bounds, after).tolist()) == after.args[3:5]:
            continue
        with module.graph.inserting_before(node):
            integers = module.graph.call_function(after.target, (layer, *after.args[1:]))
            floats = module.graph.call_function(
                quantized.dequantize_per_tensor.default, (integers, *after.args[1:])
            )
        node.replace_input_with(layer, floats)
