"""ExecuTorch's per-channel kernels accept int32 zero points, and then read them as int64."""

import torch
from torch.export import ExportedProgram

from ..graph import calls
from .constants import Constants


def widen_zero_points(program: ExportedProgram) -> None:
    constants = Constants(program)
    for node in program.graph.nodes:
        if not (calls(node, "dequantize_per_channel") or calls(node, "quantize_per_channel")):
            continue
        points = node.args[2]
        if points is not None and (value := constants.get(points)) is not None:
            constants.set(points, value.to(torch.int64))
            points.meta["val"] = points.meta["val"].to(torch.int64)
