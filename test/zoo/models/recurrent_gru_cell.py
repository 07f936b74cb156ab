"""A GRU cell with its state in a buffer."""

import torch
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(5, 8)
        self.register_buffer("hidden", torch.full((1, 8), 0.5))

    def forward(self, x):
        self.hidden = self.cell(x, self.hidden)
        return self.hidden


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 5))
