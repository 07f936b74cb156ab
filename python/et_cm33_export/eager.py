"""What the user's own model computes, which the captured graph must compute too."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from .diagnosis import STATE_IN_BUFFERS
from .graph import Inputs, StepFunction, outputs_of
from .request import Refusal

SHARE_OF_LARGEST = 1e-3


@dataclass
class EagerRun:
    # For each call.
    outputs: list[list[torch.Tensor]]
    # The attributes that forward() assigned or changed, and that are no buffers.
    changed: list[str]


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

    changed = []
    for name, layer in layers.items():
        before = attributes[name]
        changed += [
            f"{name}.{key}".lstrip(".") for key, now in vars(layer).items() if now is not before.get(key)
        ]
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
    return torch.allclose(ours, theirs, rtol=0, atol=allowed, equal_nan=True)


def require_same_outputs(function: StepFunction, sequence: Sequence[Inputs], eager: EagerRun) -> None:
    """torch.export silently leaves out state that is not in a buffer."""
    tags = [tag for node in function.module.graph.nodes for tag in getattr(node.target, "tags", [])]
    if torch.Tag.nondeterministic_seeded in tags:
        return
    for call, (ours, theirs) in enumerate(zip(function.run(sequence), eager.outputs, strict=True), 1):
        if len(ours) == len(theirs) and all(map(is_close, ours, theirs)):
            continue
        names = ", ".join(f"`{name}`" for name in eager.changed)
        cause = f"changes {names}, which is no buffer" if names else "reads more than its inputs and buffers"
        raise Refusal(
            f"The exported graph and the model differ in call {call}: forward() {cause}.\n{STATE_IN_BUFFERS}"
        )
