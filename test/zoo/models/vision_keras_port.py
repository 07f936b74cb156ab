"""Channels-last pixels and uneven padding, as a model from TensorFlow has."""

import torch.nn.functional as F
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Conv2d(3, 4, 3, stride=2)
        self.second = nn.Conv2d(4, 4, 2, padding="same")

    def forward(self, x):
        x = F.pad(x.permute(0, 3, 1, 2), (0, 1, 0, 1))
        return self.second(F.relu6(self.first(x))).mean((2, 3))


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 8, 8, 3))
