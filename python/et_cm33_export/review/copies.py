"""Finds the copies and conversions that take much of the core's time. The small ones are not worth a word."""

from collections.abc import Sequence

import torch
from torch.fx import Node

from ..program.kernels import kernel_of

CONVERSIONS = ("::quantize_per_tensor", "::dequantize_per_tensor", "::_to_dim_order_copy")
COPIES = ("::permute_copy", "::transpose", "::_clone_dim_order", "::view_copy", "squeeze_copy", "::copy_")
# These are fallbacks of any size beside an NPU.
INT8_COPIES = ("::cat", "::slice_copy", "::constant_pad_nd")
LAYERS = ("conv2d", "convolution", "linear", "matmul", "mm")
# A layer's value takes about so many times the instructions of a copied one.
LAYER_WEIGHT = 8
FEWEST_VALUES = 10_000
SMALLEST_SHARE = 0.1


def values_of(node: Node) -> int:
    spec = node.meta.get("spec")
    is_fixed = kernel_of(node) and getattr(spec, "is_static_shape_tensor", False)
    return torch.Size(node.meta["spec"].shape).numel() if is_fixed else 0


def is_plumbing(node: Node) -> bool:
    return kernel_of(node).endswith(CONVERSIONS + COPIES)


def remedy_for(node: Node) -> str:
    if not kernel_of(node).endswith(CONVERSIONS):
        return "Keep the dimensions in the order that the next layer reads, or give the input in that order."
    if any(source.op == "placeholder" for source in node.all_input_nodes[:1]):
        return 'Set "quantized-io", or give a camera\'s uint8 frame and normalise it in forward().'
    if any(user.op == "output" for user in node.users):
        return 'Set "quantized-io".'
    return "A layer beside it runs in float."


def costly_copies(nodes: Sequence[Node]) -> dict[Node, str]:
    """Each with what it costs and what to do."""
    work = sum(values_of(node) * (LAYER_WEIGHT if kernel_of(node).endswith(LAYERS) else 1) for node in nodes)
    return {
        node: f"The core {'converts' if kernel_of(node).endswith(CONVERSIONS) else 'copies'} "
        f"{values_of(node):,} values in each inference. {remedy_for(node)}"
        for node in nodes
        if (is_plumbing(node) or kernel_of(node).endswith(INT8_COPIES))
        and values_of(node) >= max(FEWEST_VALUES, SMALLEST_SHARE * work)
    }
