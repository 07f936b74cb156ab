"""Families of graphs. Each draws one, of 8 or 16 bits, from its graph's seed, and returns the output."""

import math

import numpy as np
from graph import NAN, TYPES, ts

FAMILIES = []


def family(draw):
    FAMILIES.append(draw)
    return draw


def image(g, bits, side=(3, 14), depth=(1, 40)):
    return g.input((1, g.between(*side), g.between(*side), g.between(*depth)), bits)


def weights(g, shape):
    """Vela compresses each of these distributions in another way."""
    values = g.choice(
        lambda: g.random.integers(-127, 128, shape),
        lambda: g.random.normal(0, g.choice(2, 10, 40), shape).round().clip(-127, 127),
        lambda: g.random.choice(g.random.integers(-127, 128, g.between(2, 20)), shape),
    )()
    return values * (g.random.random(shape) < g.choice(1, 1, 0.4, 0.05))


def window(g, x, kernel, dilation=(1, 1), stride=None, padded=True):
    """Padding and strides that fit exactly, as TOSA demands, and the output's height and width."""
    pads, strides, sizes = [], [], []
    for axis in range(2):
        length, reach = x.shape[axis + 1], (kernel[axis] - 1) * dilation[axis] + 1
        fits = [
            (before, after, step)
            for before in range(kernel[axis] if padded else 1)
            for after in range(kernel[axis] if padded else 1)
            for step in ([stride] if stride else [1, 2, 3])
            if (room := length + before + after - reach) >= 0 and room % step == 0
        ]
        before, after, step = g.choice(*fits)
        pads += [before, after]
        strides.append(step)
        sizes.append((length + before + after - reach) // step + 1)
    return pads, strides, sizes


def weighted(g, name, x, w, shape, terms, *attributes):
    """A convolution of some kind, rescaled so that its outputs fill their range."""
    wide = 48 if x.bits == 16 else 32
    spread = max(1, w.std()) * math.sqrt(terms)
    bias = g.constant(g.random.normal(0, spread * 2 ** (x.bits - 3), shape[3]), wide)
    operands = [x, g.constant(w, 8), bias, g.zero_point(x.bits), g.constant(0, 8)]
    sums = g.op(name, operands, *attributes, False, TYPES[wide], shape=shape, bits=wide)
    factors = g.random.uniform(0.3, 0.9, g.choice(1, shape[3])) / spread
    return g.rescale(sums, factors, x.bits, double=g.choice(False, True))


def conv(g, x, outputs, kernel, dilation=(1, 1), stride=None):
    pads, strides, sizes = window(g, x, kernel, dilation, stride)
    w = weights(g, (outputs, *kernel, x.shape[3]))
    return weighted(g, "CONV2D", x, w, (1, *sizes, outputs), w[0].size, pads, strides, list(dilation))


def depthwise(g, x, kernel, dilation=(1, 1), stride=None):
    pads, strides, sizes = window(g, x, kernel, dilation, stride)
    w, shape = weights(g, (*kernel, x.shape[3], 1)), (1, *sizes, x.shape[3])
    return weighted(g, "DEPTHWISE_CONV2D", x, w, shape, math.prod(kernel), pads, strides, list(dilation))


def clamp(g, x):
    low, high = (list(np.array(v, f"int{x.bits}").tobytes()) for v in (g.between(-90, 0), 2 ** (x.bits - 2)))
    return g.op("CLAMP", [x], low, high, NAN)


def table(g, x):
    if x.bits == 8:
        return g.op("TABLE", [x, g.constant(g.values(256, 8), 8)])
    return g.rescale(g.op("TABLE", [x, g.constant(g.values(513, 14), 16)], bits=32), 2**-7, 16)


def any_kernel(g):
    return (g.choice(1, 2, 3, 5, 10), g.choice(1, 3, 4, 9)), (g.between(1, 2), g.between(1, 2))


@family
def convolution(g, bits):
    x = conv(g, image(g, bits, depth=g.choice((1, 8), (9, 70))), g.between(1, 70), *any_kernel(g))
    return g.choice(clamp, lambda g, x: x)(g, x)


@family
def depthwise_convolution(g, bits):
    return depthwise(g, image(g, bits), *any_kernel(g))


@family
def transposed_convolution(g, bits):
    """Vela compiles it for 8 bits only."""
    x, kernel, outputs = image(g, 8, (2, bits)), (g.between(2, 4), g.between(2, 4)), g.between(1, 20)
    w = weights(g, (outputs, *kernel, x.shape[3]))
    shape = (1, *(2 * (x.shape[axis + 1] - 1) + kernel[axis] for axis in range(2)), outputs)
    return weighted(g, "TRANSPOSE_CONV2D", x, w, shape, w[0].size / 4, [0, 0, 0, 0], [2, 2])


@family
def fully_connected(g, bits):
    return conv(g, g.input((1, 1, 1, g.between(100, 600)), bits), g.between(100, 300), (1, 1))


def pool(g, x, name):
    kernel = [g.between(1, min(5, x.shape[1])), g.between(2, min(5, x.shape[2]))]
    pads, strides, sizes = window(g, x, kernel, padded=g.choice(False, True))
    shape = (1, *sizes, x.shape[3])
    if name == "MAX_POOL2D":
        return g.op(name, [x], kernel, strides, pads, NAN, shape=shape)
    operands = [x, g.zero_point(x.bits), g.zero_point(x.bits)]
    return g.op(name, operands, kernel, strides, pads, TYPES[32], shape=shape)


@family
def max_pool(g, bits):
    return pool(g, image(g, bits), "MAX_POOL2D")


@family
def average_pool(g, bits):
    return pool(g, image(g, bits), "AVG_POOL2D")


def operands(g, bits, used_bits=None):
    """Two tensors, in either order: the same shape, one broadcast, or one a constant scalar."""
    shape = (1, g.between(2, 9), g.between(2, 9), g.between(2, 40))
    other = g.choice(shape, tuple(g.choice(1, size) for size in shape), (1, 1, 1, 1))
    a, values = g.input(shape, bits, g.values(shape, used_bits or bits)), g.values(other, used_bits or bits)
    b = g.constant(values, bits) if values.size == 1 else g.input(other, bits, values)
    return g.choice([a, b], [b, a]), shape


def add(g, pair, shape, name="ADD"):
    """As ExecuTorch lowers it: both operands go to a common 32-bit scale."""
    bits = pair[0].bits
    top = 2.0 ** (19 if bits == 8 else 14)
    factors = g.choice(
        (top, top * g.random.uniform(0.2, 1)), (top * g.random.uniform(0.2, 1), top), (top, top)
    )
    wide = [g.rescale(x, factor, 32) for x, factor in zip(pair, factors, strict=True)]
    result = g.op(name, wide, shape=shape)
    return g.rescale(result, g.random.uniform(0.4, 0.7) / top, bits, double=g.choice(False, True))


@family
def addition(g, bits):
    return add(g, *operands(g, bits))


@family
def subtraction(g, bits):
    return add(g, *operands(g, bits), "SUB")


@family
def multiplication(g, bits):
    pair, shape = operands(g, bits)
    product = g.op("MUL", [*(g.rescale(x, 1, 32) for x in pair), g.constant(0, 8)], shape=shape)
    return g.rescale(product, g.random.uniform(1, 2) / 2**bits, bits, double=g.choice(False, True))


@family
def extremum(g, bits):
    pair, shape = operands(g, bits)
    wide = [g.rescale(x, 1, 32, zero_points=False) for x in pair]
    return g.rescale(g.op(g.choice("MINIMUM", "MAXIMUM"), wide, NAN, shape=shape), 1, bits)


@family
def wide_arithmetic(g, bits):
    pair, shape = operands(g, 32, bits + 8)
    name = g.choice("ADD", "SUB", "MUL")
    return g.op(name, [*pair, *([g.constant(bits + 8, 8)] if name == "MUL" else [])], shape=shape)


@family
def absolute(g, bits):
    return g.rescale(g.op("ABS", [g.rescale(image(g, bits), 1, 32)]), g.random.uniform(0.5, 1), bits)


@family
def negation(g, bits):
    return g.op("NEGATE", [image(g, bits), g.zero_point(bits), g.zero_point(bits)])


def shifted(g, bits):
    shape = (1, 5, 7, g.between(1, 20))
    return [
        g.input(shape, 32, g.values(shape, bits + 4)),
        g.input(shape, 32, g.random.integers(0, 11, shape)),
    ]


@family
def right_shift(g, bits):
    return g.op("ARITHMETIC_RIGHT_SHIFT", shifted(g, bits), True)


@family
def left_shift(g, bits):
    return g.op("LOGICAL_LEFT_SHIFT", shifted(g, bits))


@family
def leading_zeros(g, bits):
    shape = (1, 4, 9, bits)
    return g.op("CLZ", [g.input(shape, 32, g.values(shape, 32) >> g.random.integers(0, 32, shape))])


@family
def tables(g, bits):
    x = image(g, bits)
    for _ in range(g.between(1, 3)):
        x = table(g, conv(g, x, g.between(4, 20), (1, 1), stride=1))
    return x


@family
def wide_table(g, bits):
    return g.op("TABLE", [image(g, 16), g.constant(g.values(513, bits - 1), 16)], bits=32)


@family
def rescaling(g, bits):
    x, target = image(g, bits), g.choice(8, 16, 32)
    factors = g.random.uniform(0.3, 1.2, g.choice(1, x.shape[3])) * 2.0 ** (min(target, 20) - bits)
    return g.rescale(x, factors, target, double=g.choice(False, True))


@family
def unsigned_rescaling(g, bits):
    unsigned = g.choice((True, False), (False, True))
    return g.rescale(image(g, bits), g.random.uniform(0.4, 1), bits, zero_points=False, unsigned=unsigned)


@family
def cast(g, bits):
    source, target = g.choice((bits, 32), (32, bits), (bits, 24 - bits))
    shape = (1, 3, g.between(1, 9), g.between(1, 40))
    # Only values that fit: Vela saturates the others, where TOSA drops their high bits.
    return g.op("CAST", [g.input(shape, source, g.values(shape, min(source, target)))], bits=target)


def reduced(x, axis):
    return tuple(1 if index == axis else size for index, size in enumerate(x.shape))


@family
def reduce_sum(g, bits):
    x, axis = image(g, bits), g.between(1, 3)
    sums = g.op("REDUCE_SUM", [g.rescale(x, 1, 32)], axis, shape=reduced(x, axis))
    return g.rescale(sums, 1 / x.shape[axis], bits)


@family
def reduce_extremum(g, bits):
    x, axis = image(g, bits), g.between(1, 3)
    return g.op(g.choice("REDUCE_MAX", "REDUCE_MIN"), [x], axis, NAN, shape=reduced(x, axis))


@family
def argmax(g, bits):
    x = image(g, 8, depth=(2, 4 * bits))
    return g.op("ARGMAX", [x], 3, NAN, shape=x.shape[:3], bits=32)


@family
def matrix_product(g, bits):
    batch, rows, inner, columns = g.between(1, 3), g.between(1, 9), g.between(2, 4 * bits), g.between(1, 9)
    pair = [g.input((batch, rows, inner)), g.input((batch, inner, columns))]
    sums = g.op("MATMUL", [*pair, g.zero_point(8), g.zero_point(8)], shape=(batch, rows, columns), bits=32)
    return g.rescale(sums, 0.01 / math.sqrt(inner), 8)


@family
def transposition(g, bits):
    x, order = image(g, g.choice(bits, 32), (2, 6), (2, 9)), [0, *map(int, g.random.permutation([1, 2, 3]))]
    return g.op("TRANSPOSE", [x], order, shape=[x.shape[axis] for axis in order])


@family
def reversal(g, bits):
    return g.op("REVERSE", [image(g, bits, depth=(2, bits))], g.between(1, 2))


@family
def tiling(g, bits):
    x, times = image(g, bits, (2, 5)), [1, *(g.between(1, 3) for _ in range(2)), g.between(1, 2)]
    return g.op("TILE", [x, g.shape(times)], shape=tuple(np.multiply(x.shape, times)))


@family
def padding(g, bits):
    x, pads = image(g, bits), [0, 0, *(g.between(0, 3) for _ in range(6))]
    shape = tuple(np.add(x.shape, np.add(pads[::2], pads[1::2])))
    return g.op("PAD", [x, g.shape(pads), g.constant(g.between(-9, 9), bits)], shape=shape)


@family
def slices_joined(g, bits):
    x, axis = conv(g, image(g, bits, (4, 9)), g.between(8, 40), (1, 1), stride=1), g.between(1, 3)
    start = [g.between(1, x.shape[axis] - 1) if index == axis else 0 for index in range(4)]
    size = tuple(np.subtract(x.shape, start))
    part = g.op("SLICE", [x, g.shape(start), g.shape(size)], shape=size)
    shape = [whole + size[axis] * (index == axis) for index, whole in enumerate(x.shape)]
    return g.op("CONCAT", [part, x], axis, shape=shape)


@family
def nearest_resize(g, bits):
    x, factor = image(g, bits, (2, 7)), g.choice(2, 4)
    shape = (1, x.shape[1] * factor, x.shape[2] * factor, x.shape[3])
    grid = [g.shape([2 * factor, 2] * 2), g.shape([1 - factor] * 2), g.shape([factor - 1] * 2)]
    return g.op("RESIZE", [x, *grid], ts.ResizeMode.NEAREST, shape=shape)


@family
def residual_network(g, bits):
    x = conv(g, image(g, bits, (8, 16), (1, 4)), g.between(17, 40), (3, 3))
    inner = clamp(g, conv(g, x, g.between(30, 90), (1, 1), stride=1))
    x = add(g, [x, conv(g, inner, x.shape[3], (1, 1), stride=1)], x.shape)
    return conv(g, depthwise(g, x, (3, 3)), g.between(2, 12), (1, 1))


@family
def cascade(g, bits):
    """To save memory, Vela interleaves these layers, with a few rows of each in a rolling buffer."""
    g.vela_flags.append("--optimise=Size")
    x = conv(g, image(g, bits, (30, 40), (3, 3)), 32, (3, 3), stride=1)
    return conv(g, depthwise(g, conv(g, x, 24, (3, 3), stride=1), (3, 3), stride=1), 4, (3, 3))
