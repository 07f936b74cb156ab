"""Three axes of an accelerometer to an activity."""

from samples import samples_for
from torch import nn

model = nn.Sequential(
    nn.Conv1d(3, 8, 5),
    nn.ReLU(),
    nn.AvgPool1d(2),
    nn.Conv1d(8, 8, 3),
    nn.BatchNorm1d(8),
    nn.ReLU(),
    nn.AdaptiveAvgPool1d(1),
    nn.Flatten(),
    nn.Linear(8, 5),
)
example_inputs, calibration_inputs = samples_for(model, (1, 3, 32))
