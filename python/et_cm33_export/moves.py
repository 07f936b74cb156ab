"""Operators that only move values, and the work that the others do."""

import math
from typing import Any

import torch
from torch.fx import GraphModule, Node

NARROWING = {"slice", "select", "narrow", "index_select"}
JOINING = {"cat", "stack"}
MOVING = {
    *NARROWING,
    *JOINING,
    *("reshape", "view", "_unsafe_view", "flatten", "unflatten", "squeeze", "unsqueeze", "expand"),
    *("permute", "transpose", "t", "flip", "repeat", "pixel_shuffle", "pixel_unshuffle", "clone", "alias"),
}
WEIGHTED = {"conv1d", "conv2d", "conv_transpose1d", "conv_transpose2d", "convolution", "linear"}
PRODUCTS = {"bmm", "mm", "matmul"}


def operator_name(node: Node) -> str:
    """Such as "slice", for aten.slice_copy.Tensor too. Empty for a node that is no call."""
    name = getattr(node.target, "__name__", "") if node.op == "call_function" else ""
    return name.partition(".")[0].removesuffix("_copy")


def output_nodes(module: GraphModule) -> list[Node]:
    """Those that are tensors, with any state last."""
    results: Any = module.graph.output_node().args[0]
    nodes = (node for node in results if isinstance(node, Node))
    return [node for node in nodes if isinstance(node.meta.get("val", torch.empty(0)), torch.Tensor)]


def shape_of(node: object) -> tuple[int, ...]:
    value = node.meta.get("val") if isinstance(node, Node) else None
    return tuple(value.shape) if isinstance(value, torch.Tensor) else ()


def values_in(node: object) -> int:
    return math.prod(shape_of(node))


def products_in(node: Node) -> int:
    """How many multiplications a convolution or a matrix product takes."""
    name = operator_name(node)
    if name in WEIGHTED:
        repeated = node.args[0] if "transpose" in name else node
        return values_in(repeated) * math.prod(shape_of(node.args[1])[1:])
    return values_in(node) * math.prod(shape_of(node.args[0])[-1:]) if name in PRODUCTS else 0
