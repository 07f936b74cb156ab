"""Pixel shuffle after a convolution."""

from samples import samples_for
from torch import nn

model = nn.Sequential(
    nn.Conv2d(1, 4, 3, padding=1), nn.Tanh(), nn.Conv2d(4, 4, 3, padding=1), nn.PixelShuffle(2)
)
example_inputs, calibration_inputs = samples_for(model, (1, 1, 5, 5))
