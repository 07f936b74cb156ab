"""Arm's quantisers round the inputs and outputs of float operators too, and other outputs twice."""

from typing import Any

from torch.fx import GraphModule
from torchao.quantization.pt2e.quantizer import Quantizer

from .frames import ANNOTATION, annotate_frames


class SparingTheEnds(Quantizer):
    """Leaves it to the operators at a model's ends whether they are int8, unless the user wants them so."""

    def __init__(self, quantizer: Quantizer, integer_ends: bool) -> None:
        super().__init__()
        self.quantizer, self.integer_ends = quantizer, integer_ends

    def transform_for_annotation(self, model: GraphModule) -> Any:
        return self.quantizer.transform_for_annotation(model)

    def validate(self, model: GraphModule) -> None:
        self.quantizer.validate(model)

    def annotate(self, model: GraphModule) -> GraphModule:
        self.quantizer.annotate(model)
        annotate_frames(model)
        if not self.integer_ends:
            for node in model.graph.find_nodes(op="placeholder"):
                node.meta.pop(ANNOTATION, None)
        if annotation := model.graph.output_node().meta.get(ANNOTATION):
            for result in list(annotation.input_qspec_map):
                if not self.integer_ends or getattr(result.meta.get(ANNOTATION), "output_qspec", None):
                    del annotation.input_qspec_map[result]
        return model
