"""A refusal names the layer and the user's line, and the rewrite that it gives exports."""

from support import ExportTest, model_with


class Refusals(ExportTest):
    def refused(self, script, *patterns, backend="portable"):
        error = self.attempt(script, backend).get("error", "")
        for pattern in patterns:
            self.assertRegex(error, pattern)
        self.assertNotRegex(error, r"site-packages|TORCH_LOGS|draft_export|EdgeCompileConfig|https?:")

    def works(self, script):
        self.export(script, "portable")

    def test_a_branch_on_a_value(self):
        script = model_with("return x if x.sum() > 0 else -x") + "model = nn.Sequential(nn.ReLU(), model)"
        self.refused(script, r'layer "1" \(Net\), at net.py:9: return x if', r"torch\.where")
        self.works(model_with("return torch.where(x.sum() > 0, x, -x)"))

    def test_a_shape_that_depends_on_values(self):
        self.refused(
            model_with("return x[x > 0]"), r"Net.forward, at net.py:9", r"torch\.where\(mask, x, 0\)"
        )
        self.works(model_with("return torch.where(x > 0, x, 0)"))

    def test_operators_without_a_kernel(self):
        self.refused(model_with("return torch.fft.rfft(x).abs()"), "_fft_r2c", "net.py:9", "basis")
        self.refused(model_with("return x.sort().values"), "aten::sort", "topk")
        self.refused(model_with("return x.median(-1).values"), "aten::median", "topk")
        self.works(
            model_with(
                "return x @ self.basis.real, x.topk(4, largest=False), x.abs().log().cumsum(1).exp()",
                "self.basis = torch.fft.rfft(torch.eye(4))",
            )
        )

    def test_a_layer_in_a_sequence_has_the_line_that_made_it(self):
        script = (
            "model = nn.Sequential(\n    nn.Conv3d(1, 2, 2),\n)\nexample_inputs = torch.ones(1, 1, 3, 3, 3)"
        )
        self.refused(
            script, r'layer "0" \(Conv3d\), at net.py:5: nn.Conv3d', "use Conv2d", backend="cortex-m"
        )

    def test_state_outside_a_buffer(self):
        counter = model_with("self.calls += 1\nreturn x * self.calls", "self.calls = 0")
        self.refused(counter, "`calls`", "net.py:9", "register_buffer")
        total = model_with("self.total = self.total + x\nreturn self.total", "self.total = torch.zeros(1, 4)")
        self.refused(total, "total", "register_buffer")

    def test_numpy_in_forward(self):
        self.refused(
            model_with("return torch.from_numpy(x.numpy() * 2)"), "net.py:9", "torch's own functions"
        )
