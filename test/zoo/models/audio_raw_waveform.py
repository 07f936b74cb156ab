"""1-D convolutions and long pools on samples."""

from samples import samples_for
from torch import nn

model = nn.Sequential(
    nn.Conv1d(1, 8, 9, stride=2),
    nn.BatchNorm1d(8),
    nn.ReLU(),
    nn.MaxPool1d(4),
    nn.Conv1d(8, 8, 3),
    nn.ReLU(),
    nn.AdaptiveMaxPool1d(1),
    nn.Flatten(),
    nn.Linear(8, 4),
)
example_inputs, calibration_inputs = samples_for(model, (1, 1, 128))
