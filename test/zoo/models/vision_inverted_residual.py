"""MobileNetV2's block."""

from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.block = nn.Sequential(
            nn.Conv2d(4, 12, 1, bias=False),
            nn.BatchNorm2d(12),
            nn.ReLU6(inplace=True),
            nn.Conv2d(12, 12, 3, padding=1, groups=12, bias=False),
            nn.BatchNorm2d(12),
            nn.ReLU6(inplace=True),
            nn.Conv2d(12, 4, 1),
        )

    def forward(self, x):
        return x + self.block(x)


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 4, 6, 6))
