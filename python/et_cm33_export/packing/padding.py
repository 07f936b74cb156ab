"""A packed kernel pads by itself, on any side: a causal or a TensorFlow convolution needs no padded copy."""

from dataclasses import replace

from executorch.exir.dialects._ops import ops
from torch.fx import Node

from .layers import Layer
from .nodes import is_linear
from .streams import pack_layer

PAD, VIEW = ops.edge.aten.constant_pad_nd.default, ops.edge.aten.view_copy.default


def is_line_as_image(node: Node) -> bool:
    """How a 1-D convolution gets its input."""
    if node.target != VIEW or len(node.users) != 1:
        return False
    *leading, length = node.all_input_nodes[0].meta["val"].shape
    return list(node.meta["val"].shape) == [*leading, 1, length]


def absorb_padding(node: Node, layer: Layer) -> Layer:
    """Makes a layer read the original of a padded copy. Only a packed kernel can then run it."""
    reader = node.all_input_nodes[0] if is_line_as_image(node.all_input_nodes[0]) else node
    pad = reader.all_input_nodes[0]
    if is_linear(node) or pad.target != PAD or pad.args[2:] != (layer.input_zero_point,):
        return layer
    amounts = pad.args[1]
    assert isinstance(amounts, list | tuple)
    sides = 4 if reader is node else 2
    if any(amounts[sides:]) or not all(isinstance(each, int) and each >= 0 for each in amounts):
        return layer
    left, right, top, bottom = [*amounts, 0, 0][:4]
    rows, columns = (
        axis._replace(input=axis.input - before - after, padding=axis.padding + before)
        for axis, before, after in ((layer.rows, top, bottom), (layer.columns, left, right))
    )
    absorbed = replace(layer, rows=rows, columns=columns)
    if not pack_layer(absorbed):
        return layer
    (original,) = pad.all_input_nodes
    reader.replace_input_with(pad, original)
    if reader is not node:
        reader.meta["val"] = original.meta["val"].unsqueeze(-2)
        reader.update_arg(1, list(reader.meta["val"].shape))
    if not pad.users:
        node.graph.erase_node(pad)
    return absorbed
