"""What the exporter emits: layouts, values, memory, and a share of the zoo."""

import random
from unittest.mock import patch

from et_cm33_export.backends import vela_faults
from et_cm33_export.backends.vela_fusions import GuardedGraph
from et_cm33_export.graph import calls
from et_cm33_export.program.planning import Need, place
from exports import MODELS
from machine import Machine
from main import fallbacks
from support import ExportTest, model_with, operators

ZOO = {script.stem: script for script in MODELS}
SHARE = {
    "portable": ["vision_lenet", "sensor_delay_line", "recurrent_lstm_streaming", "several_outputs"],
    "cortex-m": [
        "vision_inception",
        "vision_keras_port",
        "vision_late_norm",
        "vision_side_by_side",
        "vision_squeeze_excite",
        "audio_streaming_convolution",
        "sensor_activity",
        "attention_by_hand",
        "recurrent_gru_cell",
    ],
    "ethos-u": [
        "vision_lenet",
        "vision_keras_port",
        "audio_raw_waveform",
        "recurrent_gru_cell",
    ],
}


class Zoo(ExportTest):
    def check(self, name, backend):
        result = self.export(ZOO[name], backend)
        self.assertEqual(result["warnings"], [])
        if backend == "ethos-u":
            self.assertEqual((operators(result).count("EthosUBackend"), fallbacks(result)), (1, []))
        else:
            self.run_reference(result)
        if backend == "cortex-m":
            self.assertLessEqual(set(fallbacks(result)), {"div"})


for backend, names in SHARE.items():
    for name in names:
        setattr(Zoo, f"test_{name}_{backend}", lambda self, case=(name, backend): self.check(*case))


class Programs(ExportTest):
    def test_a_portable_kernel_never_gets_channels_last(self):
        script = model_with(
            "return torch.cat([x, x.mean(1, True)], 1).softmax(1)", example="torch.randn(1, 3, 2, 4)"
        )
        result = self.export(script, "portable", channels_last=True)
        self.run_reference(result)
        machine = Machine(result["pte"])
        self.assertEqual(list(machine.plan.values[machine.plan.inputs[0]].val.dim_order), [0, 2, 3, 1])

    def test_one_channel_is_an_ordinary_convolution_with_a_known_order(self):
        script = 'model = nn.Conv2d(1, 4, 3, padding="same")\nexample_inputs = torch.randn(1, 1, 5, 6)'
        result = self.export(script, "cortex-m")
        self.run_reference(result)
        self.assertEqual(
            operators(result), ["quantize_per_tensor", "quantized_conv2d", "dequantize_per_tensor"]
        )
        values = [each.val for each in Machine(result["pte"]).plan.values]
        orders = {tuple(value.dim_order) for value in values if len(getattr(value, "sizes", [])) == 4}
        self.assertEqual(orders, {(0, 1, 2, 3), (0, 2, 3, 1)})
        self.assertEqual(len(values), len(set(map(repr, values))), "no value is stored twice")

    def test_any_activation_is_a_table(self):
        result = self.export(
            model_with("return F.gelu(x), F.hardswish(x)", example="torch.randn(1, 64)"), "cortex-m"
        )
        self.run_reference(result)
        self.assertEqual(operators(result).count("quantized_activation"), 2)
        self.assertLess(result["quantizationError"], 0.05)

    def test_a_clamp_that_fuses_with_nothing_has_its_bounds_in_steps(self):
        layers = "nn.Linear(16, 16), nn.LeakyReLU(), nn.Hardtanh(-0.1, 0.2)"
        script = f"model = nn.Sequential({layers})\nexample_inputs = torch.randn(1, 16)"
        (values,) = self.run_reference(self.export(script, "cortex-m"))
        self.assertAlmostEqual(values.max().item(), 0.2, delta=0.01)

    def test_a_comparison_sees_values_and_not_steps(self):
        script = model_with(
            "return x.tanh() > 0.5, x.topk(1).indices", example="torch.tensor([[0.1, 2.0, 2.001, -1]])"
        )
        above, best = self.run_reference(self.export(script, "cortex-m"))
        self.assertEqual((above[0].tolist(), best[0].item()), ([False, True, True, False], 2))

    def test_calibration_does_not_depend_on_how_samples_are_given(self):
        script = model_with(
            "return self.conv(x).mean((2, 3)).view(1, 2)",
            "self.conv = nn.Conv2d(1, 2, 2)",
            "torch.ones(1, 1, 3, 3)",
        )
        script += "data = torch.randn(70, 1, 3, 3)\ncalibration_inputs = "
        forms = ["data", "list(data)", "torch.utils.data.DataLoader([(x, 0) for x in data], batch_size=8)"]
        self.assertEqual(
            len({self.export(script + form, "cortex-m")["pte"].read_bytes() for form in forms}), 1
        )

    def test_vela_gets_no_activation_between_a_transpose_and_a_concat(self):
        with patch.object(
            vela_faults, "activate_before_transposing", wraps=vela_faults.activate_before_transposing
        ) as mend:
            result = self.export(ZOO["vision_side_by_side"], "ethos-u")
        self.assertEqual(fallbacks(result), [])
        (concat,) = (node for node in mend.call_args.args[0].graph.nodes if calls(node, "CONCAT"))
        first = concat.args[0][0]
        self.assertTrue(calls(first, "TRANSPOSE") and calls(first.args[0], "CLAMP"), concat.graph)

    def test_vela_gets_no_slice_to_fuse_into_a_matrix_product(self):
        script = model_with("return x[..., :4] @ x[:, :4]", example="torch.randn(1, 6, 8)")
        with patch.object(GuardedGraph, "_fenced", autospec=True, side_effect=GuardedGraph._fenced) as fence:
            result = self.export(script, "ethos-u")
        self.assertEqual((fence.call_count, fallbacks(result)), (1, []))

    def test_an_average_pool_after_tanh_stays_on_the_npu(self):
        script = model_with("return F.avg_pool2d(x.tanh(), 2)", example="torch.randn(1, 2, 4, 4)")
        result = self.export(script, "ethos-u")
        self.assertEqual((operators(result).count("EthosUBackend"), fallbacks(result)), (1, []))

    def test_planned_tensors_that_are_alive_together_never_overlap(self):
        draw = random.Random(0).randint
        for _ in range(50):
            needs = [
                Need(16 * draw(1, 9), first, first + draw(0, 4)) for first in (draw(0, 9) for _ in range(12))
            ]
            offsets = place(needs)
            for time in range(14):
                alive = [
                    range(at, at + n.size)
                    for at, n in zip(offsets, needs, strict=True)
                    if n.first <= time <= n.last
                ]
                self.assertEqual(len({byte for span in alive for byte in span}), sum(map(len, alive)))

    def test_a_chain_needs_only_its_largest_pair(self):
        script = model_with("return x[:72].exp().repeat(2)[:36].repeat(2)", example="torch.ones(108)")
        result = self.export(script, "portable")
        self.run_reference(result)
        self.assertEqual(Machine(result["pte"]).plan.non_const_buffer_sizes[1], 4 * (72 + 144))
