"""Small tools for captured graphs and their tensors."""

from collections.abc import Callable
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_leaves

from .request import Refusal
from .source import Inputs


def calls(node: object, operator: str) -> bool:
    """True in the ATen and the Edge dialect alike."""
    target = getattr(getattr(node, "target", None), "__name__", "")
    return isinstance(node, Node) and operator in target.split(".")


def outputs_of(module: Callable[..., Any], inputs: Inputs) -> list[torch.Tensor]:
    with torch.no_grad():
        outputs = tree_leaves(module(*(tensor.clone() for tensor in inputs)))
    tensors = [output for output in outputs if isinstance(output, torch.Tensor)]
    if not tensors:
        raise Refusal("The model returns no tensor. Return a tensor or a tuple of tensors from forward().")
    return tensors


def module_of(program: ExportedProgram) -> GraphModule:
    """Without the checks on its inputs, which no backend can lower and which would refuse a batch."""
    module = program.module(check_guards=False)
    module.validate_inputs = False
    return module


def laid_out(inputs: Inputs, channels_last: bool) -> Inputs:
    """Copies, because an example that is a view or appears twice would be exported as that."""
    four_dimensional = torch.channels_last if channels_last else torch.contiguous_format
    return tuple(
        tensor.clone(memory_format=four_dimensional if tensor.dim() == 4 else torch.contiguous_format)
        for tensor in inputs
    )


def to_channels_last(module: GraphModule) -> GraphModule:
    # The usual `x.view(n, -1)` before a linear layer fails on a channels-last tensor.
    for node in module.graph.find_nodes(op="call_function", target=torch.ops.aten.view.default):
        node.target = torch.ops.aten.reshape.default
    module.recompile()
    return module.to(memory_format=torch.channels_last)
