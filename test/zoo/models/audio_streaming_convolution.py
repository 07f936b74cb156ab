"""A convolution that keeps its last frames in a buffer."""

import torch
import torch.nn.functional as F
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv1d(4, 6, 5)
        self.register_buffer("history", torch.zeros(1, 4, 4))

    def forward(self, frames):
        window = torch.cat([self.history, frames], dim=2)
        self.history.copy_(window[:, :, 2:])
        return F.relu(self.conv(window))


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 4, 2))
