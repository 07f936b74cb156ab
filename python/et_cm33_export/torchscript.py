"""TorchScript modules, which torch.export cannot trace, as graphs that it can."""

from typing import Any

import torch
from torch.jit import ScriptModule
from torch.utils._pytree import tree_leaves, tree_map_only

from .diagnosis import without_advice
from .eager import is_close
from .graph import Inputs, outputs_of
from .request import Refusal

IN_PYTHON = (
    "Build the network from its Python class, and give it these weights with "
    "`network.load_state_dict(scripted.state_dict())`. Keep any state in buffers."
)


def converted(scripted: ScriptModule, args: tuple[Any, ...], name: str) -> torch.nn.Module:
    from torch._export.converter import TS2EPConverter

    refusal = f"{name} is TorchScript, and"
    first, second = (tree_leaves(scripted(*tree_map_only(torch.Tensor, torch.clone, args))) for _ in range(2))
    if not all(is_close(a, b) for a, b in zip(first, second, strict=True) if isinstance(a, torch.Tensor)):
        raise Refusal(f"{refusal} keeps state between calls, which torch cannot export.\n{IN_PYTHON}")
    try:
        module: torch.nn.Module = TS2EPConverter(scripted, args).convert().module(check_guards=False)
    except Exception as error:
        raise Refusal(
            f"{refusal} torch cannot convert it: {without_advice(error)[:300]}\n{IN_PYTHON}"
        ) from error
    return module


class Unscripted(torch.nn.Module):
    """Converts at its first call, when the arguments are known."""

    def __init__(self, scripted: ScriptModule, name: str) -> None:
        super().__init__()
        # In a list, so that it is no submodule.
        self.scripted, self.name = [scripted], name

    def forward(self, *args: Any) -> Any:
        if not hasattr(self, "graph"):
            self.graph = converted(self.scripted[0], args, self.name)
        return self.graph(*args)


def without_torchscript(model: torch.nn.Module, example: Inputs) -> torch.nn.Module:
    """Also takes a model that has TorchScript layers, such as one that wraps torch.jit.load()."""
    if isinstance(model, ScriptModule):
        model = Unscripted(model, "The model")
    for path, layer in list(model.named_modules()):
        for key, child in [] if isinstance(layer, ScriptModule) else list(layer.named_children()):
            if isinstance(child, ScriptModule):
                name = f"{path}.{key}".lstrip(".")
                setattr(layer, key, Unscripted(child, f'Layer "{name}"'))
    if any(isinstance(layer, Unscripted) for layer in model.modules()):
        # The call must leave no trace in the state of the layers around.
        buffers = [
            (layer, key, value, value.clone())
            for layer in model.modules()
            for key, value in layer.named_buffers(recurse=False)
        ]
        outputs_of(model, example)
        for layer, key, value, initial in buffers:
            setattr(layer, key, value.copy_(initial))
    return model
