"""Neighbours that Vela fuses wrongly, and rightly once the exporter has kept them apart."""

import unittest

from et_cm33_export.backends.vela_fusions import GuardedGraph
from graph import NAN
from job import compile_graph
from networks import clamp, table, weighted, weights


def part_of(g, whole, start, shape):
    return g.op("SLICE", [g.input(whole), g.shape(start), g.shape(shape)], shape=shape)


def reshaped(g, x, shape):
    return g.op("RESHAPE", [x, g.shape(shape)], shape=shape)


def linear(g, rows):
    x, w = g.input((rows, 1, 1, 8)), weights(g, (5, 1, 1, 8))
    return weighted(g, "CONV2D", x, w, (rows, 1, 1, 5), 8, [0] * 4, [1, 1], [1, 1])


def slice_then_product(g):
    pair = [part_of(g, (1, 5, 16), (0, 0, 3), (1, 5, 8)), g.input((1, 8, 6))]
    sums = g.op("MATMUL", [*pair, g.zero_point(8), g.zero_point(8)], shape=(1, 5, 6), bits=32)
    return g.rescale(sums, 1 / 400, 8)


def slice_then_maximum(g):
    return g.op("REDUCE_MAX", [part_of(g, (1, 13, 8), (0, 3, 0), (1, 5, 8))], 2, NAN, shape=(1, 5, 1))


def slice_then_transposed_convolution(g):
    x, w = part_of(g, (1, 4, 4, 8), (0, 0, 0, 4), (1, 4, 4, 4)), weights(g, (3, 3, 3, 4))
    return weighted(g, "TRANSPOSE_CONV2D", x, w, (1, 9, 9, 3), 9, [0] * 4, [2, 2])


def slice_of_a_batch_then_convolution(g):
    x, w = part_of(g, (2, 1, 8, 4), (0, 0, 0, 2), (2, 1, 8, 2)), weights(g, (1, 1, 5, 2))
    return weighted(g, "CONV2D", x, w, (2, 1, 3, 1), 10, [0, 0, 1, 0], [1, 2], [1, 1])


def maximum_then_concat(g):
    largest = g.op("REDUCE_MAX", [g.input((2, 5, 9, 5))], 0, NAN, shape=(1, 5, 9, 5))
    return g.op("CONCAT", [g.input((1, 5, 3, 5)), largest], 2, shape=(1, 5, 12, 5))


def minimum_then_reshape(g):
    return reshaped(g, g.op("REDUCE_MIN", [g.input((2, 8, 3, 9))], 2, NAN, shape=(2, 8, 1, 9)), (2, 8, 9))


def batch_then_table(g):
    return table(g, linear(g, 3))


def batch_then_clamp(g):
    return clamp(g, reshaped(g, linear(g, 2), (5, 1, 1, 2)))


PATTERNS = [
    slice_then_product,
    slice_then_maximum,
    slice_then_transposed_convolution,
    slice_of_a_batch_then_convolution,
    maximum_then_concat,
    minimum_then_reshape,
    batch_then_table,
    batch_then_clamp,
]


def is_right(pattern, guarded):
    def family(g, _):
        if guarded:
            g.operators = GuardedGraph(g.operators)
        return pattern(g)

    job = compile_graph(family, 0).copy()
    job.run()
    return bool((job.actual == job.expected).all())


class Fusions(unittest.TestCase):
    def test_each_is_wrong_without_the_guard_and_right_with_it(self):
        for pattern in PATTERNS:
            with self.subTest(pattern.__name__):
                self.assertEqual([is_right(pattern, guarded) for guarded in (False, True)], [False, True])
