"""Each rewrite keeps the values and gives the form that it promises."""

from unittest import TestCase

import torch
import torch.nn.functional as F
from et_cm33_export import rewrites
from et_cm33_export.capture import capture, rewritten
from et_cm33_export.graph import outputs_of
from et_cm33_export.origin import Origins
from et_cm33_export.speed import without_repeated_work
from torch import nn

torch.manual_seed(0)
IMAGE, ROWS, FLAT = (2, 3, 8, 6), (2, 3, 9), (2, 4)
WEIGHT = torch.randn(4, 3, 3, 3)


class Call(nn.Module):
    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


def norm(kind, channels):
    layer = kind(channels)
    for tensor in (layer.weight, layer.bias, layer.running_mean, layer.running_var):
        nn.init.uniform_(tensor, 0.5, 2)
    return layer


def conv(*args, **options):
    return nn.Conv2d(3, 4, *args, **options)


# The model, its input's shape, and the operators that it becomes. A set leaves their number and order open.
CASES = {
    "view_as_reshape": (lambda x: x.view(2, -1), IMAGE, "reshape"),
    "drop_identity": (lambda x: F.dropout(x.clone().float(), training=False).exp(), FLAT, "exp"),
    "merge_reshapes": (lambda x: x.flatten().unsqueeze(0).view(4, 2), FLAT, "reshape"),
    "fold_filled_like": (lambda x: x + torch.ones_like(x) * 2, FLAT, "add"),
    "pad_as_constant_pad": (lambda x: F.pad(x, (1, 2), value=3), ROWS, "constant_pad_nd"),
    "pad_with_own_values_as_cat": (
        lambda x: [
            F.pad(x, pads, mode)
            for mode in ("reflect", "replicate", "circular")
            for pads in ((5, 2, 0, 7), (0, 0, 1, 0))
        ],
        IMAGE,
        {"slice", "flip", "cat"},
    ),
    "drop_empty_pad": (nn.Sequential(nn.ZeroPad2d(0), nn.Tanh()), IMAGE, "tanh"),
    "negative_pad_as_slice": (lambda x: F.pad(x, (-1, 2, 0, -2)), IMAGE, "slice slice constant_pad_nd"),
    "split_as_slices": (lambda x: x.split([2, 3, 4], -1), ROWS, "slice slice slice"),
    "select_as_slice": (lambda x: x[:, -1], ROWS, "slice reshape"),
    "stack_as_cat": (lambda x: torch.stack([x, x], -1), FLAT, "reshape reshape cat"),
    "upsample_as_cat": (nn.Upsample(scale_factor=(2, 3)), IMAGE, "reshape cat reshape cat reshape"),
    "transpose_as_permute": (lambda x: x.transpose(-1, 1), ROWS, "permute"),
    "merge_permutes": (lambda x: x.permute(0, 2, 3, 1).permute(0, 2, 1, 3), IMAGE, "permute"),
    "stay_two_dimensional": (
        Call(
            lambda x, f, g: g(F.pad(torch.cat([f(x).relu(), x], -1), (1, 0))[..., 1:]),
            nn.Conv1d(3, 3, 2),
            nn.Conv1d(3, 2, 2),
        ),
        ROWS,
        "reshape conv2d relu reshape cat constant_pad_nd slice conv2d reshape",
    ),
    "fill_convolution_defaults": (
        lambda x: F.conv2d(F.pad(x, [1] * 4), WEIGHT, padding=[1]),
        IMAGE,
        "conv2d",
    ),
    "convolution_1d_as_2d": (
        nn.Sequential(nn.Conv1d(3, 4, 3, 2, 1, dilation=2), nn.ConvTranspose1d(4, 2, 3, 2, 0, 1)),
        ROWS,
        {"reshape", "conv2d", "permute"},
    ),
    "transposed_as_ordinary": (
        nn.Sequential(nn.ConvTranspose2d(3, 2, 2, 2), norm(nn.BatchNorm2d, 2), nn.ReLU()),
        IMAGE,
        "conv2d relu permute reshape permute reshape permute",
    ),
    "transposed_beyond_the_npu": (
        nn.Sequential(nn.ConvTranspose1d(3, 2, 2, 2), nn.ConvTranspose1d(2, 2, 4, 4)),
        ROWS,
        "reshape conv_transpose2d conv2d permute reshape permute reshape",
    ),
    "long_window_as_channels": (
        nn.Conv1d(1, 2, 128, 64),
        (1, 1, 256),
        "reshape permute reshape conv2d reshape",
    ),
    "fold_banded_batch_norm": (
        Call(lambda x, f, g: g(f(x).view(2, 8, 4, 6)), conv(3, padding=1), norm(nn.BatchNorm2d, 8)),
        IMAGE,
        "slice constant_pad_nd conv2d slice constant_pad_nd conv2d cat reshape",
    ),
    "normalize_in_first_layer": (
        lambda x: F.conv2d((x.byte().flip(1) / 255 - WEIGHT[:1, :, :1, :1]) / 0.2, WEIGHT / 9),
        IMAGE,
        "_to_copy _to_copy conv2d",
    ),
    "broadcast_over_channels": (
        lambda x: (x[:, :, :1] + x).relu(),
        IMAGE,
        {"slice", "permute", "reshape", "add", "relu"},
    ),
    "clamp_before_moves": (lambda x: F.conv2d(x, WEIGHT).mT[1:].relu(), IMAGE, "conv2d relu permute slice"),
    "narrow_as_slice": (lambda x: x.narrow(2, -3, 2), ROWS, "slice"),
    "permute_in_four_dimensions": (lambda x: x.transpose(1, 2), (2, 3, 4, 2, 3), "reshape permute reshape"),
    "slice_in_three_dimensions": (lambda x: x[..., 1:], (2, 3, 4, 2, 3), "reshape slice reshape"),
    "cat_in_three_dimensions": (lambda x: torch.stack([x, x], 2), IMAGE, "reshape reshape cat reshape"),
    "pointwise_in_four_dimensions": (lambda x: x.tanh(), (2, 3, 4, 2, 3), "reshape tanh reshape"),
    "shuffle_as_permute": (
        nn.Sequential(nn.PixelUnshuffle(2), nn.ChannelShuffle(3), nn.PixelShuffle(2)),
        IMAGE,
        {"reshape", "permute"},
    ),
    "einsum_as_products": (lambda x: torch.einsum("bid,bjd->bij", x, x), ROWS, "permute matmul"),
    "flip_as_product": (lambda x: x.flip(2, -1), IMAGE, "permute linear permute linear"),
    "split_product_and_sum": (
        lambda x: torch.addmm(WEIGHT[0].flatten(), x, WEIGHT.flatten(1)),
        FLAT,
        "linear",
    ),
    "product_as_batches": (lambda x: x @ x.T, FLAT, "permute reshape reshape matmul reshape"),
    "add_batch_dimension": (conv(3), IMAGE[1:], "reshape conv2d reshape"),
    "named_padding_as_numbers": (
        conv((2, 3), padding="same", dilation=(3, 1)),
        IMAGE,
        "constant_pad_nd conv2d",
    ),
    "fold_pad_into_convolution": (nn.Sequential(nn.ZeroPad2d((1, 1, 2, 2)), conv(3)), IMAGE, "conv2d"),
    "fill_pool_defaults": (lambda x: F.avg_pool2d(x, [2]), IMAGE, "avg_pool2d"),
    "pool_1d_as_2d": (
        lambda x: F.avg_pool1d(F.max_pool1d(x, 3, 2, 1), 2),
        ROWS,
        "reshape max_pool2d avg_pool2d reshape",
    ),
    "adaptive_pool_as_pool": (
        nn.Sequential(nn.AdaptiveAvgPool2d((4, 2)), nn.AdaptiveMaxPool2d(1)),
        IMAGE,
        "avg_pool2d max_pool2d",
    ),
    "reduction_as_pool": (lambda x: x.mean((2, 3)), IMAGE, "avg_pool2d reshape"),
    "simplify_pool": (nn.AvgPool2d((8, 6), ceil_mode=True), IMAGE, "avg_pool2d"),
    "pad_before_average_pool": (nn.AvgPool2d(3, 2, (1, 0)), IMAGE, "constant_pad_nd avg_pool2d"),
    "repeat_edge_for_ceil_mode": (
        nn.MaxPool2d((3, 4), (2, 3), (1, 0), ceil_mode=True),
        IMAGE,
        "slice cat slice cat max_pool2d",
    ),
    "clamp_before_max_pool": (lambda x: F.max_pool2d(x, 2).relu(), IMAGE, "relu max_pool2d"),
    "long_stride_as_rows": (
        nn.MaxPool2d(4),
        (2, 3, 8, 9),
        "slice reshape max_pool2d reshape max_pool2d reshape",
    ),
    "fold_batch_norm": (
        nn.Sequential(
            nn.Conv1d(3, 4, 3),
            norm(nn.BatchNorm1d, 4),
            nn.Flatten(),
            nn.Linear(28, 2, False),
            norm(nn.BatchNorm1d, 2),
        ),
        ROWS,
        "reshape conv2d reshape linear",
    ),
    "batch_norm_as_depthwise": (nn.Sequential(nn.ReLU(), norm(nn.BatchNorm2d, 3)), IMAGE, "relu conv2d"),
    "prelu_as_two_halves": (
        lambda x: F.prelu(F.prelu(x, WEIGHT[0, 0, 0] * 2), WEIGHT[0, 0, 0, :1]),
        IMAGE,
        "relu clamp conv2d add leaky_relu",
    ),
    "relu6_as_hardtanh": (lambda x: F.relu6(x * 9), FLAT, "mul hardtanh"),
    "max_as_values_and_indices": (lambda x: x.max(1)[1], FLAT, "argmax"),
    "product_with_weights_as_linear": (lambda x: x @ WEIGHT.flatten(1), FLAT, "linear"),
    "linear_without_weights_as_product": (
        lambda x: F.linear(x, x),
        FLAT,
        "permute reshape reshape matmul reshape",
    ),
    "alpha_as_product": (lambda x: x.add(x, alpha=3), FLAT, "mul add"),
    "subtraction_as_addition": (lambda x: x - x.exp(), FLAT, "exp neg add"),
    "expand_attention": (
        lambda x: F.scaled_dot_product_attention(x, x, x),
        ROWS,
        "permute matmul mul softmax matmul",
    ),
    "softmax_over_rows": (nn.Softmax(1), IMAGE, "permute reshape softmax reshape permute"),
    "expand_cell": (
        Call(
            lambda x, *cells: [cell(x) for cell in cells],
            nn.GRUCell(4, 3),
            nn.LSTMCell(4, 3),
            nn.RNNCell(4, 3),
        ),
        FLAT,
        {"linear", "add", "mul", "neg", "slice", "sigmoid", "tanh"},
    ),
    "unroll_layers": (
        Call(
            lambda x, *layers: [layer(x) for layer in layers],
            nn.GRU(4, 3, 2, bidirectional=True, batch_first=True),
            nn.LSTM(4, 3, bias=False, proj_size=2),
        ),
        (2, 2, 4),
        {"linear", "add", "mul", "neg", "slice", "sigmoid", "tanh", "cat", "reshape"},
    ),
}
EVERY_REWRITE = {each.replace.__name__: each for each in (*rewrites.CORTEX_M, *rewrites.ETHOS_U)}


