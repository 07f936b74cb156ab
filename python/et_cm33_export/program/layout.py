"""Chooses how each tensor lies in memory, and copies it only where a kernel would refuse or misread that.

ExecuTorch takes the orders from PyTorch's strides, whatever the kernels can read, and copies for each reshape
and permute. Here those two move nothing, and a kernel that can work on memory as it lies does so.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import torch
from executorch.exir import memory
from executorch.exir.delegate import executorch_call_delegate
from executorch.exir.tensor import TensorSpec
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves

from ..kernel_orders import kernels_that
from ..origin import CARRIED
from .arrangement import Arrangement, Order
from .constants import Constants
from .kernels import kernel_of
from .storage import (
    CHANNELS_LAST,
    Storage,
    Stored,
    is_fixed,
    is_tensor,
    owner_of,
    set_order,
    shape_of,
    spec_of,
)

WANT_CHANNELS_LAST = kernels_that("wantChannelsLast")
BROADCAST_OVER_CHANNELS = kernels_that("broadcastOverChannels")
BROADCAST = kernels_that("elementwise")
ELEMENTWISE = kernels_that("elementwise", "goThroughMemory")
COPIES = {"dim_order_ops::_clone_dim_order", "dim_order_ops::_to_dim_order_copy"}
RESHAPES = {f"aten::{name}_copy" for name in ("view", "squeeze", "unsqueeze", "alias", "expand")}
PERMUTES = {"aten::permute_copy", "cortex_m::transpose"}
ALONG_A_DIMENSION = {"aten::cat", "aten::slice_copy"}
PAD = "aten::constant_pad_nd"


@dataclass
class Ends:
    """Whether each of the model's input and output tensors is channels-last."""

    inputs: list[bool]
    outputs: list[bool]


def replace_inputs(node: Node, replacements: dict[Node, Node]) -> None:
    """All at once, since one's replacement may be another input."""
    node.args, node.kwargs = map_arg((node.args, node.kwargs), lambda old: replacements.get(old, old))


