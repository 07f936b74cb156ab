"""Batch norm after the activation, where it cannot be folded."""

from samples import samples_for
from torch import nn

model = nn.Sequential(
    nn.Conv2d(3, 5, 3), nn.ReLU(), nn.BatchNorm2d(5), nn.Dropout2d(), nn.AvgPool2d(3, 2, padding=1)
)
example_inputs, calibration_inputs = samples_for(model, (1, 3, 7, 7))
