"""Two buffers, of which one takes the other's value."""

import torch
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Linear(9, 2)
        self.register_buffer("last", torch.ones(1, 3))
        self.register_buffer("before_last", -torch.ones(1, 3))

    def forward(self, x):
        oldest = self.before_last.clone()
        y = self.mix(torch.cat([x, self.last, oldest], 1))
        self.before_last.copy_(self.last)
        self.last.copy_(x)
        return y, oldest


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 3))
