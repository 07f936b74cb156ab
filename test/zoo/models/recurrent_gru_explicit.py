"""A GRU whose caller keeps the state."""

from samples import samples_for
from torch import nn

model = nn.GRU(5, 8)
example_inputs, calibration_inputs = samples_for(model, (1, 1, 5), (1, 1, 8))
