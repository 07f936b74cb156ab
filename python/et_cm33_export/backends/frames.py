"""Bytes that were cast to float are int8 already, but for their top bit: the scale is 1 and zero is -128."""

import torch
from torch.fx import GraphModule, Node
from torchao.quantization.pt2e.quantizer import FixedQParamsQuantizationSpec, QuantizationAnnotation

from ..graph import calls

ANNOTATION = "quantization_annotation"
BYTES = FixedQParamsQuantizationSpec(torch.int8, 1.0, -128, -128, 127, torch.per_tensor_affine)
MOVES = ("permute", "reshape", "view", "slice")


def is_cast_of_bytes(node: Node) -> bool:
    if not calls(node, "_to_copy") and not calls(node, "to"):
        return False
    return (node.all_input_nodes[0].meta["val"].dtype, node.meta["val"].dtype) == (torch.uint8, torch.float32)


def keep_bytes(source: Node) -> bool:
    """Gives the int8 layers that read `source`, and the moves before them, the bytes' own range."""
    found = False
    for user in source.users:
        annotation = user.meta.get(ANNOTATION)
        if any(calls(user, move) for move in MOVES):
            if keep_bytes(user):
                user.meta[ANNOTATION] = QuantizationAnnotation({source: BYTES}, BYTES, _annotated=True)
                found = True
        elif annotation and getattr(annotation.input_qspec_map.get(source), "dtype", None) == torch.int8:
            if calls(user, "conv2d") or calls(user, "linear"):
                annotation.input_qspec_map[source], found = BYTES, True
    return found


def annotate_frames(model: GraphModule) -> None:
    for node in filter(is_cast_of_bytes, model.graph.nodes):
        if keep_bytes(node):
            node.meta.pop(ANNOTATION, None)
