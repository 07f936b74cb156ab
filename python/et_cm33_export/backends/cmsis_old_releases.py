"""Before 1.4, ExecuTorch lowers for cores with Helium, and some of that is wrong on a Cortex-M33."""

import torch
from torch.fx import GraphModule, Node

from ..graph import calls
from ..origin import refusal_at

RELEASES = ("1.2.", "1.3.")
BIAS, KERNEL_SUM, INPUT_OFFSET = 2, 3, 4
NEWER = 'Set "ref" to v1.4.1 or later, and "exporter-version" too if you set it.'


def kernel_sum_as_bias(linear: Node) -> None:
    """Only Helium's kernel reads the sum, which holds the bias and the input offset's share."""
    linear.update_arg(BIAS, linear.args[KERNEL_SUM])
    linear.update_arg(KERNEL_SUM, None)
    linear.update_arg(INPUT_OFFSET, 0)


def mend_or_refuse(module: GraphModule, release: str) -> None:
    if not release.startswith(RELEASES):
        return
    for node in module.graph.nodes:
        if calls(node, "quantized_linear"):
            kernel_sum_as_bias(node)
        elif calls(node, "quantized_avg_pool2d"):
            cause = f"The int8 average pool of ExecuTorch {release} fails on a Cortex-M33."
            raise refusal_at(node.meta, cause, NEWER)
        elif (calls(node, "relu") or calls(node, "hardtanh")) and node.meta["val"].dtype == torch.int8:
            cause = f"ExecuTorch {release} would apply this activation's limits to int8 steps, not to values."
            raise refusal_at(node.meta, cause, NEWER)
    module.recompile()
