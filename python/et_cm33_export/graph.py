"""Small tools for captured graphs and their tensors."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_leaves

Inputs = tuple[torch.Tensor, ...]


def calls(node: object, operator: str) -> bool:
    """True in the ATen and the Edge dialect alike."""
    target = getattr(getattr(node, "target", None), "__name__", "")
    return isinstance(node, Node) and operator in target.split(".")


def outputs_of(module: Callable[..., Any], inputs: Inputs) -> list[torch.Tensor]:
    with torch.no_grad():
        outputs = tree_leaves(module(*(tensor.clone() for tensor in inputs)))
    # Copies, because an output may be a buffer that the next call changes.
    return [output.clone() for output in outputs if isinstance(output, torch.Tensor)]


def is_image(tensor: torch.Tensor) -> bool:
    """Whether it is batch, channels, height and width. A camera's bytes have the colours last."""
    is_frame = tensor.dtype == torch.uint8 and tensor.dim() == 4 and tensor.shape[3] <= 4 < tensor.shape[1]
    return tensor.dim() == 4 and not is_frame


def laid_out(inputs: Iterable[torch.Tensor], channels_last: bool) -> Inputs:
    """Copies, because an example that is a view or appears twice would be exported as that."""
    four_dimensional = torch.channels_last if channels_last else torch.contiguous_format
    return tuple(
        tensor.clone(memory_format=four_dimensional if is_image(tensor) else torch.contiguous_format)
        for tensor in inputs
    )


@dataclass
class StepFunction:
    """A model as a pure function, from its inputs and its state to its outputs and its next state."""

    module: GraphModule
    # The initial value of each buffer that the model changes.
    state: dict[str, torch.Tensor]

    def arguments(self, inputs: Inputs) -> Inputs:
        return (*inputs, *self.state.values())

    def run(
        self, sequence: Iterable[Inputs], through: Callable[..., Any] | None = None
    ) -> Iterator[list[torch.Tensor]]:
        """The outputs of each call, from the initial state on. `through` runs in place of the module."""
        state = list(self.state.values())
        for inputs in sequence:
            results = outputs_of(through or self.module, (*inputs, *state))
            count = len(results) - len(state)
            state = results[count:]
            yield results[:count]
