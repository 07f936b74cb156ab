"""ExecuTorch's Cortex-M quantiser, shown only the operators that its passes lower rightly."""

from typing import Any

import torch
from executorch.backends.cortex_m.quantizer.quantizer import CortexMQuantizer
from torch.fx import GraphModule, Node

aten = torch.ops.aten

# Functions of one value, which a table of 256 entries computes exactly.
ACTIVATIONS = (
    aten.celu.default,
    aten.elu.default,
    aten.gelu.default,
    aten.hardsigmoid.default,
    aten.hardswish.default,
    aten.leaky_relu.default,
    aten.mish.default,
    aten.neg.default,
    aten.abs.default,
    aten.selu.default,
    aten.sigmoid.default,
    aten.silu.default,
    aten.softplus.default,
    aten.tanh.default,
)
# The others would get int8 tensors without regard to their scale: `x > 0.5` would compare steps with 0.5.
LOWERED = (
    aten.add.Tensor,
    aten.avg_pool2d.default,
    aten.bmm.default,
    aten.cat.default,
    aten.clamp.default,
    aten.constant_pad_nd.default,
    aten.conv2d.default,
    aten.conv_transpose2d.input,
    aten.hardtanh.default,
    aten.linear.default,
    aten.max_pool2d.default,
    aten.mul.Tensor,
    aten.permute.default,
    aten.relu.default,
    aten.reshape.default,
    aten.slice.Tensor,
    aten.softmax.int,
)
# Stands for any operator that the quantiser leaves in float.
UNKNOWN = aten.erfinv.default
HIGHEST_RANK = 4


def has_table_kernel() -> bool:
    return hasattr(torch.ops.cortex_m, "quantized_activation")


def is_lowered(node: Node) -> bool:
    tensors = [each.meta["val"] for each in (node, *node.all_input_nodes)]
    if any(tensor.dtype != torch.float32 or tensor.dim() > HIGHEST_RANK for tensor in tensors):
        return False
    if node.target in (aten.conv2d.default, aten.conv_transpose2d.input):
        return all(source.op == "get_attr" for source in node.all_input_nodes[1:])
    # The pool's kernel has neither ceil_mode nor a divisor.
    return node.target != aten.avg_pool2d.default or not any(node.args[4:5] + node.args[6:])


def shown_as(node: Node) -> Any:
    if node.target in ACTIVATIONS and has_table_kernel() and is_lowered(node):
        return aten.tanh.default
    return node.target if node.target in LOWERED and is_lowered(node) else UNKNOWN


class CmsisQuantizer(CortexMQuantizer):
    def annotate(self, model: GraphModule) -> Any:
        real = {node: node.target for node in model.graph.nodes if node.op == "call_function"}
        for node in real:
            node.target = shown_as(node)
        # It takes only channels-last convolutions. The layout is chosen later, and will be that.
        for node in model.graph.nodes:
            value = node.meta.get("val")
            if isinstance(value, torch.Tensor) and value.dim() == HIGHEST_RANK:
                node.meta["val"] = value.contiguous(memory_format=torch.channels_last)
        annotated = super().annotate(model)
        for node, target in real.items():
            node.target = target
        return annotated