class Layout(Storage):
    def run_in(self, node: Node, order: Order | None, sources: Sequence[Node]) -> None:
        replace_inputs(node, {source: self.in_order(source, order) for source in sources})
        for spec in tree_leaves(node.meta.get("spec")):
            if isinstance(spec, TensorSpec):
                set_order(spec, order)
        if "dim_order" in node.kwargs:
            node.update_kwarg("dim_order", list(spec_of(node).dim_order))

    def leader(self, sources: Sequence[Node]) -> Node:
        """The one whose arrangement the others take: what a convolution wants, or else what the rest do."""

        def rank(source: Node) -> tuple[bool, ...]:
            shape, (owner, arrangement) = shape_of(source), self.stored(source)
            is_image = len(shape) == len(CHANNELS_LAST) and not arrangement.is_contiguous
            is_channels_last = is_image and arrangement == Arrangement.of(shape, CHANNELS_LAST)
            return self.constants.get(owner) is None, is_channels_last, arrangement.is_contiguous

        return max(sources, key=rank)

    def permute(self, node: Node, source: Node) -> None:
        shape, dims = shape_of(source), tree_leaves(node.args[1])
        owner, arrangement = self.stored(source)
        if arrangement.permuted(shape, dims) is None:
            arrangement = Arrangement.of(shape)
            owner = self.arranged(source, arrangement)
        self.moved[node] = Stored(owner, arrangement.permuted(shape, dims) or arrangement)

    def run_through_memory(self, node: Node, operands: Sequence[Node]) -> None:
        owner, arrangement = self.stored(self.leader(operands))
        shape, order = shape_of(owner), spec_of(owner).dim_order
        replace_inputs(node, {x: self.view(self.arranged(x, arrangement), shape, order) for x in operands})
        self.replace(node, shape, order, arrangement)

    def run_permuted(self, node: Node, sources: Sequence[Node], order: Order) -> None:
        """On contiguous tensors whose dimensions are the node's in this order."""
        views = {}
        for source in sources:
            shape = ([1] * len(order) + shape_of(source))[-len(order) :]
            owner = self.arranged(source, Arrangement.of(shape, order))
            views[source] = self.view(owner, [shape[dim] for dim in order] if shape_of(source) else [])
        replace_inputs(node, views)
        if "dim_order" in node.kwargs:
            node.update_kwarg("dim_order", list(range(len(order))))
        if kernel_of(node) == PAD:
            # A pair for each dimension, the last one first.
            pads = [*tree_leaves(node.args[1]), *[0, 0] * len(order)]
            node.update_arg(1, [pads[2 * (len(order) - 1 - d) + end] for d in order[::-1] for end in (0, 1)])
        shape = shape_of(node)
        self.replace(node, [shape[dim] for dim in order], None, Arrangement.of(shape, order))

    def run_along(self, node: Node, sources: Sequence[Node], leader: Node) -> None:
        """On three dimensions: what lies outside the node's own, that one, and what lies inside it."""
        shape, arrangement = shape_of(leader), self.stored(leader).arrangement
        dim = [*tree_leaves(node.args[1:2]), 0][0] % len(shape)
        if arrangement.resized(shape, dim, 1) is None:
            arrangement = Arrangement.of(shape, arrangement.nearest_order(shape))

        def placed(tensor: Node) -> tuple[Arrangement, list[int]]:
            size = shape_of(tensor)[dim]
            resized = arrangement.resized(shape, dim, size)
            assert resized, "in a dim order each dimension is one digit"
            return resized[0], [prod(shape) // shape[dim] // resized[1], size, resized[1]]

        replace_inputs(node, {x: self.view(self.arranged(x, placed(x)[0]), placed(x)[1]) for x in sources})
        node.args = (node.args[0], 1, *node.args[2:])
        self.replace(node, placed(node)[1], None, placed(node)[0])

    def follow_memory(self, node: Node, sources: Sequence[Node]) -> bool:
        """Places a node that can take its tensors as they lie. False for any other."""
        kernel, shape, source = kernel_of(node), shape_of(node), sources[0]
        operands = sources[:1] if kernel == "cortex_m::quantized_activation" else sources
        whole = [operand for operand in operands if shape_of(operand) == shape]
        leader = self.leader(whole if whole and kernel in ELEMENTWISE else sources)
        arrangement = self.stored(leader).arrangement
        is_same = (spec_of(node).dtype, prod(shape)) == (spec_of(source).dtype, prod(shape_of(source)))

        if kernel in RESHAPES | COPIES and is_same:
            self.moved[node] = self.stored(source)
        elif kernel in PERMUTES:
            self.permute(node, source)
        elif kernel in ELEMENTWISE and len(whole) == len(operands):
            self.run_through_memory(node, operands)
        elif arrangement.is_contiguous:
            return False
        elif kernel == PAD or (kernel in BROADCAST | COPIES and whole):
            self.run_permuted(node, sources, arrangement.nearest_order(shape_of(leader)))
        elif kernel in ALONG_A_DIMENSION:
            self.run_along(node, sources, leader)
        else:
            return False
        return True

    def place(self, node: Node, traced: dict[Node, Order]) -> None:
        kernel, self.carried = kernel_of(node), node.meta.get(CARRIED, {})
        sources = [source for source in node.all_input_nodes if is_tensor(source)]
        if node.target is executorch_call_delegate or kernel == "cortex_m::pad":
            # It was compiled for the orders that tracing gave its tensors.
            replace_inputs(node, {source: self.in_order(source, traced[source]) for source in sources})
            for spec in tree_leaves(spec_of(node)):
                set_order(spec, tuple(spec.dim_order))
        elif sources and all(map(is_fixed, (node, *sources))) and self.follow_memory(node, sources):
            return
        elif kernel in WANT_CHANNELS_LAST:
            self.run_in(node, None, [source for source in sources[1:] if source in self.moved])
            self.run_in(node, CHANNELS_LAST, sources[:1])
        else:
            self.run_in(node, CHANNELS_LAST if kernel in BROADCAST_OVER_CHANNELS else None, sources)

    def apart_from_inputs(self, result: Node) -> Node:
        """A result that is an input, a constant or a buffer is copied: a buffer is about to change."""
        is_borrowed = owner_of(result).op == "placeholder"
        return self.clone(result, spec_of(result).dim_order) if is_borrowed else result


def lay_out(module: GraphModule, ends: Ends, constants: Constants) -> None:
    layout, output = Layout(module.graph, constants), module.graph.output_node()
    traced = {node: tuple(spec_of(node).dim_order) for node in module.graph.nodes if is_tensor(node)}
    placeholders = module.graph.find_nodes(op="placeholder")
    for node in filter(is_tensor, placeholders):
        set_order(spec_of(node), traced[node])
    for node, channels_last in zip(placeholders[-len(ends.inputs) :], ends.inputs, strict=True):
        set_order(spec_of(node), CHANNELS_LAST if channels_last else None)

    nodes = [node for node in module.graph.nodes if node.op == "call_function"]
    writes = [node for node in nodes if node.target == torch.ops.aten.copy_.default]
    for node in nodes:
        if node not in writes and node.target not in (operator.getitem, memory.alloc):
            with module.graph.inserting_before(node):
                layout.place(node, traced)

    # Everything is read before the first buffer is written.
    layout.carried = {}
    with module.graph.inserting_before([*writes, output][0]):
        for write in writes:
            buffer, value = tree_leaves(write.args[:2])
            write.update_arg(1, layout.apart_from_inputs(layout.in_order(value, spec_of(buffer).dim_order)))
            set_order(spec_of(write), spec_of(buffer).dim_order)
        results: list[Any] = tree_leaves(output.args[0])
        tensors = [index for index, node in enumerate(results) if is_tensor(node) and node not in writes]
        for index, channels_last in zip(tensors, ends.outputs, strict=True):
            result = layout.in_order(results[index], CHANNELS_LAST if channels_last else None)
            results[index] = layout.apart_from_inputs(result)
    output.args = (tuple(results),)
    output.meta["spec"] = [spec_of(owner_of(node)) if is_tensor(node) else None for node in results]
    for node in reversed(module.graph.nodes):
        if node in layout.moved or (node.target is memory.view and not node.users):
            module.graph.erase_node(node)
    module.recompile()
