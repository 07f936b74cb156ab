"""An export computes what PyTorch computes, or stops. Each program is run, and compared with the model."""

import runpy

import numpy as np
import torch
from exports import ROOT
from machine import Machine
from support import HEADER, ExportTest, model_with, operators

SAMPLES = "calibration_inputs = torch.randn(16, *example_inputs.shape[1:])\n"
TWO_HEADS = "self.a, self.b = nn.Linear(4, 8), nn.Linear(4, 8)"
SENSORS = (
    model_with(
        "return self.head(self.mix(x).relu())",
        "self.mix, self.head = nn.Linear(4, 16), nn.Linear(16, 4); self.mix.weight.data[:, 0] /= 1000",
        "torch.randn(1, 4) * torch.tensor([1000, 1, 1, 1])",
    )
    + "calibration_inputs = torch.randn(32, 4) * torch.tensor([1000, 1, 1, 1])\n"
)
LABELLED = """inputs = torch.randn(200, 4) * torch.tensor([1000, 1, 1, 1])
model.head.bias.data -= model(inputs).mean(0).detach()
test_set = inputs, model(inputs).argmax(1)
"""


def call(machine, sample):
    return machine.call([sample.flatten().clone().view(torch.uint8)])


def raised(result):
    return {(each.get("layer"), each["precision"]) for each in result["measured"]["raised"]}


