"""Batch norm before the convolution, on a growing stack of channels."""

import torch
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(), nn.Conv2d(width, 2, 3, padding=1))
            for width in (4, 6)
        )

    def forward(self, x):
        for layer in self.layers:
            x = torch.cat((x, layer(x)), 1)
        return x


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 4, 5, 5))
