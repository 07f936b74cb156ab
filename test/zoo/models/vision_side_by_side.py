"""A clamped convolution joined to its own input, along the width."""

import torch
import torch.nn.functional as F
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(2, 2, 1, bias=False)

    def forward(self, x):
        return torch.cat([F.relu6(self.conv(x)), x], dim=-1)


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 2, 4, 3))
