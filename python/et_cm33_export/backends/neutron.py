import torch
from executorch.backends.nxp import nxp_backend
from executorch.backends.nxp.backend.neutron_target_spec import NeutronTargetSpec
from executorch.backends.nxp.edge_passes.neutron_edge_pass_manager import NeutronEdgePassManager
from executorch.backends.nxp.edge_passes.remove_additional_quantize_dequantize_nodes_pass import (
    RemoveAdditionalQDQClustersPass,
)
from executorch.backends.nxp.neutron_partitioner import NeutronPartitioner
from executorch.backends.nxp.quantizer.neutron_quantizer import NeutronQuantizer
from executorch.exir import EdgeCompileConfig, EdgeProgramManager, to_edge_transform_and_lower
from torch.export import ExportedProgram

from .. import rewrites
from ..graph import Inputs, StepFunction
from ..request import Request
from .portable import Backend


class Neutron(Backend):
    """int8 on NXP's Neutron NPU, compiled by the converter in eiq-neutron-sdk."""

    rewrites = rewrites.COMMON
    compiles_for_layout = True

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.target = NeutronTargetSpec(request.target)
        self.quantizer = NeutronQuantizer(self.target)

    def for_quantizer(self, function: StepFunction, example: Inputs) -> StepFunction:
        """Its quantiser silently skips nodes without the sources that only strict capture records."""
        return StepFunction(self.capture(function, example).module(check_guards=False), function.state)

    def capture(self, function: StepFunction, example: Inputs, strict: bool = True) -> ExportedProgram:
        if self.channels_last:
            function.module.to(memory_format=torch.channels_last)
        return super().capture(function, example, strict)

    def lower(self, program: ExportedProgram) -> EdgeProgramManager:
        spec = nxp_backend.generate_neutron_compile_spec(self.request.target)
        # ExecuTorch 1.2 has no such list.
        exceptions = getattr(nxp_backend, "core_aten_ops_exception_list", [])
        return to_edge_transform_and_lower(
            program,
            transform_passes=NeutronEdgePassManager(),
            partitioner=[
                NeutronPartitioner(spec, self.target, post_quantization_state_dict=program.state_dict)
            ],
            compile_config=EdgeCompileConfig(_core_aten_ops_exception_list=exceptions),
        )

    def finish(self, edge: EdgeProgramManager) -> EdgeProgramManager:
        return edge.transform(NeutronEdgePassManager([RemoveAdditionalQDQClustersPass()]))
