"""MobileNetV3's gate on each channel."""

import torch.nn.functional as F
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 8, 3)
        self.gate = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 4, 1), nn.ReLU(), nn.Conv2d(4, 8, 1), nn.Hardsigmoid()
        )

    def forward(self, x):
        x = F.hardswish(self.conv(x))
        return self.gate(x) * x


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 3, 6, 6))
