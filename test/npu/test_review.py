"""What an export records for review. Only the packages in python/locks/imported can be imported."""

import importlib.metadata
import re
import sys
import tempfile
import unittest
from pathlib import Path
from unittest.mock import patch

import et_cm33_export

IMPORTED = (Path(et_cm33_export.__file__).parents[1] / "locks/imported").read_text().splitlines()
for module, packages in importlib.metadata.packages_distributions().items():
    if not any(re.sub("[_.]", "-", package.lower()) in IMPORTED for package in packages):
        sys.modules.setdefault(module, None)

import numpy as np  # noqa: E402
import torch  # noqa: E402
from et_cm33_export.main import attempt  # noqa: E402
from et_cm33_export.request import Request  # noqa: E402
from et_cm33_export.test_set import from_arrays, gather_arrays  # noqa: E402
from et_cm33_export.watch import InputWatcher  # noqa: E402
from torch.utils.data import DataLoader, TensorDataset  # noqa: E402

SCRATCH = tempfile.TemporaryDirectory()
WATCHER = InputWatcher([])
ETHOS_U = {"target": "ethos-u65-256", "system_config": "Ethos_U65_High_End", "memory_mode": "Shared_Sram"}
NET = """import torch
from torch import nn
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.small = nn.Conv2d(1, 8, 3, padding=1)
        self.large = nn.Conv2d(8, 64, 3, padding=1)
    def forward(self, x):
        x = torch.relu(self.small(x))
        x = BETWEEN
        return self.large(x).flatten(1)
model = Net()
samples = torch.rand(40, 1, 6, 6)
example_inputs = (samples[:1],)
calibration_inputs = samples
"""


def export(script, backend, between="x", **options):
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    (folder / "net.py").write_text(NET.replace("BETWEEN", between) + script)
    options = {"channels_last": False, "quantized_io": False, **options}
    result = attempt(Request(str(folder / "net.py"), str(folder), str(folder), backend, **options), WATCHER)
    return result, folder


class Exports(unittest.TestCase):
    def test_names_the_layers_on_the_npu_and_what_fell_back(self):
        script = "test_set = samples, torch.arange(40)\ntorch.save(model(samples).detach(), 'float.pt')"
        result, folder = export(script, "ethos-u", "torch.topk(x, 5).values", quantized_io=True, **ETHOS_U)
        self.assertEqual((result.get("error"), result.get("warnings")), (None, []))
        instructions, estimate = result["instructions"], result["npuEstimate"]
        (topk,) = [each for each in instructions if each["operator"].startswith("aten::topk")]
        self.assertEqual(topk["source"], "net.py:10")
        self.assertRegex(topk["reason"], r"\w+ \w+")

        small, large = [layer for layer in estimate["layers"] if "Conv" in layer["operator"]]
        self.assertEqual((small["layer"], small["source"]), ("small", "net.py:9"))
        self.assertEqual((large["layer"], large["source"]), ("large", "net.py:11"))
        self.assertLess(small["instruction"], instructions.index(topk))
        self.assertGreater(large["instruction"], instructions.index(topk))
        self.assertEqual(instructions[large["instruction"]], {"operator": "EthosUBackend"})
        self.assertGreater(large["cycles"], 3 * small["cycles"])
        self.assertAlmostEqual(large["weightBytes"], 8 * 64 * 9, delta=1000)

        (given,), (taken,) = result["quantization"]["inputs"], result["quantization"]["outputs"]
        self.assertAlmostEqual(given["scale"], 1 / 255, places=4)
        self.assertEqual((given["zeroPoint"], given["max"], taken["max"]), (-128, 127, 127))
        self.assertEqual(result["testSet"]["samples"], 40)
        arrays = np.load(folder / result["testSet"]["file"])
        self.assertEqual(
            (arrays["inputs_0"].shape, arrays["labels"].tolist()), ((40, 1, 1, 6, 6), [*range(40)])
        )
        np.testing.assert_allclose(arrays["outputs_0"][:, 0], torch.load(folder / "float.pt"), atol=1e-5)

    def test_vela_is_told_that_the_scratch_is_slow(self):
        def cycles():
            return export("", "ethos-u", **ETHOS_U)[0]["npuEstimate"]["cycles"]

        in_ddr = cycles()
        with patch("et_cm33_export.review.vela.SCRATCH_IN_DDR", []):
            self.assertGreater(in_ddr, 1.2 * cycles())

    def test_calibration_of_another_scale_names_the_input(self):
        result, _ = export("calibration_inputs = samples * 255\ntest_set = samples", "cortex-m")
        self.assertRegex(result["error"], r"does not suit the test set. Input 0 runs from \S+ to 25\d")

    def test_calibration_that_misses_a_feature_names_the_layer(self):
        # Only an edge excites this layer, and the calibration samples are flat.
        script = """
model.small = nn.Conv2d(1, 8, (1, 2), bias=False)
model.small.weight.data[:] = torch.tensor([1.0, -0.99])
model.large.bias.data.zero_()
calibration_inputs = torch.linspace(0, 1, 20).view(-1, 1, 1, 1).expand(-1, 1, 6, 6)
"""
        result, _ = export(script, "cortex-m", precision={"": "int8"})
        self.assertRegex(result["error"], r'on the example[^$]*Lost in layer "small".*net.py:9')


def gather(defined, example):
    return from_arrays(gather_arrays(defined, example), example)


class TestSets(unittest.TestCase):
    x, y = torch.rand(6, 1, 4), torch.arange(6)
    example = (x[:1],)

    def test_takes_what_scripts_define(self):
        x, y, pairs = self.x, self.y, TensorDataset(self.x, self.y)
        for defined in [
            (x, y),
            (x.numpy(), y.numpy().astype(np.uint8)[:, None]),
            {"inputs": x[:, 0], "labels": y},
            pairs,
            DataLoader(pairs, batch_size=4, num_workers=2),
            lambda: ((sample, int(label)) for sample, label in pairs),
            [((sample[None],), label) for sample, label in pairs],
        ]:
            found = gather(defined, self.example)
            self.assertTrue(
                torch.equal(torch.cat([each for (each,) in found.samples]), x)
                and torch.equal(found.labels, y),
                defined,
            )
        for unlabelled in [x, list(x), (x, x)]:
            self.assertIsNone(gather(unlabelled, self.example).labels)
        two = gather((x, y, y + 1), (x[:1], y[:1]))
        self.assertEqual([tuple(each.shape) for each in two.samples[5]], [(1, 1, 4), (1,)])