class Fidelity(ExportTest):
    def errors(self, result, script):
        """For each value of the first output, its error on the calibration samples as a share of its size."""
        torch.manual_seed(0)
        names, machine = {}, Machine(result["pte"])
        exec(HEADER + script, names)
        samples = names["calibration_inputs"]
        ours = torch.stack([call(machine, sample)[0] for sample in samples])
        exact = names["model"](samples).detach().flatten(1)
        return (ours - exact).norm(dim=0) / exact.norm(dim=0)

    def stopped(self, script, pattern, backend="cortex-m", **options):
        result = self.attempt(script, backend, **options)
        self.assertRegex(result.get("error", "exported"), pattern)
        return result

    def test_pixels_do_not_hide_scores_in_the_outputs_or_in_their_tolerance(self):
        script = (
            model_with("return torch.cat([self.a(x) * 640, self.b(x).sigmoid()], 1)", TWO_HEADS) + SAMPLES
        )
        result = self.export(script, "cortex-m")
        self.assertLess(self.errors(result, script).max(), 0.06)
        self.assertGreater(result["measured"]["int8Percent"], 90)
        self.assertEqual(operators(result).count("quantized_linear"), 2)
        tolerances = np.fromfile(
            result["pte"].with_name(result["reference"]["outputs"][0]["tolerancesFile"]), "f4"
        )
        self.assertTrue(tolerances[:8].min() > 5 and tolerances[8:].max() < 0.02, tolerances)
        stopped = self.stopped(script, 'limit is 10%[^$]*Leave out "quantized-io"', quantized_io=True)
        self.assertTrue(stopped["pastLimit"])

    def test_a_certain_background_does_not_hide_rare_events(self):
        script = model_with(
            "return self.mix(x).softmax(1)",
            "self.mix = nn.Conv1d(2, 2, 1); self.mix.bias.data = torch.tensor([5.0, 0]);"
            " self.mix.weight.data = torch.tensor([[0.0, 0], [0, 10]])[..., None]",
            "torch.randn(1, 2, 1000)",
        ) + (
            "calibration_inputs = torch.randn(16, 2, 1000) * torch.tensor([[1000], [0]])\n"
            "calibration_inputs[range(16), 1, range(16)] = 1\n"
            "example_inputs = calibration_inputs[:1]\n"
        )
        machine, sample = Machine(self.export(script, "cortex-m")["pte"]), torch.zeros(2, 1000)
        sample[1, 500] = 1
        self.assertEqual((call(machine, sample)[0][1000:] > 0.5).nonzero().flatten().tolist(), [500])

    def test_a_mask_takes_none_of_the_range(self):
        for masked in ["(x @ x.mT).masked_fill(self.mask < 0, -1e9)", "x @ x.mT + self.mask"]:
            mask = 'self.register_buffer("mask", torch.full((5, 5), -torch.inf).triu(1))'
            script = model_with(f"return ({masked}).softmax(-1) @ x", mask, "torch.randn(1, 5, 3)") + SAMPLES
            result = self.export(script, "cortex-m")
            self.assertLess(self.errors(result, script).mean(), 0.05)
            self.assertEqual(operators(result).count("quantized_batch_matmul"), 2)

    def test_only_the_layer_that_needs_it_is_float_and_the_choice_repeats(self):
        result = self.export(SENSORS, "cortex-m")
        self.assertLess(self.errors(result, SENSORS).max(), 0.05)
        self.assertEqual(raised(result), {("mix", "float")})
        self.assertEqual(result["measured"]["raised"][0]["weightBytes"], 3 * 4 * 16)
        self.assertEqual(operators(result).count("quantized_linear"), 1)
        self.assertEqual(self.export(SENSORS, "cortex-m")["pte"].read_bytes(), result["pte"].read_bytes())

    def test_the_npu_takes_16_bits_where_they_are_enough(self):
        script = "model = nn.Linear(8, 8, bias=False)\n"
        script += "calibration_inputs = torch.randn(16, 8) * torch.tensor([[0.01]] * 12 + [[1]] * 4)\n"
        result = self.export(script, "ethos-u")
        self.assertEqual(operators(result), ["quantize_per_tensor", "EthosUBackend", "dequantize_per_tensor"])
        self.assertEqual(raised(result), {(None, "int16")})
        self.assertTrue(result["measured"]["percent"] < 3 < 30 < result["measured"]["int8Percent"])

    def test_the_user_decides_by_layer_or_accepts_the_error(self):
        self.stopped(SENSORS, r'Lost in layer "mix"[^$]*out of "precision"', precision={"": "int8"})
        self.stopped(SENSORS, r'names "mixx".*such as: mix\.', precision={"mixx": "float"})
        self.stopped(SENSORS, "int16, which needs ethos-u", precision={"": "int16"})
        accepted = self.export(SENSORS, "cortex-m", max_error=500, precision={"head": "float"})
        self.assertEqual(raised(accepted), {("head", "float")})
        self.assertEqual(accepted["measured"]["raised"][0]["chosenBy"], "user")
        self.assertGreater(accepted["measured"]["percent"], 30)

    def test_with_labels_accuracy_decides(self):
        script, int8 = SENSORS + LABELLED, {"precision": {"": "int8"}}
        self.stopped(script, r"accuracy from 100% to \d\d.* limit is 5 points", **int8)
        measured = self.export(script, "cortex-m", max_accuracy_drop=90, **int8)["measured"]
        self.assertTrue(measured["percent"] > 30 and "limitPercent" not in measured, measured)
        few = script + "test_set = test_set[0][:20], test_set[1][:20]"
        self.stopped(few, "error against the float model", **int8)

    def test_state_that_the_caller_carries_is_fed_back(self):
        # Each step is too small for int8, which shows only when they add up.
        script = """class Net(nn.Module):
    def forward(self, x, total):
        return total + x
model = Net()
steps = torch.rand(400, 1, 4) / 200
calibration_inputs = list(zip(steps, 3 + steps.cumsum(0) - steps))
example_inputs = calibration_inputs[0]
"""
        self.stopped(script, "error against the float model", precision={"": "int8"})

    def test_what_cannot_be_measured_is_refused(self):
        linear = "model = nn.Linear(8, 8, bias=False)\nexample_inputs = torch.rand(1, 8)\n"
        self.stopped(linear + "calibration_inputs = None", "no calibration data[^$]*calibration_inputs = ")
        self.stopped(
            linear + "calibration_inputs = torch.rand(9, 8) * 255", "does not suit the example.* to 2[45]\\d"
        )
        self.stopped(linear + "model.weight.data[0] = torch.nan", "returns NaN[^$]*net.py:4", "portable")
        self.stopped(linear + "model.weight.data.zero_()", "a constant would pass", "portable")
        self.stopped(linear + "def test_set(path): pass", "`test_set` cannot be used", "portable")

    def test_a_reference_has_different_samples_even_from_a_placeholder(self):
        result = self.export(
            "model = nn.Linear(8, 2, bias=False)\nexample_inputs = torch.zeros(1, 8)", "portable"
        )
        (values,) = self.run_reference(result)
        self.assertEqual(len(values.unique(dim=0)), 4)

    def test_rounding_that_drowns_the_differences_between_samples_is_mended(self):
        script = model_with("return (x / 100).softmax(1)", example="torch.randn(1, 15)") + SAMPLES
        result = self.export(script, "cortex-m")
        self.assertEqual({precision for _, precision in raised(result)}, {"float"})
        self.assertEqual(result["measured"]["limitPercent"], 10)

    def test_a_reference_finds_the_rare_class(self):
        script = model_with("return ((x[:, :1] - x[:, 1:2]) * 9 - 150).sigmoid()", example="torch.ones(1, 4)")
        script += "calibration_inputs = torch.rand(99, 4)\ncalibration_inputs[41, 0] = 30"
        (values,) = self.run_reference(self.export(script, "cortex-m"))
        self.assertEqual(values.round().flatten().tolist(), [0, 1, 0, 0])

    def test_a_graph_that_came_quantised_is_compared_only_with_its_float_model(self):
        script = """from executorch.backends.cortex_m.quantizer.quantizer import CortexMQuantizer
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
original, inputs = nn.Sequential(nn.Linear(8, 4)), torch.randn(20, 8)
example_inputs, test_set = (inputs[:1],), inputs
graph = torch.export.export(original, example_inputs).module(check_guards=False)
observed = prepare_pt2e(graph, CortexMQuantizer())
observed(inputs / 8)
model = convert_pt2e(observed)
"""
        result = self.export(script, "cortex-m")
        self.assertFalse({"measured", "quantizationError"} & set(result))
        self.assertEqual(list(np.load(result["pte"].with_name("test-set.npz"))), ["inputs_0"])
        self.stopped(script + "float_model = original", "limit is 10%[^$]*came quantised")

    def test_silero_vad_decides_as_its_makers_model_does(self):
        script = ROOT / "test/fixtures/model/silero_vad.py"
        result, names = self.export(script, "cortex-m"), runpy.run_path(str(script))
        self.assertGreater(result["measured"]["int8Percent"], 10)
        self.assertLess(result["reference"]["outputs"][0]["absoluteTolerance"], 0.3)
        # None of these calibrated it: noise, and then speech with pauses.
        frames, machine = torch.cat([names["frames"][:50], names["frames"][500:700]]), Machine(result["pte"])
        with torch.no_grad():
            theirs = torch.cat([names["shipped"](frame[None, 64:], 16000)[0] for frame in frames]) > 0.5
        ours = torch.cat([call(machine, frame)[0] for frame in frames]) > 0.5
        self.assertTrue(50 < theirs.sum() < 200)
        self.assertLessEqual((ours != theirs).sum(), 5)
