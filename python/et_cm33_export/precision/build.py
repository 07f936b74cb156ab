"""Puts quantise and dequantise steps back into a skeleton."""

from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from ..moves import operator_name, shape_of
from ..origin import CARRIED
from ..requantize import aten, quantized
from ..simulate import Quantization
from .skeleton import Level, Rounding, Skeleton, Unit, Weights

# Arm's passes and partitioner take an operator for an integer one by this mark.
ARM_MARK = "_arm_annotation_info"
INT32 = (-(2**31) + 1, 2**31 - 1, torch.int32)


class Builder:
    def __init__(self, skeleton: Skeleton, rounding: Rounding) -> None:
        self.skeleton, self.rounding = skeleton, rounding
        self.root, self.graph = torch.nn.Module(), Graph()
        self.made: dict[Node, Node] = {}
        self.integers: dict[tuple[Node, Quantization], Node] = {}

    def _stored(self, value: Any) -> Node:
        name = f"constant_{len(self.graph.nodes)}"
        node = self.graph.create_node("get_attr", name)
        if isinstance(value, torch.Tensor):
            self.root.register_buffer(name, value)
            node.meta["val"] = value.to("meta")
        else:
            setattr(self.root, name, value)
        return node

    def _step(self, op: Any, args: tuple[Any, ...], beside: Node) -> Node:
        step = self.graph.call_function(op, args)
        carried = {key: value for key, value in beside.meta.get(CARRIED, {}).items() if key != ARM_MARK}
        step.meta = {
            key: beside.meta[key] for key in ("nn_module_stack", "stack_trace") if key in beside.meta
        }
        step.meta[CARRIED] = carried
        return step

    def _dequantized(self, source: Node, quantization: Quantization, user: Node) -> Node:
        """Each user has a dequantise step of its own, as the backends expect."""
        if source.op == "get_attr":
            value = self.skeleton.constant(source)
            integers = self._stored(quantized.quantize_per_tensor.default(value, *quantization))
        elif (integers := self.integers.get((source, quantization))) is None:
            own = self.rounding.get((source, None), quantization)
            floats = self.made[source] if own == quantization else self._dequantized(source, own, user)
            integers = self._step(quantized.quantize_per_tensor.default, (floats, *quantization), source)
            self.integers[source, quantization] = integers
        return self._step(quantized.dequantize_per_tensor.default, (integers, *quantization), user)

    def _argument(self, source: Node, user: Node) -> Node:
        if quantization := self.rounding.get((source, user)) or self.rounding.get((source, None)):
            return self._dequantized(source, quantization, user)
        return self._stored(self.skeleton.constant(source)) if source.op == "get_attr" else self.made[source]

    def _stored_steps(self, value: torch.Tensor, weights: Weights, dtype: torch.dtype, user: Node) -> Node:
        integers = self._stored(weights.steps(value.double() if dtype == torch.int32 else value).to(dtype))
        limits = (weights.low, weights.high, dtype)
        if weights.axis is None:
            whole = (integers, float(weights.scales), 0, *limits)
            return self._step(quantized.dequantize_per_tensor.default, whole, user)
        points = self._stored(torch.zeros_like(weights.scales, dtype=torch.int64))
        args = (integers, self._stored(weights.scales), points, weights.axis, *limits)
        return self._step(quantized.dequantize_per_channel.default, args, user)

    def _weights_and_bias(self, node: Node) -> dict[Node, Node]:
        image, weight, bias = [*node.args, None][:3]
        assert isinstance(image, Node) and isinstance(weight, Node)
        weights, made = self.skeleton.weights[node], {}
        if isinstance(bias, Node) and bias.op == "get_attr":
            value, scale = self.skeleton.constant(bias), self.rounding[image, node][0]
            value = value if weights.drift is None else value - weights.drift
            # The bias must fit in 32 bits, at the product of the two scales.
            least = value.abs() / (scale * 2**30)
            is_one_each = weights.axis is not None and least.shape == weights.scales.shape
            scales = weights.scales.maximum(least if is_one_each else least.max())
            weights = Weights(scales, weights.axis, weights.low, weights.high)
            scales = scales.repeat(len(value) // len(scales)) if weights.axis is not None else scales
            of_bias = Weights(scales * scale, None if weights.axis is None else 0, *INT32[:2])
            made[bias] = self._stored_steps(value, of_bias, torch.int32, node)
        return made | {weight: self._stored_steps(self.skeleton.constant(weight), weights, torch.int8, node)}

    def _float_linear(self, node: Node) -> Node:
        """No kernel takes it whole in float, and decomposing it would transpose the weights in each call."""
        image, weight, bias = [*node.args, None][:3]
        assert isinstance(image, Node)
        matrix = self.skeleton.constant(weight).T.contiguous()
        rows = self._step(aten.reshape.default, (self._argument(image, node), [-1, len(matrix)]), node)
        if isinstance(bias, Node):
            product = self._step(
                aten.addmm.default, (self._argument(bias, node), rows, self._stored(matrix)), node
            )
        else:
            product = self._step(aten.mm.default, (rows, self._stored(matrix)), node)
        result = self._step(aten.reshape.default, (product, list(shape_of(node))), node)
        result.meta["val"] = product.meta["val"] = node.meta["val"]
        return result

    def add(self, node: Node, is_float: bool) -> None:
        if is_float and node in self.skeleton.weights and operator_name(node) == "linear":
            self.made[node] = self._float_linear(node)
            return
        given = self._weights_and_bias(node) if node in self.skeleton.weights and not is_float else {}
        copied = self.made[node] = self.graph.node_copy(
            node, lambda source: given.get(source) or self._argument(source, node)
        )
        copied.meta.pop("quantization_annotation", None)
        if is_float and ARM_MARK in (carried := node.meta.get(CARRIED, {})):
            copied.meta[CARRIED] = {**carried, ARM_MARK: {"quantized": False}}


def build(skeleton: Skeleton, levels: dict[Unit, Level], rounding: Rounding) -> GraphModule:
    builder = Builder(skeleton, rounding)
    for node in skeleton.nodes:
        if node.op != "get_attr":
            unit = skeleton.unit_of.get(node)
            builder.add(node, unit is not None and levels[unit] == Level.FLOAT)
    return GraphModule(builder.root, builder.graph)
