from executorch.exir import EdgeProgramManager, to_edge_transform_and_lower
from torch.export import ExportedProgram
from torchao.quantization.pt2e.quantizer import Quantizer

from ..request import Request


class Backend:
    """The portable kernels, in the model's own dtypes. The other backends override what differs."""

    quantizer: Quantizer | None = None
    needs_channels_last = False
    needs_strict_capture = False

    def __init__(self, request: Request) -> None:
        self.request = request

    def lower(self, program: ExportedProgram) -> EdgeProgramManager:
        return to_edge_transform_and_lower(program)

    def finish(self, edge: EdgeProgramManager) -> EdgeProgramManager:
        """Runs last, when the inputs and outputs have their final dtypes."""
        return edge
