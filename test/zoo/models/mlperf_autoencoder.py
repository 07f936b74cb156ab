"""MLPerf Tiny's anomaly detector, a dense autoencoder."""

from samples import samples_for
from torch import nn

widths = [640, 128, 128, 128, 128, 8, 128, 128, 128, 128]
model = nn.Sequential()
for inputs, outputs in zip(widths, widths[1:], strict=False):
    model.extend([nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU()])
model.append(nn.Linear(128, 640))
# Left at zero, half of each layer's outputs are cut, and nine random layers amplify every rounding.
for norm in model[1::3]:
    nn.init.constant_(norm.bias, 1.5)
example_inputs, calibration_inputs = samples_for(model, (1, 640))
