"""An autoencoder that returns its own error."""

from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.coder = nn.Sequential(nn.Linear(16, 4), nn.ReLU(), nn.Linear(4, 16))

    def forward(self, x):
        error = x - self.coder(x)
        return (error * error).mean(dim=1)


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 16))