def calls_of(function):
    return [node for node in function.module.graph.nodes if node.op == "call_function"]


def rewrite_with(model, example, chosen):
    with without_repeated_work():
        program = capture(model, example, Origins(lambda _: False))
    return rewritten(program, example, chosen)


class Rewrites(TestCase):
    def check(self, name):
        model, shape, wanted = CASES[name]
        model = (model if isinstance(model, nn.Module) else Call(model)).eval()
        example, own = (torch.randn(shape),), EVERY_REWRITE[name]
        together = rewrites.CORTEX_M if own in rewrites.CORTEX_M else rewrites.ETHOS_U
        function = rewrite_with(model, example, together)
        other = (torch.randn(shape),)
        torch.testing.assert_close(next(function.run([other])), outputs_of(model, other))
        names = [node.target.__name__.partition(".")[0] for node in calls_of(function)]
        self.assertEqual(set(names) if isinstance(wanted, set) else " ".join(names), wanted)
        return function

    def test_every_rewrite_has_a_case(self):
        self.assertEqual(CASES.keys(), EVERY_REWRITE.keys())

    def test_fill_pool_defaults(self):
        self.assertEqual(calls_of(self.check("fill_pool_defaults"))[0].args[1:4], ([2, 2], [2, 2], [0, 0]))

    def test_simplify_pool(self):
        self.assertEqual(calls_of(self.check("simplify_pool"))[0].args[2:6], ([1, 1], [0, 0], False, False))

    def test_a_pool_keeps_the_ceil_mode_that_lets_its_window_exceed_the_image(self):
        model, example = nn.AvgPool2d(3, 2, ceil_mode=True), (torch.randn(1, 3, 2, 6),)
        function = rewrite_with(model, example, rewrites.INT8)
        torch.testing.assert_close(next(function.run([example])), outputs_of(model, example))

    def test_batch_norm_is_not_folded_into_a_result_that_has_other_users(self):
        model = Call(lambda x, f, g: (lambda y: y + g(y))(f(x)), conv(3), norm(nn.BatchNorm2d, 4)).eval()
        example = (torch.randn(IMAGE),)
        function = rewrite_with(model, example, rewrites.INT8)
        torch.testing.assert_close(next(function.run([example])), outputs_of(model, example))
        self.assertEqual([node.args[-1] for node in calls_of(function)[:2]], [1, 4], "the groups")


for case in CASES:
    if not hasattr(Rewrites, f"test_{case}"):
        setattr(Rewrites, f"test_{case}", lambda self, case=case: self.check(case) and None)
