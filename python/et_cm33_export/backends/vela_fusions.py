"""Writes a TOSA graph so that Vela does not fuse the operators that it would fuse wrongly."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tosa_serializer as ts

ACTIVATIONS = ("CLAMP", "TABLE")
WINDOWED = ("CONV2D", "DEPTHWISE_CONV2D", "AVG_POOL2D", "MAX_POOL2D")
MISREAD_A_SLICE = ("MATMUL", "REDUCE_MAX", "TRANSPOSE_CONV2D")
CLAMPED_TYPES = {ts.DType.INT8: "int8", ts.DType.INT16: "int16"}


def is_batch(tensor: Any) -> bool:
    return len(tensor.shape) == 4 and tensor.shape[0] > 1


def fuses_wrongly(producer: str | None, tensor: Any, consumer: str) -> bool:
    if producer == "SLICE":
        return consumer in MISREAD_A_SLICE or (consumer in WINDOWED and is_batch(tensor))
    if producer == "REDUCE_MAX":
        return consumer in ("CONCAT", "PAD")
    return producer == "REDUCE_MIN" and consumer == "RESHAPE"


def attribute_of(operator: Any, *values: Any) -> Any:
    attribute = ts.TosaSerializerAttribute()
    attribute.setAttribute(operator, *values)
    return attribute


class GuardedGraph:
    """Stands for a TosaSerializer, to which operators are added in order.

    A tensor that this adds is named after the operator's output, and then a slash.
    """

    def __init__(self, graph: Any) -> None:
        self._graph = graph
        # By tensor. Vela removes reshapes, so this looks through them.
        self._producers: dict[str, str | None] = {}

    @property
    def _block(self) -> Any:
        return self._graph.currRegion.currBasicBlock

    def addOperator(
        self, operator: Any, inputs: Sequence[str], outputs: Sequence[str], attributes: Any, **options: Any
    ) -> None:
        inputs = list(inputs)
        for index, name in enumerate(inputs if operator.name == "CONCAT" else inputs[:1]):
            tensor = self._block.getTensorByName(name)
            if tensor and fuses_wrongly(self._producers.get(name), tensor, operator.name):
                inputs[index] = self._fenced(tensor, f"{outputs[0]}/fence_{index}")
        producer = self._producers.get(inputs[0]) if operator.name == "RESHAPE" else operator.name
        self._producers.update(dict.fromkeys(outputs, producer))

        result = self._block.getTensorByName(outputs[0])
        if operator.name not in ACTIVATIONS or not is_batch(result):
            self._graph.addOperator(operator, inputs, outputs, attributes, **options)
            return
        # Fused with a batched activation, a layer computes only a part of the batch.
        batch, height, *rest = result.shape
        source, shape = self._block.getTensorByName(inputs[0]), [1, batch * height, *rest]
        before = self._block.addTensor(f"{result.name}/rows_in", shape, source.dtype)
        after = self._block.addTensor(f"{result.name}/rows", shape, result.dtype)
        self._reshape(source, before)
        self._graph.addOperator(operator, [before.name, *inputs[1:]], [after.name], attributes, **options)
        self._reshape(after, result)

    def _reshape(self, source: Any, result: Any) -> None:
        shape = f"{result.name}/shape"
        self._graph.addConst([len(result.shape)], ts.DType.SHAPE, result.shape, shape)
        self._graph.addOperator(
            ts.Op.RESHAPE, [source.name, shape], [result.name], attribute_of(ts.Op.RESHAPE)
        )

    def _fenced(self, tensor: Any, name: str) -> str:
        """Behind a clamp to the whole range, which changes no value."""
        if (dtype := CLAMPED_TYPES.get(tensor.dtype)) is None:
            return str(tensor.name)
        limits: np.iinfo[Any] = np.iinfo(dtype)
        low, high = (list(np.array(limit, dtype).tobytes()) for limit in (limits.min, limits.max))
        self._block.addTensor(name, tensor.shape, tensor.dtype)
        bounds = attribute_of(ts.Op.CLAMP, low, high, ts.NanPropagationMode.PROPAGATE)
        # As rows, the fence would itself begin with the reshape that a minimum must not meet.
        graph = self._graph if self._producers[tensor.name] == "REDUCE_MIN" else self
        graph.addOperator(ts.Op.CLAMP, [tensor.name], [name], bounds)
        return name
