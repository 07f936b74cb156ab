"""ExecuTorch's per-channel kernels accept int32 zero points, and then read them as int64."""

import torch
from torch.export import ExportedProgram

from ..graph import calls


def widen_zero_points(program: ExportedProgram) -> None:
    """A layer that the NPU leaves to the CPU has such zero points for its bias."""
    signature = program.graph_signature
    names = {**signature.inputs_to_buffers, **signature.inputs_to_lifted_tensor_constants}
    for node in program.graph.nodes:
        if not (calls(node, "dequantize_per_channel") or calls(node, "quantize_per_channel")):
            continue
        points = node.args[2]
        if points is not None and (name := names.get(points.name)):
            store = program.state_dict if name in program.state_dict else program.constants
            store[name] = store[name].to(torch.int64)
            points.meta["val"] = points.meta["val"].to(torch.int64)
