"""Down, up and a skip connection, to one mask."""

import torch
import torch.nn.functional as F
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.Conv2d(1, 4, 3, padding="same")
        self.up = nn.ConvTranspose2d(4, 2, 2, stride=2)
        self.mask = nn.Conv2d(6, 1, 1)

    def forward(self, x):
        skip = F.relu(self.down(x))
        return torch.sigmoid(self.mask(torch.cat([self.up(F.max_pool2d(skip, 2)), skip], 1)))


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 1, 8, 8))
