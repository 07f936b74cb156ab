"""MatchboxNet's separable 1-D convolution, averaged over time."""

import torch.nn.functional as F
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.time = nn.Conv1d(8, 8, 5, padding="same", groups=8)
        self.mix = nn.Conv1d(8, 12, 1)
        self.norm = nn.BatchNorm1d(12)
        self.words = nn.Linear(12, 5)

    def forward(self, x):
        return self.words(F.relu(self.norm(self.mix(self.time(x)))).mean(-1))


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 8, 16))
