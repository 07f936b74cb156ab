"""A camera's bytes become int8 by a flip of their top bit, with no float in between."""

import torch
from executorch.exir.dialects._ops import ops
from torch.fx import GraphModule

from ..graph import calls

TOP_BIT = 128


def flip_top_bits(module: GraphModule) -> None:
    for node in list(module.graph.nodes):
        if not calls(node, "quantize_per_tensor") or node.args[1:] != (1, -128, -128, 127, torch.int8):
            continue
        cast = node.args[0]
        if calls(cast, "_to_dim_order_copy") and cast.args[0].meta["val"].dtype == torch.uint8:
            node.target, node.args, node.kwargs = (
                ops.edge.aten.bitwise_xor.Scalar,
                (cast.args[0], TOP_BIT),
                {},
            )
            if not cast.users:
                module.graph.erase_node(cast)
