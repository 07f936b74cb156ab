"""Four windows at once, with batch norm on the inputs."""

from samples import samples_for
from torch import nn

model = nn.Sequential(
    nn.BatchNorm1d(2), nn.Conv1d(2, 4, 3), nn.LeakyReLU(), nn.MaxPool1d(2), nn.Flatten(), nn.Linear(16, 2)
)
example_inputs, calibration_inputs = samples_for(model, (4, 2, 10))
