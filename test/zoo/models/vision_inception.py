"""Three branches joined along the channels."""

import torch
import torch.nn.functional as F
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.point = nn.Conv2d(3, 2, 1)
        self.square = nn.Conv2d(3, 4, 3, padding=1)

    def forward(self, x):
        return torch.cat([self.point(x), F.relu(self.square(x)), F.max_pool2d(x, 3, 1, 1)], dim=1)


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 3, 6, 6))
