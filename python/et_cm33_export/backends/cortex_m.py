import importlib.util
from importlib.metadata import version
from typing import Any

import torch
from executorch.backends.cortex_m.passes.cortex_m_pass_manager import CortexMPassManager
from executorch.exir import EdgeCompileConfig, EdgeProgramManager, to_edge
from torch.export import ExportedProgram
from torch.fx import GraphModule

from .. import rewrites
from ..packing.calls import pack
from ..requantize import separate_clamps_that_cannot_fuse
from ..request import Request
from .cmsis_old_releases import mend_or_refuse
from .cmsis_passes import (
    activations_as_tanh,
    cast_operands,
    merge_tables,
    one_channel_as_ordinary_convolution,
    pad_integers,
    requantize_by_table,
    restore_tables,
)
from .cmsis_quantizer import CmsisQuantizer
from .cmsis_transposed import make_transposed_convolutions_safe
from .ends import SparingTheEnds
from .portable import Backend

# The passes match these whole; decomposed, they would run in float. Releases from 1.5 on have the list.
KEPT_WHOLE = ["linear", "hardsigmoid", "hardsigmoid_", "hardswish", "hardswish_"]
UPSTREAM = "executorch.backends.cortex_m"


def for_cortex_m33() -> dict[str, Any]:
    """From 1.3 on, scratch is planned at export, and by default for a Cortex-M55, which needs less."""
    if not importlib.util.find_spec(f"{UPSTREAM}.target_config"):
        return {}
    from executorch.backends.cortex_m.target_config import CortexMTargetConfig

    return {"target_config": CortexMTargetConfig.from_target_string("cortex-m33")}


def kept_whole() -> list[Any]:
    if importlib.util.find_spec(f"{UPSTREAM}.edge_compile_config"):
        from executorch.backends.cortex_m.edge_compile_config import cortex_m_edge_compile_config

        return list(cortex_m_edge_compile_config().preserve_ops)
    return [getattr(torch.ops.aten, name).default for name in KEPT_WHOLE]


class CortexM(Backend):
    """int8 on the CPU, with CMSIS-NN."""

    rewrites = rewrites.CORTEX_M
    needs_channels_last = True

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        # This registers the operators. In 1.4 it is part of an import cycle unless the passes came first.
        importlib.import_module(f"{UPSTREAM}.ops.operators")
        self.quantizer = SparingTheEnds(CmsisQuantizer(), request.quantized_io)
        self.options = for_cortex_m33()

    def prepare(self, module: GraphModule) -> None:
        separate_clamps_that_cannot_fuse(module)
        activations_as_tanh(module)
        requantize_by_table(module)
        merge_tables(module)
        make_transposed_convolutions_safe(module)
        pad_integers(module)

    def lower(self, program: ExportedProgram) -> EdgeProgramManager:
        # No kernel takes one of them whole in float.
        in_float = {node.target for node in program.graph.nodes} - {torch.ops.aten.linear.default}
        kept = [op for op in kept_whole() if op not in in_float or self.was_quantized]
        return to_edge(program, compile_config=EdgeCompileConfig(preserve_ops=kept, _check_ir_validity=False))

    def finish(self, edge: EdgeProgramManager) -> EdgeProgramManager:
        cast_operands(edge.exported_program())
        # These passes add constants, which edge.transform() cannot do.
        program = CortexMPassManager(edge.exported_program(), **self.options).transform()
        mend_or_refuse(program.graph_module, version("executorch"))
        restore_tables(program)
        one_channel_as_ordinary_convolution(program, self.options.get("target_config"))
        if self.request.packed_weights:
            pack(program)
        edge._edge_programs["forward"] = program
        return edge
