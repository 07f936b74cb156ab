"""MobileNetV2 with random weights: 150,528 floats in, 1,000 out."""

import torch
from torch import nn

# Expansion, channels, blocks and first stride.
STAGES = [
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
]


def normed(inputs: int, outputs: int, size: int = 1, stride: int = 1, groups: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, momentum=None))


class InvertedResidual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, expansion: int) -> None:
        super().__init__()
        wide = inputs * expansion
        widen = [normed(inputs, wide), nn.ReLU6()] if expansion > 1 else []
        self.body = nn.Sequential(
            *widen, normed(wide, wide, 3, stride, wide), nn.ReLU6(), normed(wide, outputs)
        )
        self.skips = stride == 1 and inputs == outputs

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.body(x)
        return x + y if self.skips else y


torch.manual_seed(0)
model = nn.Sequential(normed(3, 32, 3, 2), nn.ReLU6())
width = 32
for expansion, channels, blocks, stride in STAGES:
    for block in range(blocks):
        model.append(InvertedResidual(width, channels, stride if block == 0 else 1, expansion))
        width = channels
model.extend([normed(width, 1280), nn.ReLU6(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(1280, 1000)])

calibration_inputs = torch.randn(4, 3, 224, 224)
example_inputs = (calibration_inputs[:1].clone(),)
# Batch norm takes these samples' statistics, so that the signal reaches the output.
with torch.no_grad():
    model(calibration_inputs)
model.eval()
