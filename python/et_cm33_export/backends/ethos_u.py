from importlib.metadata import version

from executorch.backends.arm.ethosu import EthosUCompileSpec, EthosUPartitioner
from executorch.backends.arm.quantizer import EthosUQuantizer, get_symmetric_quantization_config
from executorch.exir import EdgeCompileConfig, EdgeProgramManager, to_edge, to_edge_transform_and_lower
from torch.export import ExportedProgram
from torch.fx import GraphModule

from .. import rewrites
from ..requantize import separate_clamps_that_cannot_fuse
from ..request import Request
from .ends import SparingTheEnds
from .portable import Backend
from .vela_faults import avoiding_vela_faults
from .vela_output import refuse_miscompiled


class EthosU(Backend):
    """int8 on an Ethos-U NPU, compiled by Vela."""

    rewrites = rewrites.ETHOS_U
    compiles_for_layout = True

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        if version("executorch").startswith("1.2."):
            # That release leaves attention's softmax to the core.
            self.rewrites = [*self.rewrites, rewrites.attention.expand_attention]
        self.spec = EthosUCompileSpec(
            request.target,
            system_config=request.system_config,
            memory_mode=request.memory_mode,
            extra_flags=request.vela_flags,
        )
        quantizer = EthosUQuantizer(self.spec)
        quantizer.set_global(get_symmetric_quantization_config())
        self.quantizer = SparingTheEnds(quantizer, request.quantized_io)

    def prepare(self, module: GraphModule) -> None:
        separate_clamps_that_cannot_fuse(module)

    @avoiding_vela_faults()
    def lower(self, program: ExportedProgram) -> EdgeProgramManager:
        partitioner = EthosUPartitioner(self.spec)
        whole, is_kept = partitioner.ops_to_not_decompose(program)
        verdicts = {(node.target, is_kept(node)) for node in program.graph.nodes if node.target in whole}
        kept = [op for op, verdict in verdicts if verdict]
        if any((op, False) in verdicts for op in kept):
            # Only this can keep some calls of an operator whole and not others. It traces the graph thrice.
            config = EdgeCompileConfig(_check_ir_validity=False)
            return to_edge_transform_and_lower(program, partitioner=[partitioner], compile_config=config)
        config = EdgeCompileConfig(_check_ir_validity=False, preserve_ops=kept)
        return to_edge(program, compile_config=config).to_backend(partitioner)

    def finish(self, edge: EdgeProgramManager) -> EdgeProgramManager:
        refuse_miscompiled(edge.exported_program().graph_module)
        return edge
