"""A transposed 1-D convolution back to samples."""

from samples import samples_for
from torch import nn

model = nn.Sequential(
    nn.ConvTranspose1d(4, 4, 4, stride=2, padding=1), nn.ELU(), nn.Conv1d(4, 1, 3), nn.Tanh()
)
example_inputs, calibration_inputs = samples_for(model, (1, 4, 6))
