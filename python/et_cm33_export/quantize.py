"""Post-training quantisation, and int8 inputs and outputs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from executorch.exir import EdgeProgramManager
from executorch.exir.passes.quantize_io_pass import QuantizeInputs, QuantizeOutputs
from torch.fx import GraphModule
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
from torchao.quantization.pt2e.quantizer import Quantizer

from .graph import calls, laid_out, outputs_of
from .source import Inputs

# Scale, zero point, minimum, maximum and dtype.
Quantization = tuple[Any, ...]


@dataclass
class IntegerIo:
    """The quantisation of each input and output that became an integer tensor, by its index."""

    inputs: dict[int, Quantization] = field(default_factory=dict)
    outputs: dict[int, Quantization] = field(default_factory=dict)


def is_quantized(module: GraphModule) -> bool:
    return any(calls(node, "quantize_per_tensor") for node in module.graph.nodes)


def takes_batches(module: GraphModule, stack: Inputs) -> bool:
    """Whether a graph captured for one example also computes several at once, which is much faster."""
    try:
        together = outputs_of(module, tuple(tensor.flatten(0, 1) for tensor in stack))
        last = outputs_of(module, tuple(tensor[-1] for tensor in stack))
        return all(
            len(whole) == len(part) * len(stack[0]) and torch.allclose(whole[-len(part) :], part, 1e-3, 1e-5)
            for whole, part in zip(together, last, strict=True)
        )
    except (RuntimeError, AssertionError, IndexError, TypeError, ValueError):
        return False


def batches(module: GraphModule, stacks: list[Inputs], channels_last: bool) -> Iterator[Inputs]:
    largest = max(stacks, key=lambda stack: len(stack[0]))
    if len(largest[0]) > 1 and takes_batches(module, largest):
        samples = (tuple(tensor.flatten(0, 1) for tensor in stack) for stack in stacks)
    else:
        samples = (sample for stack in stacks for sample in zip(*stack, strict=True))
    return (laid_out(sample, channels_last) for sample in samples)


def quantize(module: GraphModule, quantizer: Quantizer, samples: Iterable[Inputs]) -> GraphModule:
    observed = prepare_pt2e(module, quantizer)
    with torch.no_grad():
        for sample in samples:
            observed(*(tensor.clone() for tensor in sample))
    return convert_pt2e(observed)


def use_integer_io(edge: EdgeProgramManager) -> tuple[EdgeProgramManager, IntegerIo]:
    program = edge.exported_program()
    nodes = {node.name: node for node in program.graph.nodes}
    users = [list(nodes[name].users) for name in program.graph_signature.user_inputs]
    results = program.graph.output_node().args[0]
    inputs = QuantizeInputs(
        edge,
        [
            index
            for index, found in enumerate(users)
            if len(found) == 1 and calls(found[0], "quantize_per_tensor")
        ],
    )
    outputs = QuantizeOutputs(
        edge, [index for index, node in enumerate(results) if calls(node, "dequantize_per_tensor")]
    )

    def both(module: GraphModule) -> Any:
        # They edit the program in place, so they must see the same one.
        inputs.call(module)
        return outputs.call(module)

    edge = edge.transform([both])
    return edge, IntegerIo(inputs.quant_args, outputs.dequant_args)


def to_integers(tensor: torch.Tensor, quantization: Quantization) -> torch.Tensor:
    return torch.ops.quantized_decomposed.quantize_per_tensor(tensor, *quantization)
