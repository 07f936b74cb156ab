"""Reads the layers out of a graph's cortex_m calls."""

import math
from typing import Any

import numpy as np
from executorch.backends.transforms.utils import get_param_tensor, is_param_node
from torch.export import ExportedProgram
from torch.fx import Node

from ..program.kernels import kernel_of
from .layers import Axis, Integers, Layer

LINEAR = "cortex_m::quantized_linear"
CONVOLUTION = "cortex_m::quantized_conv2d"
DEPTHWISE = "cortex_m::quantized_depthwise_conv2d"
# A release whose kernels take anything else keeps them.
KNOWN_ARGUMENTS = {
    *("input", "weight", "weights", "bias", "kernel_sum", "scratch"),
    *("stride", "padding", "dilation", "depth_multiplier"),
    *("input_offset", "filter_offset", "output_offset", "activation_min", "activation_max"),
    *("requantize_multipliers", "requantize_shifts"),
}


def is_linear(node: Node) -> bool:
    return kernel_of(node) == LINEAR


def arguments_of(node: Node, program: ExportedProgram) -> dict[str, Any] | None:
    """By name, with constants as arrays. None unless the node is a layer whose numbers are all constant."""
    if kernel_of(node) not in (LINEAR, CONVOLUTION, DEPTHWISE):
        return None
    target: Any = node.target
    given: dict[str, Any] = (
        dict(zip((each.name for each in target._schema.arguments), node.args, strict=False)) | node.kwargs
    )
    if not given.keys() <= KNOWN_ARGUMENTS:
        return None
    changing = program.graph_signature.buffers_to_mutate.values()
    for name in given.keys() - {"input", "scratch"}:
        if isinstance(source := given[name], Node):
            if (
                not is_param_node(program, source)
                or program.graph_signature.inputs_to_buffers.get(source.name) in changing
            ):
                return None
            given[name] = get_param_tensor(program, source).detach().numpy().astype(np.int64)
    return given


def layer_of(node: Node, program: ExportedProgram) -> Layer | None:
    given = arguments_of(node, program)
    if given is None or given.get("filter_offset"):
        return None
    before, after = given["input"].meta["val"].shape, node.meta["val"].shape
    sources = None
    if is_linear(node):
        weights, batches, channels = given["weights"][:, None, None, :], math.prod(before[:-1]), before[-1]
        rows = columns = Axis()
    else:
        weights, batches, channels = given["weight"], before[0], before[1]
        if kernel_of(node) == DEPTHWISE:
            weights = weights.transpose(3, 1, 2, 0)
            sources = np.arange(len(weights)) // (len(weights) // channels)
        if any(len(given[name]) != 2 for name in ("stride", "padding", "dilation")):
            return None
        lists = (
            before[2:],
            after[2:],
            weights.shape[1:3],
            given["stride"],
            given["padding"],
            given["dilation"],
        )
        rows, columns = (Axis(*values) for values in zip(*lists, strict=True))

    def for_each_filter(values: Any) -> Integers:
        return np.broadcast_to(np.asarray(values, np.int64).reshape(-1), len(weights))

    return Layer(
        batches,
        channels,
        rows,
        columns,
        weights,
        for_each_filter(0 if given["bias"] is None else given["bias"]),
        for_each_filter(given["requantize_multipliers"]),
        for_each_filter(given["requantize_shifts"]),
        input_zero_point=-given["input_offset"],
        output_zero_point=given["output_offset"],
        lowest=given["activation_min"],
        highest=given["activation_max"],
        sources=sources,
    )
