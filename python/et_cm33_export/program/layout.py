"""Chooses each tensor's dim order, and converts wherever a kernel would refuse or misread one.

ExecuTorch takes the orders from PyTorch's strides, whatever the kernels can read. Here every tensor is
contiguous unless its kernel is known to need or to follow channels-last.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from executorch.exir import memory
from executorch.exir.delegate import executorch_call_delegate
from executorch.exir.dialects._ops import ops
from executorch.exir.passes.replace_view_copy_with_view_pass import _ViewSpec
from executorch.exir.tensor import TensorSpec, stride_from_dim_order
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_leaves

from ..origin import CARRIED
from .kernels import kernel_of

Order = tuple[int, ...]
CHANNELS_LAST: Order = (0, 2, 3, 1)

NEED_CHANNELS_LAST = {
    "cortex_m::quantized_conv2d",
    "cortex_m::quantized_depthwise_conv2d",
    "cortex_m::quantized_transpose_conv2d",
    "cortex_m::quantized_avg_pool2d",
    "cortex_m::quantized_max_pool2d",
}
BROADCAST_OVER_CHANNELS = {"cortex_m::quantized_add", "cortex_m::quantized_mul"}
# These go through memory from end to end, so any order does if all their tensors have it.
ELEMENTWISE = {
    *BROADCAST_OVER_CHANNELS,
    "cortex_m::quantized_activation",
    *(
        f"{space}::{de}quantize_per_tensor"
        for space in ("cortex_m", "quantized_decomposed")
        for de in ("", "de")
    ),
    *(f"aten::{name}" for name in ("add", "sub", "mul", "clamp", "relu", "hardtanh", "sigmoid", "tanh")),
}
# These read only contiguous tensors, and a channels-last [N, C, H, W] is a contiguous [N, H, W, C].
ALONG_A_DIMENSION = {"aten::cat", "aten::slice_copy", "aten::constant_pad_nd"}
COPIES = {"dim_order_ops::_clone_dim_order", "dim_order_ops::_to_dim_order_copy"}


@dataclass
class Ends:
    """Whether each of the model's input and output tensors is channels-last."""

    inputs: list[bool]
    outputs: list[bool]


def spec_of(node: Node) -> Any:
    return node.meta["spec"]


def is_tensor(value: object) -> bool:
    return isinstance(value, Node) and isinstance(value.meta.get("spec"), TensorSpec)


def normalized(shape: Sequence[int], order: Order | None = None) -> Order:
    """A dimension of size 1 can stand anywhere, but kernels know only two orders. None is contiguous."""
    contiguous = tuple(range(len(shape)))
    if order is None or len(order) != len(shape):
        return contiguous

    def in_memory(dims: Order) -> list[int]:
        return [dim for dim in dims if shape[dim] != 1]

    known = [contiguous, CHANNELS_LAST] if len(shape) == len(CHANNELS_LAST) else [contiguous]
    return next((candidate for candidate in known if in_memory(candidate) == in_memory(order)), order)


def set_order(spec: Any, order: Order | None) -> None:
    spec.dim_order = normalized(spec.shape, order)
    if spec.is_static_shape_tensor:
        spec.stride = tuple(stride_from_dim_order(spec.shape, list(spec.dim_order)))


def is_channels_last(node: Node) -> bool:
    return bool(spec_of(node).dim_order == CHANNELS_LAST)


def storage_of(node: Node) -> Node:
    return node.all_input_nodes[0] if node.target is memory.view else node


