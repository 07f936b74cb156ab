from executorch.backends.arm.ethosu import EthosUCompileSpec, EthosUPartitioner
from executorch.backends.arm.quantizer import EthosUQuantizer, get_symmetric_quantization_config
from executorch.exir import EdgeCompileConfig, EdgeProgramManager, to_edge_transform_and_lower
from torch.export import ExportedProgram

from ..request import Request
from .portable import Backend


class EthosU(Backend):
    """int8 on an Ethos-U NPU, compiled by Vela."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.spec = EthosUCompileSpec(
            request.target,
            system_config=request.system_config,
            memory_mode=request.memory_mode,
            extra_flags=request.vela_flags,
        )
        self.quantizer = EthosUQuantizer(self.spec)
        self.quantizer.set_global(get_symmetric_quantization_config())

    def lower(self, program: ExportedProgram) -> EdgeProgramManager:
        return to_edge_transform_and_lower(
            program,
            partitioner=[EthosUPartitioner(self.spec)],
            compile_config=EdgeCompileConfig(_check_ir_validity=False),
        )
