"""A quantised graph taken apart: its float operators, and the places where its quantiser rounds."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import torch
from torch.fx import GraphModule, Node

from ..graph import calls
from ..moves import MOVING, WEIGHTED, operator_name
from ..origin import Origin
from ..review.places import nearest_origin
from ..simulate import Quantization

# A tensor, and the operator that takes it. None for the operator that gives it.
Slot = tuple[Node, Node | None]
Rounding = dict[Slot, Quantization]


class Level(IntEnum):
    INT8 = 0
    INT16 = 1
    FLOAT = 2

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(eq=False)
class Unit:
    """Operators with no rounding between them, as a convolution and its ReLU."""

    nodes: list[Node]
    origin: Origin | None

    @property
    def only_moves(self) -> bool:
        """Such a unit has the precision that its neighbours call for."""
        return len(self.nodes) == 1 and operator_name(self.nodes[0]) in {
            *MOVING,
            "max_pool2d",
            "constant_pad_nd",
        }


@dataclass
class Weights:
    """How a layer's weights are rounded. Without an axis, there is one scale."""

    scales: torch.Tensor
    axis: int | None
    low: int
    high: int
    # What rounding them adds to each output channel on average, which the bias takes back.
    drift: torch.Tensor | None = None

    def steps(self, value: torch.Tensor) -> torch.Tensor:
        return (value * (1 / self._scales_for(value))).round_().clamp_(self.low, self.high)

    def error(self, value: torch.Tensor) -> torch.Tensor:
        return self.steps(value) * self._scales_for(value) - value

    def _scales_for(self, value: torch.Tensor) -> torch.Tensor:
        return self.scales.reshape([-1 if dim == self.axis else 1 for dim in range(value.dim())])


def is_dequantize(node: Node) -> bool:
    return operator_name(node).startswith("dequantize_per")


def is_quantize(node: Node) -> bool:
    return operator_name(node).startswith("quantize_per")


def is_annotated(node: Node, *, at_output: bool = False) -> bool:
    annotation = node.meta.get("quantization_annotation")
    inputs = annotation.input_qspec_map.values() if annotation and not at_output else ()
    return annotation is not None and any(spec is not None for spec in (annotation.output_qspec, *inputs))


class Skeleton:
    """Make it from a converted graph whose weights are still float."""

    def __init__(self, converted: GraphModule) -> None:
        self.module = GraphModule(converted, copy.deepcopy(converted.graph))
        graph = self.module.graph
        # As the quantiser chose it.
        self.rounding: Rounding = {}
        self.weights: dict[Node, Weights] = {}
        for node in list(graph.nodes):
            if not is_quantize(node) and not is_dequantize(node):
                self._take_steps_from(node)
        graph.eliminate_dead_code()
        self.module.recompile()
        self.nodes: list[Node] = list(graph.nodes)
        self.unit_of: dict[Node, Unit] = {}
        for node in self.nodes:
            if node.op == "call_function" and is_annotated(node):
                fused = (self.unit_of.get(source) for source in self._unrounded_sources(node))
                self.unit_of[node] = next(filter(None, fused), None) or Unit([], nearest_origin(node))
                self.unit_of[node].nodes.append(node)
        self.units = list(dict.fromkeys(self.unit_of.values()))

    def constant(self, node: Any) -> torch.Tensor:
        owner, _, name = node.target.rpartition(".")
        value: torch.Tensor = getattr(self.module.get_submodule(owner), name)
        return value.detach()

    def slots_of(self, unit: Unit) -> list[Slot]:
        slots = ((source, node) for node in unit.nodes for source in node.all_input_nodes)
        return [slot for slot in (*slots, *((node, None) for node in unit.nodes)) if slot in self.rounding]

    def _unrounded_sources(self, node: Node) -> Iterator[Node]:
        for source in node.all_input_nodes:
            value = source.meta.get("val")
            is_float = not isinstance(value, torch.Tensor) or value.is_floating_point()
            if is_float and (source, node) not in self.rounding and (source, None) not in self.rounding:
                yield source

    def _take_steps_from(self, node: Node) -> None:
        """Nodes come in order, so that those before this one have lost their steps."""
        for step in node.all_input_nodes:
            source = step
            while is_dequantize(source) and is_quantize(source.all_input_nodes[0]):
                source = source.all_input_nodes[0].all_input_nodes[0]
            if source is step:
                continue
            node.replace_input_with(step, source)
            is_stored = source.op == "get_attr" and operator_name(node) in WEIGHTED
            if is_stored and source is node.args[1]:
                self.weights[node] = self._weights_of(step)
            elif is_annotated(node) and not (is_stored and source in node.args[2:3]):
                self.rounding[source, node] = step.args[1:]
        steps = [user for user in node.users if calls(user, "quantize_per_tensor")]
        if steps and node.op != "get_attr" and is_annotated(node, at_output=True):
            self.rounding[node, None] = steps[0].args[1:]

    def _weights_of(self, step: Node) -> Weights:
        args: Any = step.args
        if calls(step, "dequantize_per_channel"):
            return Weights(self.constant(args[1]), *args[3:6])
        return Weights(torch.tensor([args[1]]), None, *args[3:5])
