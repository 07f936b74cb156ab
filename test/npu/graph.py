"""Builds TOSA graphs of seeded random contents."""

from dataclasses import dataclass

import numpy as np
import tosa_serializer as ts

TYPES = {8: ts.DType.INT8, 16: ts.DType.INT16, 32: ts.DType.INT32, 48: ts.DType.INT48}
NAN = ts.NanPropagationMode.PROPAGATE


@dataclass
class Tensor:
    name: str
    shape: tuple
    bits: int


class Graph:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.inputs = []
        self.vela_flags = []
        self._serializer = ts.TosaSerializer("", targetMajor=1, targetMinor=0, targetDraft=False)
        self.operators = self._serializer
        self._block = self._serializer.currRegion.currBasicBlock
        self._names = (f"t{number}" for number in range(10**6))

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def choice(self, *options):
        return options[self.between(0, len(options) - 1)]

    def values(self, shape, bits):
        return self.random.integers(-(1 << (bits - 1)), 1 << (bits - 1), shape)

    def _tensor(self, shape, bits):
        tensor = Tensor(next(self._names), tuple(map(int, shape)), bits)
        return tensor, self._block.addTensor(tensor.name, list(tensor.shape), TYPES[bits])

    def input(self, shape, bits=8, values=None):
        tensor, serialized = self._tensor(shape, bits)
        self._serializer.addInputTensor(serialized)
        self.inputs.append((self.values(shape, bits) if values is None else values).astype(f"int{bits}"))
        return tensor

    def constant(self, values, bits):
        values = np.atleast_1d(values).astype("int64" if bits == 48 else f"int{bits}")
        tensor = Tensor(next(self._names), values.shape, bits)
        self._serializer.addConst(list(values.shape), TYPES[bits], values, tensor.name)
        return tensor

    def shape(self, values):
        tensor = Tensor(next(self._names), (len(values),), 0)
        self._serializer.addConst([len(values)], ts.DType.SHAPE, [int(v) for v in values], tensor.name)
        return tensor

    def op(self, name, inputs, *attributes, shape=None, bits=None):
        """The result has the first input's shape and type, unless they are given."""
        result, _ = self._tensor(shape or inputs[0].shape, bits or inputs[0].bits)
        operator, attribute = getattr(ts.Op, name), ts.TosaSerializerAttribute()
        attribute.setAttribute(operator, *attributes)
        self.operators.addOperator(operator, [tensor.name for tensor in inputs], [result.name], attribute)
        return result

    def zero_point(self, bits):
        """TOSA allows one only for int8."""
        return self.constant(self.between(-20, 20) if bits == 8 else 0, bits)

    def rescale(self, x, factor, bits, double=False, zero_points=True, unsigned=(False, False)):
        """`factor` is one number, or one for each channel."""
        fractions, exponents = np.frexp(np.atleast_1d(factor))
        width = 16 if x.bits == 48 else 32
        scale = [self.constant(fractions * 2 ** (width - 1), width), self.constant(width - 1 - exponents, 8)]
        points = [self.zero_point(each) if zero_points else self.constant(0, each) for each in (x.bits, bits)]
        rounding = ts.RoundingMode.DOUBLE_ROUND if double and width == 32 else ts.RoundingMode.SINGLE_ROUND
        per_channel = len(fractions) > 1
        return self.op(
            "RESCALE", [x, *scale, *points], width == 32, rounding, per_channel, *unsigned, bits=bits
        )

    def serialize(self, output):
        self._block.addOutput(output.name)
        return self._serializer.serialize()
