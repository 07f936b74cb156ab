"""Post-training quantisation, and int8 inputs and outputs."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from executorch.exir import EdgeProgramManager
from executorch.exir.passes.quantize_io_pass import QuantizeInputs, QuantizeOutputs
from torch.fx import GraphModule
from torchao.quantization.pt2e.constant_fold import constant_fold
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
from torchao.quantization.pt2e.quantizer import Quantizer

from .calibration import calibrate
from .graph import Inputs, StepFunction, calls
from .moves import operator_name
from .simulate import Quantization


@dataclass
class IntegerIo:
    """The quantisation of each input and output that became an integer tensor, by its index."""

    inputs: dict[int, Quantization] = field(default_factory=dict)
    outputs: dict[int, Quantization] = field(default_factory=dict)


def is_quantized(module: GraphModule) -> bool:
    return any(calls(node, "quantize_per_tensor") for node in module.graph.nodes)


def quantize(function: StepFunction, quantizer: Quantizer, samples: Iterable[Inputs]) -> GraphModule:
    """The weights stay float, behind their quantise steps, until `fold_weights`."""
    module = GraphModule(function.module, copy.deepcopy(function.module.graph))
    module.meta.update(function.module.meta)
    observed = prepare_pt2e(module, quantizer)
    calibrate(StepFunction(observed, function.state), samples)
    converted: GraphModule = convert_pt2e(observed, fold_quantize=False)
    return converted


def fold_weights(module: GraphModule) -> None:
    constant_fold(module, lambda node: operator_name(node).startswith("quantize_per"))


def use_integer_io(edge: EdgeProgramManager, state: int) -> tuple[EdgeProgramManager, IntegerIo]:
    """The last `state` inputs and outputs are left as they are."""
    program = edge.exported_program()
    nodes = {node.name: node for node in program.graph.nodes}
    users = [list(nodes[name].users) for name in program.graph_signature.user_inputs][: -state or None]
    results = program.graph.output_node().args[0][: -state or None]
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
