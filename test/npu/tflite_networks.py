"""Seeded int8 TFLite networks. Vela compiles them to other streams than it does TOSA graphs."""

import functools

import flatbuffers
import numpy as np
from job import compiled_by_vela, job_of
from tflite_micro import runtime
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

Op, Options, Type = schema.BuiltinOperator, schema.BuiltinOptions, schema.TensorType


def made(kind, **fields):
    value = kind()
    value.__dict__.update(fields)
    return value


class Network:
    """A tensor is its index. The first is the input, and the last the output."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.tensors, self.operators, self.codes, self.buffers = [], [], [], [schema.BufferT()]

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def tensor(self, shape, scales, zero_point=0, data=None, axis=0):
        scales = np.atleast_1d(scales).tolist()
        self.buffers.append(made(schema.BufferT, data=None if data is None else data.ravel().view(np.uint8)))
        quantization = made(
            schema.QuantizationParametersT,
            scale=scales,
            zeroPoint=[zero_point] * len(scales),
            quantizedDimension=axis,
        )
        self.tensors.append(
            made(
                schema.TensorT,
                name=f"t{len(self.tensors)}",
                shape=list(shape),
                type=Type.INT32 if data is not None and data.dtype == np.int32 else Type.INT8,
                buffer=len(self.buffers) - 1,
                quantization=quantization,
            )
        )
        return len(self.tensors) - 1

    def values(self, shape):
        return self.tensor(shape, self.random.uniform(0.03, 0.06), self.between(-20, 20))

    def image(self):
        return self.values((1, self.between(4, 12), self.between(4, 12), self.between(1, 20)))

    def apply(self, code, options, inputs, output, **fields):
        self.codes.append(made(schema.OperatorCodeT, builtinCode=code, deprecatedBuiltinCode=code))
        self.operators.append(
            made(
                schema.OperatorT,
                opcodeIndex=len(self.codes) - 1,
                inputs=inputs,
                outputs=[output],
                builtinOptionsType=getattr(Options, options),
                builtinOptions=made(getattr(schema, f"{options}T"), **fields),
            )
        )
        return output

    def weighted(self, x, shape, axis, channels):
        """Weights and a bias that keep the outputs about as large as the inputs."""
        scales = self.random.uniform(0.7, 1.3, channels) / (100 * np.sqrt(np.prod(shape) / shape[axis]))
        scales = scales.astype(np.float32)
        weights = self.random.integers(-127, 128, shape, np.int8)
        bias = self.random.integers(-2000, 2000, shape[axis], np.int32)
        bias_scales = scales * np.float32(self.tensors[x].quantization.scale[0])
        return [
            x,
            self.tensor(shape, scales, 0, weights, axis),
            self.tensor(bias.shape, bias_scales, 0, bias),
        ]

    def dense(self, x, outputs):
        inputs = self.weighted(x, (outputs, self.tensors[x].shape[-1]), 0, 1)
        return self.apply(Op.FULLY_CONNECTED, "FullyConnectedOptions", inputs, self.values((1, outputs)))

    def convolve(self, x):
        *place, depth = self.tensors[x].shape
        outputs = self.between(2, 24)
        inputs = self.weighted(x, (outputs, 3, 3, depth), 0, outputs)
        output = self.values((*place, outputs))
        return self.apply(Op.CONV_2D, "Conv2DOptions", inputs, output, strideW=1, strideH=1)

    def convolve_depthwise(self, x):
        shape = self.tensors[x].shape
        inputs = self.weighted(x, (1, 3, 3, shape[3]), 3, shape[3])
        options = {"strideW": 1, "strideH": 1, "depthMultiplier": 1}
        return self.apply(
            Op.DEPTHWISE_CONV_2D, "DepthwiseConv2DOptions", inputs, self.values(shape), **options
        )

    def pool(self, x, code):
        """With padding."""
        source = self.tensors[x]
        output = self.tensor(source.shape, source.quantization.scale, source.quantization.zeroPoint[0])
        return self.apply(
            code, "Pool2DOptions", [x], output, strideW=1, strideH=1, filterWidth=3, filterHeight=3
        )

    def softmax(self, x):
        output = self.tensor(self.tensors[x].shape, 1 / 256, -128)
        return self.apply(Op.SOFTMAX, "SoftmaxOptions", [x], output, beta=self.random.uniform(1, 3))

    def serialize(self):
        ends = {"inputs": [0], "outputs": [len(self.tensors) - 1]}
        graph = made(schema.SubGraphT, name="main", tensors=self.tensors, operators=self.operators, **ends)
        model = made(
            schema.ModelT, version=3, operatorCodes=self.codes, subgraphs=[graph], buffers=self.buffers
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def classifier(n):
    n.softmax(n.dense(n.values((1, n.between(8, 40))), n.between(257, 1000)))


def softmax_of_rows(n):
    n.softmax(n.values((n.between(2, 9), n.between(2, 40))))


def maximum_after_convolution(n):
    n.pool(n.convolve(n.image()), Op.MAX_POOL_2D)


def average_after_convolution(n):
    n.pool(n.convolve(n.image()), Op.AVERAGE_POOL_2D)


def residual(n):
    x = n.convolve(n.image())
    n.apply(Op.ADD, "AddOptions", [x, n.convolve_depthwise(x)], n.values(n.tensors[x].shape))


FAMILIES = [classifier, softmax_of_rows, maximum_after_convolution, average_after_convolution, residual]


@functools.cache
def compile_network(family, seed):
    """Odd seeds go through Vela's legacy core, as NXP's fork does. Run a copy of the result."""
    network = Network([seed, *family.__name__.encode()])
    family(network)
    model = network.serialize()
    values = network.random.integers(-128, 128, network.tensors[0].shape, np.int8)
    reference = runtime.Interpreter.from_bytes(model, arena_size=1 << 20)
    reference.set_input(values, 0)
    reference.invoke()
    with compiled_by_vela("graph.tflite", model, ["--debug-force-legacy-core"] * (seed % 2)) as folder:
        (file,) = folder.glob("*.npz")
        compiled = dict(np.load(file, allow_pickle=True))
    return job_of(compiled, [values], reference.get_output(0).ravel(), network.random)
