"""A smoothed level that starts away from zero."""

import torch
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("level", torch.tensor([[2.0, -1.0, 0.5, 1.0]]))

    def forward(self, x):
        self.level.mul_(0.75).add_(x, alpha=0.25)
        return self.level


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 4))
