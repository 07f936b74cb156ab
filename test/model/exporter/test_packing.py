import sys
from unittest.mock import patch

import exports
import numpy as np
import torch
from et_cm33_export.packing import calls
from executorch.exir import schema
from machine import Machine
from support import ExportTest, operators

sys.path.append(str(exports.ROOT / "test/fixtures/executorch/kernels"))
from packed_cases import defined

SCRIPT = """
torch.manual_seed(0)
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.depthwise = nn.Conv2d(3, 12, 3, 2), nn.Conv2d(12, 12, 3, padding=1, groups=12)
        self.mix, self.whole = nn.Conv2d(12, 6, 1), nn.Conv2d(6, 16, (4, 3))
        self.rows, self.twice, self.last = nn.Linear(4, 4), nn.Linear(16, 16), nn.Linear(16, 3)
        self.causal = nn.Conv1d(2, 2, 3)
        for layer in self.children():
            nn.init.kaiming_normal_(layer.weight)
        self.first.weight.data[:3], self.first.bias.data[:3], self.mix.weight.data[:, 9:] = 0, -1, 0
    def forward(self, x):
        x = self.whole(self.mix(self.depthwise(self.first(F.pad(x, (0, 1, 2, 0))).relu()).relu()))
        x = self.causal(F.pad(x.view(1, 2, 8), (2, 0))).flatten()
        return self.last(self.twice(self.twice(self.rows(x.view(4, 4)).view(1, 16)).relu()))
model = Net()
example_inputs, calibration_inputs = torch.randn(1, 3, 8, 6), torch.randn(16, 3, 8, 6)
"""


class PackedMachine(Machine):
    """Computes each packed layer from its definition. The kernels' own tests go from there to the bytes."""

    def __init__(self, pte, layers):
        super().__init__(pte)
        self.layers = layers

    def execute(self, call):
        if not self.plan.operators[call.op_index].name.startswith("et_cm33::"):
            return super().execute(call)
        values = (self.plan.values[index].val for index in call.args)
        source, data, *_, out = (self.bytes_of(each) for each in values if isinstance(each, schema.Tensor))
        layer = self.layers[data.numpy().tobytes()]
        shape = (layer.batches, layer.rows.input, layer.columns.input, layer.input_channels)
        images = source.view(torch.int8).numpy().astype(np.int64).reshape(shape)
        out.copy_(torch.from_numpy(defined(layer, images).astype(np.uint8)).flatten())


class Packing(ExportTest):
    def test_a_packed_and_pruned_model_gives_the_plain_one_s_bytes(self):
        with patch.object(calls, "replace_call", wraps=calls.replace_call) as replaced:
            packed = self.export(SCRIPT, "cortex-m", packed_weights=True, quantized_io=True, max_error=100)
        layers = {each.args[3].data: each.args[2] for each in replaced.call_args_list}
        plain = self.export(SCRIPT, "cortex-m", packed_weights=False, quantized_io=True, max_error=100)
        self.assertEqual(
            [name.removeprefix("packed_") for name in operators(packed) if name != "transpose"],
            [
                "conv2d",
                "depthwise_conv2d",
                "conv2d",
                "global_conv2d",
                "conv2d",
                "batched_linear",
                "quantized_linear",
                "quantized_linear",
                "linear",
            ],
        )
        self.assertFalse([name for name in operators(plain) if "packed" in name])
        self.assertEqual([layer.filters for layer in layers.values()][:2], [6, 6])
        machines = PackedMachine(packed["pte"], layers), Machine(plain["pte"])
        for _ in range(8):
            image = (torch.randn(3 * 8 * 6) * 30).to(torch.int8).view(torch.uint8)
            ours, theirs = (machine.call([image])[0] for machine in machines)
            self.assertEqual(ours.tolist(), theirs.tolist())
