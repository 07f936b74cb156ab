"""Runs a program on real tensors and records it as a new graph, applying rewrites on the way.

A rewrite is plain code that calls ATen operators. What it computes from constants alone is not recorded,
so folding weights needs no more than arithmetic.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch._ops import OpOverload
from torch._subclasses import FakeTensorMode
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.fx.node import map_aggregate
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten


@dataclass(frozen=True)
class Rewrite:
    matches: Callable[[OpOverload], bool]
    # Takes the operator and all its arguments. Returns None to leave the call as it is.
    replace: Callable[..., Any]
    # It waits for a second recording, since it would hide from the others what they fold or merge.
    late: bool


def rewrite(
    *operators: OpOverload, pointwise: bool = False, late: bool = False
) -> Callable[[Callable[..., Any]], Rewrite]:
    def matches(op: OpOverload) -> bool:
        return op in operators or (pointwise and torch.Tag.pointwise in op.tags)

    return lambda replace: Rewrite(matches, replace, late)


class Traced(torch.Tensor):
    """A tensor that depends on the model's inputs. Every other tensor is a constant."""

    recorder: "Recorder"
    node: Node
    arguments: Sequence[Any] = ()
    has_several_users = False

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if isinstance(func, OpOverload):
            traced = next(leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Traced))
            return traced.recorder.call(func, args, kwargs or {})
        with torch._C.DisableTorchFunctionSubclass():
            result = func(*args, **kwargs or {})
        assert not isinstance(result, torch.Tensor), f"{func} is no ATen operator, so it is not recorded"
        return result


@dataclass
class TracedNumber:
    """A number that depends on the inputs, as item() gives."""

    node: Node
    value: float


def is_constant(*values: object) -> bool:
    return not any(isinstance(value, Traced | TracedNumber) for value in tree_leaves(values))


def made_by(tensor: object, *operators: OpOverload) -> Sequence[Any]:
    """The arguments of the call that made the tensor, if it was to one of these operators."""
    return tensor.arguments if isinstance(tensor, Traced) and tensor.node.target in operators else ()


def mark_several_users(tensor: object) -> None:
    if isinstance(tensor, Traced):
        tensor.has_several_users = True
        if source := made_by(tensor, aten.reshape.default, aten.permute.default):
            mark_several_users(source[0])


def made_only_for_this_by(tensor: object, *operators: OpOverload) -> Sequence[Any]:
    """As made_by, when nothing else reads the tensor, so that its call can be replaced at no cost."""
    return () if getattr(tensor, "has_several_users", True) else made_by(tensor, *operators)


def with_defaults(op: OpOverload, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[list[Any], Any]:
    named = dict(kwargs)
    rest = [argument for argument in op._schema.arguments[len(args) :] if not argument.kwarg_only]
    return [*args, *(named.pop(argument.name, argument.default_value) for argument in rest)], named


def must_run_on_target(op: Any) -> bool:
    """Random numbers differ for each call, and a backend looks for the step that dequantises a weight."""
    return isinstance(op, OpOverload) and (
        op.namespace == "quantized_decomposed" or torch.Tag.nondeterministic_seeded in op.tags
    )


def plain(value: Any) -> Any:
    if isinstance(value, TracedNumber):
        return value.value
    with torch._C.DisableTorchFunctionSubclass():
        return value.as_subclass(torch.Tensor) if isinstance(value, Traced) else value


class Recorder:
    def __init__(self, rewrites: Iterable[Rewrite]) -> None:
        self.rewrites = list(rewrites)
        self.root = torch.nn.Module()
        self.graph = Graph()
        self.fakes = FakeTensorMode(shape_env=ShapeEnv(), static_shapes=True)
        # Given to every node that is recorded.
        self.meta: dict[str, Any] = {}

    def add_input(self, name: str, example: torch.Tensor) -> Any:
        return self._traced(self.graph.placeholder(name), example, ())

    def call(self, op: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if is_constant(args, kwargs) and not must_run_on_target(op):
            return op(*args, **kwargs)
        if isinstance(op, OpOverload):
            args, kwargs = with_defaults(op, args, kwargs)
            for candidate in self.rewrites:
                if candidate.matches(op) and (result := candidate.replace(op, *args, **kwargs)) is not None:
                    return result
        plain_args, plain_kwargs = map_aggregate((tuple(args), kwargs), plain)
        result = op(*plain_args, **plain_kwargs)
        node = self.graph.call_function(op, *map_aggregate((tuple(args), kwargs), self._argument))
        return self._traced(node, result, args)

    def finish(self, outputs: Sequence[Any]) -> GraphModule:
        def node_of(output: Any) -> Any:
            if isinstance(output, torch.Tensor) and is_constant(output):
                copy = self.graph.call_function(aten.clone.default, (self._argument(output),))
                output = self._traced(copy, output, ())
            return self._argument(output)

        self.graph.output(tuple(map(node_of, outputs)))
        module = GraphModule(self.root, self.graph)
        self.graph.eliminate_dead_code()
        # Made again, since a GraphModule takes along the constants that its graph names.
        return GraphModule(module, self.graph)

    def _traced(self, node: Node, value: Any, arguments: Sequence[Any]) -> Any:
        value = tree_map_only(torch.Tensor, lambda tensor: tensor.contiguous().detach(), value)
        node.meta = {
            **{key: entry.copy() if isinstance(entry, dict) else entry for key, entry in self.meta.items()},
            "val": tree_map_only(torch.Tensor, self._fake, value),
        }
        if isinstance(value, tuple | list):
            items = [self.graph.call_function(operator.getitem, (node, index)) for index in range(len(value))]
            return [self._traced(item, part, ()) for item, part in zip(items, value, strict=True)]
        if not isinstance(value, torch.Tensor):
            return TracedNumber(node, value)
        traced = value.as_subclass(Traced)
        traced.recorder, traced.node, traced.arguments = self, node, arguments
        return traced

    def _fake(self, tensor: torch.Tensor) -> torch.Tensor:
        with self.fakes:
            return torch.empty(tensor.shape, dtype=tensor.dtype)

    def _argument(self, value: Any) -> Any:
        if isinstance(value, Traced | TracedNumber):
            return value.node
        if not isinstance(value, torch.Tensor | GraphModule):
            return value
        # Each use gets a constant of its own, as the quantisers expect. Equal bytes are stored once.
        node = self.graph.create_node("get_attr", f"constant_{len(self.graph.nodes)}")
        if isinstance(value, torch.Tensor):
            node.meta["val"] = self._fake(value)
            value = torch.nn.Parameter(value.clone(memory_format=torch.contiguous_format), False)
        setattr(self.root, str(node.target), value)
        return node
