"""The faults of ExecuTorch 1.2 and 1.3, reproduced on the release that the tests install."""

from types import SimpleNamespace
from unittest.mock import patch

import torch
from et_cm33_export.backends import cortex_m
from et_cm33_export.backends.cmsis_old_releases import mend_or_refuse
from et_cm33_export.backends.vela_output import fault_of
from et_cm33_export.program.state import return_the_buffer_from_copies
from et_cm33_export.request import Refusal
from executorch.exir import schema
from machine import Machine
from support import ExportTest, model_with


class OldReleases(ExportTest):
    def test_a_linear_layer_for_helium_gets_its_bias(self):
        script = model_with("return self.f(x)", "self.f = nn.Linear(4, 3)", "torch.rand(1, 4)")
        # With no target, ExecuTorch lowers for Helium.
        with (
            patch.object(cortex_m, "for_cortex_m33", dict),
            patch.object(cortex_m, "version", lambda _: "1.2.0"),
        ):
            result = self.export(script, "cortex-m")
        plan = Machine(result["pte"]).plan
        linear = plan.chains[0].instructions[1].instr_args
        bias, kernel_sum, input_offset = (plan.values[index].val for index in linear.args[2:5])
        self.assertIsInstance(bias, schema.Tensor)
        self.assertEqual((kernel_sum, input_offset), (schema.Null(), schema.Int(0)))
        self.run_reference(result)

    def test_a_part_that_vela_compiled_wrongly_is_found(self):
        script = model_with("return self.f(x)", "self.f = nn.Conv2d(8, 6, 1)", "torch.randn(1, 8, 4, 4)")
        program = self.export(script, "ethos-u")["pte"].read_bytes()
        data = program[program.index(b"vela_bin_stream") :]
        self.assertIsNone(fault_of(data, 1))
        self.assertRegex(fault_of(data, 2), "gave 1 outputs")
        # IFM_WIDTH0_M1, from 3 to 0.
        self.assertRegex(fault_of(data.replace(b"\x0a\x01\x03\x00", b"\x0a\x01\x00\x00"), 1), "reshape")

    def test_an_average_pool_is_refused_at_its_line(self):
        script = model_with("return F.avg_pool2d(x, 2)", example="torch.randn(1, 2, 4, 4)")
        with patch.object(cortex_m, "version", lambda _: "1.3.1"):
            error = self.attempt(script, "cortex-m")["error"]
        self.assertRegex(error, r"(?s)average pool of ExecuTorch 1\.3\.1.*net\.py:9.*v1\.4\.1")

    def test_an_activation_on_int8_steps_is_refused(self):
        def relu_on(dtype):
            return torch.export.export(torch.nn.ReLU(), (torch.ones(2, dtype=dtype),)).graph_module

        mend_or_refuse(relu_on(torch.float32), "1.2.0")
        mend_or_refuse(relu_on(torch.int8), "1.20.0")
        with self.assertRaisesRegex(Refusal, "int8 steps"):
            mend_or_refuse(relu_on(torch.int8), "1.2.0")

    def test_a_copy_returns_its_buffer_and_leaves_its_source(self):
        calls = [schema.KernelCall(0, [3, 15, 7, 15]), schema.KernelCall(1, [3, 15, 16, 16])]
        return_the_buffer_from_copies(
            SimpleNamespace(
                operators=[schema.Operator("aten::copy_", ""), schema.Operator("aten::add", "out")],
                chains=[SimpleNamespace(instructions=[schema.Instruction(call) for call in calls])],
            )
        )
        self.assertEqual([call.args for call in calls], [[3, 15, 7, 3], [3, 15, 16, 16]])
