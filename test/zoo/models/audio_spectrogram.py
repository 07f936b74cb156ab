"""A spectrogram without a channel dimension, to log probabilities."""

import torch.nn.functional as F
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, 4, (4, 3), stride=(2, 1))
        self.words = nn.Linear(120, 4)

    def forward(self, x):
        return F.log_softmax(self.words(self.conv(x.unsqueeze(1)).relu().flatten(1)), dim=1)


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 12, 8))
