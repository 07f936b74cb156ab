"""An LSTM with its state in buffers."""

import torch
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(5, 6)
        self.out = nn.Linear(6, 2)
        self.register_buffer("hidden", torch.zeros(1, 1, 6))
        self.register_buffer("cell", torch.zeros(1, 1, 6))

    def forward(self, x):
        y, (hidden, cell) = self.lstm(x, (self.hidden, self.cell))
        self.hidden.copy_(hidden)
        self.cell.copy_(cell)
        return self.out(y)


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 1, 5))