class Layout:
    def __init__(self, module: GraphModule) -> None:
        self.graph = module.graph
        self.traced = {node: tuple(spec_of(node).dim_order) for node in self.graph.nodes if is_tensor(node)}
        self.converted: dict[tuple[Node, Order], Node] = {}

    def add(self, op: Any, source: Node, shape: Sequence[int], order: Order | None, *args: Any) -> Node:
        node: Node = self.graph.call_function(op, (source, *args))
        spec = spec_of(source)
        node.meta = {
            CARRIED: source.meta.get(CARRIED, {}),
            "val": source.meta["val"].new_empty(list(shape)),
            "tensor_meta": None,
            "spec": _ViewSpec(spec, list(shape)) if op is memory.view else TensorSpec(spec.dtype, shape),
        }
        set_order(spec_of(node), order)
        return node

    def view(self, source: Node, shape: Sequence[int], order: Order | None = None) -> Node:
        return self.add(memory.view, storage_of(source), shape, order, list(shape))

    def copy(self, source: Node, order: Order | None) -> Node:
        node = self.add(ops.edge.dim_order_ops._clone_dim_order.default, source, spec_of(source).shape, order)
        node.kwargs = {"dim_order": list(spec_of(node).dim_order)}
        return node

    def in_order(self, source: Node, order: Order | None) -> Node:
        wanted = normalized(spec_of(source).shape, order)
        if spec_of(source).dim_order == wanted:
            return source
        if (source, wanted) not in self.converted:
            self.converted[source, wanted] = self.copy(source, wanted)
        return self.converted[source, wanted]

    def run_in(self, node: Node, order: Order | None, sources: Sequence[Node]) -> None:
        for source in sources:
            node.replace_input_with(source, self.in_order(source, order))
        for spec in tree_leaves(node.meta.get("spec")):
            if isinstance(spec, TensorSpec):
                set_order(spec, order)

    def replace(self, node: Node, replacement: Node) -> None:
        node.replace_all_uses_with(replacement)
        self.graph.erase_node(node)

    def run_on_nhwc(self, node: Node, sources: Sequence[Node]) -> None:
        def nhwc(shape: Sequence[int]) -> list[int]:
            return [shape[dim] for dim in CHANNELS_LAST]

        for source in sources:
            image = self.in_order(source, CHANNELS_LAST)
            node.replace_input_with(source, self.view(image, nhwc(spec_of(source).shape)))
        along: Any = node.args[1] if len(node.args) > 1 else 0
        if isinstance(along, int):
            along = CHANNELS_LAST.index(along % 4)
        else:
            # A pair for each dimension, the last one first.
            pads = [*along, *[0] * 8]
            along = [pads[2 * (3 - dim) + side] for dim in reversed(CHANNELS_LAST) for side in (0, 1)]
        node.args = (node.args[0], along, *node.args[2:])
        shape, dtype, users = spec_of(node).shape, spec_of(node).dtype, list(node.users)
        node.meta["spec"] = TensorSpec(dtype, nhwc(shape))
        set_order(spec_of(node), None)
        with self.graph.inserting_after(node):
            image = self.view(node, shape, CHANNELS_LAST)
        for user in users:
            user.replace_input_with(node, image)

    def keep_traced(self, node: Node, wanted: dict[Node, Order]) -> None:
        """For a call that was compiled for the orders that tracing gave its tensors."""
        for source, order in wanted.items():
            node.replace_input_with(source, self.in_order(source, order))
        for spec in tree_leaves(spec_of(node)):
            set_order(spec, tuple(spec.dim_order))

    def place(self, node: Node, traced_sources: Sequence[Node]) -> None:
        kernel = kernel_of(node)
        sources = [source for source in node.all_input_nodes if is_tensor(source)]
        images = [source for source in sources if len(spec_of(source).shape) == len(CHANNELS_LAST)]
        operands = sources[:1] if kernel == "cortex_m::quantized_activation" else sources
        is_static = all(
            spec_of(tensor).is_static_shape_tensor for tensor in (node, *sources) if is_tensor(tensor)
        )
        same_shapes = is_tensor(node) and all(spec_of(one).shape == spec_of(node).shape for one in operands)
        any_channels_last = any(map(is_channels_last, images))

        if node.target is executorch_call_delegate or kernel == "cortex_m::pad":
            current = [arg for arg in tree_leaves(node.args) if is_tensor(arg)]
            self.keep_traced(
                node, {now: self.traced[was] for now, was in zip(current, traced_sources, strict=True)}
            )
        elif kernel in COPIES and spec_of(node).dtype == spec_of(sources[0]).dtype:
            self.replace(node, sources[0])
        elif kernel == "aten::view_copy" and is_static:
            self.replace(node, self.view(self.in_order(sources[0], None), spec_of(node).shape))
        elif kernel in NEED_CHANNELS_LAST:
            self.run_in(node, CHANNELS_LAST, sources[:1])
        elif kernel in BROADCAST_OVER_CHANNELS and not same_shapes:
            self.run_in(node, CHANNELS_LAST, sources)
        elif kernel in ELEMENTWISE and same_shapes and any_channels_last:
            self.run_in(node, CHANNELS_LAST, operands)
        elif kernel in ALONG_A_DIMENSION and is_static and any_channels_last and images == sources:
            self.run_on_nhwc(node, sources)
        else:
            self.run_in(node, None, sources)
            if "dim_order" in node.kwargs:
                node.update_kwarg("dim_order", list(spec_of(node).dim_order))

    def apart_from_inputs(self, result: Node) -> Node:
        """A result that is an input, a constant or a buffer is copied: a buffer is about to change."""
        is_borrowed = storage_of(result).op == "placeholder"
        return self.copy(result, spec_of(result).dim_order) if is_borrowed else result


def lay_out(module: GraphModule, ends: Ends) -> None:
    layout, output = Layout(module), module.graph.output_node()
    placeholders = module.graph.find_nodes(op="placeholder")
    for node in filter(is_tensor, placeholders):
        set_order(spec_of(node), layout.traced[node])
    for node, channels_last in zip(placeholders[-len(ends.inputs) :], ends.inputs, strict=True):
        set_order(spec_of(node), CHANNELS_LAST if channels_last else None)

    nodes = [node for node in module.graph.nodes if node.op == "call_function"]
    writes = [node for node in nodes if node.target == torch.ops.aten.copy_.default]
    sources = {node: [arg for arg in tree_leaves(node.args) if is_tensor(arg)] for node in nodes}
    for node in nodes:
        if node not in writes and node.target not in (operator.getitem, memory.alloc):
            with module.graph.inserting_before(node):
                layout.place(node, sources[node])

    # Everything is read before the first buffer is written.
    with module.graph.inserting_before([*writes, output][0]):
        for write in writes:
            buffer, value = tree_leaves(write.args[:2])
            write.update_arg(1, layout.apart_from_inputs(layout.in_order(value, spec_of(buffer).dim_order)))
            set_order(spec_of(write), spec_of(buffer).dim_order)
        results = tree_leaves(output.args[0])
        tensors = [index for index, node in enumerate(results) if is_tensor(node) and node not in writes]
        for index, channels_last in zip(tensors, ends.outputs, strict=True):
            result = layout.in_order(results[index], CHANNELS_LAST if channels_last else None)
            results[index] = layout.apart_from_inputs(result)
    output.args = (tuple(results),)
    output.meta["spec"] = [spec_of(storage_of(node)) if is_tensor(node) else None for node in results]
    for node in reversed(module.graph.find_nodes(op="call_function", target=memory.view)):
        if not node.users:
            module.graph.erase_node(node)
    module.recompile()
