"""Where in the user's model an operator comes from. It stays with the operator through every pass."""

import linecache
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch.fx import Node

from .request import Refusal

# The one field of a node's metadata that torch.export and ExecuTorch both carry along.
CARRIED = "custom"
KEY = "et_cm33_origin"
FRAME = re.compile(r'File "(.+)", line (\d+)')


@dataclass(frozen=True)
class Origin:
    # As in named_modules(): empty for the model's own forward().
    layer: str
    kind: str
    # Such as "net.py:12". Empty when none of the user's code is at hand, as in a .pt2.
    line: str = ""
    code: str = ""

    @staticmethod
    def at(layer: str, kind: str, place: tuple[str, Any] | None) -> "Origin":
        if not place:
            return Origin(layer, kind)
        file, line = place
        return Origin(layer, kind, f"{Path(file).name}:{line}", linecache.getline(file, int(line)).strip())

    def __str__(self) -> str:
        layer = f'layer "{self.layer}" ({self.kind})' if self.layer else f"{self.kind}.forward"
        return f"{layer}, at {self.line}: {self.code}" if self.line else layer

    def refusal(self, cause: str, rewrite: str) -> Refusal:
        return Refusal(f"{cause}\n  In {self}\n{rewrite}")


class Origins:
    """Finds each operator's origin. A layer in an nn.Sequential has the line that made it."""

    def __init__(self, is_local: Callable[[str], bool]) -> None:
        self.is_local = is_local
        self.made_at: dict[int, tuple[str, int]] = {}

    @contextmanager
    def noting_new_layers(self) -> Iterator[None]:
        initialize = torch.nn.Module.__init__

        def note(layer: torch.nn.Module, *args: Any, **kwargs: Any) -> None:
            places = (
                (frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(sys._getframe())
            )
            if place := next((place for place in places if self.is_local(place[0])), None):
                self.made_at[id(layer)] = place
            initialize(layer, *args, **kwargs)

        with patch.object(torch.nn.Module, "__init__", note):
            yield

    def note(self, model: torch.nn.Module, nodes: Iterable[Node]) -> None:
        layers = dict(model.named_modules(remove_duplicate=False))
        for node in nodes:
            name, kind = [("", type(model).__name__), *node.meta.get("nn_module_stack", {}).values()][-1]
            frames = FRAME.findall(node.meta.get("stack_trace") or "")
            places = [
                self.made_at.get(id(layers.get(name))),
                *filter(lambda at: self.is_local(at[0]), frames),
            ]
            origin = Origin.at(name, kind.rpartition(".")[2], places[-1])
            node.meta[CARRIED] = {**node.meta.get(CARRIED, {}), KEY: origin}


def origin_of(meta: dict[str, Any]) -> Origin | None:
    origin = meta.get(CARRIED, {}).get(KEY)
    return origin if isinstance(origin, Origin) else None


def refusal_at(meta: dict[str, Any], cause: str, rewrite: str) -> Refusal:
    origin = origin_of(meta)
    return origin.refusal(cause, rewrite) if origin else Refusal(f"{cause}\n{rewrite}")
