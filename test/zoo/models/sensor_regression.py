"""Readings that the model normalises itself."""

import torch
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.linspace(-0.5, 0.5, 6))
        self.register_buffer("deviation", torch.linspace(0.8, 1.5, 6))
        self.layers = nn.Sequential(nn.Linear(6, 16), nn.GELU(), nn.Linear(16, 3))

    def forward(self, x):
        return self.layers((x - self.mean) / self.deviation) * 10 + 2


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 6))
