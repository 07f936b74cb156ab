"""What is left for the core to do, and what is left in the .pte."""

import torch
from executorch.exir import schema
from machine import Machine
from support import ExportTest, model_with, operators

QUANTIZED = """
import torch.ao.quantization.fx._decomposed
steps = torch.ops.quantized_decomposed
def rounded(x, scale):
    limits = (scale, 0, -128, 127, torch.int8)
    return steps.dequantize_per_tensor(steps.quantize_per_tensor(x, *limits), *limits)
def weights(layer, axis):
    count = layer.weight.shape[axis]
    scales, zeros = torch.arange(1, count + 1) / 512, torch.zeros(count, dtype=torch.int32)
    return steps.dequantize_per_channel(layer.weight, scales, zeros, axis, -127, 127, torch.int8)
"""
INT8_WEIGHT = 'self.register_buffer("weight", torch.randint(-127, 128, {}, dtype=torch.int8))'


def tensors_of(machine, call):
    return [
        value for index in call.args if isinstance(value := machine.plan.values[index].val, schema.Tensor)
    ]


class Lowering(ExportTest):
    def test_a_float_linear_layer_has_its_weights_transposed_and_no_others(self):
        result = self.export("model = nn.Linear(16, 8)\nexample_inputs = torch.randn(1, 16)", "portable")
        self.run_reference(result)
        self.assertEqual(operators(result), ["addmm"])
        stored = [len(each.storage) for each in Machine(result["pte"]).program.constant_buffer]
        self.assertEqual(sum(stored), 4 * (16 * 8 + 8))

    def test_a_tensor_that_lowering_makes_from_a_number_is_stored(self):
        result = self.export(model_with("return torch.where(x > 0, x, 0.5)"), "portable")
        self.run_reference(result)
        self.assertEqual(operators(result), ["gt", "where"])

    def test_weights_that_came_quantised_stay_int8_for_the_portable_kernels(self):
        forward = "return F.linear(rounded(x, 0.05), weights(self, 0))"
        result = self.export(QUANTIZED + model_with(forward, INT8_WEIGHT.format((3, 4))), "portable")
        self.run_reference(result)
        self.assertNotIn("permute_copy", operators(result))
        machine = Machine(result["pte"])
        call = machine.plan.chains[0].instructions[operators(result).index("dequantize_per_channel")]
        # The kernel takes int32 zero points too, and reads them as int64.
        types = [tensor.scalar_type.name for tensor in tensors_of(machine, call.instr_args)]
        self.assertEqual(types[:3], ["CHAR", "FLOAT", "LONG"])

    def test_shuffles_and_broadcasts_stay_in_int8_with_one_copy_and_no_dead_byte(self):
        forward = """y = self.f(x)
y = (y + y.mean(2, keepdim=True)).relu()
halves = y.reshape(2, 2, 30).permute(1, 0, 2).reshape(2, 1, 2, 5, 6)
return self.g(torch.stack([halves[1], halves[0]], 2).flatten(1, 2)).permute(0, 2, 3, 1).flatten()"""
        layers = "self.f, self.g = nn.Conv2d(3, 4, 1), nn.Conv2d(4, 2, 3)"
        script = model_with(forward, layers, "torch.randn(1, 3, 5, 6)")
        result = self.export(script, "cortex-m", max_error=50)
        self.run_reference(result)
        work = [name for name in operators(result) if not name.endswith("conv2d")]
        self.assertEqual(
            " ".join(work),
            "quantize_per_tensor quantized_avg_pool2d quantized_add slice_copy slice_copy cat transpose "
            "dequantize_per_tensor",
        )
        machine = Machine(result["pte"])
        calls = [each.instr_args for each in machine.plan.chains[0].instructions]
        read = {tensor.data_buffer_idx for call in calls for tensor in tensors_of(machine, call)}
        self.assertEqual(read, set(range(len(machine.program.constant_buffer))))

    def test_a_camera_frame_goes_straight_in(self):
        forward = "return self.f((x.permute(0, 3, 1, 2).float() / 255 - self.mean) / 0.225)"
        layers = "self.f, self.mean = nn.Conv2d(3, 4, 3, padding={}), torch.rand(3, 1, 1)"
        frame = "torch.randint(0, 200, (1, 6, 5, 3), dtype=torch.uint8)"
        result = self.export(model_with(forward, layers.format(1), frame), "ethos-u")
        self.assertEqual(operators(result), ["bitwise_xor", "EthosUBackend", "dequantize_per_tensor"])

        result = self.export(model_with(forward, layers.format(0), frame), "cortex-m")
        self.run_reference(result)
        self.assertRegex(" ".join(operators(result)), r"^bitwise_xor \w+conv2d dequantize_per_tensor$")
        plan = Machine(result["pte"]).plan
        self.assertEqual(list(plan.values[plan.inputs[0]].val.dim_order), [0, 1, 2, 3])

    def test_a_transposed_convolution_that_came_quantised_has_a_kernel_as_long_as_its_stride(self):
        script = """
from executorch.backends.cortex_m.quantizer.quantizer import CortexMQuantizer
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
example_inputs = (torch.randn(1, 2, 3, 4).contiguous(memory_format=torch.channels_last),)
layers = nn.Sequential(nn.ConvTranspose2d(2, 3, (3, 2), (2, 4), (1, 0)), nn.ReLU())
captured = torch.export.export(layers, example_inputs).module(check_guards=False)
observed = prepare_pt2e(captured, CortexMQuantizer())
observed(*example_inputs)
model = convert_pt2e(observed)"""
        result = self.export(script, "cortex-m")
        self.run_reference(result)
        machine = Machine(result["pte"])
        call = machine.plan.chains[0].instructions[operators(result).index("quantized_transpose_conv2d")]
        _, weight, *_, scratch, _, output, _ = tensors_of(machine, call.instr_args)
        self.assertEqual((weight.sizes, output.sizes), ([3, 3, 4, 2], [1, 3, 7, 16]))
        self.assertEqual(scratch.sizes, [3 * 16 * 3 * 4], "int32 sums for a kernel's rows of the output")

    def test_only_a_costly_copy_is_reported(self):
        script = model_with("return x.t(), x[:9, :8].t()", example="torch.randn(100, 101)")
        reasons = self.export(script, "portable")["reasons"]
        self.assertEqual(len(reasons), 1)
        self.assertRegex(reasons[0], "copies 10,100 values")

    def test_torchscript_is_converted_or_refused(self):
        scripted = "torch.jit.script(nn.Sequential(nn.Linear(4, 3), nn.ReLU()))"
        result = self.export(model_with("return self.f(x) + 1", f"self.f = {scripted}"), "portable")
        (values,) = self.run_reference(result)
        self.assertTrue(torch.all(values >= 1) and operators(result) == ["addmm", "relu", "add"])

        script = model_with("self.calls += 1\nreturn x * self.calls", "self.calls = 0")
        error = self.attempt(script + "model = torch.jit.script(model)", "portable")["error"]
        self.assertRegex(error, r"(?s)TorchScript, and keeps state.*load_state_dict")

    def test_complex_numbers_are_refused_at_their_line(self):
        error = self.attempt(model_with("return (x * torch.exp(1j * x)).real"), "portable")["error"]
        self.assertRegex(error, r"(?s)no complex numbers.*net\.py:9.*x\.cos\(\)")
