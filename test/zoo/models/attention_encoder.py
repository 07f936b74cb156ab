"""torch's own transformer layer."""

from samples import samples_for
from torch import nn

model = nn.TransformerEncoderLayer(8, 2, dim_feedforward=16, batch_first=True)
example_inputs, calibration_inputs = samples_for(model, (1, 4, 8))
