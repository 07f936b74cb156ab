"""Gives int8 layers to the packed kernels, wherever those are proved to compute the same bytes."""

from collections import Counter

import torch
from executorch.backends.transforms.utils import create_constant_placeholder, delete_constant_placeholder
from executorch.exir import memory
from executorch.exir.dialects._ops import ops
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx import Node

from . import operators as operators
from .layers import Layer
from .nodes import is_linear, layer_of
from .padding import absorb_padding
from .pruning import prune
from .streams import Kernel, Packed, pack_layer

# By the kernel, and whether the call takes rows or images: their layouts differ.
OPERATORS = {
    (Kernel.TILES, False): "packed_conv2d",
    (Kernel.PLANES, False): "packed_depthwise_conv2d",
    (Kernel.TAPS, False): "packed_three_tap_conv2d",
    (Kernel.VECTOR, False): "packed_global_conv2d",
    (Kernel.VECTOR, True): "packed_linear",
    (Kernel.TILES, True): "packed_batched_linear",
}
# A convolution with so few is worth storing twice.
FEW_WEIGHTS = 512


def chain_into(last: Node, layers: dict[Node, Layer]) -> list[Node] | None:
    """A layer, any depthwise ones, and `last`, when nothing else reads the tensors between them."""
    chain = [last]
    while (source := chain[0].all_input_nodes[0]) in layers and len(source.users) == 1:
        layer = layers[source]
        if is_linear(source) != is_linear(last):
            break
        chain.insert(0, source)
        if layer.sources is None:
            return chain
        if layer.filters != layer.input_channels:
            break
    return None


def prune_all(layers: dict[Node, Layer]) -> None:
    """From the end, since a filter that goes may leave its own inputs unread."""
    for last in reversed(layers):
        if layers[last].sources is None and (chain := chain_into(last, layers)):
            pruned = prune([layers[node] for node in chain])
            if all(map(pack_layer, pruned)):
                layers.update(zip(chain, pruned, strict=True))


def replace_call(program: ExportedProgram, node: Node, layer: Layer, packed: Packed) -> None:
    graph, (source, *others) = program.graph, node.all_input_nodes
    with graph.inserting_before(next(iter(graph.nodes))):
        words = torch.frombuffer(bytearray(packed.data), dtype=torch.int32)
        data = create_constant_placeholder(program, graph, f"{node.name}_packed", InputKind.PARAMETER, words)
    scratch = None
    if packed.scratch_bytes:
        with graph.inserting_before(node):
            scratch = graph.call_function(memory.alloc, (((packed.scratch_bytes,), torch.uint8),))
        scratch.meta["val"] = data.meta["val"].new_empty(packed.scratch_bytes, dtype=torch.uint8)
    node.target = getattr(ops.edge.et_cm33, OPERATORS[packed.kernel, is_linear(node)]).default
    node.args = (source, data, scratch, layer.filters, layer.rows.output, layer.columns.output)
    node.kwargs = {}
    for unused in (other for other in others if not other.users):
        if unused.op == "placeholder":
            delete_constant_placeholder(program, unused)
        else:
            graph.erase_node(unused)


def without_shared_weights(layers: dict[Node, Layer]) -> dict[Node, Layer]:
    """A packed layer holds its weights beside its scales, so each step of a GRU would store them again."""
    uses = Counter(layer.weights.tobytes() for layer in layers.values())
    return {
        node: layer
        for node, layer in layers.items()
        if uses[layer.weights.tobytes()] == 1 or (layer.weights.size <= FEW_WEIGHTS and not is_linear(node))
    }


def pack(program: ExportedProgram) -> None:
    found = {node: layer for node in program.graph.nodes if (layer := layer_of(node, program))}
    absorbed = {node: absorb_padding(node, layer) for node, layer in without_shared_weights(found).items()}
    layers = {node: layer for node, layer in absorbed.items() if pack_layer(layer)}
    prune_all(layers)
    for node, layer in layers.items():
        packed = pack_layer(layer)
        assert packed
        replace_call(program, node, layer, packed)
    program.graph_module.recompile()
