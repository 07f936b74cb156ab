"""WaveNet's causal, dilated and gated block."""

import torch
import torch.nn.functional as F
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv1d(4, 8, 2, dilation=2)

    def forward(self, x):
        signal, gate = self.conv(F.pad(x, (2, 0))).chunk(2, 1)
        return x + torch.tanh(signal) * torch.sigmoid(gate)


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 4, 12))
