"""A weighted mean over time."""

import torch
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.score = nn.Linear(8, 1)

    def forward(self, x):
        return (torch.softmax(self.score(x), dim=1) * x).sum(dim=1)


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 6, 8))
