"""The rewrites and layouts that compute with shapes, on seeded ones."""

import random
from math import prod
from unittest import TestCase

import torch
from et_cm33_export import rewrites
from et_cm33_export.capture import recorded_again
from et_cm33_export.program.arrangement import Arrangement
from et_cm33_export.rewrites.recorder import Recorder, aten


def recorded(function, inputs, chosen):
    """Checks the values, and returns the calls. `function` calls ATen operators, so it needs no capture."""
    recorder = Recorder([])
    module = recorder.finish([function(*(recorder.add_input(f"x{i}", x) for i, x in enumerate(inputs)))])
    module = recorded_again(module, inputs, chosen)
    torch.testing.assert_close(module(*inputs)[0], function(*inputs), atol=1e-3, rtol=1e-4)
    return [node for node in module.graph.nodes if node.op == "call_function"]


def targets(nodes):
    return {node.target for node in nodes}


class Seeded(TestCase):
    def setUp(self):
        self.random = random.Random(0)
        self.draw = self.random.randint
        torch.manual_seed(0)

    def pair(self, low, high):
        return [self.draw(low, high), self.draw(low, high)]

    def shuffled(self, count):
        return self.random.sample(range(count), count)


class Rewrites(Seeded):
    def test_no_transposed_convolution_is_left(self):
        for _ in range(40):
            groups, stride = self.draw(1, 2), self.pair(1, 4)
            weight = torch.randn(groups * 2, self.draw(1, 2), *self.pair(1, 5))
            more = [self.draw(0, step - 1) for step in stride]
            args = (
                weight,
                torch.randn(weight.shape[1] * groups),
                stride,
                self.pair(0, 2),
                more,
                groups,
                self.pair(1, 2),
            )
            x = torch.randn(self.draw(1, 2), groups * 2, *self.pair(5, 7))
            nodes = recorded(lambda x, a=args: aten.conv_transpose2d.input(x, *a), (x,), rewrites.CORTEX_M)
            self.assertNotIn(aten.conv_transpose2d.input, targets(nodes))

    def test_every_window_fits_the_npu(self):
        for _ in range(30):
            groups, sides = self.draw(1, 2), self.random.sample([self.draw(1, 3), self.draw(40, 200)], 2)
            args = (
                torch.randn(2, 2, *sides),
                None,
                self.pair(1, 6),
                self.pair(0, 2),
                self.pair(1, 2),
                groups,
            )
            x = torch.randn(1, groups * 2, *(2 * side + self.draw(0, 9) for side in sides))
            nodes = recorded(lambda x, a=args: aten.conv2d.default(x, *a), (x,), rewrites.ETHOS_U)
            (layer,) = (node for node in nodes if node.target == aten.conv2d.default)
            _, weight, _, stride, padding, dilation, _ = layer.args
            self.assertLessEqual(max(weight.meta["val"].shape[2:]), 64)
            for step, spread in zip(stride, dilation, strict=True):
                self.assertTrue(step <= 3 or (spread == 1 and not any(padding)), layer.args)

    def test_no_permute_has_five_dimensions(self):
        for _ in range(30):
            x = torch.randn([self.draw(1, 3) for _ in range(self.draw(5, 7))])
            order = self.shuffled(x.dim())
            nodes = recorded(lambda x, order=order: aten.permute.default(x, order), (x,), rewrites.INT8)
            self.assertLessEqual(max((node.meta["val"].dim() for node in nodes[:-1]), default=0), 4)

    def test_einsum_and_matmul_become_equal_batches(self):
        sizes = dict(zip("bhijd.", (2, 3, 4, 5, 6, 2), strict=True))
        equations = (
            "bhid,bhjd->bhij bihd,bjhd->bhij ...id,...jd ij,jd,dh->hi bij->jb i,j->ij bi,bi->b bij,d->i"
        )
        for equation in equations.split():
            terms = equation.partition("->")[0].replace("...", ".").split(",")
            inputs = tuple(torch.randn([sizes[name] for name in term]) for term in terms)
            nodes = recorded(
                lambda *x, e=equation: aten.einsum.default(e, list(x)), inputs, rewrites.CORTEX_M
            )
            self.assertNotIn(aten.einsum.default, targets(nodes))
        for shapes in (
            [(3,), (3,)],
            [(2, 4, 3), (3,)],
            [(3,), (2, 3, 4)],
            [(4, 3), (2, 2, 3, 5)],
            [(2, 4, 3), (1, 3, 2)],
        ):
            nodes = recorded(aten.matmul.default, tuple(map(torch.randn, shapes)), rewrites.CORTEX_M)
            (product,) = (node for node in nodes if node.target == aten.matmul.default)
            self.assertEqual([x.meta["val"].shape[:-2] for x in product.args], [(1,), (1,)])

    def test_a_repeated_operand_has_one_value_for_each_channel(self):
        for _ in range(30):
            shape = [self.draw(4, 5) for _ in range(self.draw(2, 4))]
            kept = self.random.sample(range(len(shape)), self.draw(1, len(shape) - 1))
            small = [size if dim in kept else 1 for dim, size in enumerate(shape)][self.draw(0, min(kept)) :]
            inputs = tuple(self.random.sample([torch.randn(shape), torch.randn(small)], 2))
            nodes = recorded(aten.sub.Tensor, inputs, rewrites.CORTEX_M)
            (total,) = (node for node in nodes if node.target == aten.add.Tensor)
            self.assertEqual(total.args[1].meta["val"].shape, (1, prod(small), 1, 1))

    def test_a_frame_is_normalised_by_a_convolution(self):
        frame, mean = torch.randint(0, 256, (1, 6, 5, 3), dtype=torch.uint8), torch.rand(3)
        weight, colours = torch.randn(4, 3, 3, 3), torch.tensor([1, 2, 0])

        def camera(x, padding):
            x = aten.sub.Tensor(aten.div.Tensor(aten.index_select.default(x, 3, colours), 255), mean)
            return aten.conv2d.default(aten.permute.default(x, [0, 3, 1, 2]), weight, None, [1, 1], padding)

        for padding, layers in (([0, 0], 1), ([1, 1], 2)):
            nodes = recorded(lambda x, padding=padding: camera(x, padding), (frame,), rewrites.ETHOS_U)
            wanted = [aten._to_copy.default, aten.permute.default, *[aten.conv2d.default] * layers]
            self.assertEqual([node.target for node in nodes], wanted)


def read(memory, arrangement):
    return memory.as_strided(*zip(*arrangement.digits, (1, 1), strict=True)).flatten()


class Arrangements(Seeded):
    def test_they_follow_reshapes_and_permutes(self):
        copies = 0
        for _ in range(200):
            memory = torch.arange(72)
            tensor, arrangement = memory, Arrangement.of([72])
            for _ in range(3):
                factors = self.random.sample([2, 2, 2, 3, 3, 1], 6)
                shape, dims = [prod(factors[at::3]) for at in range(3)], self.shuffled(3)
                if moved := arrangement.permuted(shape, dims):
                    tensor, arrangement = tensor.reshape(shape).permute(dims).flatten(), moved
            self.assertEqual(read(memory, arrangement).tolist(), tensor.tolist())
            wanted = Arrangement.of(shape, tuple(self.shuffled(3)))
            if plan := arrangement.copy_to(wanted):
                copies += 1
                copied = memory.reshape(plan[0]).permute(plan[1]).contiguous()
                self.assertEqual(read(copied, wanted).tolist(), tensor.tolist())
        self.assertGreater(copies, 50)
