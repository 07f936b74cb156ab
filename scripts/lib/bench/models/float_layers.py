"""One of each float layer, side by side, on 4,096 elements. models.ts has the MACs of each."""

from collections.abc import Callable

import torch
from torch import nn


class Apply(nn.Module):
    def __init__(self, function: Callable[[torch.Tensor], torch.Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.function(x)


IMAGE, ROWS = (1, 16, 16, 16), (32, 128)
GAINS = torch.rand(16, 1, 1)
LAYERS = {
    "linear": (nn.Linear(256, 64), (1, 256)),
    "convolution_1x1": (nn.Conv2d(16, 16, 1), IMAGE),
    "convolution_3x3": (nn.Conv2d(16, 16, 3, padding=1), IMAGE),
    "depthwise_3x3": (nn.Conv2d(16, 16, 3, padding=1, groups=16), IMAGE),
    "depthwise_5x5": (nn.Conv2d(16, 16, 5, padding=2, groups=16), IMAGE),
    "permute": (Apply(lambda x: x.permute(0, 3, 2, 1).contiguous()), IMAGE),
    "slice": (Apply(lambda x: x[..., 8:24].contiguous()), (1, 16, 16, 32)),
    "mean_of_planes": (Apply(lambda x: x.mean((2, 3))), IMAGE),
    "mean_of_channels": (Apply(lambda x: x.mean(1)), IMAGE),
    "max_pool": (nn.MaxPool2d(2), IMAGE),
    "max_pool_3x3": (nn.MaxPool2d(3, 2, 1), IMAGE),
    "average_pool": (nn.AvgPool2d(2), IMAGE),
    "multiply": (Apply(lambda x: x * x), IMAGE),
    "multiply_broadcast": (Apply(lambda x: x * GAINS), IMAGE),
    "softmax": (nn.Softmax(-1), ROWS),
    "layer_norm": (nn.LayerNorm(128), ROWS),
    "sigmoid": (nn.Sigmoid(), ROWS),
    "tanh": (nn.Tanh(), ROWS),
}


class SideBySide(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        for name, (layer, _) in LAYERS.items():
            self.add_module(name, layer)

    def forward(self, *inputs: torch.Tensor) -> list[torch.Tensor]:
        return [layer(x) for layer, x in zip(self.children(), inputs, strict=True)]


model = SideBySide().eval()
example_inputs = tuple(torch.randn(shape) for _, shape in LAYERS.values())
