"""A quantised graph as the target computes it, in float arithmetic and with few calls."""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.node import map_arg

from .graph import calls
from .moves import MOVING, operator_name

# The NPU computes these from a table. With 16 bits it has an entry for every 128th step, and interpolates.
TABLES = {
    *("sigmoid", "tanh", "exp", "log", "log1p", "log10", "reciprocal", "rsqrt", "pow", "erf", "sin", "cos"),
    *("gelu", "elu", "silu", "hardsigmoid", "hardswish", "leaky_relu"),
}
TABLE_SPACING = 128

# Scale, zero point, minimum, maximum and dtype.
Quantization = tuple[Any, ...]


def rounded(
    value: torch.Tensor, scale: float, zero_point: int, low: int, high: int, dither: float = 0
) -> torch.Tensor:
    """`dither` is the most noise to add, in steps."""
    steps = value * (1 / scale)
    if dither:
        steps += (torch.rand_like(steps) * 2 - 1) * dither
    return steps.round_().clamp_(low - zero_point, high - zero_point).mul_(scale)


def table_of(node: Node, taken: Quantization, given: Quantization) -> torch.Tensor:
    steps = torch.arange(-256, 257).clamp(max=255) * TABLE_SPACING
    function: Any = node.target
    return rounded(function(steps * taken[0], *node.args[1:], **node.kwargs).nan_to_num(0), *given[:4])


def interpolated(value: torch.Tensor, table: torch.Tensor, scale: float) -> torch.Tensor:
    place = (value.nan_to_num(0) / (scale * TABLE_SPACING) + 256).clamp(0, 511.999)
    below = place.long()
    return torch.lerp(table[below], table[below + 1], place - below)


def only_rounds(node: Node) -> bool:
    """Whether it is a quantise step whose integers nothing sees."""
    return (
        calls(node, "quantize_per_tensor")
        and isinstance(node.args[1], float)
        and all(
            calls(user, "dequantize_per_tensor") and user.args[1:] == node.args[1:] for user in node.users
        )
    )


def is_rounded_already(step: Node) -> bool:
    source = step.all_input_nodes[0]
    return operator_name(source) in MOVING and all(
        calls(each, "dequantize_per_tensor") and each.args[1:] == step.args[1:]
        for each in source.all_input_nodes
    )


def wide_table_around(node: Node) -> tuple[Quantization, Quantization] | None:
    if operator_name(node) not in TABLES or len(node.all_input_nodes) != 1 or len(node.users) != 1:
        return None
    before, (after,) = node.all_input_nodes[0], node.users
    is_quantized = node.meta.get("custom", {}).get("_arm_annotation_info", {}).get("quantized")
    if is_quantized and calls(before, "dequantize_per_tensor") and calls(after, "quantize_per_tensor"):
        return (before.args[1:], after.args[1:]) if before.args[-1] == torch.int16 else None
    return None


def simulate(module: GraphModule, dither: Callable[[Node], float] = lambda _: 0) -> GraphModule:
    """`dither` gives the noise for each quantise step."""
    root, graph = torch.nn.Module(), Graph()
    made: dict[Node, Any] = {}
    constants: dict[Node, Any] = {}

    def constant(value: Any) -> Node:
        name = f"constant_{len(graph.nodes)}"
        setattr(root, name, value)
        return graph.create_node("get_attr", name)

    def argument(node: Node) -> Any:
        return made[node] if node in made else constant(constants[node])

    for node in module.graph.nodes:
        sources = node.all_input_nodes
        if node.op == "get_attr":
            owner, _, name = node.target.rpartition(".")
            constants[node] = getattr(module.get_submodule(owner), name)
        elif "quantize_per" in operator_name(node) and all(source in constants for source in sources):
            args, kwargs = map_arg((node.args, node.kwargs), constants.__getitem__)
            constants[node] = node.target(*args, **kwargs)
        elif only_rounds(node):
            made[node] = argument(sources[0])
            if not is_rounded_already(node):
                made[node] = graph.call_function(rounded, (made[node], *node.args[1:5], dither(node)))
        elif sources and only_rounds(sources[0]):
            made[node] = made[sources[0]]
        elif around := wide_table_around(node):
            table = constant(table_of(node, *around))
            made[node] = graph.call_function(interpolated, (argument(sources[0]), table, around[0][0]))
        else:
            args, kwargs = map_arg((node.args, node.kwargs), argument)
            made[node] = graph.create_node(node.op, node.target, args, kwargs, node.name)
    return GraphModule(root, graph)
