import logging
import tempfile
from pathlib import Path
from unittest import TestCase

import exports
import torch
from executorch.exir.tensor import get_scalar_type
from machine import Machine, as_bytes

HEADER = "import torch\nimport torch.nn.functional as F\nfrom torch import nn\n"
CALIBRATED = "\ncalibration_inputs = [example_inputs] * 8\n"
logging.disable(logging.WARNING)


def model_with(forward, init="pass", example="torch.randn(1, 4)"):
    """A script whose forward() starts on line 9."""
    body = "\n        ".join(forward.splitlines())
    return f"""class Net(nn.Module):
    def __init__(self):
        super().__init__()
        {init}
    def forward(self, x):
        {body}
model = Net()
example_inputs = {example}
"""


class ExportTest(TestCase):
    def attempt(self, script, backend, **options):
        """The exporter's result for a zoo script's path, or for the text of a script."""
        folder = Path(tempfile.mkdtemp())
        if isinstance(script, str):
            (folder / "net.py").write_text(
                HEADER + script + ("" if "calibration_inputs" in script else CALIBRATED)
            )
            script = folder / "net.py"
        return exports.export(script, backend, folder / "out", **options) | {"pte": folder / "out/out.pte"}

    def export(self, script, backend, **options):
        result = self.attempt(script, backend, **options)
        self.assertIsNone(result.get("error"))
        return result

    def run_reference(self, result):
        """Runs the program and compares it with its reference. Returns each output's values for all steps."""
        machine, reference = Machine(result["pte"]), result["reference"]

        def steps_of(entry):
            data = as_bytes(result["pte"].with_name(entry["file"]).read_bytes())
            return data.reshape(reference.get("steps", 1), -1)

        calls = [machine.call(inputs) for inputs in zip(*map(steps_of, reference["inputs"]), strict=True)]
        outputs = [torch.stack(values) for values in zip(*calls, strict=True)]
        for index, actual, entry in zip(machine.plan.outputs, outputs, reference["outputs"], strict=True):
            expected = steps_of(entry).view(get_scalar_type(machine.plan.values[index].val.scalar_type))
            limits = {
                "atol": entry.get("absoluteTolerance", 1e-5),
                "rtol": entry.get("relativeTolerance", 1e-4),
            }
            torch.testing.assert_close(actual, expected, **limits)
        return outputs


def operators(result):
    return [each["operator"].rpartition("::")[2].partition(".")[0] for each in result["instructions"]]
