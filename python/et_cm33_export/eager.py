"""What the user's own model computes, which the captured graph must compute too."""

import inspect
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import torch

from .diagnosis import STATE_IN_BUFFERS
from .graph import Inputs, StepFunction, outputs_of
from .origin import Origin
from .request import Refusal

SHARE_OF_LARGEST = 1e-3


@dataclass
class EagerRun:
    # For each call.
    outputs: list[list[torch.Tensor]]
    # The attributes that forward() assigned and that are no buffers, each with the line that did.
    changed: dict[str, Origin]


def assignment(layer: torch.nn.Module, attribute: str) -> tuple[str, int] | None:
    with suppress(OSError, TypeError):
        lines, first = inspect.getsourcelines(layer.forward)
        for number, line in enumerate(lines, first):
            if re.search(rf"\.{re.escape(attribute)}\b[^=(]*=(?!=)", line):
                return inspect.getfile(layer.forward), number
    return None


def run_eagerly(model: torch.nn.Module, sequence: Sequence[Inputs]) -> EagerRun:
    """Leaves the model as it was, state included."""
    layers = dict(model.named_modules())
    attributes = {name: dict(vars(layer)) for name, layer in layers.items()}
    buffers = {name: dict(layer._buffers) for name, layer in layers.items()}
    held = [value for own in (*attributes.values(), *buffers.values()) for value in own.values()]
    contents = [(value, value.clone()) for value in held if isinstance(value, torch.Tensor)]

    outputs = [outputs_of(model, inputs) for inputs in sequence]
    if not outputs[0]:
        raise Refusal("The model returns no tensor. Return a tensor or a tuple of tensors from forward().")

    changed = {}
    for name, layer in layers.items():
        before = attributes[name]
        for key in (key for key, now in vars(layer).items() if now is not before.get(key)):
            changed[key] = Origin.at(name, type(layer).__name__, assignment(layer, key))
        vars(layer).clear()
        vars(layer).update(before)
        layer._buffers.update(buffers[name])
    for tensor, initial in contents:
        if not torch.equal(tensor, initial):
            tensor.detach().copy_(initial)
    return EagerRun(outputs, changed)


def is_close(ours: torch.Tensor, theirs: torch.Tensor) -> bool:
    if ours.shape != theirs.shape:
        return False
    # Rounding may change an index, and no rewrite computes with integers.
    if not theirs.is_floating_point() or not theirs.numel():
        return True
    share = max(SHARE_OF_LARGEST, 16 * torch.finfo(theirs.dtype).eps)
    allowed = share * max(theirs.nan_to_num(0, 0, 0).abs().max().item(), share)
    return bool(torch.allclose(ours, theirs, rtol=0, atol=allowed, equal_nan=True))


def require_same_outputs(function: StepFunction, sequence: Sequence[Inputs], eager: EagerRun) -> None:
    """torch.export silently leaves out state that is not in a buffer."""
    tags = [tag for node in function.module.graph.nodes for tag in getattr(node.target, "tags", [])]
    if torch.Tag.nondeterministic_seeded in tags:
        return
    for call, (ours, theirs) in enumerate(zip(function.run(sequence), eager.outputs, strict=True), 1):
        if len(ours) == len(theirs) and all(map(is_close, ours, theirs)):
            continue
        cause = f"The exported graph and the model differ in call {call}: forward()"
        for name, origin in eager.changed.items():
            raise origin.refusal(f"{cause} changes `{name}`, which is no buffer.", STATE_IN_BUFFERS)
        raise Refusal(f"{cause} reads more than its inputs and buffers.\n{STATE_IN_BUFFERS}")
