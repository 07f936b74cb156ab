"""Gives any tensor of a lowered graph in any arrangement: as a view where memory has it, or else a copy."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from executorch.exir import memory
from executorch.exir.dialects._ops import ops
from executorch.exir.passes.replace_view_copy_with_view_pass import _ViewSpec
from executorch.exir.tensor import TensorSpec, stride_from_dim_order
from torch.fx import Graph, Node

from ..origin import CARRIED
from .arrangement import Arrangement, Order
from .constants import Constants
from .kernels import INT8_KERNELS, kernel_of

CHANNELS_LAST: Order = (0, 2, 3, 1)


class Stored(NamedTuple):
    """A tensor whose elements are in another node's memory."""

    node: Node
    arrangement: Arrangement


def spec_of(node: Node) -> Any:
    return node.meta["spec"]


def shape_of(node: Node) -> list[int]:
    return list(spec_of(node).shape)


def is_tensor(value: object) -> bool:
    return isinstance(value, Node) and isinstance(value.meta.get("spec"), TensorSpec)


def is_fixed(node: Node) -> bool:
    """Whether it has elements, and always the same number."""
    return is_tensor(node) and spec_of(node).is_static_shape_tensor and 0 not in shape_of(node)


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


def owner_of(node: Node) -> Node:
    return node.all_input_nodes[0] if node.target is memory.view else node


class Storage:
    """New nodes go where the graph is inserting."""

    def __init__(self, graph: Graph, constants: Constants) -> None:
        self.graph, self.constants = graph, constants
        # The tensors that are not as their node's spec says. Their users must ask for them here.
        self.moved: dict[Node, Stored] = {}
        self.copies: dict[tuple[Stored, Arrangement], Node] = {}
        self.views: dict[tuple[Node, Order, Order], Node] = {}
        self.has_cmsis = any(kernel_of(node).startswith(INT8_KERNELS) for node in graph.nodes)
        # Given to the nodes that are added.
        self.carried: dict[str, Any] = {}

    def stored(self, node: Node) -> Stored:
        return self.moved.get(node) or Stored(node, Arrangement.of(shape_of(node), spec_of(node).dim_order))

    def _add(self, op: Any, source: Node, shape: Sequence[int], order: Order | None, *args: Any) -> Node:
        node: Node = self.graph.call_function(op, (source, *args))
        spec = spec_of(source)
        node.meta = {
            CARRIED: self.carried or source.meta.get(CARRIED, {}),
            "val": source.meta["val"].new_empty(list(shape), dtype=spec.dtype),
            "tensor_meta": None,
            "spec": _ViewSpec(spec, list(shape)) if op is memory.view else TensorSpec(spec.dtype, shape),
        }
        set_order(spec_of(node), order)
        return node

    def view(self, owner: Node, shape: Sequence[int], order: Order | None = None) -> Node:
        """The node's memory, read as a tensor of this shape and order."""
        key = (owner, tuple(shape), normalized(shape, order))
        if key[1:] == (tuple(shape_of(owner)), tuple(spec_of(owner).dim_order)):
            return owner
        if key not in self.views:
            self.views[key] = self._add(memory.view, owner, shape, order, list(shape))
        return self.views[key]

    def clone(self, source: Node, order: Order | None) -> Node:
        node = self._add(ops.edge.dim_order_ops._clone_dim_order.default, source, shape_of(source), order)
        node.kwargs = {"dim_order": list(spec_of(node).dim_order)}
        return node

    def _permute(self, owner: Node, sizes: list[int], dims: list[int]) -> Node:
        # Only a constant that one node reads can be stored as that one wants it.
        if len(owner.users) == 1 and not any(stored.node is owner for stored in self.moved.values()):
            if (value := self.constants.get(owner)) is not None and value.is_contiguous():
                self.constants.set(owner, value.reshape(sizes).permute(dims).reshape(value.shape))
                return owner
        op = ops.edge.aten.permute_copy.default
        if self.has_cmsis and spec_of(owner).dtype == torch.int8 and len(sizes) <= len(CHANNELS_LAST):
            op = ops.edge.cortex_m.transpose.default
        return self._add(op, self.view(owner, sizes), [sizes[dim] for dim in dims], None, dims)

    def arranged(self, node: Node, wanted: Arrangement) -> Node:
        """A node whose memory holds the tensor in this arrangement, whatever its own shape."""
        owner, current = stored = self.stored(node)
        if current == wanted:
            return owner
        if (stored, wanted) not in self.copies:
            if current.copy_to(wanted) is None:
                current = Arrangement.of(shape_of(node))
                owner = self.arranged(node, current)
            plan = current.copy_to(wanted)
            assert plan, "contiguous memory can be copied to any arrangement"
            self.copies[stored, wanted] = self._permute(owner, *plan)
        return self.copies[stored, wanted]

    def in_order(self, node: Node, order: Order | None) -> Node:
        shape = shape_of(node)
        order = normalized(shape, order)
        if is_fixed(node):
            return self.view(self.arranged(node, Arrangement.of(shape, order)), shape, order)
        return node if tuple(spec_of(node).dim_order) == order else self.clone(node, order)

    def replace(self, node: Node, shape: Sequence[int], order: Order | None, result: Arrangement) -> None:
        """The node's call gets a result of another shape, and the node stands for what that holds."""
        with self.graph.inserting_before(node):
            call = self.graph.node_copy(node)
        call.meta["spec"] = TensorSpec(spec_of(node).dtype, list(shape))
        set_order(spec_of(call), order)
        node.args, node.kwargs, self.moved[node] = (), {}, Stored(call, result)
