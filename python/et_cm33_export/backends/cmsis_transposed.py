"""Keeps CMSIS-NN's transposed convolution within its memory, for a graph that came quantised.

Any other graph has none left: see rewrites/strides.py.
"""

import operator

import torch
from torch.fx import GraphModule, Node

from ..origin import CARRIED, KEY, refusal_at
from ..requantize import CLAMPS, aten, quantized_by

AS_FLOAT = "Export the float model with calibration data, which turns it into an ordinary convolution."


def cover_the_stride(module: GraphModule, weight: Node, stride: list[int]) -> list[int]:
    """Fills the kernel with zeros, and says by how many rows and columns."""
    constant = weight.all_input_nodes[0]
    steps = operator.attrgetter(str(constant.target))(module)
    rows, columns = (max(step - size, 0) for step, size in zip(stride, steps.shape[2:], strict=True))
    if rows or columns:
        name = f"{weight.name}_filled"
        module.register_buffer(name, torch.nn.functional.pad(steps, [0, columns, 0, rows]))
        with module.graph.inserting_before(weight):
            weight.update_arg(0, module.graph.get_attr(name))
    return [rows, columns]


def make_transposed_convolutions_safe(module: GraphModule) -> None:
    """The kernel is right only with no padding, and with a kernel that is no smaller than the stride."""
    for node in module.graph.find_nodes(op="call_function", target=aten.conv_transpose2d.input):
        image, weight, _, stride, padding, output_padding, groups, dilation = node.args
        users = list(node.users)
        after = quantized_by(users[0] if len(users) == 1 and users[0].target in CLAMPS else node)
        if not after or not all("dequantize_per_" in str(each.target) for each in (image, weight)):
            continue
        is_stored = len(weight.users) == 1 and weight.args[0].op == "get_attr"
        if not is_stored or groups > 1 or max(dilation) > 1 or any(map(operator.gt, output_padding, padding)):
            raise refusal_at(node.meta, "CMSIS-NN cannot run this transposed convolution in int8.", AS_FLOAT)
        if not any(cover_the_stride(module, weight, stride) + padding):
            continue
        node.args = (*node.args[:4], [0, 0], [0, 0], *node.args[6:])
        for dim, start in zip((2, 3), padding, strict=True):
            readers, end = list(after.users), start + node.meta["val"].shape[dim]
            with module.graph.inserting_after(after):
                cropped = module.graph.call_function(aten.slice.Tensor, (after, dim, start, end))
            cropped.meta[CARRIED] = {KEY: node.meta.get(CARRIED, {}).get(KEY)}
            for reader in readers:
                reader.replace_input_with(after, cropped)
            after = cropped
