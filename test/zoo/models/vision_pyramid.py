"""A coarse feature map, enlarged and added to a fine one."""

import torch.nn.functional as F
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fine = nn.Conv2d(3, 4, 1)
        self.coarse = nn.Conv2d(3, 4, 3, stride=2, padding=1)

    def forward(self, x):
        return self.fine(x) + F.interpolate(F.leaky_relu(self.coarse(x), 0.1), scale_factor=2)


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 3, 8, 8))
