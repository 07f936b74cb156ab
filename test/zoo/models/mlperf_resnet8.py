"""MLPerf Tiny's image classifier, a ResNet-8."""

import torch.nn.functional as F
from samples import samples_for
from torch import nn


class Block(nn.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.first = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1), nn.BatchNorm2d(outputs), nn.ReLU()
        )
        self.second = nn.Sequential(nn.Conv2d(outputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs))
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x):
        y = self.second(self.first(x))
        y += self.shortcut(x)
        return F.relu(y, inplace=True)


model = nn.Sequential(
    nn.Conv2d(3, 16, 3, padding=1),
    nn.BatchNorm2d(16),
    nn.ReLU(),
    Block(16, 16, 1),
    Block(16, 32, 2),
    Block(32, 64, 2),
    nn.AvgPool2d(8),
    nn.Flatten(),
    nn.Linear(64, 10),
    nn.Softmax(dim=1),
)
example_inputs, calibration_inputs = samples_for(model, (1, 3, 32, 32))
