"""A digit reader, with functional calls and their defaults."""

import torch.nn.functional as F
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1 = nn.Conv2d(1, 4, 3)
        self.conv2 = nn.Conv2d(4, 8, 3)
        self.fc = nn.Linear(32, 10)

    def forward(self, x):
        x = F.max_pool2d(F.relu(self.conv1(x)), 2)
        x = F.relu(F.max_pool2d(self.conv2(x), 2))
        x = F.dropout(x.view(x.size(0), -1), training=self.training)
        return self.fc(x)


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 1, 16, 16))
