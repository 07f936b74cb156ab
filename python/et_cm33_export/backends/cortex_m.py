import importlib.util
from typing import Any

import torch
from executorch.backends.cortex_m.passes.cortex_m_pass_manager import CortexMPassManager
from executorch.backends.cortex_m.quantizer.quantizer import CortexMQuantizer
from executorch.exir import EdgeCompileConfig, EdgeProgramManager, to_edge_transform_and_lower
from torch.export import ExportedProgram

from ..request import Request
from .portable import Backend

# The passes match these whole; decomposed, they would run in float.
KEPT_WHOLE = ["linear", "hardsigmoid", "hardsigmoid_", "hardswish", "hardswish_"]


def for_cortex_m33() -> dict[str, Any]:
    """From 1.3 on, scratch is planned at export, and by default for a Cortex-M55, which needs less."""
    if not importlib.util.find_spec("executorch.backends.cortex_m.target_config"):
        return {}
    from executorch.backends.cortex_m.target_config import CortexMTargetConfig

    return {"target_config": CortexMTargetConfig.from_target_string("cortex-m33")}


class CortexM(Backend):
    """int8 on the CPU, with CMSIS-NN."""

    needs_channels_last = True

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        # This registers the operators. In 1.4 it is part of an import cycle unless the passes came first.
        importlib.import_module("executorch.backends.cortex_m.ops.operators")
        self.quantizer = CortexMQuantizer()
        self.options = for_cortex_m33()

    def lower(self, program: ExportedProgram) -> EdgeProgramManager:
        kept = [getattr(torch.ops.aten, name).default for name in KEPT_WHOLE]
        config = EdgeCompileConfig(preserve_ops=kept, _check_ir_validity=False)
        return to_edge_transform_and_lower(program, compile_config=config)

    def finish(self, edge: EdgeProgramManager) -> EdgeProgramManager:
        # These passes add constants, which edge.transform() cannot do.
        edge._edge_programs["forward"] = CortexMPassManager(
            edge.exported_program(), **self.options
        ).transform()
        return edge
