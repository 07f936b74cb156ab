import copy

import torch
from executorch.exir import EdgeCompileConfig, EdgeProgramManager, to_edge
from torch.export import ExportedProgram
from torch.fx import GraphModule
from torchao.quantization.pt2e.quantizer import Quantizer

from .. import rewrites
from ..graph import Inputs, StepFunction, laid_out
from ..request import Request


class Backend:
    """The portable kernels, in the model's own dtypes. The other backends override what differs."""

    quantizer: Quantizer | None = None
    rewrites = rewrites.PORTABLE
    needs_channels_last = False
    # An NPU's compiler must know the layout of its inputs. For the CPU it is chosen after lowering.
    compiles_for_layout = False
    # Whether the user's graph came quantised.
    was_quantized = False

    def __init__(self, request: Request) -> None:
        self.request = request
        self.channels_last = request.channels_last or self.needs_channels_last

    @property
    def other_way(self) -> str:
        """What to try when nothing more is known about an error."""
        portable = ', or set "backend" to portable, which takes the most' if self.quantizer else ""
        return f"Write that with other operators{portable}."

    def for_quantizer(self, function: StepFunction, example: Inputs) -> StepFunction:
        return function

    def prepare(self, module: GraphModule) -> None:
        """Edits a copy of the graph, after quantising and before lowering."""

    def capture(self, function: StepFunction, example: Inputs, strict: bool = False) -> ExportedProgram:
        module = GraphModule(function.module, copy.deepcopy(function.module.graph))
        self.prepare(module)
        module.graph.eliminate_dead_code()
        module.recompile()
        inputs = laid_out(example, self.channels_last and self.compiles_for_layout)
        return torch.export.export(module, function.arguments(inputs), strict=strict)

    def lower(self, program: ExportedProgram) -> EdgeProgramManager:
        # An operator without a kernel is refused later, with its layer.
        return to_edge(program, compile_config=EdgeCompileConfig(_check_ir_validity=False))

    def finish(self, edge: EdgeProgramManager) -> EdgeProgramManager:
        """Runs last, when the inputs and outputs have their final dtypes."""
        return edge
