import torch
from support import ExportTest, model_with, operators

DECAY = model_with(
    "self.level.mul_(0.25).add_(x)\nreturn self.level",
    'self.register_buffer("level", torch.full((2,), 8.0))',
    "torch.ones(2)",
)
WINDOW_SUM = model_with(
    "window = torch.cat([self.past, x], 1)\nself.past.copy_(window[:, 2:])\nreturn self.sum(window)",
    "self.sum = nn.Linear(6, 1, False); nn.init.ones_(self.sum.weight); "
    'self.register_buffer("past", -torch.ones(1, 4))',
    "torch.ones(1, 2)",
)


class State(ExportTest):
    def test_a_buffer_starts_at_its_initial_value(self):
        (levels,) = self.run_reference(self.export(DECAY, "portable"))
        self.assertEqual(levels[:3, 0].tolist(), [3, 1.75, 1.4375])

    def test_also_in_int8(self):
        result = self.export(WINDOW_SUM, "cortex-m")
        (sums,) = self.run_reference(result)
        self.assertIn("quantized_linear", operators(result))
        torch.testing.assert_close(sums[:4, 0], torch.tensor([-2.0, 2, 6, 6]), atol=0.1, rtol=0)

    def test_int8_ends_leave_the_state_inside(self):
        result = self.export(WINDOW_SUM, "cortex-m", quantized_io=True)
        (sums,) = self.run_reference(result)
        self.assertEqual((sums.dtype, len(result["reference"]["inputs"])), (torch.int8, 1))

    def test_buffers_that_swap_are_read_before_either_is_written(self):
        script = model_with(
            "self.a, self.b = self.b.clone(), self.a.clone()\nreturn self.a, x + self.b",
            'self.register_buffer("a", torch.tensor([1])); self.register_buffer("b", torch.tensor([2]))',
            "torch.tensor([10])",
        )
        first, second = self.run_reference(self.export(script, "portable"))
        self.assertEqual((first[:3, 0].tolist(), second[:3, 0].tolist()), ([2, 1, 2], [11, 12, 11]))

    def test_a_model_without_state_has_several_samples_and_keeps_its_input(self):
        result = self.export(model_with("return x.relu_()"), "portable")
        self.assertEqual((result["reference"].get("steps"), operators(result)), (4, ["relu"]))
