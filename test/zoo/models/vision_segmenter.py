"""Dilated convolution, and a softmax over the channels of each pixel."""

from samples import samples_for
from torch import nn

model = nn.Sequential(nn.Conv2d(3, 6, 3, padding=2, dilation=2), nn.ReLU(), nn.Conv2d(6, 3, 1), nn.Softmax(1))
example_inputs, calibration_inputs = samples_for(model, (1, 3, 7, 7))
